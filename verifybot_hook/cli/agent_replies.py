"""What a coding agent, or its user, is told of a report."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..records import FunctionReport, Report, Verdict
from ..reports import causes, wording
from ..reports.escaping import one_line
from .agent_events import Dialect, Json, TurnEnd

MOST_FUNCTIONS = 3
MOST_NAMES = 10
MOST_ROWS = 4
COMMAND = "verifybot check --worktree"
HOW_TO_REPAIR = (
    "Repair the cause in the code. Do not edit tests, examples or annotations, or special-case the input."
)


def holding(event: TurnEnd, report: Report, scripts: Mapping[str, Path], root: Path | None) -> Json:
    """The reply that sends the agent back to work. `scripts` has the saved reproducers, by finding."""
    lines = [
        f"VerifyBot ran {_changes_in(root)}, and they fail.",
        *failures(wording.having(report, Verdict.FAILED), scripts),
        *_not_run(report),
        *_notes(report),
        f"{HOW_TO_REPAIR} If the behaviour is intended, or the change is not yours, tell the user instead.",
        f"To check again: {COMMAND}",
    ]
    reason = "\n".join(lines)
    block = {"decision": "block", "reason": reason}
    match event.dialect:
        case Dialect.CURSOR:
            return {"followup_message": reason}
        case Dialect.GEMINI:
            return {"decision": "deny", "reason": reason}
        case Dialect.COPILOT:  # VS Code reads the inner form for Stop, and the outer one for SubagentStop.
            return {**block, "hookSpecificOutput": {"hookEventName": event.name, **block}}
        case Dialect.CLAUDE:  # Codex refuses a reply with any key that it does not know.
            return block


def for_the_user(report: Report, root: Path | None) -> str:
    """For a turn that ends. Empty if nothing failed, everything ran and no line has a note."""
    failed = wording.having(report, Verdict.FAILED)
    lines = [*([f"Still failing: {_names(failed)}"] if failed else []), *_not_run(report)]
    if not lines and not any(notice.path for notice in report.notices):
        return ""
    return "\n".join([f"VerifyBot checked {_changes_in(root)}.", *lines, *_notes(report), f"See: {COMMAND}"])


def failures(failed: Sequence[FunctionReport], scripts: Mapping[str, Path]) -> Iterator[str]:
    for function in failed[:MOST_FUNCTIONS]:
        for finding in wording.open_findings(function)[:1]:
            place = f"{function.path}:{finding.line or function.line}"
            yield one_line(f"{place} {function.qualname}: {wording.message_of(finding)}", 400)
            yield from (one_line(line, 400) for line in wording.session(finding)[-8:])
            if script := scripts.get(finding.id):
                # Read from standard input, a script imports from the current folder.
                yield f"Reproducer, from the repository's root: python - < {shlex.quote(str(script))}"
    if others := failed[MOST_FUNCTIONS:]:
        yield f"These fail too: {_names(others)}"


def _changes_in(root: Path | None) -> str:
    """The repository is named only where a workspace has several."""
    return "the uncommitted changes" + (f" in {one_line(str(root), 400)}" if root else "")


def _not_run(report: Report) -> Iterator[str]:
    groups = causes.by_cause(wording.having(report, Verdict.UNVERIFIED))
    for cause, functions in groups[:MOST_ROWS]:
        yield f"Not run: {_names(functions)}: {one_line(cause, 300)}"
    if others := [function for _, functions in groups[MOST_ROWS:] for function in functions]:
        yield f"Not run, for other causes: {_names(others)}"
    if left := wording.what_is_left(report):
        yield one_line(f"The check is incomplete. Left: {left}", 400)


def _notes(report: Report) -> Iterator[str]:
    for notice in report.notices[:MOST_ROWS]:
        yield one_line(f"{wording.place_of(notice) or 'Note'}: {notice.message}", 400)


def _names(functions: Sequence[FunctionReport]) -> str:
    names = ", ".join(
        one_line(f"{function.path}::{function.qualname}") for function in functions[:MOST_NAMES]
    )
    more = len(functions) - MOST_NAMES
    return f"{names} and {more:,} more" if more > 0 else names
