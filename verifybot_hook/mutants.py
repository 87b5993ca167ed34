"""Small edits to one function's source: faults to measure properties with, or repairs to try."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from .evidence import Definition
from .syntax import syntax

OPERATORS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.FloorDiv, ast.Add),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Mult, ast.Div),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
OPPOSITE_NAMES = [("min", "max"), ("any", "all"), ("floor", "ceil"), ("lower", "upper"), ("lstrip", "rstrip")]
OPPOSITES = dict(OPPOSITE_NAMES) | {second: first for first, second in OPPOSITE_NAMES}

Node = ast.expr | ast.stmt
Operator = Callable[[Node], Iterator[Node]]


@dataclass(frozen=True, kw_only=True)
class Mutant:
    line: int
    before: str
    after: str
    text: str  # The whole file. Everything but the edit stays as it was, line numbers included.

    def __str__(self) -> str:
        return f"line {self.line}: `{' '.join(self.before.split())}` -> `{self.after}`"


def other_operator(node: Node) -> Iterator[Node]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        for other in OPERATORS.get(type(node.op), ()):
            yield edited(node, op=other())
    elif isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            for other in OPERATORS[type(operator)]:
                yield edited(node, ops=[*node.ops[:index], other(), *node.ops[index + 1 :]])


def other_constant(node: Node) -> Iterator[Node]:
    if isinstance(node, ast.Constant):
        if isinstance(node.value, bool):
            yield ast.Constant(not node.value)
        elif isinstance(node.value, int | float):
            yield from (ast.Constant(node.value + step) for step in (1, -1))
        elif isinstance(node.value, str):
            yield ast.Constant("" if node.value else " ")


def opposite_function(node: Node) -> Iterator[Node]:
    match node:
        case ast.Call(func=ast.Name(id=name)) if name in OPPOSITES:
            yield edited(node, func=ast.Name(OPPOSITES[name]))
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in OPPOSITES:
            yield edited(node, func=ast.Attribute(owner, OPPOSITES[name]))


def unwrapped(node: Node) -> Iterator[Node]:
    """`not x`, `-x` and `f(x)` become `x`."""
    match node:
        case ast.UnaryOp(operand=inner) | ast.Call(func=ast.Name(), args=[inner]):
            if not isinstance(inner, ast.Starred):
                yield inner


def emptied(node: Node) -> Iterator[Node]:
    match node:
        case ast.Return(value=ast.expr()):
            yield ast.Return(ast.Constant(None))
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Delete() | ast.Break() | ast.Continue():
            yield ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]) | ast.Raise():
            yield ast.Pass()


FAULTS: tuple[Operator, ...] = (other_operator, other_constant, opposite_function, unwrapped, emptied)


def edited(node: Node, **fields: object) -> Node:
    """A copy of `node` with some fields replaced."""
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def mutants(
    text: str,
    function: Definition,
    lines: Collection[int] | None = None,
    operators: Collection[Operator] = FAULTS,
) -> Iterator[Mutant]:
    """Each different edit that `operators` make to `function`, on `lines` or anywhere. `text` is its file."""
    rows = text.encode().split(b"\n")
    met = {text}
    for parent, node in _nodes(_find(text, function)):
        if lines is None or any(line in lines for line in range(node.lineno, (node.end_lineno or 0) + 1)):
            for replacement in (new for operator in operators for new in operator(node)):
                mutant = _splice(rows, parent, node, replacement)
                if mutant.text not in met:
                    met.add(mutant.text)
                    yield mutant


def _find(text: str, function: Definition) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    nodes = ast.walk(syntax(text))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    return next((node for node in functions if node.lineno == function.line), None)


def _nodes(parent: ast.AST | None) -> Iterator[tuple[ast.AST, Node]]:
    """Code that bears on behaviour, with its parent: no signatures, docstrings or error messages."""
    if parent is None or isinstance(parent, ast.Raise | ast.Assert | ast.JoinedStr | ast.pattern):
        return
    is_function = isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef)
    for node in getattr(parent, "body", ()) if is_function else ast.iter_child_nodes(parent):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring and node is not getattr(parent, "annotation", None):
            if isinstance(node, Node):
                yield parent, node
            yield from _nodes(node)


def _splice(rows: list[bytes], parent: ast.AST, node: Node, replacement: Node) -> Mutant:
    first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
    span = b"\n".join(rows[first : last + 1])
    start, end = node.col_offset, len(span) - len(rows[last]) + (node.end_col_offset or 0)
    after = written = ast.unparse(replacement)
    if isinstance(replacement, ast.expr) and _needs_brackets(parent, node, replacement):
        written = f"({written})"
    if last > first:
        padding = "\n" * (last - first)
        written = f"({written}{padding})" if isinstance(node, ast.expr) else written + padding
    edit = span[:start] + written.encode() + span[end:]
    text = b"\n".join([*rows[:first], edit, *rows[last + 1 :]]).decode()
    return Mutant(line=node.lineno, before=span[start:end].decode(), after=after, text=text)


def _needs_brackets(parent: ast.AST, node: Node, replacement: ast.expr) -> bool:
    """Whether `replacement` binds more loosely than its place allows; `ast.unparse` knows."""
    if not isinstance(parent, ast.expr):
        return False

    def around(inner: ast.expr) -> str:
        twin = copy.copy(parent)
        for name, value in ast.iter_fields(parent):
            if isinstance(value, list):
                setattr(twin, name, [inner if item is node else item for item in value])
            elif value is node:
                setattr(twin, name, inner)
        return ast.unparse(twin)

    return around(replacement) != around(ast.Name(ast.unparse(replacement)))
