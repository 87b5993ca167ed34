"""Notes the unset variables that the project reads. Workers get few, which may cause a failure."""

from __future__ import annotations

import functools
import linecache
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from ..imports import loading

# Each name that was read with no fallback, and the file and line that read it.
unset: dict[str, tuple[str, int]] = {}
_IN_BETWEEN = ("os", "collections.abc", "_collections_abc")


@functools.cache
def watch() -> None:
    kind: Any = type(os.environ)
    original = kind.__getitem__

    def lookup(environment: Any, name: Any) -> Any:
        try:
            return original(environment, name)
        except KeyError:
            frame: Any = sys._getframe(1)
            has_fallback = frame.f_globals.get("__name__") in _IN_BETWEEN and frame.f_locals.get("default")
            while frame and frame.f_globals.get("__name__") in _IN_BETWEEN:
                frame = frame.f_back
            if frame and not has_fallback and loading.in_project(frame.f_code.co_filename):
                unset[str(name)] = frame.f_code.co_filename, frame.f_lineno
            raise

    kind.__getitem__ = lookup


def blamed(message: str, trace: Iterable[tuple[str, int]]) -> str | None:
    """The unset variable that an error names, or whose None or "" is used on the line that failed."""
    failing = [linecache.getline(*line) for line in trace][-1:]
    words = set(re.findall(r"\w+", " ".join(failing))) if suggests_no_value(message) else set()
    for name, line in reversed(unset.items()):
        holders = re.findall(r"(\w+)\s*(?::[^=]*)?=(?!=)", linecache.getline(*line))[:1]
        if re.search(rf"\b{re.escape(name)}\b", message) or not words.isdisjoint([name, *holders]):
            return name
    return None


def suggests_no_value(message: str) -> bool:
    return "None" in message or "''" in message
