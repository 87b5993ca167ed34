"""Finds the lines, anywhere in the project, that look as if they still rely on what a change has broken."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ..evidence import StaleUse
from ..syntax import Function, last_name
from ..worker.outline import FunctionUnit
from .breaks import Break, BreakKind
from .edits import Comparison, real_functions
from .project import Project
from .signatures import CallShape, definition_in

BUILT_IN = {name for kind in (str, bytes, list, dict, set, int, float, BaseException) for name in dir(kind)}
Place = tuple[str, int]  # A function's path and line.

# For a script. From Python 3.14, annotations are evaluated unless they are asked for as text (4).
SIGNATURE = """\
import functools, inspect, sys
options = {"annotation_format": 4} if sys.version_info >= (3, 14) else {}
signature = functools.partial(inspect.signature, **options)
"""


def stale_uses(
    comparison: Comparison, breaks: Iterable[Break], wanted: Callable[[str], bool]
) -> dict[Place, list[StaleUse]]:
    project = comparison.new
    found: dict[Place, list[StaleUse]] = defaultdict(list)
    by_word = defaultdict(list)
    for broken in breaks:
        by_word[broken.word].append(broken)
    texts = {
        path: project.tree.text(path) or ""
        for path in project.tree.mentioning(by_word, (".py",))
        if wanted(path)
    }
    words = {path: by_word.keys() & re.findall(r"\w+", text) for path, text in texts.items()}
    for word, alike in by_word.items():
        holding = {path: text for path, text in texts.items() if word in words[path]}
        for broken in alike:
            name = _Name(broken, holding)
            for path in filter(name.may_be_used_in, holding):
                for function in real_functions(project.module(path)):
                    source = project.definition(path, function).source
                    if word in source and (node := definition_in(source, function["first_line"])):
                        found[path, function["line"]] += _User(project, path, function, node).uses(name)
    return {place: uses for place, uses in found.items() if uses}


class _Name:
    def __init__(self, broken: Break, texts: dict[str, str]) -> None:
        """`texts` are the files that spell it."""
        self.broken, self.noun, self._texts = broken, broken.noun, texts

    @cached_property
    def has_namesake(self) -> bool:
        """In the project, where it may be another class's or an override."""
        word = re.escape(self.broken.word)
        defines = re.compile(rf"def {word}\(|\.{word}(?:: [^=\n]+)? = |^    {word}(?:: | = )", re.MULTILINE)
        own = 0 if self.broken.kind is BreakKind.REMOVED else 1
        return sum(len(defines.findall(text)) for text in self._texts.values()) > own

    @property
    def is_unique(self) -> bool:
        return not self.has_namesake and self.broken.word not in BUILT_IN

    def may_be_used_in(self, path: str) -> bool:
        return self.is_unique or self.noun in self._texts[path].lower()


