"""A scenario's source, and edits to it. Edits are splices of one text, so any number of them combine."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ... import syntax
from ...experiment import Aspect
from ...worker.protocol import Scenario, StepKind

INDENT = "    "


class Splice(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Edit:
    label: str  # Completes "with ...".
    splices: tuple[Splice, ...]
    aspect: Aspect = Aspect.STATE
    weight: float = 1.0  # How likely it is to matter to the change.
    legitimate: bool = True  # False if the project may never be used so.
    is_flag: bool = False
    alters_rows: bool = False  # In a way that the schema allows, and that the code may never produce.

    def clashes(self, other: Edit) -> bool:
        pairs = itertools.product(self.splices, other.splices)
        overlaps = any(a.start < b.end and b.start < a.end for a, b in pairs)
        is_second = self.aspect is other.aspect and self.aspect in (Aspect.USER, Aspect.OWNER, Aspect.GROWTH)
        # Private rows are hidden from a visitor, and perhaps not from the other user.
        is_no_visitor = {self.aspect, other.aspect} == {Aspect.USER, Aspect.PRIVACY}
        return overlaps or is_second or is_no_visitor or self == other


class Script:
    def __init__(self, scenario: Scenario, others: str = "") -> None:
        """`others` is the text of the test's file."""
        self.scenario, self.others = scenario, others
        head, _, body = scenario.source.partition("\n")
        constants = [f"{INDENT}{name} = {source}" for name, source in scenario.constants.items()]
        self._bytes = "\n".join([head, *constants, body]).encode()
        function = syntax.parse(self._bytes.decode()).body[0]
        assert isinstance(function, syntax.Function)
        self.function = function
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._bytes.split(b"\n"))]
        self.parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
        assignments = sorted((n for n in ast.walk(function) if isinstance(n, ast.Assign)), key=self.span)
        self.steps = {name: n for n in assignments if (name := self.text(n.targets[0])) in scenario.steps}
        self.act = self.steps[scenario.act]

    @property
    def is_call(self) -> bool:
        return self.scenario.steps[self.scenario.act] is StepKind.CALL

    def span(self, node: ast.stmt | ast.expr | ast.keyword) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def text(self, node: ast.stmt | ast.expr | ast.keyword) -> str:
        return self._bytes[slice(*self.span(node))].decode()

    def expressions(self) -> Iterator[ast.expr]:
        """Those that come no later than the main step. Places inside an f-string are not exact."""
        stack: list[ast.AST] = list(reversed(self.function.body))
        while stack:
            if isinstance(node := stack.pop(), ast.expr):
                if self.span(node)[0] > self.span(self.act)[1]:
                    continue
                yield node
            if not isinstance(node, ast.JoinedStr | ast.pattern):
                stack += reversed(list(ast.iter_child_nodes(node)))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def replacing(self, node: ast.stmt | ast.expr | ast.keyword, text: str) -> Splice:
        return Splice(*self.span(node), text)

    def before(self, statement: ast.stmt, source: str) -> Splice:
        start = self.span(statement)[0]
        return Splice(start, start, f"{source}\n".replace("\n", "\n" + " " * statement.col_offset))

    def under(self, statement: ast.stmt, manager: str) -> Splice:
        """For a statement of one line. It replaces the first letter, so it follows any insertion there."""
        start = self.span(statement)[0]
        return Splice(start, start + 1, f"with {manager}: {chr(self._bytes[start])}")

    def appending(self, node: ast.Call | ast.Dict | ast.List, item: str) -> Splice:
        end = self.span(node)[1] - 1
        return Splice(end, end, item if self._bytes[end - 1] in b"([{" else f", {item}")

    def removing(self, first: ast.expr | ast.keyword, last: ast.expr | ast.keyword) -> Splice:
        """An item of a call or a container, with a comma."""
        start, end = self.span(first)[0], self.span(last)[1]
        if self._bytes[end : end + 2] == b", ":
            return Splice(start, end + 2, "")
        return Splice(start - 2 if self._bytes[start - 2 : start] == b", " else start, end, "")

    def requiring(self, fixture: str) -> tuple[Splice, ...]:
        arguments = self.function.args
        if fixture in syntax.parameters_in(arguments):
            return ()
        end = self._bytes.index(b"):\n")
        return (Splice(end, end, f", {fixture}" if arguments.args else fixture),)

    def render(self, edits: Iterable[Edit]) -> str:
        """A splice inside one that came before it is lost with its text."""
        parts, position = [], 0
        splices = [splice for edit in edits for splice in edit.splices]
        for splice in sorted([*splices, *self._unvaried_constants(splices)], key=_outermost_first):
            if splice.start >= position:
                parts += [self._bytes[position : splice.start], splice.text.encode()]
                position = splice.end
        head, _, body = b"".join([*parts, self._bytes[position:]]).decode().partition("\n")
        words = set(re.findall(r"\w+", body))
        imports = [INDENT + statement for name, statement in self.scenario.imports.items() if name in words]
        for name in self.scenario.fixtures:
            is_used = re.search(rf"(?<![\w.'\"/]){name}[.\[]", body)
            if is_used and not re.search(rf"[( ]{name}\b", head.partition("def ")[2]):
                head = f"{head.removesuffix('):')}{'' if head.endswith('():') else ', '}{name}):"
        return "\n".join([head, *imports, body])

    def _unvaried_constants(self, splices: Sequence[Splice]) -> Iterator[Splice]:
        """Their lines go, so that each name keeps what its fixture gives in that run, such as a new token."""
        for line in range(1, len(self.scenario.constants) + 1):
            start, end = self._starts[line], self._starts[line + 1]
            if not any(start + len(INDENT) < splice.start < end for splice in splices):
                yield Splice(start + len(INDENT), end + len(INDENT), "")


def _outermost_first(splice: Splice) -> tuple[int, int]:
    return splice.start, -splice.end if splice.end > splice.start else -(1 << 30)
