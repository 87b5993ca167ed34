"""For a coding agent's after-edit hook. Reads the event as JSON on standard input, checks the edited
files' uncommitted changes, and on a violation says what is wrong on standard error and exits 2."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import api, changes, gaming, settings
from ..config import Config
from ..records import Report, Verdict
from ..reports import wording
from ..reports.escaping import one_line
from .agent_events import edited_sources
from .options import add_settings

EXAMPLES = """\
echo '{"tool_input": {"file_path": "shop/pricing.py"}}' | verifybot agent-hook"""
ERROR_STATUS = 1  # To the agent, 2 means that its edit is wrong.
VIOLATION = 2
BUDGET = 4.0
MOST_FUNCTIONS = 3
# Gemini CLI shows this in place of the edit's own result.
ADVICE = (
    "The edit was saved. Repair the cause in the code. "
    "Do not edit tests, examples or annotations, or special-case the input."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "python", "budget", "fail-on", "include", "exclude", "cache", "model", "base-url")


def run(args: argparse.Namespace) -> int:
    by_root: dict[Path | None, list[Path]] = defaultdict(list)
    for file in edited_sources(sys.stdin.buffer.read() if sys.stdin else b""):
        by_root[changes.find_root(file.parent)].append(file)
    lines: list[str] = []
    for root, files in by_root.items():
        # The agent is a model already, and is waiting.
        config = settings.load(files[0].parent, vars(args), budget=BUDGET, model="off")
        if config.fail_on != "never":
            lines += _in_repository(root, files, config) if root else _outside_repository(files, config)
    if not lines:
        return 0
    print(*(one_line(line, 400) for line in lines), ADVICE, sep="\n", file=sys.stderr)
    return VIOLATION


def _in_repository(root: Path, files: Sequence[Path], config: Config) -> Iterator[str]:
    paths = [file.relative_to(root).as_posix() for file in files]
    notices = []
    if sources := [path for path in paths if not changes.is_test_path(path)]:
        change = changes.worktree(root, config, sources)
        report = Report() if set(sources).isdisjoint(change.changed_paths) else api.run(change, config)
        notices += [each for each in report.notices if each.path in sources]
        yield from _faults(report)
    if tests := set(paths) - set(sources):
        notices += [each for each in gaming.signs(changes.worktree(root, config)) if each.path in tests]
    yield from (f"{wording.place_of(each)}: {each.message}" for each in notices)


def _outside_repository(files: Sequence[Path], config: Config) -> Iterator[str]:
    for file in files:
        if not changes.is_test_path(file.name):
            yield from _faults(api.verify(file, config=config))


def _faults(report: Report) -> Iterator[str]:
    for function in wording.having(report, Verdict.UNVERIFIED):
        if report.fail_on == "unverified" or (function.reason or "").startswith("syntax error"):
            yield f"{function.path}:{function.line}: {function.reason}"
    failed = wording.having(report, Verdict.FAILED)
    for function in failed[:MOST_FUNCTIONS]:
        finding = wording.open_findings(function)[0]
        place = f"{function.path}:{finding.line or function.line}"
        yield f"{place} {function.qualname}: {wording.message_of(finding)}"
        yield from wording.session(finding)[-8:]
    if others := failed[MOST_FUNCTIONS:]:
        yield f"These fail too: {', '.join(function.qualname for function in others)}"
