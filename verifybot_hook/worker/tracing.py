"""Watches one function run: its lines, the paths through it, and the kinds of argument it gets."""

from __future__ import annotations

from types import CodeType, FrameType
from typing import Any

from .loading import in_project

OTHER, PROJECT, TARGET = range(3)


class OutOfSteps(BaseException):
    """Not an Exception, so that tested code does not catch it."""


def sketch(value: Any) -> Any:
    """The class of a value, and whether it is empty, single, zero or negative."""
    kind = type(value)
    if kind is int or kind is float:
        return kind.__name__, (value > 0) - (value < 0)
    if kind in (str, bytes, list, tuple, dict, set):
        return kind.__name__, min(len(value), 2)
    return value if kind is bool else kind.__name__


class Tracer:
    def __init__(self, file: str, first_line: int, last_line: int) -> None:
        self.file, self.span = file, range(first_line, last_line + 1)
        self.roles: dict[int, int] = {}
        self.codes: list[CodeType] = []  # Kept alive, so that their ids stay theirs.
        self.start(0)

    def start(self, limit: int) -> None:
        self.arcs: set[tuple[int, int]] = set()
        self.features: set[Any] = set()
        self.steps, self.limit, self.entries, self.line = 0, limit, 0, 0

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        role = self.roles.get(id(code))
        if role is None:
            role = self._classify(code)
        self.steps += 1
        if self.steps > self.limit:
            raise OutOfSteps
        if role == OTHER:
            return None
        self.features.add(id(code))
        if role == PROJECT:
            return None
        self.entries += 1
        if self.entries < 8 and code.co_firstlineno == self.span.start:
            values = frame.f_locals
            for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
                self.features.add((name, sketch(values.get(name))))
        return self.on_line

    def on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            line = frame.f_lineno
            self.arcs.add((self.line, line))
            self.line = line
            self.steps += 1
            if self.steps > self.limit:
                raise OutOfSteps
        elif event == "exception":
            self.features.add((frame.f_lineno, argument[0].__name__))
        return self.on_line

    def _classify(self, code: CodeType) -> int:
        if code.co_filename == self.file and code.co_firstlineno in self.span:
            role = TARGET
        elif in_project(code.co_filename):
            role = PROJECT
        elif code.co_filename.startswith("<"):
            return OTHER  # Each recipe is new code; remembering them all would leak.
        else:
            role = OTHER
        self.codes.append(code)
        self.roles[id(code)] = role
        return role
