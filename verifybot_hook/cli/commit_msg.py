"""If the commit message begins `refactor:`, `perf:` or `style:`, block any change of behaviour.

This is the `verifybot-commit-msg` hook. For any other message it does nothing.
"""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import api, changes, saved_text
from ..background.jobs import Queue
from ..config import Config
from ..judge import declares_refactor
from ..reports import Origin
from .console import Console
from .failure import or_not_run
from .options import add_settings, config_from

SCISSORS = "------------------------ >8 ------------------------"  # `commit -v` puts the diff below it.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message_file", type=Path, metavar="FILE", help="the message, as git passes it")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    message = _read_message(args.message_file)
    if not declares_refactor(message.partition("\n")[0]):
        return 0
    config = config_from(args)
    with Console(args) as console:
        listeners = console.on_event, console.on_progress
        report = or_not_run(
            lambda: api.run(
                _change(config, message), config, *listeners, refactor=True, started=args.started
            ),
            config,
        )
        status = console.show(report, Origin.STAGED)
    if status:
        sys.stdout.flush()
        print("The message declares a refactor. If behaviour is meant to change, reword it.", file=sys.stderr)
    return status


def _change(config: Config, message: str) -> changes.Change:
    is_amending, root = _is_amending(), changes.find_root(Path.cwd())
    # pre-commit applies its own `exclude` only by naming files to the hook before this one.
    excluded = Queue(changes.store_folder(root)).hand_over.excluded if root else []
    amended = None if is_amending is False else changes.amended(Path.cwd(), config, excluded)
    if amended and not (is_amending or declares_refactor(amended.description)):
        amended = None  # Outside git's own hook, a refactor may only redo the refactor before it.
    return replace(amended or changes.staged(Path.cwd(), config, excluded=excluded), description=message)


def _is_amending() -> bool | None:
    """git does not tell a hook of `--amend`, so its command line is read. None if git did not start us."""
    import psutil

    for process in psutil.Process().parents():
        with suppress(psutil.Error):
            if process.name().removesuffix(".exe") == "git":
                return any(
                    word.startswith("--am") and "--amend".startswith(word) for word in process.cmdline()
                )
    return None


def _read_message(path: Path) -> str:
    # git allows a message in any encoding, and the words that matter here are ASCII.
    text = saved_text.text_of(saved_text.read_bytes(path)).partition(SCISSORS)[0]
    return "\n".join(line for line in text.splitlines() if not line.startswith("#")).strip()
