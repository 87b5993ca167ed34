"""Watches one run of a test: whether it entered the function, and whether it then asserted anything."""

from __future__ import annotations

import ast
import contextlib
import dis
import importlib
import inspect
import re
import time
from collections.abc import Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any

from ..protocol import Place
from ..serving import server
from ..tracer import Tracer
from ..values import sources

TEST_FILE = "<property>"
LONGEST_VALUE = 200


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


def is_check(node: ast.AST) -> bool:
    """Whether it asserts, or expects an exception."""
    called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    return isinstance(node, ast.Assert) or called == "raises" or called.startswith("assert")


def _checking_lines(code: str) -> set[int]:
    nodes: list[Any] = [node for node in ast.walk(ast.parse(code)) if is_check(node)]
    return {line for node in nodes for line in range(node.lineno, node.end_lineno + 1)}


def error_text(error: BaseException) -> str:
    words = tidy(str(error).replace(server.TREE, "").partition("\n")[0])
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def statement_at(script: str, line: int) -> str:
    statements = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.stmt)]
    around = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
    return ast.unparse(around[-1]).partition("\n")[0]


def variables_in(frame: FrameType, names: Iterable[str]) -> list[str]:
    """`name = value` for each of these locals that has a readable value."""
    wanted = set(filter(str.isidentifier, names)) - {"self"}
    values = [f"{k} = {shown(v)}" for k, v in frame.f_locals.items() if k in wanted and not callable(v)]
    return [text for text in values if not re.fullmatch(r"\w+ = <[\w.]+>", text)][:8]


def fixed_names(module: ModuleType, qualname: str) -> list[tuple[Any, str, Any]]:
    """The functions, classes and constants beside a function, which no honest test leaves replaced."""
    owner = getattr(module, qualname.partition(".")[0], None)
    return [
        (holder, name, value)
        for holder in ([module, owner] if isinstance(owner, type) else [module])
        for name, value in vars(holder).items()
        if callable(value) or (name.isupper() and name[0] != "_" and value is not None)
    ]


def patching(fixed: Iterable[tuple[Any, str, Any]]) -> str | None:
    replaced = (name for holder, name, value in fixed if vars(holder).get(name) is not value)
    return next((f"it patches `{name}`" for name in replaced), None)
