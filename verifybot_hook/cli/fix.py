"""Repair what check found, a named function, or failing tests. Prints a verified patch, or exits 1."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .. import changes
from ..changes import Change, Tree
from ..changes.committing import Committer
from ..changes.derived import named_with_history, whole_files
from ..changes.present import working_tree
from ..config import Config
from ..errors import VerifyBotError
from ..execution.runners import Runners
from ..fix import ROUNDS, Repair, RepairReport, patches, repair
from ..fix.writing import PatchWriter, commit_message
from ..interpreters import find_interpreter
from ..reports.escaping import inert_json, one_line, printable
from .console import Console
from .options import add_settings, config_from

EXAMPLES = """\
verifybot fix                            what blocks the commit
verifybot fix shop/pricing.py::shipping_cost --apply
verifybot fix --tests tests/test_cart.py --commit
verifybot fix --task "tax is due on shipping too" --interactive"""
BUDGET = 180.0
SETTINGS = "python budget fail-on include exclude cache model verify-model base-url max-tokens dry-run trace"
NOTHING = "Nothing to repair was found. Name a function, or use --tests, --worktree or --base."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="PATH[::NAME]", help="repair these; advice counts too")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--base", metavar="REF", help="what `check --base REF` found")
    which.add_argument("--worktree", action="store_true", help="what `check --worktree` found")
    parser.add_argument(
        "--tests", dest="failing", action="append", metavar="PATH", help="make these failing tests pass"
    )
    parser.add_argument(
        "--task", default="", metavar="TEXT", help="a hint on where to look or what is wanted"
    )
    parser.add_argument(
        "--max-iterations", type=_rounds, default=ROUNDS, metavar="N", help="rounds for each fault"
    )
    parser.add_argument("--apply", action="store_true", help="write the patch to the files")
    parser.add_argument(
        "--interactive", action="store_true", help="ask about each repair, and write those approved"
    )
    parser.add_argument(
        "--commit", action="store_true", help="write the patch, and commit the repaired files"
    )
    parser.add_argument("--format", choices=("text", "json"), help="the form of the output")
    add_settings(parser, *SETTINGS.split())


def _rounds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text[:9]) <= 100):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 100")
    return int(text)


def run(args: argparse.Namespace) -> int:
    config = config_from(args, budget=BUDGET)
    change = _chosen(args, config)
    committer = Committer(change.new.repository) if args.commit else None
    writer = PatchWriter(change.new) if args.apply or args.interactive or committer else None
    with Console(args) as console:
        outcome = repair(
            change,
            config,
            named=bool(args.targets),
            tests=[test for spec in args.failing or () for test in _tests(change.new, config, spec)],
            task=args.task,
            rounds=args.max_iterations,
            emit=console.on_event,
            approve=_approves if args.interactive else None,
        )
    if console.format != "json":
        print("\n".join(_account(outcome)), flush=True)
    if writer and outcome.patch:
        _write(outcome, change.new, writer, committer)
    if console.format == "json":
        facts = {name: value for name, value in asdict(outcome).items() if name != "texts"}
        done = {"applied": bool(writer and outcome.patch), "commit": committer and committer.made}
        print(inert_json({"version": 1, **facts, **done}))
    elif outcome.patch:
        print(one_line(_next_step(outcome, change, writer, committer), 1000))
    return 0 if outcome.patch else 1


def _chosen(args: argparse.Namespace, config: Config) -> Change:
    """With no flag: what is staged, or if nothing is, the working tree. Tests and names mean the latter."""
    cwd = Path.cwd()
    if args.targets:
        return named_with_history(cwd, config, args.targets, args.base)
    if args.base is not None:
        return changes.since(cwd, config, args.base)
    if args.failing and changes.find_root(cwd) is None:
        return whole_files(working_tree(cwd), config, ())
    if not (args.failing or args.worktree) and (staged := changes.staged(cwd, config)).targets:
        return staged
    return changes.worktree(cwd, config)


def _tests(tree: Tree, config: Config, spec: str) -> list[str]:
    written, separator, name = spec.partition("::")
    path = Path(os.path.relpath(os.path.realpath(written), tree.root)).as_posix()
    if path in tree.tracked and path.endswith(".py"):
        return [path + separator + name]
    runners = Runners(tree, find_interpreter(tree.root, config.python, ""), {})
    inside = [p for p in tree.paths if runners.has_test_name(p) and (path == "." or p.startswith(f"{path}/"))]
    if not inside or name:
        raise VerifyBotError(
            f"the project has no tests at {written}. Give a test file, a folder or FILE::TEST."
        )
    return inside


def _write(outcome: RepairReport, tree: Tree, writer: PatchWriter, committer: Committer | None) -> None:
    with writer.applied(outcome.texts):
        try:
            if committer:
                committer.commit(patches.encoded(tree, outcome.texts), commit_message(outcome))
        except KeyboardInterrupt:
            if not (committer and committer.made):  # Once it is committed, the work is done.
                raise


def _approves(proposal: Repair) -> bool:
    print(*_described(proposal), _diff(proposal.patch), sep="\n", file=sys.stderr)
    print("Make this edit? [y/N] ", end="", file=sys.stderr, flush=True)
    return bool(sys.stdin) and sys.stdin.readline().strip().lower() in ("y", "yes")


def _described(proposal: Repair) -> Iterator[str]:
    yield one_line(f"REPAIR  {proposal.subject}")
    rows = [
        ("Wrong", proposal.problem),
        ("Cause", proposal.cause),
        ("Verified", "; ".join(proposal.checked)),
        *(("Also changes", difference) for difference in proposal.differences),
        *(("Note", note) for note in proposal.notes),
    ]
    yield from (f"  {label}: {one_line(text, 600)}" for label, text in rows)


def _diff(patch: str) -> str:
    return "\r\n".join(map(printable, patch.split("\r\n")))


def _account(outcome: RepairReport) -> Iterator[str]:
    """`git apply` skips what comes before and after the diff."""
    for made in outcome.repairs:
        yield from _described(made)
    for left in outcome.unrepaired:
        yield one_line(f"NO PATCH {left.subject}")
        yield f"  Wrong: {one_line(left.problem, 600)}"
        yield from (f"  Tried: {one_line(attempt, 600)}" for attempt in left.tried)
    yield from (f"NOTE    {one_line(notice.message, 600)}" for notice in outcome.notices)
    for used in outcome.usage:
        yield one_line(f"NOTE    Source was sent to {used.model} to {used.phase} ({used.tokens:,} tokens).")
    if outcome.patch:
        yield f"\n{_diff(outcome.patch)}"
    elif not (outcome.unrepaired or outcome.notices):
        yield NOTHING


def _next_step(
    outcome: RepairReport, change: Change, writer: PatchWriter | None, committer: Committer | None
) -> str:
    names = ", ".join(os.path.relpath(change.root / path) for path in outcome.texts)
    if committer and committer.made:
        return f"Committed {names} as {committer.made[:12]}."
    if committer:
        return f"Wrote and staged {names}. There was nothing to commit: the repair undoes the change."
    if writer:
        return f"Wrote {names}.{' The edit is not staged.' if change.new.repository else ''}"
    return "Nothing was written. Run this again with --apply to write the patch."
