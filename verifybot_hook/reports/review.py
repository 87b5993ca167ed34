"""What a reviewer is told of a report: the headline, the differences, the tests to paste."""

from __future__ import annotations

import re
import textwrap
from typing import NamedTuple

from ..records import Finding, FunctionReport, Report, Verdict
from . import wording

# The two versions started from different data, so this says nothing of their behaviour.
NO_DIFFERENCE = "edited-set-up"
# A new crash on an input that may be invalid. It is a difference, and too doubtful to lead with.
DOUBTED_INPUT = ("guessed-input", "unread-precondition")
SCAFFOLDING = re.compile(r"(assert|async|def|else|except|from|import|raise|try|with)\b")
# Such a script would mean something else inside a function.
ONLY_AT_TOP_LEVEL = re.compile(
    r"""import \*|__future__|\bglobal |globals\(|exec\(|eval\(|faulthandler|os\.chdir|'''|\"\"\""""
)
LAST_ASSERTION = r"assert (?:alike\(describe\((.*?)\), |abs\((.*?) - |(.*?) (?:==|is) ).*$"
LONGEST_STEP = 95  # Characters.
LONGEST_TEST = 25  # Lines.


class Difference(NamedTuple):
    way_in: str
    function: FunctionReport
    finding: Finding


def differences(report: Report) -> list[Difference]:
    """Those that nothing announces come first. Each way in gives the same outcomes, or error, once."""
    found: dict[tuple[object, ...], Difference] = {}
    for function in report.functions:
        for finding in sorted(function.findings, key=lambda finding: (finding.expected, len(finding.call))):
            is_shown_elsewhere = finding.blocking or finding.accepted or finding.shown_under
            if _is_a_difference(finding) and not is_shown_elsewhere and finding.rule != NO_DIFFERENCE:
                way_in = finding.way_in or (
                    function.path if function.qualname[:1] == "<" else function.qualname
                )
                outcomes = finding.before or "", finding.now or ""
                raised = tuple(outcome if outcome.startswith("raises ") else "" for outcome in outcomes)
                key = way_in, *(raised if any(raised) else outcomes)
                found.setdefault(key, Difference(way_in, function, finding))
    return sorted(found.values(), key=lambda difference: _rank(difference.finding))


def _is_a_difference(finding: Finding) -> bool:
    has_outcomes = finding.before is not None and finding.now is not None
    return wording.is_change(finding) or (finding.rule in DOUBTED_INPUT and has_outcomes)


def _rank(finding: Finding) -> tuple[bool, bool, bool]:
    """A case from the project's tests has data that a reviewer knows."""
    return finding.rule in DOUBTED_INPUT, finding.expected, finding.test is None


def suspicions(report: Report) -> list[tuple[FunctionReport, Finding]]:
    return [
        (function, finding)
        for function in report.functions
        for finding in wording.open_findings(function)
        if not finding.blocking and not _is_a_difference(finding)
    ]


def is_green(report: Report) -> bool:
    """Whether the run was complete, ran every change, and found nothing that the change does not announce."""
    has_all_run = report.complete and not wording.having(report, Verdict.UNVERIFIED)
    findings = (finding for function in report.functions for finding in function.findings)
    is_quiet = all(finding.expected or finding.shown_under for finding in findings)
    return has_all_run and is_quiet and not any(notice.path for notice in report.notices)


def is_worth_a_comment(report: Report) -> bool:
    alters_interface = any(change.before is not None for change in report.interface)
    return not is_green(report) or alters_interface or bool(differences(report))


def headline(report: Report) -> str:
    """Such as `1 function failed, 2 differences, 3 functions not fully run`."""
    if report.error is not None:
        return "could not run"
    to_look_at = len(suspicions(report)) + sum(bool(notice.path) for notice in report.notices)
    counts = [
        (len(wording.having(report, Verdict.FAILED)), "function", " failed"),
        (to_look_at, "thing", " to look at"),
        (len(differences(report)), "difference", ""),
        (len(wording.having(report, Verdict.UNVERIFIED)), "function", " not fully run"),
    ]
    parts = [wording.plural(count, noun) + rest for count, noun, rest in counts if count]
    if not parts and (passed := len(report.functions) - len(wording.having(report, Verdict.SKIPPED))):
        parts = [f"{wording.plural(passed, 'function')} passed"]
    return ", ".join(parts or ["nothing to check"]) + ("" if report.complete else "; the run is incomplete")


def step_of(finding: Finding) -> str:
    """The call, or for a whole test its last step. A long set-up is left out, since the call comes last."""
    if not wording.is_variation(finding):
        steps = wording.flat_call(finding).split("; ")
        kept = next(
            (n for n in range(len(steps)) if len("; ".join(steps[n:])) <= LONGEST_STEP), len(steps) - 1
        )
        return "; ".join([*(["..."] if kept else []), *steps[kept:]])
    lines = [line.strip() for line in finding.call.split("\n")]
    observed = set(re.findall(r"\w+", observed_in(finding)))
    steps = [line for line in lines if not SCAFFOLDING.match(line)]
    named = [line for line in steps if line.partition(" = ")[0] in observed and "(" in line]
    return re.sub(r"^\w+ = ", "", (named or steps or lines)[-1])


def observed_in(finding: Finding) -> str:
    """The expression that its last assertion is about, such as `response.status_code`."""
    if wording.is_variation(finding):
        found = re.search(rf"\n    {LAST_ASSERTION}", finding.call)
    else:
        found = re.search(rf"\n{LAST_ASSERTION}", finding.reproduce)
    observed = next(filter(None, found.groups())) if found else ""
    # Otherwise the two outcomes are those of the whole call, or say what they count.
    is_a_part = wording.is_variation(finding) or (found and f"{finding.before}" in found[0])
    return observed if is_a_part else ""


def test_to_paste(function: FunctionReport, finding: Finding) -> str | None:
    """None where only the reproducer shows it, or where the test is the project's own."""
    if wording.is_variation(finding):
        return finding.call
    script = finding.reproduce.strip("\n")
    if finding.test or not script or ONLY_AT_TOP_LEVEL.search(script) or script.count("\n") >= LONGEST_TEST:
        return None
    name = "_".join(re.findall(r"[a-z0-9]+", f"test {function.qualname} {finding.kind}".lower()))
    return f"def {name}():\n{textwrap.indent(script, '    ')}"
