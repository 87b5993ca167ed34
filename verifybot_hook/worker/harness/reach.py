"""Watches what a test runs of the project: its functions, its files and the lines that changed."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from types import CodeType, FrameType
from typing import Any

from .. import loading, server
from ..confinement import guard
from ..protocol import Reach

LINES_BETWEEN_CHECKS = 20_000


class Watcher:
    """`spans` are the lines to watch in each file. None is every line of the project."""

    def __init__(self, spans: Mapping[str, Sequence[tuple[int, int]]] | None) -> None:
        self._spans, self._prefix = spans, loading.absolute("")
        self._watched: dict[int, tuple[CodeType, bool]] = {}  # Holds each code, so that its id stays its own.
        self.watching = False
        self._clear()
        guard.on_read.append(self._note_file)
        guard.on_process.append(self._note_process)

    def _clear(self) -> None:
        self.codes: dict[int, CodeType] = {}
        self.lines: set[tuple[str, int]] = set()
        self.opened: dict[str, None] = {}
        self.queries, self.spawned, self.calls, self._events = 0, False, 0, 0

    def start(self) -> None:
        self._clear()
        self.watching = True
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> Reach:
        sys.settrace(None)
        self.watching = False
        return self.so_far()

    def so_far(self) -> Reach:
        lines: dict[str, list[int]] = {}
        for file, line in sorted(self.lines):
            lines.setdefault(loading.relative(file), []).append(line)
        functions = [code for code in list(self.codes.values()) if code.co_flags & inspect.CO_OPTIMIZED]
        entered = dict.fromkeys(f"{loading.relative(code.co_filename)}::{_name(code)}" for code in functions)
        return Reach(list(entered), list(self.opened), lines, self.queries, self.spawned)

    def note_query(self) -> None:
        self.queries += 1

    def _note_process(self) -> None:
        self.spawned = True

    def _note_file(self, path: str) -> None:
        if not path.endswith((".py", ".pyc")) and loading.in_project(file := os.path.abspath(path)):
            self.opened[loading.relative(file)] = None

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(self._prefix):
            return None
        self.codes[id(code)] = code
        if (known := self._watched.get(id(code))) is None:
            known = self._watched[id(code)] = code, self._is_watched(code)
        if not known[1]:
            return None
        self.calls += 1
        return self._on_line

    def _is_watched(self, code: CodeType) -> bool:
        if self._spans is None:
            return True
        spans = self._spans.get(loading.relative(code.co_filename), ())
        is_function = bool(code.co_flags & inspect.CO_OPTIMIZED)
        return is_function and any(first <= code.co_firstlineno <= last for first, last in spans)

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.lines.add((frame.f_code.co_filename, frame.f_lineno))
            self._events += 1
            if not self._events % LINES_BETWEEN_CHECKS and self._has_seen_all(frame.f_code):
                frame.f_trace_lines = False  # A hot loop would otherwise run ten times as slowly.
        return self._on_line

    def _has_seen_all(self, code: CodeType) -> bool:
        numbers = {line for _, _, line in code.co_lines() if line and line != code.co_firstlineno}
        return all((code.co_filename, line) in self.lines for line in numbers)


def _name(code: CodeType) -> str:
    """That of the outermost function. Python 3.10 knows only the bare name."""
    return str(getattr(code, "co_qualname", code.co_name)).partition(".<locals>")[0]


def joined(*parts: Reach) -> Reach:
    lines: dict[str, set[int]] = {}
    for part in parts:
        for path, numbers in part.lines.items():
            lines.setdefault(path, set()).update(numbers)
    return Reach(
        list(dict.fromkeys(name for part in parts for name in part.entered)),
        list(dict.fromkeys(path for part in parts for path in part.opened)),
        {path: sorted(numbers) for path, numbers in lines.items()},
        max(part.queries for part in parts),
        any(part.spawned for part in parts),
    )


def imported_files() -> list[str]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return sorted(
        {loading.relative(file) for file in files if isinstance(file, str) and file.startswith(server.TREE)}
    )
