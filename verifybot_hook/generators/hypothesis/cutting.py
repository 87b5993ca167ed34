"""Finds a test in its file, and cuts it out with the statements that it depends on."""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence, Set
from dataclasses import dataclass

from ...changes import Tree
from ...syntax import Function, Import, bound_names, last_name, names_in, syntax
from ...worker.protocol import bare_name

RUNNER_DECORATORS = {"settings", "seed", "reproduce_failure"}


@dataclass(frozen=True)
class Host:
    """One of the project's tests, whose place and fixtures another test can take."""

    name: str
    module: ast.Module
    owner: ast.ClassDef | None
    function: Function
    new_names: Set[str] = frozenset()  # Of its file, which the old version of that lacks.

    @property
    def file(self) -> str:
        return self.name.partition("::")[0]

    @classmethod
    def named(cls, tree: Tree, name: str) -> Host | None:
        return cls.in_source(tree.text(name.partition("::")[0]), name)

    @classmethod
    def in_source(cls, source: str | None, name: str) -> Host | None:
        """None unless it is a plain function or method, written in its own file."""
        _, *owners, _ = name.partition("[")[0].split("::")
        module = syntax(source)
        try:
            function = function_in(module, bare_name(name), "".join(owners))
        except IndexError:
            return None
        classes = [node for node in module.body if isinstance(node, ast.ClassDef) and function in node.body]
        if "given" in map(last_name, function.decorator_list) or "super" in names_in(function):
            return None
        return cls(name, module, classes[0] if classes else None, function)


def function_in(module: ast.Module, name: str, owner: str) -> Function:
    classes = {node.name: node.body for node in module.body if isinstance(node, ast.ClassDef)}
    return [n for n in classes.get(owner, module.body) if isinstance(n, Function) and n.name == name][-1]


def cut_out(module: ast.Module, name: str, owner: str = "") -> str:
    """The source of one test and of the statements that it depends on. Its own settings are dropped."""
    module = copy.deepcopy(module)
    test = function_in(module, name, owner)
    test.decorator_list = [decorator for decorator in test.decorator_list if not is_for_runner(decorator)]
    for node in module.body:
        if isinstance(node, ast.ClassDef) and node.name == owner:
            others = [m for m in node.body if isinstance(m, Function) and m.name.startswith("test")]
            node.body = [member for member in node.body if member is test or member not in others]
    return ast.unparse(ast.Module(statements_for(module.body, {owner or name}), [])) + "\n"


def is_for_runner(decorator: ast.expr) -> bool:
    return last_name(decorator) in RUNNER_DECORATORS or ".mark." in ast.unparse(decorator)


def statements_for(statements: Sequence[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """The statements that bind or fill in the wanted names, and so on. Imports lose their other names."""
    defined = {name for node in statements if not isinstance(node, Import) for name in bound_names(node)}
    kept: set[ast.stmt] = set()
    while more := [node for node in statements if node not in kept and _serves(node, wanted, defined)]:
        kept.update(more)
        wanted = wanted | names_in(*more)
    result = [copy.copy(node) for node in statements if node in kept]
    for node in result:
        if isinstance(node, Import) and not _is_always_needed(node):
            node.names = [alias for alias in node.names if bound_names(alias) & wanted]
    return result


def _serves(node: ast.stmt, wanted: set[str], defined: set[str]) -> bool:
    fills_in = isinstance(node, ast.Assign | ast.AugAssign | ast.Expr) and not bound_names(node)
    runs_a_test = any(name.startswith("test") for name in names_in(node))
    if fills_in and not runs_a_test:
        return bool(names_in(node) & wanted & defined)
    return bool(bound_names(node) & wanted) or _is_always_needed(node)


def _is_always_needed(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module == "__future__" or node.names[0].name == "*")
