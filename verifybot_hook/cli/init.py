"""Add the hooks for pre-commit or prek, and make git ignore .env. It is safe to run twice."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from .. import __version__, changes, settings
from ..adoption import activation, files, hook_config
from ..adoption.agents import AGENTS
from ..adoption.hooks import ALL_STAGES
from ..adoption.source import Source, find_source
from ..background.process import Background, is_wanted
from ..changes import history
from ..changes.setup import is_tracked, runs_hooks_at
from ..errors import VerifyBotError
from ..reports.escaping import one_line

EXAMPLES = """\
verifybot init --install
verifybot init --agent claude
verifybot init --workflow --repo https://github.com/OWNER/verifybot --rev COMMIT"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--install", action="store_true", help="also activate the hooks")
    parser.add_argument("--workflow", action="store_true", help=f"also write {files.WORKFLOW}")
    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        choices=AGENTS,
        metavar="NAME",
        help=f"also check the end of this coding agent's turns: {', '.join(AGENTS)}",
    )
    parser.add_argument(
        "--repo", metavar="URL", help="VerifyBot's repository (default: where this came from)"
    )
    parser.add_argument("--rev", help="its tag or commit")


def run(args: argparse.Namespace) -> int:
    root = changes.find_root(Path.cwd())
    if root is None:
        raise VerifyBotError("this is not a git repository. Run `git init` first.")
    runner = hook_config.runner_for(root)
    program = activation.find_program(runner) if args.install else None
    agents = [AGENTS[name] for name in dict.fromkeys(args.agent)]
    edits = list(files.planned(root, _source(args.repo, args.rev), workflow=args.workflow, agents=agents))
    for edit in edits:
        if edit.content is not None:
            files.write(root / edit.path, edit.content)
        print(one_line(f"{edit.path}: {edit.outcome}"), flush=True)
    if agents:
        print("The agent runs `verifybot agent-hook`, so `verifybot` must be on its PATH.")
    if is_tracked(root, ".env"):
        print(".env is already tracked. Run `git rm --cached .env`, and replace any key in it.")
    written = shlex.join(str(edit.path) for edit in edits if edit.content is not None)
    adding = f"run `git add {written}`, and " if written else ""
    if program:
        activation.activate(program, root)
    if program or all(runs_hooks_at(root, stage) for stage in ALL_STAGES):
        print(f"The hooks are active. Next: {adding}commit as usual.")
    else:
        print(f"Next: {adding}activate the hooks with `verifybot init --install`.")
    if is_wanted(settings.load(root)) and history.recent(root):
        Background(changes.store_folder(root)).start(root)
        print("The tests are being mapped in the background. `verifybot status --stop` ends that.")
    return 0


def _source(url: str | None, rev: str | None) -> Source | None:
    if any(not value.isprintable() for value in (url or "", rev or "")) or " " in (rev or ""):
        raise VerifyBotError("--repo or --rev holds a stray character. Give an address, and a tag or commit.")
    source = find_source()
    if url:
        return Source(url, rev or (source.rev if source else f"v{__version__}"))
    if rev and not source:
        raise VerifyBotError("this copy did not come from a repository, so --rev needs --repo too.")
    return source and Source(source.url, rev or source.rev)
