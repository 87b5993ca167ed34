"""The words and groupings that the formats share."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from ..evidence import DATA, MODULE
from ..listing import first_few
from ..records import Finding, FunctionReport, Notice, Report, Verdict
from . import Origin

CHANGE_KINDS = frozenset({"changed-result", "changed-effect", "new-exception", "slower"})
NO_TIME_FOR_TESTS = "There was no time for"
NOT_STARTED = "could not be tried without the tests"
UNFINISHED_NAMED = 3


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def having(report: Report, verdict: Verdict) -> list[FunctionReport]:
    return [function for function in report.functions if function.verdict is verdict]


def open_findings(function: FunctionReport) -> list[Finding]:
    """Those not accepted, expected or shown under another function, with the ones that block first."""
    return sorted(
        (f for f in function.findings if not (f.accepted or f.expected or f.shown_under)),
        key=lambda finding: not finding.blocking,
    )


def is_change(finding: Finding) -> bool:
    return finding.kind in CHANGE_KINDS and finding.before is not None and finding.now is not None


def outcomes(finding: Finding) -> tuple[str, str]:
    return differing_parts(finding.before or "", finding.now or "")


def differing_parts(before: str, now: str) -> tuple[str, str]:
    """Without a long shared start: clipped, the two would look the same."""
    shared_length = sum(takewhile(bool, map(eq, before, now)))
    if shared_length < 60 or max(len(before), len(now)) <= 80:
        return before, now
    start = before.rfind(" ", shared_length - 40, shared_length - 10) + 1 or shared_length - 20
    return "..." + before[start:], "..." + now[start:]


def place_of(notice: Notice) -> str:
    return f"{notice.path}:{notice.line}" if notice.path and notice.line else notice.path or ""


def advice_of(finding: Finding) -> str:
    return message_of(finding) + (f" ({finding.note.rstrip('.')})" if finding.note else "")


def message_of(finding: Finding) -> str:
    return finding.message or f"{finding.kind.replace('-', ' ').capitalize()}."


def is_variation(finding: Finding) -> bool:
    """Its call is a whole test, which is too long for one line. Its message says what was varied."""
    return finding.test is not None and finding.call.startswith(("def ", "async def "))


def flat_call(finding: Finding) -> str:
    if is_variation(finding):
        return f"{finding.test}".rpartition("::")[2] + " varied"
    return "; ".join(line.strip() for line in finding.call.split("\n") if line.strip())


def advised(report: Report) -> list[FunctionReport]:
    """A function can have advice although some of it did not run."""
    return [
        function for function in report.functions if function.verdict in (Verdict.REVIEW, Verdict.UNVERIFIED)
    ]


def session(finding: Finding) -> list[str]:
    """The call and its outcomes, as lines of an interactive session."""
    lines = [f"{'...' if line[:1].isspace() else '>>>'} {line}" for line in finding.call.split("\n") if line]
    if finding.before is not None:
        lines.append(f"before: {finding.before}")
    if finding.now is not None:
        lines.append(f"now:    {finding.now}" if finding.before is not None else finding.now)
    return lines


def account(finding: Finding) -> str:
    """A whole finding as plain text."""
    return "\n".join([message_of(finding), *session(finding), *([finding.note] if finding.note else [])])


def fix_command(function: FunctionReport, report: Report, origin: Origin) -> str:
    spec = function.path if function.qualname in (MODULE, DATA) else f"{function.path}::{function.qualname}"
    if report.base:
        words = ["--base", report.base]
    else:
        words = [] if origin is Origin.STAGED else ["./" + spec if spec.startswith("-") else spec]
    if any(finding.blocking and is_change(finding) for finding in function.findings):
        words += ["--fail-on", "change"]
    return shlex.join(["verifybot", "fix", *words])


def accept_command(function: FunctionReport, origin: Origin) -> str:
    ids = " ".join(dict.fromkeys(shlex.quote(f.id) for f in open_findings(function) if f.blocking))
    where = shlex.quote(f"--function={function.path}::{function.qualname}")
    return f"verifybot accept {ids}" + (f" {where}" if origin is Origin.ELSEWHERE else "")


def lines_run(*functions: FunctionReport) -> str:
    """Such as `3 of 4 changed lines ran`, or nothing if no line that can run was changed."""
    wanted = sum(function.changed_lines for function in functions)
    ran = sum(function.changed_lines_run for function in functions)
    return f"{ran:,} of {plural(wanted, 'changed line')} ran" if wanted else ""


def aside(function: FunctionReport) -> str:
    """Such as ` (3 of 4 changed lines ran, cached)`, or nothing."""
    facts = [
        lines_run(function),
        "" if function.confidence is None else f"confidence {function.confidence:.2f}",
        "cached" if function.cached else "",
    ]
    return f" ({', '.join(filter(None, facts))})" if any(facts) else ""


def tally(report: Report) -> str:
    """Such as `5 functions: 1 failed, 1 changed, 1 not run, 2 passed (1 cached)`."""
    if not report.functions:
        return "No function was checked" if report.unchecked else "No functions to check"
    review, passed = having(report, Verdict.REVIEW), having(report, Verdict.PASSED)
    quiet = [function for function in review if not open_findings(function)]
    expected = sum(any(finding.expected for finding in function.findings) for function in quiet)
    changed = sum(all(map(is_change, open_findings(function))) for function in review) - len(quiet)
    cached = sum(function.cached for function in passed)
    counts = {
        "failed": len(having(report, Verdict.FAILED)),
        "changed": changed,
        "changed as its tests or docs expect": expected,
        "with advice": len(review) - changed - len(quiet),
        "with the same cause": len(quiet) - expected,
        "not run": len(having(report, Verdict.UNVERIFIED)),
        "skipped": len(having(report, Verdict.SKIPPED)),
        f"passed ({cached:,} cached)" if cached else "passed": len(passed),
    }
    parts = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    summary = f"{plural(len(report.functions), 'function')}: {parts}"
    total = len(report.functions) - counts["skipped"]
    if counts["not run"] * 2 <= total:
        return summary
    return f"{'Nothing' if counts['not run'] == total else 'Little'} was checked. {summary}"


def remarks(report: Report) -> list[str]:
    """What follows the tally: coverage and what is left, then the others."""
    parts = [
        f"{plural(report.tests.run, 'test')} ran" if report.tests.run else "",
        lines_run(*report.functions),
        f"incomplete, with {left} left" if (left := what_is_left(report)) else "",
    ]
    return [*filter(None, parts), *other_remarks(report)]


def unfinished_functions(names: Sequence[str]) -> str:
    return f"{plural(len(names), 'function')} ({first_few(names, UNFINISHED_NAMED)})"


def what_is_left(report: Report) -> str:
    left = [*([plural(report.tests.left, "test")] if report.tests.left else []), *report.unchecked]
    return _listed(left) if left else ""


def other_remarks(report: Report) -> list[str]:
    """Accepted findings, the shard, where source went, and what `fail-on` did."""
    accepted = len({f.id for function in report.functions for f in function.findings if f.accepted})
    used = [usage for usage in report.usage if usage.requests]
    models = " and ".join(dict.fromkeys(usage.model for usage in used))
    requests = plural(sum(usage.requests for usage in used), "request")
    tokens = plural(sum(usage.tokens for usage in used), "token")
    parts = [
        f"{plural(accepted, 'finding')} accepted" if accepted else "",
        f"shard {report.shard[0]} of {report.shard[1]}" if report.shard else "",
        f"source sent to {models} ({requests}, {tokens})" if used else "",
        "not blocking, as fail-on is never" if having(report, Verdict.FAILED) and not report.blocks else "",
        "blocking, as fail-on is unverified" if report.blocks and not having(report, Verdict.FAILED) else "",
    ]
    return [part for part in parts if part]
