"""Reads source as a recipe. Syntax that is not mutated is kept as text."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import re
from collections.abc import Mapping

from .. import syntax
from .recipe import (
    BUILT_INS,
    OPERATORS,
    Import,
    Node,
    assign,
    attr,
    builtin,
    call,
    const,
    mapping,
    ref,
    steps,
    var,
)

METHODS = {symbol: name for name, symbol in OPERATORS.items()}
Names = Mapping[str, str]  # Names that need no import, and the module that has each.
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)


class RecipeParser:
    """Remembers imports and variables from one piece of source to the next, as a doctest does."""

    def __init__(self, names: Names | None = None) -> None:
        self.names = names or {}
        self.imported: dict[str, Node] = {}
        self.variables: set[str] = set()

    def read(self, source: str) -> list[Node]:
        try:
            nodes = [node for statement in syntax.parse(source).body if (node := self._statement(statement))]
            # Each operator in a chain adds a pair of brackets, and Python reads only 200 levels of them.
            syntax.parse(steps(*nodes).source)
        except UNREADABLE:
            return []
        return nodes

    def _statement(self, node: ast.stmt) -> Node | None:
        match node:
            case ast.Expr(value):
                return self._expression(value)
            case ast.Assign([ast.Name(name)], value):
                made = assign(name, self._expression(value))
                self.variables.add(name)
                return made
            case ast.Assign([ast.Subscript(owner, key)], value):
                return self._method(owner, "__setitem__", key, value)
            case ast.Assign([ast.Attribute(owner, name)], value):
                return self._method(owner, "__setattr__", ast.Constant(name), value)
            case ast.Delete([ast.Subscript(owner, key)]):
                return self._method(owner, "__delitem__", key)
            case ast.Import(names):
                for alias in names:
                    name = alias.asname or alias.name.partition(".")[0]
                    self.imported[name] = ref(alias.name if alias.asname else name)
                    self.variables.discard(name)
                return None
            case ast.ImportFrom(str(module), names, 0) if names[0].name != "*":
                self.imported |= {alias.asname or alias.name: ref(module, alias.name) for alias in names}
                self.variables -= {alias.asname or alias.name for alias in names}
                return None
            case ast.ImportFrom():
                return None
        self.variables |= bound_by(node)
        return self._opaque("statement", node)

    def _expression(self, node: ast.expr | None) -> Node:
        read = self._expression
        match node:
            case None:
                return const(None)
            case ast.Constant(value):
                return const(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return const(-value)
            case ast.Name(name):
                return self._name(name)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return Node(type(node).__name__.lower(), None, *map(read, items))
            case ast.Dict(keys, values) if all(keys):
                return mapping(zip(map(read, keys), map(read, values), strict=True))
            case ast.Starred(value):
                return Node("star", "*", read(value))
            case ast.Attribute(value, name):
                owner = read(value)
                return (
                    ref(owner.value[0], name)
                    if owner.kind == "ref" and not owner.value[1]
                    else attr(owner, name)
                )
            case ast.Call():
                return self._call(node)
            case ast.Slice(lower, upper, step):
                return builtin("slice", read(lower), read(upper), read(step))
            case ast.Subscript(owner, key):
                return self._method(owner, "__getitem__", key)
            case ast.BinOp(ast.Constant(int(base)), ast.Pow(), ast.Constant(int(power))) if (
                base * power < 4000
            ):
                return const(base**power)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                method := METHODS.get(syntax.symbol_of(operator))
            ):
                return self._method(left, method, right)
            case ast.Compare(left, [ast.In()], [right]):
                return self._method(right, "__contains__", left)
        return self._opaque("code", node)

    def _call(self, node: ast.Call) -> Node:
        callee = self._expression(node.func)
        given = [self._expression(argument) for argument in node.args]
        if callee.kind == "ref" and callee.value[0] == "builtins" and len(given) == 1 and not node.keywords:
            if callee.name == "float" and isinstance(given[0].value, str) and given[0].kind == "const":
                with contextlib.suppress(ValueError):
                    return const(float(given[0].value))
            if callee.name in BUILT_INS and given[0].kind in ("var", "call"):
                return call(attr(given[0], f"__{callee.name}__"))
        for keyword in node.keywords:
            kind = "keyword" if keyword.arg else "star"
            given.append(Node(kind, keyword.arg or "**", self._expression(keyword.value)))
        return call(callee, *given)

    def _method(self, owner: ast.expr, name: str, *arguments: ast.expr) -> Node:
        return call(attr(self._expression(owner), name), *map(self._expression, arguments))

    def _name(self, name: str) -> Node:
        if name in self.variables:
            return var(name)
        if name in self.imported:
            return self.imported[name]
        if name in self.names:
            return ref(self.names[name], name)
        if name in self.names.values():
            return ref(name)
        return ref("builtins", name) if hasattr(builtins, name) else var(name)

    def _opaque(self, kind: str, node: ast.AST) -> Node:
        imports: set[Import] = set()
        local = bound_by(node) | syntax.parameters_in(node)
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id not in local:
                found = self._name(part.id)
                imports |= found.imports
                part.id = found.source  # Undoes `import ... as`.
        return Node(kind, ast.unparse(node), imports=frozenset(imports))


def bound_by(node: ast.AST) -> set[str]:
    if isinstance(node, syntax.Function | ast.ClassDef):
        return {node.name}
    return syntax.names_in(node, context=ast.Store)


def heads(step: Node, recipe: Node) -> list[Node]:
    """What the loops, comprehensions and `with` blocks of an unread step work on."""
    if step.kind not in ("code", "statement") or not re.search(r"\b(?:for|with) ", step.source):
        return []
    reader = RecipeParser({name or module: module for module, name in step.imports if name})
    reader.variables = {step.value for step in recipe.children if step.kind == "assign"}
    parts = ast.walk(syntax.syntax(step.source))
    found = [getattr(part, "iter", None) or getattr(part, "context_expr", None) for part in parts]
    return [node for head in found if head for node in reader.read(ast.unparse(head))]


def parse(source: str, names: Names | None = None) -> Node | None:
    """None if the source is not Python."""
    statements = RecipeParser(names).read(source)
    if statements and statements[-1].kind == "assign":
        statements[-1] = statements[-1].children[0]
    return steps(*statements) if statements else None


@functools.lru_cache(maxsize=4096)
def expression(source: str) -> Node:
    """The last expression of source that we or a worker wrote."""
    recipe = parse(source)
    return recipe.children[-1] if recipe else const(None)
