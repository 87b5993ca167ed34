"""What `doctor` looks at. It changes nothing, and sends nothing to a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .. import api, changes, saved_text, settings
from ..agent.endpoint import find_endpoint
from ..changes.setup import hook_file, is_ignored, is_tracked
from ..config import Config
from ..errors import VerifyBotError
from ..execution import Sandbox
from ..interpreters import find_interpreter
from ..records import Verdict
from . import hook_config

TRIAL = b"def double(x: int) -> int:\n    return 2 * x\n"


class Result(NamedTuple):
    state: Literal["ok", "note", "problem"]
    fact: str
    cure: str = ""


class Project(NamedTuple):
    cwd: Path
    root: Path | None
    config: Config


def diagnose(cwd: Path, flags: dict[str, object]) -> Iterator[tuple[str, Result]]:
    try:
        config = settings.load(cwd, flags)
        found = settings.settings_file(cwd)
        origin = f"[tool.verifybot] in {found[0]}" if found else "no [tool.verifybot] table"
        yield "settings", Result("ok", f"{origin}; budget {config.budget:g} s, fail-on {config.fail_on}")
    except VerifyBotError as error:
        config = Config()
        yield "settings", Result("problem", str(error), "The defaults are used below.")
    project = Project(cwd, changes.find_root(cwd), config)
    for topic, probe in PROBES.items():
        try:
            yield topic, probe(project)
        except VerifyBotError as error:
            yield topic, Result("problem", str(error))


def _interpreter(project: Project) -> Result:
    root = project.root or project.cwd
    python = find_interpreter(root, project.config.python, project.cwd.relative_to(root).as_posix())
    name = "{}, Python {}.{}".format(python.path, *python.version)
    trial = Config(python=str(python.path), model="off", cache=False, budget=api.VERIFY_BUDGET)
    for function in api.run(changes.from_source(TRIAL, project.cwd, trial), trial).functions:
        if function.verdict is not Verdict.PASSED:
            fact = f"{name}, could not check a trial function: {function.reason or function.verdict}"
            return Result("problem", fact, "Repair that environment, or choose another with --python.")
    return Result("ok", f"{name}; a trial function ran in it")


def _confinement(project: Project) -> Result:
    with Sandbox(project.root or project.cwd) as sandbox:
        if sandbox.weak:
            cure = "Check only code that you trust, or use a container, or Linux 5.13 or later with Landlock."
            return Result("note", sandbox.confinement, cure)
        return Result("ok", sandbox.confinement)


def _model(project: Project) -> Result:
    if project.config.model == "off":
        return Result("ok", "off; no source leaves this machine")
    endpoint = find_endpoint(project.root or project.cwd, project.config)
    if endpoint is None:
        cure = "To add a model, put GROQ_API_KEY in the environment or in .env, or use --base-url."
        return Result("ok", "none, as there is no key; the built-in engine works alone", cure)
    return Result(
        "ok", f"{project.config.model} at {endpoint.host}, which will be sent source (not tried now)"
    )


def _cache(project: Project) -> Result:
    if project.root is None or not project.config.cache:
        return Result("ok", "off" if project.root else "none, outside a repository")
    folder = changes.store_folder(project.root)
    usable = folder if folder.exists() else folder.parent
    if not (usable.is_dir() and os.access(usable, os.W_OK)):
        return Result("problem", f"{folder} cannot be written, so every check starts cold", "Delete it.")
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    return Result(
        "ok", f"{folder}, {len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB; `verifybot clean` empties it"
    )


def _hook(project: Project) -> Result:
    if project.root is None:
        return Result("note", "this is not a git repository", "`verifybot verify` works without one.")
    file = project.root / hook_config.FILE
    if not file.exists() or "verifybot" not in hook_config.hook_ids(saved_text.read_text(file)):
        return Result("note", f"it is not in {hook_config.FILE}", "Run `verifybot init`.")
    stages = [
        stage for stage in ("pre-commit", "commit-msg", "pre-push") if hook_file(project.root, stage).exists()
    ]
    if "pre-commit" not in stages and "pre-push" not in stages:
        return Result("problem", "it is configured, but git will not run it", "Run `pre-commit install`.")
    return Result("ok", f"in {hook_config.FILE}; git has hooks for {', '.join(stages)}")


def _env_file(project: Project) -> Result:
    if project.root is None or not (project.root / ".env").is_file():
        return Result("ok", "there is none to commit by mistake")
    if is_tracked(project.root, ".env"):
        return Result("problem", "git tracks it", "Run `git rm --cached .env`, and replace any key in it.")
    if not is_ignored(project.root, ".env"):
        return Result("problem", "git does not ignore it", "Run `verifybot init`, or add it to .gitignore.")
    return Result("ok", "git ignores it")


PROBES: dict[str, Callable[[Project], Result]] = {
    "interpreter": _interpreter,
    "confinement": _confinement,
    "model": _model,
    "cache": _cache,
    "hook": _hook,
    ".env": _env_file,
}
