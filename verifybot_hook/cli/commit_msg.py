"""If the commit message begins `refactor:`, `perf:` or `style:`, block any change of behaviour.

This is the `verifybot-commit-msg` hook. For any other message it does nothing.
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from .. import api, changes, saved_text
from ..config import Config
from ..judge import declares_refactor
from ..reports import Origin
from .console import Console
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
    change = replace(changes.staged(Path.cwd(), config), description=message)
    with Console(args) as console:
        report = api.run(
            change, config, console.on_event, console.on_progress, refactor=True, started=args.started
        )
        if report.blocks and (amended := _as_amendment(message, config)):
            whole = api.run(amended, config, console.on_event, console.on_progress, refactor=True)
            report = report if whole.blocks else whole
        status = console.show(report, Origin.STAGED)
    if status:
        sys.stdout.flush()
        print("The message declares a refactor. If behaviour is meant to change, reword it.", file=sys.stderr)
    return status


def _as_amendment(message: str, config: Config) -> changes.Change | None:
    """git does not tell a hook of `--amend`. A refactor may bring back what the one before it altered."""
    change = changes.amended(Path.cwd(), config)
    if change is None or not declares_refactor(change.description):
        return None
    return replace(change, description=message)


def _read_message(path: Path) -> str:
    # git allows a message in any encoding, and the words that matter here are ASCII.
    text = saved_text.text_of(saved_text.read_bytes(path)).partition(SCISSORS)[0]
    return "\n".join(line for line in text.splitlines() if not line.startswith("#")).strip()
