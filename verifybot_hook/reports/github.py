"""GitHub Actions' workflow commands, which become annotations, followed by the text report for the log."""

from __future__ import annotations

from collections import Counter

from ..records import Report
from . import View, text
from .annotations import Annotation, annotations_of
from .escaping import printable

PER_LEVEL = 10  # GitHub drops a step's later annotations without a word.
MESSAGE_CHARACTERS = 4096


def render(report: Report, view: View) -> str:
    if report.error is not None:
        return f"::error title=VerifyBot could not run::{_message(printable(report.error))}"
    shown, rest = split(report)
    lines = [
        f"::{a.level} file={_property(a.path)},line={a.line},title={_property(a.title)}::{_message(a.text)}"
        for a in shown
    ]
    for level, count in Counter(annotation.level for annotation in rest).items():
        lines.append(f"::{level} title=VerifyBot::{count} more like these are in the full report.")
    return "\n".join([*lines, text.render(report, view)])


def split(report: Report) -> tuple[list[Annotation], list[Annotation]]:
    """The annotations that fit in one step, and the rest. A full level keeps one place for a note."""
    annotations = list(annotations_of(report))
    totals = Counter(annotation.level for annotation in annotations)
    room = {level: total if total <= PER_LEVEL else PER_LEVEL - 1 for level, total in totals.items()}
    shown: list[Annotation] = []
    rest: list[Annotation] = []
    for annotation in annotations:
        room[annotation.level] -= 1
        (shown if room[annotation.level] >= 0 else rest).append(annotation)
    return shown, rest


def truncated(message: str) -> str:
    # The runner counts UTF-16 units.
    units = message.encode("utf-16-le")
    if len(units) <= 2 * MESSAGE_CHARACTERS:
        return message
    return units[: 2 * (MESSAGE_CHARACTERS - 20)].decode("utf-16-le", "ignore") + "... (truncated)"


def _message(message: str) -> str:
    return truncated(message).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(value: str) -> str:
    return _message(printable(value)).replace(":", "%3A").replace(",", "%2C")
