"""The report for a job summary or a comment: failures, changes, what was not checked, then folded detail."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from ..records import FunctionReport, Report, Verdict
from . import Origin, View, wording
from .escaping import one_line, printable

SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB.
BREAK = "&#8203;"  # A zero-width space, which stops GitHub from seeing a mention, reference or link.


class Section(NamedTuple):
    """Any leading run of `items` makes valid Markdown, so a report can be cut between two of them."""

    opening: str
    items: list[str]
    closing: str = "\n"


def render(report: Report, view: View) -> str:
    return fitted(report, view, SUMMARY_BYTES)


def fitted(report: Report, view: View, limit: int, patch: str = "") -> str:
    """At most `limit` bytes, with a note of what was left out."""
    if report.error is not None:
        return f"## ⚠️ VerifyBot could not run\n\n{prose(report.error, 2000)}\n"
    sections = [
        Section(
            "", [_failure(function, report, view) for function in wording.having(report, Verdict.FAILED)], ""
        ),
        Section("### Verified repair\n\n", [fenced(patch, "diff")] if patch else []),
        _changes(report),
        _advice(report),
        _not_checked(report),
        _accepted(report),
        _folded("Reproducers", _reproducers(report)),
        _folded("Properties that held", _properties(report)),
        _folded("Tokens", _tokens(report)),
    ]
    parts = [_heading(report)]
    room = limit - _size(parts[0]) - 200  # For the note.
    left_out = 0
    for opening, items, closing in sections:
        # A flood in one section must leave room for the next.
        allowance = room * 3 // 4 - _size(opening + closing)
        kept = []
        for item in items:
            if _size(item) <= allowance:
                kept.append(item)
                allowance -= _size(item)
        left_out += len(items) - len(kept)
        if kept:
            parts.append(opening + "".join(kept) + closing)
            room -= _size(parts[-1])
    if left_out:
        count = wording.plural(left_out, "item")
        parts.append(f"_Truncated to fit GitHub's limit: {count} left out. The JSON report has them all._\n")
    return "".join(parts).rstrip() + "\n"


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit).strip() or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    body = printable(text).rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}\n"


def prose(text: str, limit: int = 500) -> str:
    """Shows as it is written, except that `a name` between backticks is set as code."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", one_line(text, limit).strip())
    return "".join(code(piece, limit) if i % 2 else _escaped(piece) for i, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?i)@|#(?=\d)|\bGH-(?=\d)|:(?=//)|www(?=\.)", rf"\g<0>{BREAK}", text)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _size(text: str) -> int:
    return len(text.encode())


def _name(function: FunctionReport) -> str:
    return f"{code(function.qualname)} in {code(f'{function.path}:{function.line}')}"


def _heading(report: Report) -> str:
    mark = "❌" if report.blocks else "✅" if wording.all_is_well(report) else "⚠️"
    facts = "; ".join([f"{wording.tally(report)} in {report.seconds:.1f} s", *wording.remarks(report)])
    return f"## {mark} VerifyBot: {wording.headline(report)}\n\n{prose(facts, 1000)}.\n\n"


def _failure(function: FunctionReport, report: Report, view: View) -> str:
    blocking = [finding for finding in wording.open_findings(function) if finding.blocking]
    parts = [f"### {_name(function)}\n"]
    for finding in blocking[:3]:
        session = "\n".join(one_line(line, 500) for line in wording.session(finding)[-20:])
        parts += [f"{prose(wording.message_of(finding))}\n", fenced(session, "pycon")]
    if blocking and view.origin is not Origin.SNIPPET:
        fix, accept = (
            wording.fix_command(function, report, view.origin),
            wording.accept_command(function, view.origin),
        )
        parts.append(f"Repair: {code(fix, 1000)}<br>Intended: {code(accept, 1000)}\n")
    return "\n".join(parts) + "\n"


def _changes(report: Report) -> Section:
    rows = [
        [code(f"{function.path}:{function.line}"), code(wording.flat_call(finding))]
        + [code(outcome, 120) for outcome in wording.outcomes(finding)]
        for function in report.functions
        for finding in wording.open_findings(function)
        if wording.is_change(finding) and not finding.blocking
    ]
    return Section(
        "### Behaviour changes\n\n| Where | Call | Before | Now |\n|---|---|---|---|\n",
        # A table is split into cells before code is recognised.
        ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows],
    )


def _advice(report: Report) -> Section:
    items = [
        f"- {_name(function)}: {code(wording.flat_call(finding))}. {prose(wording.advice_of(finding))}\n"
        for function in report.functions
        for finding in wording.open_findings(function)
        if not finding.blocking and not wording.is_change(finding)
    ]
    for notice in report.notices:
        place = wording.place_of(notice)
        items.append(f"- {code(place) + ': ' if place else ''}{prose(notice.message)}\n")
    return Section("### Advice\n\n", items)


def _not_checked(report: Report) -> Section:
    by_reason = defaultdict(list)
    for function in report.functions:
        if function.verdict in {Verdict.UNVERIFIED, Verdict.SKIPPED}:
            by_reason[function.reason or function.verdict].append(function)
    items = [
        f"- {', '.join(map(_name, functions[start : start + 20]))}: {prose(reason)}\n"
        for reason, functions in by_reason.items()
        for start in range(0, len(functions), 20)
    ]
    return Section("### Not checked\n\n", items)


def _accepted(report: Report) -> Section:
    """In plain sight, because a pull request can accept its own findings."""
    items = [
        f"- {_name(function)}: {code(wording.flat_call(finding))}. {prose(wording.message_of(finding))}\n"
        for function in report.functions
        for finding in function.findings
        if finding.accepted
    ]
    return Section("### Accepted as intended\n\n", items)


def _folded(title: str, items: list[str]) -> Section:
    return Section(f"<details><summary>{title}</summary>\n\n", items, "\n</details>\n\n")


def _reproducers(report: Report) -> list[str]:
    return [
        f"{_name(function)}, {prose(finding.kind)}:\n\n{fenced(finding.reproduce, 'python')}\n"
        for function in report.functions
        for finding in wording.open_findings(function)
    ]


def _properties(report: Report) -> list[str]:
    items = []
    for function in report.functions:
        held = [
            f"  - {prose(result.name)} ({wording.plural(result.inputs, 'input')})\n"
            for result in function.properties
            if result.held
        ]
        if held:
            items.append(f"- {_name(function)}{wording.aside(function)}\n{''.join(held)}")
    return items


def _tokens(report: Report) -> list[str]:
    return [
        f"- {code(usage.model)}, {prose(usage.phase)}: "
        f"{wording.plural(usage.requests, 'request')}, {wording.plural(usage.tokens, 'token')}\n"
        for usage in report.usage
    ]
