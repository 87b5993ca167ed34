"""Turns source into plain data: what it defines, hashes that ignore formatting, and what each part uses.

It stands alone, so that it can run as a script in the project's interpreter on syntax newer than ours.
"""

from __future__ import annotations

import ast
import hashlib
import json
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypedDict

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_UNSEEN_FIELDS = ("ctx", "kind", "type_comment")
_DOTTED = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


class Unit(TypedDict):
    """A function, a class's header, or another statement of a module or a class."""

    kind: Literal["function", "class", "statement"]
    names: list[str]  # Qualified: what it defines or alters. Empty for a bare call.
    hash: str  # Without docstrings.
    uses: dict[str, list[int]]  # `a.b.c`, or `.c` where the object is unknown -> lines.
    imports: dict[str, str]  # Local name -> what is imported, with leading dots if relative.
    lambdas: list[tuple[int, int]]  # First and last line of each. They do not run on import.


class FunctionUnit(Unit):
    full_hash: str
    head_hash: str
    head_uses: list[str]
    line: int
    first_line: int
    last_line: int
    head_end: int
    signature: str
    docstring: str
    decorators: list[str]
    hollow: bool
    statements: list[tuple[str, int, int]]  # Hash, first line and last line, without nested blocks.
    silent: list[int]  # The first lines of those that do nothing that can be traced.


class Outline(TypedDict):
    functions: list[FunctionUnit]
    others: list[Unit]


def outline(text: str) -> Outline:
    """Raises SyntaxError, with the line where it is known."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found: Outline = {"functions": [], "others": []}
            _read_block(ast.parse(text).body, "", found)
            return found
    except (RecursionError, MemoryError) as error:
        raise SyntaxError("it is nested too deeply to read") from error
    except ValueError as error:
        raise SyntaxError(str(error)) from error


class _Digester:
    """One pass over some nodes that both normalises them and notes the names in them."""

    def __init__(self) -> None:
        self.uses: dict[str, list[int]] = {}
        self.bound: set[str] = set()
        self.shared: set[str] = set()
        self.imports: dict[str, str] = {}
        self.lambdas: list[tuple[int, int]] = []
        self.last_line = 0

    def digest(self, node: ast.AST, without: Sequence[str] = ()) -> str:
        """Iterative, because a long chain of operators is deeper than Python's stack."""
        self._note(node)
        tokens = [type(node).__name__]
        stack: list[Any] = [getattr(node, name, None) for name in _fields(type(node)) if name not in without]
        while stack:
            item = stack.pop()
            kind = type(item)
            if kind is list:
                tokens.append(f"[{len(item)}")
                stack += item
            elif kind is ast.Constant:
                tokens.append(hex(item.value) if type(item.value) is int else repr(item.value))
                self.last_line = max(self.last_line, item.end_lineno)
            elif kind is ast.Name or kind is ast.Attribute:
                tokens.append(f"@{self._chain(item, stack)}")
            elif isinstance(item, ast.AST):
                tokens.append(kind.__name__)
                self._note(item)
                stack += [getattr(item, name, None) for name in _fields(kind)]
            else:
                tokens.append(repr(item))
        return _hash(tokens)

    def _chain(self, node: ast.Name | ast.Attribute, stack: list[Any]) -> str:
        parts = []
        inner: ast.expr = node
        while isinstance(inner, ast.Attribute):
            parts.append(inner.attr)
            inner = inner.value
        if not isinstance(inner, ast.Name):
            stack.append(inner)
        dotted = ".".join([getattr(inner, "id", ""), *reversed(parts)])
        self.last_line = max(self.last_line, node.end_lineno or 0)
        if parts or isinstance(node.ctx, ast.Load):
            self.uses.setdefault(dotted, []).append(node.lineno)
        else:
            self.bound.add(dotted)
        return dotted

    def _note(self, node: ast.AST) -> None:
        if type(node) not in _NOTED:
            return
        if isinstance(node, ast.Lambda):
            self.lambdas.append((node.body.lineno, node.end_lineno or node.lineno))
        elif isinstance(node, ast.Global):
            self.shared.update(node.names)
            self.uses.update({name: [node.lineno] for name in node.names})
        elif isinstance(node, ast.Import):
            for alias in node.names:
                self.imports[alias.asname or alias.name] = alias.name
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            for alias in node.names:
                local = f"*{module}" if alias.name == "*" else alias.asname or alias.name
                self.imports[local] = module + alias.name
        elif name := getattr(node, "arg", None) or getattr(node, "name", None):
            self.bound.add(name)
        for annotation in filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))):
            for part in ast.walk(annotation):
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    for dotted in _DOTTED.findall(part.value):
                        self.uses.setdefault(dotted, []).append(part.lineno)


_SILENT = (ast.Pass, ast.Global, ast.Nonlocal, ast.Try, ast.ExceptHandler, ast.match_case)
_NOTED = {
    ast.Lambda,
    ast.Global,
    ast.Import,
    ast.ImportFrom,
    ast.arg,
    ast.AnnAssign,
    ast.ExceptHandler,
    *_DEFINITIONS,
}
_FIELDS: dict[type[ast.AST], list[str]] = {}


def _fields(kind: type[ast.AST]) -> list[str]:
    if kind not in _FIELDS:
        _FIELDS[kind] = [name for name in kind._fields if name not in _UNSEEN_FIELDS]
    return _FIELDS[kind]


def _hash(tokens: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(tokens).encode("utf-8", "surrogatepass")).hexdigest()[:20]


