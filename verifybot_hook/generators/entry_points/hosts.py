"""Puts a test file together from the modules in `worker/hosts`."""

from __future__ import annotations

import ast
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from ... import syntax
from ...execution.runners import Suite
from ...experiment.case import BUILT_IN
from ...experiment.harness import BuiltInFile
from ...worker import hosts
from ...worker.protocol import RunnerKind
from ..tests import TestCheck
from .applications import Application, django, web

START_UP = """\
import os
import sys
sys.path[:0] = map(os.path.abspath, {roots!r})
sys.argv[1:] = ["test"]  # Settings often look for this.
"""


def file_of(application: Application) -> str:
    """It is the same in every run, since a model's stored property may name it."""
    return f"{BUILT_IN}{zlib.crc32(ascii(application.name).encode())}.py"


def add_to_harness(tests: TestCheck, application: Application) -> None:
    pool, harness = tests.pool, tests.harness
    if (file := file_of(application)) in harness.built_in:
        return
    path = application.path if application.path.endswith(".py") else harness.home
    roots = pool.import_roots(path)
    start_up = START_UP.format(roots=roots) + pool.startup(path, in_order=False)
    source = source_of(application.modules, start_up, application.constants)
    suite = Suite(RunnerKind.UNITTEST, "", (), tuple(roots))
    harness.built_in.setdefault(file, BuiltInFile(source, suite, application.has_rows))


def web_test(tests: TestCheck) -> str | None:
    """Our own test of the project's web application, which has a client and a throw-away database."""
    if tests.pool.config.tests == "off":
        return None
    for application in (found for find in (django, web) for found in find(tests)):
        add_to_harness(tests, application)
        return f"{file_of(application)}::{application.test}"
    return None


def source_of(modules: Iterable[str], start_up: str, constants: Mapping[str, object]) -> str:
    """`start_up` goes first. `constants` take the place of the modules' own of the same names."""
    statements, met = syntax.parse(start_up).body, set[str]()

    def add(name: str) -> None:
        met.add(name)
        module = ast.parse(Path(hosts.__file__).with_name(f"{name}.py").read_text("utf-8"))
        for node in _Plain(constants).visit(module).body[1:]:  # The first is its docstring.
            if not (isinstance(node, ast.ImportFrom) and node.level):
                statements.append(node)
            elif node.module and node.module not in met:
                add(node.module)

    for name in modules:
        if name not in met:
            add(name)
    texts = (ast.unparse(ast.fix_missing_locations(node)) for node in statements)
    return "\n".join(dict.fromkeys(texts)) + "\n"


class _Plain(ast.NodeTransformer):
    """Takes annotations out, and puts the constants in."""

    def __init__(self, constants: Mapping[str, object]) -> None:
        self._constants = constants

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.Assign | None:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else None

    def visit_Assign(self, node: ast.Assign) -> ast.Assign:
        if (name := ast.unparse(node.targets[0])) in self._constants:
            node.value = ast.parse(repr(self._constants[name]), mode="eval").body
        return node
