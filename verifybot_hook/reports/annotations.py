"""A report as remarks on lines of code, for the formats that point at lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..records import Report, Verdict
from . import wording
from .escaping import one_line, printable

Level = Literal["error", "warning", "notice"]


class Annotation(NamedTuple):
    level: Level
    path: str
    line: int
    rule: str
    title: str
    text: str
    finding_id: str | None = None


def annotations_of(report: Report) -> Iterator[Annotation]:
    """Only what blocks is an error."""
    for function in report.functions:
        name = one_line(function.qualname, 150)
        for finding in wording.open_findings(function):
            yield Annotation(
                "error" if finding.blocking and report.blocks else "warning",
                function.path,
                max(finding.line or function.line, 1),
                finding.kind,
                f"{name}: {one_line(finding.kind, 50)}",
                printable(wording.account(finding)),
                finding.id,
            )
        if function.verdict is Verdict.UNVERIFIED:
            yield Annotation(
                "error" if report.fail_on == "unverified" else "notice",
                function.path,
                max(function.line, 1),
                "unverified",
                f"{name}: not checked",
                printable(function.reason or "It was not checked."),
            )
    for notice in report.notices:
        if notice.path:
            line = max(notice.line or 1, 1)
            yield Annotation("warning", notice.path, line, "advice", "VerifyBot", printable(notice.message))
