"""Turns a test into a scenario: runs it to see which steps matter, and asks what else its state could be."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from .. import adapters
from ..adapters.base import TestScope, module
from ..adapters.files import other_files
from ..adapters.settings import other_settings
from ..harness import session
from ..imports import loading
from ..protocol import Scenario, StepKind, TestStatus
from ..trees import Function, names_in
from ..values import comparison
from ..values.sources import standalone
from .bodies import HOOK, Body, blocks_of, call_hook, step_name
from .steps import CallRecord, Steps, kind_of

T = TypeVar("T")
LONGEST_CONSTANT = 1500
PLAIN_DATA = (dict, list, tuple, str, int, float, bool)


def study(test: str, limit: float, settings: Sequence[str]) -> Scenario | None:
    body = Body.of(test, limit)
    if body is None:
        return None
    for adapter in adapters.active():
        adapter.studying, adapter.statements = True, set()
    try:
        probe = Instrumenter(body)
        result = body.run(probe.statements, probe, limit)
        if result.status in (TestStatus.SKIPPED, TestStatus.TIMED_OUT) or not (steps := probe.steps()).act:
            return None
        function = copy.copy(body.node)
        function.body, function.decorator_list, function.returns = steps.body, [], None
        source = ast.unparse(ast.fix_missing_locations(function))
        scenario = Scenario(test, source, steps.kinds, steps.act)
        scenario.status = steps.statuses[steps.act]
        look = f"{HOOK}.look(locals(), globals())"
        if isinstance(function, ast.AsyncFunctionDef):
            look = f"await {HOOK}.look_in_greenlet(locals(), globals())"
        stopping = _stopping_at(copy.deepcopy(steps.body), steps.act, ast.parse(look).body[0])
        body.run(stopping, ScenarioBuilder(scenario, function, settings), limit)
        return scenario
    finally:
        for adapter in adapters.active():
            adapter.studying = False


class Instrumenter(ast.NodeTransformer):
    """Notes of each call and statement in a test whether it ran the project, and what it gave."""

    def __init__(self, body: Body) -> None:
        self._watcher, self._original = session.current().watcher, copy.deepcopy(body.node.body)
        marked = copy.deepcopy(self._original)
        pairs = zip(ast.walk(ast.Module(marked, [])), ast.walk(ast.Module(self._original, [])), strict=True)
        self._twins = {id(mine): original for mine, original in pairs}
        self._nodes: list[ast.AST] = []
        self._calls: dict[ast.AST, CallRecord] = {}
        self._open: list[tuple[ast.AST, int, int]] = []
        self._names: dict[str, Any] = {}
        ending = [call_hook("end", "locals(), globals()")]
        self.statements: list[ast.stmt] = [ast.Try([self.visit(node) for node in marked], [], [], ending)]

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, Function | ast.ClassDef | ast.Lambda | ast.JoinedStr | ast.pattern):
            return node
        original = self._twins.get(id(node))
        if isinstance(node, ast.Await) and isinstance(node.value, ast.Call):
            self.generic_visit(node.value)
        else:
            self.generic_visit(node)
        loads = isinstance(getattr(node, "ctx", None), ast.Load) and isinstance(
            node, ast.Attribute | ast.Subscript
        )
        if original is None or not (loads or isinstance(node, ast.Call | ast.Await | ast.BinOp)):
            return node
        self._nodes.append(original)
        wrapped = ast.parse(f"{HOOK}.leave({HOOK}.enter({len(self._nodes) - 1}))", mode="eval").body
        assert isinstance(wrapped, ast.Call) and isinstance(node, ast.expr)
        wrapped.args.append(node)
        return wrapped

    def enter(self, index: int) -> int:
        self._open.append((self._nodes[index], *self._watcher.counts()))
        return len(self._open) - 1

    def leave(self, depth: int, value: T) -> T:
        node = self._open[depth][0]
        self._close(depth)
        self._calls[node].kind = kind = kind_of(value)
        self._calls[node].status = getattr(value, "status_code", 0) if kind is StepKind.REQUEST else 0
        return value

    def _close(self, depth: int) -> None:
        """Those above `depth` were left by an exception."""
        now = self._watcher.counts()
        for node, project_calls, calls in self._open[depth:]:
            call = self._calls.setdefault(node, CallRecord())
            call.project_calls += now[0] - project_calls
            call.changed_calls += now[1] - calls
        del self._open[depth:]

    def end(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        self._close(0)
        self._names = {**global_names, **local_names}

    def steps(self) -> Steps:
        def is_ours(callee: ast.expr) -> bool:
            with contextlib.suppress(Exception):
                return loading.from_project(eval(ast.unparse(callee), self._names))
            return False

        return Steps(self._original, self._calls, is_ours, set(self._names))


def _stopping_at(block: list[ast.stmt], act: str, look: ast.stmt) -> list[ast.stmt]:
    for position, statement in enumerate(block):
        if step_name(statement) == act:
            block[position:position] = [look, ast.Return()]
            break
        for inner in blocks_of(statement):
            _stopping_at(inner, act, look)
    return block


class ScenarioBuilder:
    """Fills in a scenario from what the test holds just before its main step."""

    def __init__(self, scenario: Scenario, function: Function, settings: Sequence[str]) -> None:
        self._scenario, self._function, self._settings = scenario, function, settings

    async def look_in_greenlet(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        """There, plain code can read the rows of SQLAlchemy's asynchronous sessions."""
        if "sqlalchemy.ext.asyncio" in sys.modules:
            await module("sqlalchemy.util").greenlet_spawn(self.look, local_names, global_names)
        else:
            self.look(local_names, global_names)

    def look(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        scenario, is_async = self._scenario, isinstance(self._function, ast.AsyncFunctionDef)
        scope = scope_of(scenario.test, local_names, global_names, is_async)
        scope.attributes = list(_module_attributes(self._function, scope.with_globals()))
        scenario.offers = list(self._gathered(functools.partial(other_settings, self._settings), scope))
        scenario.offers = [*scenario.offers, *self._gathered(other_files, scope)]
        for adapter in adapters.active():
            scenario.offers = [*scenario.offers, *self._gathered(adapter.offers, scope)]
            scenario.views += self._gathered(adapter.views, scope)
            scenario.counting = scenario.counting or (adapter.counting if adapter.statements else "")
        has_client = any(kind is not StepKind.CALL for kind in scenario.steps.values())
        for adapter in adapters.active() if has_client else ():
            scenario.routes = [*scenario.routes, *self._gathered(adapter.routes, scope)]
            scenario.start_up = next(self._gathered(adapter.start_ups, scope), scenario.start_up)
        scenario.imports, scenario.texts = scope.imports, list(dict.fromkeys(scope.texts))
        scenario.names = [*global_names, *scope.values]
        spelled = names_in(self._function)
        scenario.fixtures = [
            name for name in _fixtures(scenario.test) if name not in {*local_names, *spelled}
        ]
        self._note_data(scope)

    def _gathered(self, give: Callable[[TestScope], Iterable[T]], scope: TestScope) -> Iterator[T]:
        """As many as an adapter gives. A project may use its framework in ways that it does not know."""
        try:
            yield from give(scope)
        except Exception:
            self._scenario.adapter_errors = [*self._scenario.adapter_errors, traceback.format_exc(limit=-2)]

    def _note_data(self, scope: TestScope) -> None:
        scenario, body = self._scenario, ast.Module(self._function.body, [])
        used = names_in(body) | {
            ast.unparse(node) for node in ast.walk(body) if isinstance(node, ast.Attribute)
        }
        stored, views = names_in(body, context=ast.Store), scenario.views
        for text, value in scope.with_globals().items():
            if text == "tmp_path":
                views.append("files_in(tmp_path)")
            elif text not in used:
                continue
            elif type(value).__module__ == "unittest.mock":
                views.append(f"list(map(str, {text}.mock_calls))")
            elif inspect.isclass(value) and loading.from_project(value):
                scenario.classes.append(text)
            elif comparison.frame_library(value):
                views.append(text)
            elif type(value) in PLAIN_DATA and (source := standalone(value)) and "\n" not in source:
                if text not in stored and text.isidentifier() and len(source) < LONGEST_CONSTANT:
                    scenario.constants[text] = source
                if type(value) in (dict, list):
                    views.append(text)


def scope_of(
    test: str, local_names: dict[str, Any], global_names: dict[str, Any], is_async: bool
) -> TestScope:
    values = dict(local_names)
    for name in _fixtures(test):
        values.setdefault(name, session.current().driver.fixture(name))
    for name in _attributes(local_names.get("self")):
        with contextlib.suppress(Exception):
            values[f"self.{name}"] = getattr(local_names["self"], name)
    return TestScope(values, global_names, is_async)


def _module_attributes(function: Function, names: dict[str, Any]) -> Iterator[Any]:
    for node in ast.walk(function):
        match node:
            case ast.Attribute(ast.Name(name), attribute) if type(names.get(name)) is types.ModuleType:
                yield vars(names[name]).get(attribute)


def _fixtures(test: str) -> list[str]:
    return [
        name for name in session.current().driver.fixture_names(test) if name[0] != "_" and name != "request"
    ]


def _attributes(instance: Any) -> list[str]:
    owners = [base for base in type(instance).__mro__ if loading.from_project(base)]
    names = [*getattr(instance, "__dict__", ()), *(name for owner in owners for name in vars(owner))]
    return [name for name in dict.fromkeys(names) if not name.startswith(("_", "test"))]
