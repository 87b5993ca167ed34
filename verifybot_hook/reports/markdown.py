"""The summary for a reviewer: what is broken, what differs, the interface, and what did not run."""

from __future__ import annotations

from ..records import Report
from . import View, review, sections, wording
from .markup import prose

SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB.


def render(report: Report, view: View) -> str:
    return fitted(report, view, SUMMARY_BYTES)


def fitted(report: Report, view: View, limit: int, patch: str = "") -> str:
    """At most `limit` bytes, with a note of what was left out."""
    if report.error is not None:
        return f"## ⚠️ VerifyBot could not run\n\n{prose(report.error, 2000)}\n"
    mark = "❌" if report.blocks else "✅" if review.is_green(report) else "⚠️"
    parts = [f"## {mark} VerifyBot: {review.headline(report)}\n\n"]
    room = limit - _size(parts[0]) - 200  # For the note.
    left_out = 0
    for opening, items, closing in (
        *sections.broken(report, view, patch),
        *sections.worth_a_look(report),
        *sections.behaviour(report),
        *sections.interface(report),
        *sections.not_run(report),
        *sections.details(report, view),
    ):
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


def _size(text: str) -> int:
    return len(text.encode())