def _is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or not isinstance(node.test, ast.Compare):
        return False
    return ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def _flatten(block: Sequence[ast.AST], *, into_definitions: bool) -> Iterator[tuple[str, Any]]:
    """Each statement in order, with its place. An `elif` stays level with its `if`, as it is written."""
    stack = [(0, "body", node) for node in reversed(block)]
    while stack:
        depth, branch, node = stack.pop()
        if _is_prose(node):
            continue
        yield f"{depth} {branch}", node
        if isinstance(node, _DEFINITIONS) and not into_definitions:
            continue
        for name in reversed(_BLOCKS):
            inner: Sequence[ast.AST] = getattr(node, name, ())
            if name == "orelse" and len(inner) == 1 and type(node) is type(inner[0]) is ast.If:
                stack.append((depth, "elif", inner[0]))
            else:
                stack += [(depth + 1, name, child) for child in reversed(inner)]


def _read_block(block: Sequence[ast.stmt], scope: str, found: Outline) -> None:
    for statement in block:
        if isinstance(statement, ast.If) and not scope and _is_main_guard(statement):
            _read_block(statement.orelse, scope, found)
            continue
        reader, tokens, altered = _Digester(), [], set()
        for place, node in _flatten([statement], into_definitions=False):
            if isinstance(node, ast.ClassDef):
                _read_class(node, scope, found)
            elif isinstance(node, Function):
                found["functions"].append(_read_function(node, scope))
            else:
                tokens += [place, reader.digest(node, _BLOCKS)]
                altered |= _altered_by(node)
        if tokens:
            names = sorted(scope + name for name in reader.bound | altered)
            found["others"].append(_unit("statement", names or ([scope] if scope else []), tokens, reader))


def _altered_by(node: ast.AST) -> set[str]:
    """`TABLE[key] = 1` and `TABLE.update(...)` are part of what TABLE is."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        targets = [node.value.func]
    else:
        targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
    names = set()
    for target in targets:
        inner = target
        while isinstance(inner, ast.Attribute | ast.Subscript):
            inner = inner.value
        if inner is not target and isinstance(inner, ast.Name):
            names.add(inner.id)
    return names


def _unit(
    kind: Literal["class", "statement"], names: list[str], tokens: list[str], reader: _Digester
) -> Unit:
    return {
        "kind": kind,
        "names": names,
        "hash": _hash(tokens),
        "uses": reader.uses,
        "imports": reader.imports,
        "lambdas": reader.lambdas,
    }


def _read_class(node: ast.ClassDef, scope: str, found: Outline) -> None:
    reader = _Digester()
    found["others"].append(_unit("class", [scope + node.name], [reader.digest(node, _BLOCKS)], reader))
    _read_block(node.body, f"{scope}{node.name}.", found)


def _read_function(node: Function, scope: str) -> FunctionUnit:
    reader = _Digester()
    head = reader.digest(node, _BLOCKS)
    head_end = max(node.lineno, reader.last_line)
    in_head, reader.uses = reader.uses, {}
    statements, silent = [], []
    for place, inner in _flatten(node.body, into_definitions=True):
        first = reader.last_line = getattr(inner, "pattern", inner).lineno
        digest = reader.digest(inner, _BLOCKS)
        last = reader.last_line if hasattr(inner, "body") or hasattr(inner, "cases") else inner.end_lineno
        statements.append((f"{place} {digest}", first, last))
        if _is_silent(inner):
            silent.append(first)
    code = _hash([head, *(statement[0] for statement in statements)])
    docstring = ast.get_docstring(node) or ""
    # Formatters re-indent docstrings and trim them.
    prose = [line.strip() for line in docstring.strip().split("\n")]
    local = reader.bound - reader.shared - {node.name, "self", "cls"}
    return {
        "kind": "function",
        "names": [scope + node.name],
        "hash": code,
        "uses": _outside_uses(in_head, reader.uses, local),
        "imports": reader.imports,
        "lambdas": reader.lambdas,
        "full_hash": _hash([code, *prose]),
        "head_hash": head,
        "line": node.lineno,
        "first_line": min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]),
        "last_line": node.end_lineno or node.lineno,
        "head_end": max(head_end, node.body[0].lineno - 1),
        "signature": _signature(node),
        "docstring": docstring,
        "decorators": [ast.unparse(getattr(item, "func", item)) for item in node.decorator_list],
        "hollow": all(map(_does_nothing, node.body)),
        "statements": statements,
        "silent": silent,
        "head_uses": sorted(in_head),
    }


def _outside_uses(
    in_head: dict[str, list[int]], in_body: dict[str, list[int]], local: set[str]
) -> dict[str, list[int]]:
    uses = dict(in_head)
    for dotted, lines in in_body.items():
        first, dot, rest = dotted.partition(".")
        if name := dot + rest if first in local else dotted:
            uses[name] = sorted({*uses.get(name, ()), *lines})
    return uses


def _is_silent(node: ast.AST) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, _SILENT) or (isinstance(node, ast.AnnAssign) and not node.value)


def _does_nothing(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return getattr(getattr(node.exc, "func", node.exc), "id", "") == "NotImplementedError"
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _signature(node: Function) -> str:
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    generic = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {node.name}{f'[{generic}]' if generic else ''}({ast.unparse(node.args)}){returns}"


if __name__ == "__main__":
    try:
        json.dump(outline(json.load(sys.stdin)), sys.stdout)
    except SyntaxError as problem:
        json.dump({"problem": [problem.msg, problem.lineno]}, sys.stdout)
