"""Finds the project's objects, files and syntax trees."""

from __future__ import annotations

import ast
import functools
import importlib
import os
import re
import sys
from importlib.util import decode_source
from types import ModuleType
from typing import Any

from ..serving import server
from ..trees import Function, first_line

_TESTS = re.compile(r"(?:^|/)(?:test|conftest)|_test\.py$")


def resolve(module: str, qualname: str) -> Any:
    return functools.reduce(getattr, qualname.split("."), importlib.import_module(module))


def in_project(file: str | None) -> bool:
    return bool(file) and str(file).startswith(server.TREE + os.sep)


def relative(file: str) -> str:
    """A project file's path from the root, with forward slashes."""
    return file[len(server.TREE) + 1 :].replace(os.sep, "/")


def absolute(path: str) -> str:
    return os.path.join(server.TREE, *path.split("/"))


def is_test_file(file: str) -> bool:
    """Also what only helps tests: a conftest.py, or a module in a folder of tests."""
    return in_project(file) and _TESTS.search(relative(file)) is not None


def project_modules(of_tests: bool = False) -> dict[str, dict[str, Any]]:
    """The names in each imported module of the project's code, or else in each one of its tests."""
    spaces = {name: getattr(loaded, "__dict__", {}) for name, loaded in list(sys.modules.items())}
    return {
        name: dict(names)
        for name, names in spaces.items()
        if in_project(names.get("__file__")) and is_test_file(names["__file__"]) == of_tests
    }


def home_of(value: Any) -> ModuleType | None:
    """The module that defines a class or function."""
    return sys.modules.get(getattr(value, "__module__", None) or "")


def from_project(value: Any) -> bool:
    return in_project(getattr(home_of(value), "__file__", None))


def from_tests(value: Any) -> bool:
    return is_test_file(str(getattr(home_of(value), "__file__", "")))


def address(value: Any) -> list[str] | None:
    """The module and name by which a class or function can be imported."""
    try:
        found = resolve(value.__module__, value.__qualname__)
    except Exception:
        return None
    return [value.__module__, value.__qualname__] if found is value else None


def file_of(module: str) -> str:
    return str(sys.modules[module].__file__)


def read(file: str) -> str:
    with open(file, "rb") as source:
        return decode_source(source.read())


@functools.cache
def syntax(file: str) -> ast.Module:
    try:
        return ast.parse(read(file))
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def is_for_type_checkers(block: ast.stmt) -> bool:
    return isinstance(block, ast.If) and "TYPE_CHECKING" in ast.unparse(block.test)


def function_at(file: str, line: int) -> Function | None:
    """The function whose `def` or first decorator is on this line."""
    body: list[Any] = syntax(file).body
    while node := next((n for n in body if line <= getattr(n, "end_lineno", 0)), None):
        if isinstance(node, Function) and first_line(node) <= line <= node.lineno:
            return node
        body = [
            child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt | ast.ExceptHandler)
        ]
    return None
