"""Watches one run of a test: whether it entered the function, and whether it then asserted anything."""

from __future__ import annotations

import ast
import contextlib
import dis
import importlib
import inspect
import re
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ..imports import loading
from ..protocol import GivenAccount, Place
from ..serving import server
from ..tracer import Tracer, arguments_in
from ..trees import is_check, statement_at
from ..values import sources
from ..values.texts import differing_parts

TEST_FILE = "<property>"
LONGEST_VALUE = 200


@dataclass
class Attempt:
    """What a test did on one input."""

    entered: bool = False
    asserted: bool = False
    places: Sequence[str] = ()
    lines: Mapping[str, Iterable[int]] = field(default_factory=dict)
    error: BaseException | None = None
    account: GivenAccount = field(default_factory=GivenAccount)
    obstacle: str | None = None  # Why the test cannot run here.


def shown(value: Any) -> str:
    """A value for people and models: short, and the same in every process."""
    try:
        return tidy(sources.SourceWriter().write(value))
    except Exception:
        return tidy(sources.show(value))


def tidy(text: str) -> str:
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + "..."


class Watch(Tracer):
    def __init__(self, place: Place, code: str, *, describe: bool = False) -> None:
        importlib.import_module(place.module)
        super().__init__(place)
        self._qualname: str = place.qualname
        self._describe = describe
        self._checking_lines = _checking_lines(code)
        self._outermost: FrameType | None = None
        self._began = 0.0  # Of the outermost call.
        self._raised: BaseException | None = None
        self.longest_call = 0.0  # In processor time.
        self._resumable: set[FrameType] = set()
        self.lines: set[int] = set()
        self.asserted = False
        self.arguments: dict[str, Any] = {}  # Of the first call; kept only if `describe`.
        self.calls: list[list[str | None]] = []  # Each call and its result; kept only if `describe`.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self.entered = self.asserted = False
        self._outermost, self.longest_call = None, 0.0
        self.start(in_threads=True)
        try:
            yield
        finally:
            self.stop()
            if self._outermost:  # A timer that goes off inside the tracer ends the tracing.
                self.longest_call = time.process_time() - self._began

    def on_call(self, frame: FrameType, _event: str, _value: Any) -> Any:
        if frame.f_code.co_filename == TEST_FILE:
            return self._in_test
        if not self.is_target(frame.f_code):
            return None
        self.entered = True
        is_function = frame.f_code.co_name == self._qualname.rpartition(".")[2]
        if is_function and self._outermost is None and frame not in self._resumable:
            self._outermost, self._began = frame, time.process_time()
            if self._describe:
                self._note_call(frame)
        return self._in_target

    def _in_test(self, frame: FrameType, event: str, _value: Any) -> Any:
        self.asserted = self.asserted or (event == "line" and frame.f_lineno in self._checking_lines)
        return self._in_test

    def _in_target(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "line":
            self.lines.add(frame.f_lineno)
        elif event == "exception" and frame is self._outermost:
            self._raised = value[1]
        elif event == "return" and frame is self._outermost:
            self._outermost = None
            self.longest_call = max(self.longest_call, time.process_time() - self._began)
            if not self._describe:
                return None
            if frame.f_code.co_flags & (
                inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
            ):
                self._resumable.add(frame)
            elif self._raised and "RETURN" not in dis.opname[frame.f_code.co_code[frame.f_lasti]]:
                self.calls[-1][1] = f"raises {error_text(self._raised)}"
            else:
                self.calls[-1][1] = shown(value)
        return self._in_target

    def _note_call(self, frame: FrameType) -> None:
        self.arguments = self.arguments or {
            name: frame.f_locals[name] for name in inspect.getargs(frame.f_code).args
        }
        values, keywords = arguments_in(frame)
        is_implicit = frame.f_code.co_varnames[:1] == ("cls",) or self._qualname.endswith(".__init__")
        parts = [*map(shown, values[is_implicit:]), *(f"{k}={shown(v)}" for k, v in keywords.items())]
        self.calls.append([f"{self._qualname.removesuffix('.__init__')}({', '.join(parts)})", None])


def _checking_lines(code: str) -> set[int]:
    nodes: list[Any] = [node for node in ast.walk(ast.parse(code)) if is_check(node)]
    return {line for node in nodes for line in range(node.lineno, node.end_lineno + 1)}


def error_text(error: BaseException) -> str:
    words = tidy(str(error).replace(server.TREE, "").partition("\n")[0])
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def account_of(
    error: BaseException, source: str, frame: FrameType, line: int, arguments: Iterable[str]
) -> GivenAccount:
    """The statement of the test that failed, with the arguments and the locals that it names."""
    statement = statement_at(ast.parse(source), line)
    wanted = {*arguments, *re.findall(r"(?<![.\w])\w+(?![.\w])", statement)} - {"self"}
    local = {} if frame.f_code.co_name == "<module>" else frame.f_locals
    values = [
        f"{name} = {shown(value)}" for name, value in local.items() if name in wanted and not callable(value)
    ]
    readable = [text for text in values if not re.fullmatch(r"\w+ = <[\w.]+>", text)]
    variables = [*readable[:8], *_where_they_differ(statement, frame)]
    files = [step.f_code.co_filename for step, _ in traceback.walk_tb(error.__traceback__)]
    by_project = any(loading.in_project(file) and not loading.is_test_file(file) for file in files[-1:])
    return GivenAccount(
        error=error_text(error), statement=statement, variables=variables, raised_by_project=by_project
    )


def _where_they_differ(statement: str, frame: FrameType) -> list[str]:
    """For two values too long to show whole. Nothing is called to get them again."""
    with contextlib.suppress(Exception):
        match ast.parse(statement).body[0]:
            case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
                operands = [left, right]
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="assertEqual"), args=[left, right, *_])):
                operands = [left, right]
            case _:
                return []
        if not any(isinstance(node, ast.Call) for operand in operands for node in ast.walk(operand)):
            one, other = (repr(eval(ast.unparse(part), frame.f_globals, frame.f_locals)) for part in operands)
            if max(len(one), len(other)) > LONGEST_VALUE:
                return [
                    "the left has {}, where the right has {}".format(*map(tidy, differing_parts(one, other)))
                ]
    return []