class _User:
    def __init__(self, project: Project, path: str, unit: FunctionUnit, node: Function) -> None:
        self._project, self._path, self._unit, self._node = project, path, unit, node
        self._parents = {child: parent for parent in ast.walk(node) for child in ast.iter_child_nodes(parent)}
        self._stored = [
            n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
        self._arguments = {part.arg: part for part in ast.walk(node) if isinstance(part, ast.arg)}

    def uses(self, name: _Name) -> Iterator[StaleUse]:
        broken = name.broken
        for node in (part for statement in self._node.body for part in ast.walk(statement)):
            if isinstance(node, ast.ImportFrom) and broken.kind is BreakKind.REMOVED:
                dotted = f"{'.' * node.level}{node.module or ''}{'.' if node.module else ''}{broken.word}"
                is_imported = any(alias.name == broken.word for alias in node.names)
                if is_imported and (broken.path, broken.name) in self._project.imported(self._path, dotted):
                    yield self._use(name, node, ast.unparse(node))
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                if last_name(node) == broken.word:
                    yield from self._of_reference(name, node)
            elif isinstance(node, ast.Call) and broken.owner and broken.kind is BreakKind.REMOVED:
                # A constructor's field, or an ORM's filter.
                is_named = any((keyword.arg or "").split("__")[0] == broken.word for keyword in node.keywords)
                if is_named and name.noun in ast.unparse(node.func).lower():
                    yield self._use(name, node, "")

    def _of_reference(self, name: _Name, node: ast.Name | ast.Attribute) -> Iterator[StaleUse]:
        broken, parent = name.broken, self._parents[node]
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        shape = CallShape.of(call) if call else None
        is_stale = {
            BreakKind.REMOVED: True,
            BreakKind.SIGNATURE: shape
            and broken.old
            and broken.new
            and shape.fits(broken.old)
            and not shape.fits(broken.new),
            BreakKind.NOW_A_METHOD: call is None,
            BreakKind.NOW_A_PROPERTY: call is not None,
            BreakKind.NOW_A_COROUTINE: call
            and isinstance(self._parents[call], ast.Expr | ast.Assign | ast.If | ast.Return),
        }
        if not is_stale[broken.kind]:
            return
        if self._leads_to(node, broken.name, broken):
            yield self._use(name, call or node, _lookup(broken, ast.unparse(node), shape))
        elif isinstance(node, ast.Attribute) and broken.owner:
            if self._is_instance(node.value, broken):
                shape = shape and shape._replace(positional=shape.positional + broken.takes_self)
                is_passed_on = broken.kind is BreakKind.NOW_A_METHOD and isinstance(
                    parent, ast.Call | ast.keyword
                )
                home = self._project.layout.module_name(broken.path)
                lookup = "" if name.has_namesake or is_passed_on else _lookup(broken, broken.name, shape)
                yield self._use(
                    name,
                    call or node,
                    lookup and f"from {home} import {broken.name.partition('.')[0]}\n{lookup}",
                )
            elif name.noun in ast.unparse(node.value).rpartition(".")[2].lower() or (
                name.is_unique and "_" in broken.word
            ):
                yield self._use(name, call or node, "")

    def _use(self, name: _Name, node: ast.expr | ast.stmt, lookup: str) -> StaleUse:
        around: ast.AST = node
        while around is not self._node and not isinstance(around, ast.Try):
            around = self._parents[around]
        asks_first = re.search(
            rf"(?:has|get)attr\(.*'{name.broken.word}'|suppress\(", ast.unparse(self._node)
        )
        return StaleUse(
            name=name.broken.name,
            what=name.broken.kind.value,
            line=node.lineno,
            source=ast.unparse(node),
            lookup="" if asks_first or around is not self._node else lookup,
            is_unique=name.is_unique,
        )

    def _leads_to(self, node: ast.expr, name: str, broken: Break) -> bool:
        """Whether it is a global, or a dotted path from one, that names this in the broken file."""
        dotted = node.value if isinstance(node, ast.Constant) else ast.unparse(node)
        if not isinstance(dotted, str) or not re.fullmatch(r"[\w.]+", dotted):
            return False
        is_local = dotted.partition(".")[0] in (*self._stored, *self._arguments)
        return not is_local and (broken.path, name) in self._project.resolve(self._path, dotted)

    def _is_instance(self, node: ast.expr, broken: Break) -> bool:
        """By its annotation, by the call that made it, or because it is `self`."""
        if isinstance(node, ast.Call):
            return self._leads_to(node.func, broken.owner, broken)
        if not isinstance(node, ast.Name) or self._stored.count(node.id) > (node.id not in self._arguments):
            return False
        if node.id in ("self", "cls"):
            unit = self._unit.copy()
            unit["uses"] = {f"self.{broken.word}": []}
            return any(
                symbol == (broken.path, broken.name) for symbol, _ in self._project.uses(self._path, unit)
            )
        if argument := self._arguments.get(node.id):
            return argument.annotation is not None and self._leads_to(
                argument.annotation, broken.owner, broken
            )
        values = [
            n.value
            for n in self._parents
            if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == node.id
        ]
        return any(isinstance(value, ast.Call) and self._is_instance(value, broken) for value in values)


def binding_of(function: str, call: CallShape | None) -> str:
    """Source that fails if the function does not take such a call."""
    return f"{SIGNATURE}signature({function}, follow_wrapped=False).bind({call})"


def _lookup(broken: Break, expression: str, call: CallShape | None) -> str:
    if broken.kind is BreakKind.SIGNATURE:
        return binding_of(expression, call)
    if broken.kind is BreakKind.NOW_A_METHOD:
        return f"assert not callable({expression}), '{broken.name} is a method now'"
    return expression if broken.kind is BreakKind.REMOVED else ""
