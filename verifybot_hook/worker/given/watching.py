"""Watches one run of a test: whether it entered the function, and whether it then asserted anything."""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from .. import sources
from ..protocol import Place

TEST_FILE = "<property>"
LONGEST_VALUE = 200


def shown(value: Any) -> str:
    """A value for people and models: short, and the same in every process."""
    try:
        return tidy(sources.Writer().write(value))
    except Exception:
        return tidy(sources.show(value))


def tidy(text: str) -> str:
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + "..."


class Watch:
    def __init__(self, place: Place, code: str, *, describe: bool = False) -> None:
        self._file = importlib.import_module(place.module).__file__
        self._span = range(place.first_line, place.last_line + 1)
        self._qualname: str = place.qualname
        self._describe = describe
        self._checking_lines = _checking_lines(code)
        self._outermost: FrameType | None = None
        self._resumable: set[FrameType] = set()
        self.lines: set[int] = set()
        self.entered = self.asserted = False
        self.arguments: dict[str, Any] = {}  # Of the first call; kept only if `describe`.
        self.calls: list[list[str | None]] = []  # Each call and its result; kept only if `describe`.

    def is_target(self, code: CodeType) -> bool:
        return code.co_filename == self._file and code.co_firstlineno in self._span

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self.entered = self.asserted = False
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)

    def _on_call(self, frame: FrameType, _event: str, _value: Any) -> Any:
        if frame.f_code.co_filename == TEST_FILE:
            return self._in_test
        if not self.is_target(frame.f_code):
            return None
        self.entered = True
        is_function = frame.f_code.co_name == self._qualname.rpartition(".")[2]
        if self._describe and is_function and self._outermost is None and frame not in self._resumable:
            self._outermost = frame
            self._note_call(frame)
        return self._in_target

    def _in_test(self, frame: FrameType, event: str, _value: Any) -> Any:
        self.asserted = self.asserted or (event == "line" and frame.f_lineno in self._checking_lines)
        return self._in_test

    def _in_target(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "line":
            self.lines.add(frame.f_lineno)
        elif event == "return" and frame is self._outermost:
            self._outermost = None
            if frame.f_code.co_flags & (
                inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
            ):
                self._resumable.add(frame)
            else:
                self.calls[-1][1] = shown(value)
        return self._in_target

    def _note_call(self, frame: FrameType) -> None:
        spec = inspect.getargvalues(frame)
        named = {name: spec.locals[name] for name in spec.args}
        self.arguments = self.arguments or named
        positional = spec.args[: frame.f_code.co_argcount]
        keywords = {name: named[name] for name in spec.args[len(positional) :]}
        values = [named[name] for name in positional] + list(spec.locals.get(spec.varargs or "", ()))
        keywords.update(spec.locals.get(spec.keywords or "", {}))
        is_implicit = positional[:1] == ["cls"] or self._qualname.endswith(".__init__")
        parts = [*map(shown, values[is_implicit:]), *(f"{k}={shown(v)}" for k, v in keywords.items())]
        self.calls.append([f"{self._qualname.removesuffix('.__init__')}({', '.join(parts)})", None])


def _checking_lines(code: str) -> set[int]:
    """The lines that assert, or expect an exception."""

    def checks(node: ast.AST) -> bool:
        called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        return isinstance(node, ast.Assert) or called == "raises" or called.startswith("assert")

    nodes: list[Any] = [node for node in ast.walk(ast.parse(code)) if checks(node)]
    return {line for node in nodes for line in range(node.lineno, node.end_lineno + 1)}
