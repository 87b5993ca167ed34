"""Sets a test's assertions aside, and gives a name to the result of each step that runs the project."""

from __future__ import annotations

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..protocol import StepKind
from ..trees import last_name
from .bodies import blocks_of, step_name

EXPECTING = re.compile(r"raises|warns|deprecated_call|assert[A-Z_]\w*|subTest|django_assert\w*")
NAMES = {StepKind.REQUEST: "response", StepKind.COMMAND: "outcome", StepKind.CALL: "result"}


def kind_of(value: Any) -> StepKind:
    kind = type(value)
    is_result = kind.__name__ == "Result" and re.search(r"\.testing|^test_verifybot", kind.__module__)
    if is_result or any(base.__name__.endswith(("Response", "ResponseBase")) for base in kind.__mro__):
        with contextlib.suppress(Exception):
            if isinstance(value.status_code, int):
                return StepKind.REQUEST
    return StepKind.COMMAND if is_result and hasattr(value, "exit_code") else StepKind.CALL


@dataclass
class CallRecord:
    """What one expression did as the test ran, with all that is inside it."""

    project_calls: int = 0
    changed_calls: int = 0
    kind: StepKind = StepKind.CALL
    status: int = 0  # Of a response.


class Steps:
    def __init__(
        self,
        body: list[ast.stmt],
        calls: dict[ast.AST, CallRecord],
        is_ours: Callable[[ast.expr], bool],
        taken: set[str],
    ) -> None:
        self._calls, self._is_ours, self._taken = calls, is_ours, taken
        self.kinds: dict[str, StepKind] = {}
        self.statuses: dict[str, int] = {}
        self._weights: dict[str, tuple[bool, bool]] = {}
        self._assignments = Counter(
            step_name(node)
            for statement in body
            for node in ast.walk(statement)
            if isinstance(node, ast.stmt)
        )
        self.body = self._block(body)
        # The last request that reaches the change, else the last call that does, else the last request.
        self.act = max(reversed(self._weights), key=self._weights.__getitem__, default="")
        while self.body and not any(
            step_name(node) in self.kinds for node in ast.walk(self.body[-1]) if isinstance(node, ast.stmt)
        ):
            self.body.pop()

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        return [kept for statement in block for kept in self._statement(statement)]

    def _statement(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        if isinstance(statement, ast.With):
            statement.items = [item for item in statement.items if not _expects(item.context_expr)]
            if not statement.items:
                yield from self._block(statement.body)
                return
        if blocks := blocks_of(statement):
            for block in blocks:
                block[:] = self._block(block) or [ast.Pass()]
            yield statement
        elif (operands := self._asserted(statement)) is not None:
            for operand in operands:
                yield from self._steps_in(operand)
        elif isinstance(statement, ast.Expr | ast.Assign) and self._runs_project(statement.value):
            yield from self._acting(statement)
        elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            yield statement

    def _asserted(self, statement: ast.stmt) -> list[ast.expr] | None:
        """What an assertion compares, or None if it is no assertion, or is a helper that runs the project."""
        match statement:
            case ast.Assert(test=test):
                return [test]
            case ast.Expr(value=ast.Call(callee, arguments) as call) if re.match(
                "assert|fail", last_name(call)
            ):
                if last_name(call) == "assertRaises" and arguments[1:]:
                    inner = ast.Call(arguments[1], arguments[2:], call.keywords)
                    self._calls[inner] = self._calls.get(call, CallRecord())
                    return [inner]
                inside = sum(
                    self._calls[argument].project_calls for argument in arguments if argument in self._calls
                )
                if not (self._is_ours(callee) and self._calls.get(call, CallRecord()).project_calls > inside):
                    return arguments
        return None

    def _runs_project(self, node: ast.AST) -> bool:
        calls = [self._calls[part] for part in ast.walk(node) if part in self._calls]
        return any(call.project_calls for call in calls) or bool(self._requests_in(node))

    def _requests_in(self, node: ast.AST) -> list[ast.expr]:
        is_call = isinstance(node, ast.Call | ast.Await) and node in self._calls
        if isinstance(node, ast.expr) and is_call and self._calls[node].kind is not StepKind.CALL:
            return [node]
        inner = (
            () if isinstance(node, ast.Lambda) or hasattr(node, "generators") else ast.iter_child_nodes(node)
        )
        return [request for child in inner for request in self._requests_in(child)]

    def _steps_in(self, node: ast.expr) -> Iterator[ast.stmt]:
        if requests := self._requests_in(node):
            yield from (self._named(request) for request in requests)
        elif whole := self._whole_of(node):
            yield from self._steps_in(whole)
        elif self._runs_project(node) and (node in self._calls or hasattr(node, "generators")):
            yield self._named(node)
        elif self._runs_project(node):
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from self._steps_in(child)

    def _whole_of(self, node: ast.expr) -> ast.expr | None:
        """For `len(f())` or `f().name`, the call, whose result has more to compare than the test looks at."""
        match node:
            case (
                ast.Call(ast.Name("len" | "bool" | "isinstance"), [inner, *_])
                | ast.Attribute(inner)
                | ast.Subscript(inner)
            ) if node in self._calls and inner in self._calls:
                is_all = self._calls[node].project_calls == self._calls[inner].project_calls > 0
                return inner if is_all else None
        return None

    def _acting(self, statement: ast.Expr | ast.Assign) -> Iterator[ast.stmt]:
        value, name = statement.value, step_name(statement)
        for request in [inner for inner in self._requests_in(value) if inner is not value]:
            yield (step := self._named(request))
            result = ast.Name(step_name(step) or "", ast.Load())
            statement.value = value = _Replacing(request, result).visit(value)
            if not self._runs_project(value) or value in self._calls:
                yield statement
                return
        if name and self._assignments[name] == 1:  # A step is known by its name, so nothing may share that.
            yield self._named(value, name)
        else:
            yield (step := self._named(value))
            if isinstance(statement, ast.Assign):
                yield ast.Assign(statement.targets, ast.Name(step_name(step) or "", ast.Load()), lineno=0)

    def _named(self, node: ast.expr, name: str = "") -> ast.stmt:
        call = self._calls.get(node, CallRecord())
        stem = NAMES[call.kind]
        names = (f"{stem}{number if number > 1 else ''}" for number in range(1, 1000))
        name = name or next(free for free in names if free not in self._taken and free not in self.kinds)
        self.kinds[name], self.statuses[name] = call.kind, call.status
        reaches = any(self._calls[part].changed_calls for part in ast.walk(node) if part in self._calls)
        self._weights[name] = reaches, call.kind is not StepKind.CALL
        return ast.Assign([ast.Name(name, ast.Store())], node, lineno=0)


def _expects(manager: ast.expr) -> bool:
    return isinstance(manager, ast.Call) and EXPECTING.fullmatch(last_name(manager)) is not None


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> Any:
        return self._new if node is self._old else self.generic_visit(node)
