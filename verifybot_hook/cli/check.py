"""Test the functions that a change touches, against their promises and their previous version."""

from __future__ import annotations

import argparse
import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import api, changes
from ..background.hooks import with_news
from ..background.process import Background
from ..own_faults import logged
from ..records import Notice
from ..reports import Origin
from .console import Console
from .failure import or_not_run
from .options import add_settings, config_from

EXAMPLES = """\
verifybot check                          what is staged
verifybot check --worktree               all uncommitted work
verifybot check --base main --budget 60  this branch's commits
verifybot check --fail-on change         a refactor: any change of behaviour blocks"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="only these; one with no staged change is tested whole"
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--base", metavar="REF", help="compare HEAD with its merge base with REF")
    which.add_argument("--worktree", action="store_true", help="uncommitted work, untracked files included")
    parser.add_argument("--only-named", action="store_true", help="with no FILE, check only what is deleted")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    config, root = config_from(args), changes.find_root(Path.cwd())
    paused = Background(changes.store_folder(root)).paused() if root else nullcontext()
    with Console(args) as console, paused:
        check = partial(
            api.check,
            args.files,
            only_named=args.only_named,
            base=args.base,
            worktree=args.worktree,
            config=config,
            on_event=console.on_event,
            on_progress=console.on_progress,
            started=args.started,
        )
        report = or_not_run(check, config)
        if root and not args.worktree:
            named = args.files if args.files or args.only_named else None
            try:
                report = with_news(report, root, config, vars(args), named)
            except Exception as error:
                unread = Notice(message=f"The background check's findings were not read: {logged(error)}")
                report = replace(report, notices=(unread, *report.notices))
        # Outside a commit, named files may have no staged change for a bare `verifybot fix` to find.
        staged = not args.worktree and (not args.files or "GIT_INDEX_FILE" in os.environ)
        return console.show(report, Origin.STAGED if staged else Origin.FILES)
