"""The sections of the Markdown summary. Each shows a few items, and folds the rest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..listing import first_few
from ..records import ABSTRACT, Finding, FunctionReport, InterfaceChange, Report, Verdict
from . import Origin, View, causes, review, wording
from .escaping import one_line
from .markup import code, fenced, folded, prose, row

FAILURES_SHOWN, ROWS_SHOWN, NAMES_SHOWN, NAMES_IN_AN_ITEM, LINES_SHOWN = 3, 6, 4, 20, 4
DIFFERENCES = "| Through | Case | Before | Now |\n|---|---|---|---|\n"
INTERFACE = "| | | Before | Now |\n|---|---|---|---|\n"
UNFINISHED = re.compile(r"[\d,]+ functions? \(.*\)")
KINDS = ("route", "command", "option", "column", "signature")


class Section(NamedTuple):
    """Any leading run of `items` makes valid Markdown, so a report can be cut between two of them."""

    opening: str
    items: list[str]
    closing: str = "\n"


def broken(report: Report, view: View, patch: str) -> list[Section]:
    failures = [_failure(function, report, view) for function in wording.having(report, Verdict.FAILED)]
    return [
        *_shown_and_folded("Broken", "", failures[:FAILURES_SHOWN], failures[FAILURES_SHOWN:]),
        Section("### Verified repair\n\n", [fenced(patch, "diff")] if patch else []),
    ]


def worth_a_look(report: Report) -> list[Section]:
    items = [
        f"- {_name(function)}: {code(review.step_of(finding), 120)}. {prose(wording.advice_of(finding))}\n"
        for function, finding in review.suspicions(report)
    ]
    items += [f"- {code(wording.place_of(n))}: {prose(n.message)}\n" for n in report.notices if n.path]
    # In plain sight, because a pull request can accept its own findings.
    accepted = [
        f"- {_name(function)}: {code(review.step_of(finding), 120)}. {prose(wording.message_of(finding))}\n"
        for function in report.functions
        for finding in function.findings
        if finding.accepted
    ]
    return [
        *_shown_and_folded("Worth a look", "", items[:ROWS_SHOWN], items[ROWS_SHOWN:]),
        Section("### Accepted as intended\n\n", accepted),
    ]


def behaviour(report: Report) -> list[Section]:
    """Each way in gets a row before any gets a second."""
    first: dict[str, str] = {}
    others = []
    for difference in review.differences(report):
        if difference.way_in in first:
            others.append(_difference(difference))
        else:
            first[difference.way_in] = _difference(difference)
    rows = [*first.values(), *others]
    return _shown_and_folded("Behaves differently", DIFFERENCES, rows[:ROWS_SHOWN], rows[ROWS_SHOWN:])


def interface(report: Report) -> list[Section]:
    """What is changed or removed can break a user, so it comes before what is added."""
    changes = sorted(report.interface, key=lambda c: KINDS.index(c.kind) if c.kind in KINDS else len(KINDS))
    altered = [_altered(change) for change in changes if change.before is not None]
    added = defaultdict(list)
    for change in changes:
        if change.before is None:
            added[change.kind].append(_added(change))
    lists = [
        _listing("New functions" if kind == "signature" else f"New {prose(kind)}s", names)
        for kind, names in added.items()
    ]
    return [
        *_shown_and_folded("Interface", INTERFACE, altered[:ROWS_SHOWN], altered[ROWS_SHOWN:]),
        Section("" if altered else "### Interface\n\n", [shown for shown, _ in lists]),
        _folded("All that is new", "", [item for _, whole in lists for item in whole]),
    ]


def not_run(report: Report) -> list[Section]:
    skipped = [f for f in wording.having(report, Verdict.SKIPPED) if f.reason != ABSTRACT]
    failed = (function for function in wording.having(report, Verdict.FAILED) if function.lines_not_run)
    functions = [
        *wording.having(report, Verdict.UNVERIFIED),
        *(replace(function, reason="its function is broken") for function in failed),
        *skipped,
    ]
    lists = [
        _listing(prose(cause[:1].upper() + cause[1:]), list(map(_with_lines, group, [None, *group])))
        for cause, group in causes.by_cause(functions, is_general=True)
    ]
    shown = [item for item, _ in lists]
    whole = [*shown[ROWS_SHOWN:], *(item for _, items in lists for item in items)]
    remarks = [notice.message for notice in report.notices if not notice.path]
    remarks += [note for f in report.functions for note in f.notes if wording.NOT_STARTED in note]
    remarks = [text for text in dict.fromkeys(remarks) if not text.startswith(wording.NO_TIME_FOR_TESTS)]
    return [
        Section("### What ran\n\n", [f"{prose(_completeness(report), 1000)}\n"]),
        Section("Not run:\n\n", shown[:ROWS_SHOWN]),
        _folded("All that did not run", "", whole),
        Section(
            "Notes on the run:\n\n", [f"- {prose(causes.without_budget_advice(text))}\n" for text in remarks]
        ),
    ]


def details(report: Report, view: View) -> list[Section]:
    advised = [(d.function, d.finding) for d in review.differences(report)] + review.suspicions(report)
    tests = [f"{_name(function)}\n\n{_proof(function, finding)}\n" for function, finding in advised]
    properties = [
        f"- {_name(function)}{wording.aside(function)}\n"
        + "".join(f"  - {prose(held.name)} ({wording.plural(held.inputs, 'input')})\n" for held in results)
        for function in report.functions
        if view.properties and (results := [result for result in function.properties if result.held])
    ]
    facts = "; ".join([f"{wording.tally(report)} in {report.seconds:.1f} s", *wording.other_remarks(report)])
    return [
        Section("", [f"<sub>{prose(facts, 1000)}</sub>\n"]),
        _folded("Tests that show the differences and the advice", "", tests),
        _folded("Properties that held", "", properties),
    ]


def _shown_and_folded(title: str, head: str, shown: list[str], rest: list[str]) -> list[Section]:
    return [Section(f"### {title}\n\n{head}", shown), _folded(f"{len(rest):,} more", head, rest)]


def _folded(title: str, head: str, items: list[str]) -> Section:
    return Section(f"<details><summary>{title}</summary>\n\n{head}", items, "\n</details>\n\n")


def _listing(title: str, names: Sequence[str]) -> tuple[str, list[str]]:
    """One item with the first few names. If those are not all, also items with every name."""
    if len(names) <= NAMES_SHOWN + 1:
        return f"- {title}: {', '.join(names)}\n", []
    batches = (names[start : start + NAMES_IN_AN_ITEM] for start in range(0, len(names), NAMES_IN_AN_ITEM))
    shown = f"- {title}: {', '.join(names[:NAMES_SHOWN])} and {len(names) - NAMES_SHOWN:,} more\n"
    return shown, [f"- {title}: {', '.join(batch)}\n" for batch in batches]


def _name(function: FunctionReport) -> str:
    return f"{code(function.qualname)} in {code(f'{function.path}:{function.line}')}"


def _failure(function: FunctionReport, report: Report, view: View) -> str:
    blocking = [finding for finding in wording.open_findings(function) if finding.blocking]
    parts = [f"#### {_name(function)}\n"]
    for finding in blocking:
        parts += [f"{prose(wording.message_of(finding))}\n", _session(finding), _proof(function, finding)]
    if blocking and view.origin is not Origin.SNIPPET:
        fix = wording.fix_command(function, report, view.origin)
        accept = wording.accept_command(function, view.origin)
        parts.append(f"Repair: {code(fix, 1000)}<br>Intended: {code(accept, 1000)}\n")
    return "\n".join(parts) + "\n"


def _session(finding: Finding) -> str:
    """A whole test is shown as the test to paste, so only its last step is repeated here."""
    brief = replace(finding, call=review.step_of(finding)) if wording.is_variation(finding) else finding
    return fenced("\n".join(one_line(line, 500) for line in wording.session(brief)[-20:]), "pycon")


def _proof(function: FunctionReport, finding: Finding) -> str:
    if test := review.test_to_paste(function, finding):
        where = f" beside {code(finding.test)}" if finding.test else ""
        return f"A test to paste{where}:\n\n{fenced(test, 'python')}"
    return folded("A script that shows it, from the project's root", fenced(finding.reproduce, "python"))


def _difference(difference: review.Difference) -> str:
    finding = difference.finding
    case = [code(review.step_of(finding), 100)]
    if (observed := review.observed_in(finding)) and not observed.isidentifier():
        case.append(f"then {code(observed, 80)}")
    # The rest of the message is the same in every row.
    if edits := finding.message.partition(" Seen in ")[2].partition(" with ")[2]:
        case.append(f"with {code(edits.removesuffix('.'), 80)}")
    elif finding.kind == "slower" or (finding.kind == "changed-effect" and not observed):
        case.append(code(finding.message.partition(" Seen in ")[0], 80))
    remark = (
        "announced" if finding.expected else "doubtful input" if finding.rule in review.DOUBTED_INPUT else ""
    )
    through = code(difference.way_in, 80) + (f"<br>{remark}" if remark else "")
    return row(through, "<br>".join(case), *(code(outcome, 80) for outcome in wording.outcomes(finding)))


def _altered(change: InterfaceChange) -> str:
    before, now = wording.differing_parts(change.before or "", change.now or "")
    kind = one_line(change.kind, 20)
    return row(
        kind if kind in KINDS else code(kind),
        code(change.name, 100),
        code(before, 100) if before else "",
        "removed" if change.now is None else code(now, 100) if now else "any",
    )


def _added(change: InterfaceChange) -> str:
    if change.kind == "route":
        return code(f"{change.now} {change.name}", 100)
    return code(change.name, 100) + (" (required)" if change.now == "required" else "")


def _with_lines(function: FunctionReport, previous: FunctionReport | None) -> str:
    """The path is given once for a run of functions in one file."""
    lines = function.lines_not_run or [function.line]
    place = "" if previous and previous.path == function.path else f"{code(function.path)} "
    noun = "lines" if lines[1:] else "line"
    return f"{code(function.qualname)} ({place}{noun} {first_few(lines, LINES_SHOWN)})"


def _completeness(report: Report) -> str:
    tests = f"{wording.plural(report.tests.run, 'test')} ran" if report.tests.run else ""
    ran = "".join(f"{fact}. " for fact in (wording.lines_run(*report.functions), tests) if fact)
    if report.complete:
        return f"The run was complete. {ran}".strip()
    is_late = report.tests.left or any(UNFINISHED.fullmatch(part) for part in report.unchecked)
    cure = " A larger `budget` would cover more." if is_late else ""
    return f"The run was incomplete, with {wording.what_is_left(report)} left.{cure} {ran}".strip()
