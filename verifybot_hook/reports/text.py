"""The report for a terminal: what failed in full, a few lines for all the rest, and a tally."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..records import Finding, FunctionReport, Report, Verdict
from . import Origin, View, causes, wording
from .escaping import one_line

FULL_FAILURES = 5  # Later ones get a line each.
LONG_LIST = 10  # Rows of what blocks, or of what the user asked about by name.
SHORT_REPORT = 4  # Rows that advice, causes and notes share.
ADVICE_ROWS = 3  # Advice gets these even if the report then exceeds SHORT_REPORT.
FINDINGS_PER_FUNCTION = 3
NAMES_PER_CAUSE = 3
RED, GREEN, YELLOW, CYAN, DIM, BOLD = "1;31", "32", "33", "36", "2", "1"
COLORS = {"FAILED": RED, "CHANGED": YELLOW, "ADVICE": YELLOW, "NOT RUN": CYAN, "PASSED": GREEN}


class Row(NamedTuple):
    label: str
    place: str
    text: str
    details: tuple[str, ...] = ()
    size: int = 1  # Of the functions or findings that it stands for.


def render(report: Report, view: View) -> str:
    failures, advice = list(_failures(report, view)), _advice(report, view)
    not_run, notes = list(_not_run(report, view)), list(_notes(report, view))
    everything = [*failures, *advice, *not_run, *notes]
    if view.properties:
        rows, is_shortened = [*everything, *_properties(report)], False
    else:
        for_advice, for_causes, for_notes = _room(report, view, len(advice), len(not_run), len(notes))
        rows = [
            *_capped(failures, FULL_FAILURES + LONG_LIST, "failed function"),
            *_capped(advice, for_advice, "finding"),
            *_capped(not_run, for_causes, "function", " for other causes"),
            *_capped(notes, for_notes, "note"),
        ]
        is_shortened = len(rows) < len(everything) or any(row.size > NAMES_PER_CAUSE for row in rows)
    width = min(max((len(row.place) for row in rows), default=0), 40)
    lines = []
    for row in rows:
        label = _paint(f"{row.label:<7}", COLORS.get(row.label, DIM), view)
        lines += [f"{label} {row.place:<{width}}  {row.text}" if row.place else f"{label} {row.text}"]
        lines += row.details
    tally = _paint(wording.tally(report), RED if report.blocks else BOLD, view)
    ending = [
        f"{tally} in {report.seconds:.1f} s",
        *map(one_line, wording.remarks(report)),
        _what_follows(report),
        "--properties lists everything" if is_shortened else "",
    ]
    return "\n".join([*lines, "; ".join(filter(None, ending))])


def _what_follows(report: Report) -> str:
    """Said once, in place of the advice on the budget in each reason and note."""
    if report.continues and not (report.complete or report.blocks):
        return "the rest goes on in the background (`verifybot status`)"
    if wording.having(report, Verdict.FAILED):  # What comes next is a repair, not a longer run.
        return ""
    said = [function.reason or "" for function in report.functions]
    said += [notice.message for notice in report.notices]
    if not any(causes.BUDGET_ADVICE in text for text in said):
        return ""
    return causes.BUDGET_ADVICE if report.complete else f"run again to go on, or {causes.BUDGET_ADVICE}"


def _room(report: Report, view: View, advice: int, not_run: int, notes: int) -> tuple[int, int, int]:
    """How many rows of advice, of causes and of notes are shown. Each gets at least one."""
    if view.named:
        return LONG_LIST, LONG_LIST, LONG_LIST
    for_advice = min(advice, max(ADVICE_ROWS, SHORT_REPORT - bool(not_run) - bool(notes)))
    for_causes = min(not_run, max(1, SHORT_REPORT - for_advice - bool(notes)))
    for_notes = max(1, SHORT_REPORT - for_advice - for_causes)
    return for_advice, LONG_LIST if report.fail_on == "unverified" else for_causes, for_notes


def _paint(text: str, color: str, view: View) -> str:
    return f"\x1b[{color}m{text}\x1b[0m" if view.color else text


def _place(function: FunctionReport) -> str:
    return one_line(f"{function.path}:{function.line}")


def _capped(rows: list[Row], limit: int, noun: str, why: str = "") -> list[Row]:
    """The last row that is shown counts those that are not."""
    if len(rows) <= limit:
        return rows
    rest, last = sum(row.size for row in rows[limit:]), rows[limit - 1]
    more = wording.plural(rest, f"more {noun}")
    return [*rows[: limit - 1], last._replace(text=f"{last.text} [and {more}{why}]")]


def _failures(report: Report, view: View) -> Iterator[Row]:
    for index, function in enumerate(wording.having(report, Verdict.FAILED)):
        blocking = [finding for finding in wording.open_findings(function) if finding.blocking]
        if blocking and index >= FULL_FAILURES and not view.properties:
            yield Row("FAILED", _place(function), _brief(blocking[0]))
            continue
        details = [line for finding in blocking[:FINDINGS_PER_FUNCTION] for line in _explained(finding, view)]
        if blocking and view.origin is not Origin.SNIPPET:
            fix = one_line(wording.fix_command(function, report, view.origin), 1000)
            accept = one_line(wording.accept_command(function, view.origin), 1000)
            details.append(_paint(f"  Repair: {fix}    Intended: {accept}", DIM, view))
        name = _paint(one_line(function.qualname), BOLD, view)
        yield Row("FAILED", _place(function), name, tuple(details))


def _explained(finding: Finding, view: View) -> Iterator[str]:
    yield f"  {one_line(wording.message_of(finding), 500)}"
    for line in wording.session(finding)[-20:]:
        is_call = line.startswith((">>> ", "... "))
        yield "    " + (_paint(one_line(line, 500), BOLD, view) if is_call else one_line(line))


def _brief(finding: Finding) -> str:
    call = one_line(wording.flat_call(finding), 200)
    if wording.is_change(finding):
        before, now = wording.outcomes(finding)
        change = f"{one_line(before, 80)} -> {one_line(now, 80)}"
        if wording.is_variation(finding) or finding.kind in ("changed-effect", "slower"):
            lead = "" if wording.is_variation(finding) else f"{call}: "
            return f"{lead}{one_line(finding.message.removesuffix('.'), 200)}: {change}"
        return f"{call}: {change}"
    if wording.is_variation(finding):
        return one_line(wording.advice_of(finding), 300)
    return f"{call}: {one_line(wording.advice_of(finding))}"


def _advice(report: Report, view: View) -> list[Row]:
    """Every function's first finding comes before any function's second."""
    ranked = [
        (rank, not wording.is_change(finding), function, finding)
        for function in wording.advised(report)
        for rank, finding in enumerate(wording.open_findings(function))
    ]
    return [
        Row(
            "CHANGED" if wording.is_change(finding) else "ADVICE",
            _place(function),
            f"{_brief(finding)}  {_paint(f'id {one_line(finding.id)}', DIM, view)}",
        )
        for _, _, function, finding in sorted(ranked, key=lambda entry: entry[:2])
    ]


def _not_run(report: Report, view: View) -> Iterator[Row]:
    functions = wording.having(report, Verdict.UNVERIFIED)
    if view.properties or (view.named and len(functions) <= LONG_LIST):
        groups = [(causes.reason_of(function), [function]) for function in functions]
    else:
        groups = causes.by_cause(functions)
    for cause, group in groups:
        names = ", ".join(one_line(_name_among(function, group)) for function in group[:NAMES_PER_CAUSE])
        if len(group) > NAMES_PER_CAUSE:
            names += f" and {len(group) - NAMES_PER_CAUSE:,} more"
        place = _place(group[0]) if len(group) == 1 else ""
        yield Row("NOT RUN", place, f"{names}: {one_line(cause, 500)}", size=len(group))


def _name_among(function: FunctionReport, group: list[FunctionReport]) -> str:
    """A row for several functions has no place, and `<module>` alone would not say which file."""
    return function.path if len(group) > 1 and function.qualname.startswith("<") else function.qualname


def _notes(report: Report, view: View) -> Iterator[Row]:
    for notice in report.notices:
        is_in_last_line = report.tests.left and notice.message.startswith(wording.NO_TIME_FOR_TESTS)
        if view.properties or not (is_in_last_line or notice.gaming):
            message = causes.without_budget_advice(notice.message)
            yield Row("NOTE", one_line(wording.place_of(notice)), one_line(message, 500))


def _properties(report: Report) -> Iterator[Row]:
    for function in report.functions:
        if function.verdict is Verdict.SKIPPED:
            yield Row("SKIPPED", _place(function), one_line(f"{function.qualname}: {function.reason}"))
            continue
        details = [
            f"  held on {wording.plural(result.inputs, 'input')}: {one_line(result.name)}"
            for result in function.properties
            if result.held
        ] + [f"  note: {one_line(note)}" for note in function.notes]
        if details or function.verdict is Verdict.PASSED:
            text = one_line(function.qualname) + wording.aside(function)
            label = {Verdict.PASSED: "PASSED", Verdict.FAILED: "DETAILS"}.get(function.verdict, "HELD")
            yield Row(label, _place(function), text, tuple(details))
