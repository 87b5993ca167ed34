"""The one writer of reproducers: scripts that need nothing but the project, and tests to paste."""

from __future__ import annotations

import ast
import functools
import re
import textwrap
from dataclasses import replace
from pathlib import Path

from .. import syntax
from ..evidence import Target
from ..worker.protocol import HELPERS, bare_name
from ..worker.values import comparison
from . import built_in_scripts, runner_scripts
from .case import Case, Symptom
from .harness import Harness
from .shrinking import position_of, statements_of

HELPER_IMPORT = re.compile(rf"(?m)^ *from {HELPERS} import (.*)\n")
FUTURE_IMPORT = re.compile(r"(?m)^from __future__ import .*\n")
TO_AN_EMPTY_FOLDER = """\
import os, sys, tempfile

# This call uses the working folder or the home folder, so it gets an empty one in place of yours.
sys.path[:] = map(os.path.abspath, sys.path)
os.chdir(tempfile.mkdtemp())
for variable in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
    os.environ[variable] = os.getcwd()

"""
LONGEST_NAME = 60
EXPECTATIONS = {
    "assertion": "keeps_its_assertion",
    "changed-effect": "keeps_its_effect",
    "changed-result": "keeps_its_result",
    "hang": "returns",
    "lost-guard": "refuses",
    "slower": "needs_no_more_queries",
    "unawaited": "awaits_its_calls",
}


def checking(case: Case, symptom: Symptom) -> Case:
    """The case as far as its symptom, and the check that fails while the fault is there."""
    if case.is_own_test:
        return case
    module, body = statements_of(case)
    if case.host:
        head, last = list[ast.stmt](), position_of(symptom.step, body)
        parts = {"SET_UP": body[:last], "STEP": [body[last]]}
    else:
        head = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        parts = {"SET_UP": [], "STEP": [node for node in body if node not in head]}
    check = syntax.parse(symptom.check)
    used = syntax.names_in(check, context=ast.Load)
    imports = [source for name, source in {"sys": "import sys", **case.imports}.items() if name in used]
    if helpers := used & {"alike", "describe", "files_in"}:
        imports.append(f"from {HELPERS} import {', '.join(sorted(helpers))}")
    written = set(map(ast.unparse, body))
    head += syntax.parse("\n".join(source for source in imports if source not in written)).body
    body[:] = [*head, *_Filling(parts).visit(check).body]
    read = syntax.names_in(module, context=ast.Load)
    for position, statement in enumerate(body):
        if (
            isinstance(statement, ast.Assign)
            and ast.unparse(statement.targets[0]) in case.steps.keys() - read
        ):
            body[position] = ast.Expr(statement.value)
    if isinstance(function := module.body[0], ast.FunctionDef | ast.AsyncFunctionDef) and case.host:
        taken = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        function.args.args += [ast.arg(name) for name in sorted(used.intersection(case.fixtures) - taken)]
    return replace(case, source=ast.unparse(ast.fix_missing_locations(module)))


class _Filling(ast.NodeTransformer):
    def __init__(self, parts: dict[str, list[ast.stmt]]) -> None:
        self._parts = parts

    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        return self._parts.get(getattr(node.value, "id", ""), [node])


def titled(case: Case, target: Target, symptom: Symptom) -> str:
    """A hosted case as a test to paste, with a name that says what should hold, and when."""
    subject = target.new.name if target.new.is_function else Path(target.new.path).stem
    expectation = EXPECTATIONS.get(symptom.kind, "does_not_crash")
    name = "_".join(["test", *re.findall(r"[^\W_]+", subject.lower()), expectation])
    condition = case.label.rpartition(" and ")[2].rpartition(" with ")[2] if " with " in case.label else ""
    words = re.findall(r"[a-z0-9]+", condition.replace("=-", " minus ").lower())
    while words and len(whole := "_".join([name, "with", *words])) > LONGEST_NAME:
        words.pop()
    source = HELPER_IMPORT.sub("", case.source)
    return source.replace(f"def {bare_name(case.host or '')}(", f"def {whole if words else name}(", 1)


def script(harness: Harness, target: Target, case: Case, in_empty_folder: bool = False) -> str:
    if case.host and case.has_built_in_host:
        return built_in_scripts.running(harness, case.host, _with_helpers(case.source), case.limit)
    if case.host:
        return runner_scripts.running(harness, case.host, _with_helpers(case.source), case.limit)
    start_up = harness.pool.startup(target.new.path) + (TO_AN_EMPTY_FOLDER if in_empty_folder else "")
    return standalone(case.source, start_up, case.limit)


def standalone(source: str, start_up: str = "", limit: float = 0) -> str:
    """With a `limit`, the script ends with an error if it is still running so long after its imports."""
    future, source = FUTURE_IMPORT.findall(source), FUTURE_IMPORT.sub("", source)
    if limit:
        first = next(
            node for node in syntax.parse(source).body if not isinstance(node, ast.Import | ast.ImportFrom)
        )
        lines = source.split("\n")
        start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
        lines.insert(
            start - 1, f"import faulthandler\n\nfaulthandler.dump_traceback_later({limit:g}, exit=True)"
        )
        source = "\n".join(lines)
    return "".join([*future, start_up, _with_helpers(source).rstrip("\n"), "\n"])


def parts_of(script: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements that define a script's helpers, and its own. The clock of a hang is in neither."""
    body = [node for node in syntax.syntax(script).body if "faulthandler" not in ast.unparse(node)]
    helpers = [node for node in body if "_helpers" in syntax.bound_names(node) | syntax.names_in(node)]
    return helpers, [node for node in body if node not in helpers]


def _with_helpers(source: str) -> str:
    def written_out(found: re.Match[str]) -> str:
        indent = found[0].partition("from")[0]
        return textwrap.indent(_helpers(frozenset(found[1].split(", "))), indent)

    return HELPER_IMPORT.sub(written_out, source)


@functools.cache
def _helper_sources() -> tuple[dict[str, str], list[str]]:
    """Each helper without its annotations, and the modules that they import."""
    module = ast.parse(Path(comparison.__file__).read_text("utf-8"))
    for node in ast.walk(module):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("dict")
    functions = {
        n.name: ast.unparse(n) for n in module.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    return functions, [node.names[0].name for node in module.body if isinstance(node, ast.Import)]


@functools.cache
def _helpers(wanted: frozenset[str]) -> str:
    """Helpers go in a closure of their own, so that no name of the project's can collide with theirs."""
    functions, modules = _helper_sources()
    names = list(wanted)
    for name in names:
        names += [
            other for other in functions if other not in names and re.search(rf"\b{other}\b", functions[name])
        ]
    text = "\n\n".join(source for name, source in functions.items() if name in names)
    imports = "".join(f"import {module}\n" for module in modules if f"{module.partition('.')[0]}." in text)
    listed = ", ".join(sorted(wanted))
    body = textwrap.indent(f"{imports}{text}\n\nreturn {listed}", "    ")
    return f"def _helpers():\n{body}\n\n\n{listed} = _helpers()\n\n"
