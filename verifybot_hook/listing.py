"""Shortens a list for a one-line message."""

from __future__ import annotations

from collections.abc import Sequence


def first_few(items: Sequence[object], limit: int) -> str:
    """Such as `3, 4, 7, ...`."""
    shown = ", ".join(map(str, items[:limit]))
    return f"{shown}, ..." if len(items) > limit else shown
