"""Runs one of the project's tests with another body. Its decorators, fixtures and class stay as they are."""

from __future__ import annotations

import ast
import builtins
import copy
from types import FunctionType

from ..harness import session
from ..imports import loading, swapping
from ..protocol import TestResult, bare_name

HOOK = "__verifybot_scene__"


class Body:
    def __init__(self, test: str, function: FunctionType, node: loading.Function) -> None:
        self.test, self.function, self.node = test, function, node

    @classmethod
    def of(cls, test: str, limit: float) -> Body | None:
        """None for a test that is not a plain function in a file, or that Hypothesis drives."""
        current = session.current()
        if test not in current.load(test.partition("::")[0], limit)[1]:
            return None
        outer, name = current.driver.function(test), bare_name(test)
        for function in (
            () if hasattr(outer, "hypothesis") else swapping.functions_in(getattr(outer, "__func__", outer))
        ):
            code = function.__code__
            if code.co_name == name and loading.absolute(test.partition("::")[0]) == code.co_filename:
                node = loading.function_at(code.co_filename, code.co_firstlineno)
                return cls(test, function, node) if node and not code.co_freevars else None
        return None

    def fetching(self, function: loading.Function) -> list[ast.stmt]:
        """Statements that get from the hook those fixtures of `function` that the test does not ask for."""
        known = {each.arg for each in ast.walk(self.node.args) if isinstance(each, ast.arg)}
        more = [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]
        return [ast.parse(f"{name} = {HOOK}.fixture({name!r})").body[0] for name in more if name not in known]

    def run(self, statements: list[ast.stmt], hook: object, limit: float) -> TestResult:
        """The statements can reach `hook` by the name HOOK."""
        node, original = copy.copy(self.node), self.function.__code__
        node.body, node.decorator_list = statements, []
        compiled = compile(
            ast.fix_missing_locations(ast.Module([node], [])), original.co_filename, "exec", dont_inherit=True
        )
        self.function.__code__ = next(
            each for each in swapping.code_in(compiled) if each.co_name == node.name
        )
        vars(builtins)[HOOK] = hook
        try:
            return session.current().run(self.test, limit)
        finally:
            self.function.__code__ = original


def call_hook(method: str, arguments: str = "") -> ast.stmt:
    return ast.parse(f"{HOOK}.{method}({arguments})").body[0]


def blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    """Its nested lists of statements, but for those of a definition."""
    if isinstance(statement, loading.Function | ast.ClassDef):
        return []
    blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    return [
        block for block in (*blocks, *(each.body for each in getattr(statement, "handlers", ()))) if block
    ]


def step_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None
