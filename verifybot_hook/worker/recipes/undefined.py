"""Finds the global names that functions read, and that their imported module lacks."""

from __future__ import annotations

import ast
import builtins
import dis
import re
import sys
from collections.abc import Iterator, Sequence
from types import CodeType

from ..imports import loading
from ..protocol import Undefined
from ..trees import bound_names

PLATFORM = re.compile(
    r"version|platform|os\.name|\bPY\w*|WIN|(?:globals|locals|dir|vars)\(|builtins|TYPE_CHECKING",
    re.IGNORECASE,
)


def find(module: str, lines: Sequence[int]) -> list[Undefined]:
    file = loading.file_of(module)
    tree = loading.syntax(file)
    known = {*vars(sys.modules[module]), *vars(builtins), *late_globals(file)}
    future = [node for node in tree.body if getattr(node, "module", "") == "__future__"]
    functions = filter(None, (loading.function_at(file, line) for line in lines))
    alone = ast.Module([*future, *functions], [])
    reads = dict.fromkeys(_reads(compile(alone, file, "exec", dont_inherit=True), known))
    return [Undefined(name, at, _is_guarded(tree, at)) for name, at in reads]


def late_globals(file: str) -> list[str]:
    """Names that a module has only after some call, with an optional package, or on some platform."""
    names = re.findall(r"\w+", " ".join(re.findall(r"\bglobal (.*)", loading.read(file))))
    for block in loading.syntax(file).body:
        if isinstance(block, ast.Try | ast.If) and not loading.is_for_type_checkers(block):
            names += {name for node in ast.walk(block) for name in bound_names(node)}
    return names


def _reads(code: CodeType, known: set[str]) -> Iterator[tuple[str, int]]:
    for inner in code.co_consts:
        # Python 3.14 compiles annotations to functions, which run only when asked.
        if isinstance(inner, CodeType) and inner.co_name != "__annotate__":
            yield from _reads(inner, known)
    if not known.issuperset(code.co_names):
        starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
        for instruction in dis.get_instructions(code):
            line = starts.get(instruction.offset) or line
            if instruction.opname == "LOAD_GLOBAL" and instruction.argval not in known:
                yield instruction.argval, line


def _is_guarded(tree: ast.Module, line: int) -> bool:
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp) and node.lineno <= line <= (node.end_lineno or 0):
            if PLATFORM.search(ast.unparse(node.test)):
                return True
        elif isinstance(node, ast.Try) and node.lineno <= line <= (node.body[-1].end_lineno or 0):
            caught = [ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers]
            if re.search(r"NameError|\b(?:Base)?Exception\b", " ".join(caught)):
                return True
    return False
