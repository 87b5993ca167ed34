"""The edits that `init` makes. All are worked out before any is written."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from importlib.resources import files
from json import detect_encoding, dumps
from pathlib import Path
from typing import NamedTuple

from .. import saved_text
from ..changes.setup import default_branch, is_ignored
from ..errors import VerifyBotError
from . import hook_config
from .agents import Agent, with_hook
from .hooks import STAGES, entry_for
from .source import Source

WORKFLOW = ".github/workflows/verifybot.yml"
STAND_IN = "OWNER/verifybot@main"


class FileUpdate(NamedTuple):
    path: str
    outcome: str
    content: bytes | None = None  # None leaves the file alone.


def planned(
    root: Path, source: Source | None, *, workflow: bool, agents: Iterable[Agent] = ()
) -> Iterator[FileUpdate]:
    yield _hooks(root, source)
    yield _ignore_env(root)
    if workflow:
        yield _workflow(root, source)
    for agent in agents:
        yield _agent_settings(root, agent)


def write(path: Path, content: bytes) -> None:
    """By renaming, so that a full disk cannot leave half of the user's file."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise VerifyBotError(f"cannot write {path}: {error.strerror}. Correct that and run again.") from error


def _saved(path: Path) -> bytes:
    return saved_text.read_bytes(path) if path.exists() else b""


def _in_the_style_of(saved: bytes, text: str) -> bytes:
    encoding = detect_encoding(saved)
    return text.replace("\n", "\r\n" if "\r\n" in saved.decode(encoding) else "\n").encode(encoding)


def _hooks(root: Path, source: Source | None) -> FileUpdate:
    config = hook_config.find_all(root)[0]
    present = config.hook_ids
    # Whoever has the first hook and not the second has chosen so. The third is newer than either.
    hooks = {"verifybot-post-commit"} - present if "verifybot" in present else STAGES.keys() - present
    if not hooks:
        return FileUpdate(config.file, "already has the hooks")
    edited = config.with_entry(entry_for(source, [hook for hook in STAGES if hook in hooks]))
    content = _in_the_style_of(_saved(root / config.file), edited)
    origin = f"from {source.url}" if source else "which run the verifybot on PATH"
    return FileUpdate(config.file, f"added the hooks, {origin}", content)


def _agent_settings(root: Path, agent: Agent) -> FileUpdate:
    saved = _saved(root / agent.file)
    text = saved_text.decode(saved, agent.file)
    edited = with_hook(text, agent)
    if edited == text:
        return FileUpdate(agent.file, "already has the hook")
    outcome = f"the end of each turn is now checked. {agent.next_step}".strip()
    return FileUpdate(agent.file, outcome, _in_the_style_of(saved, edited))


def _ignore_env(root: Path) -> FileUpdate:
    if is_ignored(root, ".env"):
        return FileUpdate(".gitignore", "git already ignores .env")
    saved = _saved(root / ".gitignore")
    if not detect_encoding(saved).startswith("utf-8"):
        raise VerifyBotError(".gitignore is UTF-16, which git cannot read. Save it as UTF-8.")
    newline = b"\r\n" if b"\r\n" in saved else b"\n"
    lead = newline if saved and not saved.endswith(b"\n") else b""
    return FileUpdate(".gitignore", "added .env, where a key may be kept", saved + lead + b".env" + newline)


def _workflow(root: Path, source: Source | None) -> FileUpdate:
    if (root / WORKFLOW).exists():
        return FileUpdate(WORKFLOW, "already exists")
    action = source and source.action
    text = files(__package__).joinpath("workflow.yml").read_text("utf-8")
    if (branch := default_branch(root)) != "main":
        text = text.replace("branches: [main]", f"branches: {dumps([branch], ensure_ascii=False)}")
    outcome = "written" if action else "written; replace OWNER in it with the account that hosts VerifyBot"
    return FileUpdate(WORKFLOW, outcome, text.replace(STAND_IN, action or STAND_IN).encode())
