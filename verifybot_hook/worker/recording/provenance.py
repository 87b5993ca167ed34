"""Remembers the step that made each object in a test, so that any later step can be written as a recipe."""

from __future__ import annotations

import ast
import builtins
import collections
import contextlib
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Iterable
from typing import Any

from ..imports import loading
from ..tracer import arguments_in
from ..trees import Function, locals_in, names_in
from ..values.sources import SourceWriter, Unwritable

MOST_STEPS = 12
MOST_FIELDS = 30


@dataclasses.dataclass(eq=False)
class Step:
    number: int
    text: str
    imports: set[str]
    needs: list[Step]
    # The steps that changed this object. An object and the parts taken from it share one list.
    changes: list[Step] = dataclasses.field(default_factory=list)
    definition: bool = False

    def recipe(self) -> str | None:
        steps, pending = {self}, [self]
        while pending and len(steps) <= MOST_STEPS:
            for need in pending.pop().needs:
                found = {need, *(change for change in need.changes if change.number < self.number)} - steps
                steps |= found
                pending += found
        if len(steps) > MOST_STEPS:
            return None
        named = {need for step in steps for need in step.needs if not need.definition}
        lines = [
            f"v{step.number}_ = {step.text}" if step in named else step.text
            for step in sorted(steps, key=lambda step: (not step.definition, step.number))
        ]
        return "\n".join([*sorted({line for step in steps for line in step.imports}), *lines])


class Origins:
    def __init__(self) -> None:
        self.steps: dict[int, tuple[Any, Step]] = {}  # Holds each object, so that its id stays its own.
        self.count = 0
        self._constants: dict[int, tuple[str, str]] = {}
        self._modules_indexed = 0

    def step(self, text: str, writer: StepWriter, definition: bool = False) -> Step:
        self.count += 1
        return Step(self.count, text, writer.imports, writer.needs, definition=definition)

    def part(self, whole: Step, key: int | str) -> Step:
        self.count += 1
        return Step(self.count, f"v{whole.number}_[{key!r}]", set(), [whole], whole.changes)

    def call_in(self, frame: types.FrameType, qualname: str) -> Step:
        """The call that has just begun in this frame. Raises Unwritable."""
        writer, (given, named) = StepWriter(self), arguments_in(frame)
        owner, _, name = qualname.rpartition(".")
        if name == "__init__":
            callee = writer.write(type(given.pop(0)))
        elif owner and given and frame.f_code.co_varnames[0] in ("self", "cls"):
            callee = f"{writer.write(given.pop(0))}.{name}"
        else:
            callee = writer.name(frame.f_globals["__name__"], qualname)
        return self.step(writer.call(callee, given, named), writer)

    def in_tests(self, value: Any) -> bool:
        return loading.from_tests(value) or is_test_module(getattr(loading.home_of(value), "__name__", ""))

    def constant(self, value: Any) -> tuple[str, str] | None:
        """The project module and name that hold this very object."""
        if self._modules_indexed != len(sys.modules):
            self._modules_indexed = len(sys.modules)
            for module, loaded in list(sys.modules.items()):
                names = getattr(loaded, "__dict__", {})
                if loading.in_project(names.get("__file__")) and not is_test_module(module):
                    self._constants |= {id(item): (module, name) for name, item in names.items()}
        place = self._constants.get(id(value))
        return place if place and getattr(sys.modules.get(place[0]), place[1], None) is value else None


def is_test_module(module: str) -> bool:
    return any(part.startswith(("test", "conftest")) for part in module.split("."))


class StepWriter(SourceWriter):
    def __init__(self, origins: Origins) -> None:
        super().__init__()
        self.origins = origins
        self.needs: list[Step] = []

    def call(self, callee: str, given: Iterable[Any], named: dict[str, Any]) -> str:
        arguments = [*map(self.write, given), *(f"{key}={self.write(value)}" for key, value in named.items())]
        return f"{callee}({', '.join(arguments)})"

    def other(self, value: Any, depth: int) -> str:
        if known := self.origins.steps.get(id(value)):
            self.needs.append(known[1])
            return str(value.__name__) if known[1].definition else f"v{known[1].number}_"
        if isinstance(value, types.FunctionType | type) and self.origins.in_tests(value):
            return self._copy(value, depth)
        try:
            return super().other(value, depth)
        except Unwritable:
            if place := self.origins.constant(value):
                return self.name(*place)
            if self.origins.in_tests(type(value)) and hasattr(value, "__dict__") and depth < 3:
                return self._likeness(value, depth)
            raise

    def _likeness(self, value: Any, depth: int) -> str:
        """Stands in for an object of the tests' own that cannot be made again."""
        fields = []
        for name, field in list(vars(value).items())[:MOST_FIELDS]:
            with contextlib.suppress(Unwritable):
                fields += [f"{name}={self.write(field, depth + 3)}"] if name.isidentifier() else []
        return f"{self.name('types', 'SimpleNamespace')}({', '.join(fields)})"

    def _copy(self, value: Any, depth: int) -> str:
        """A callback or helper class of the tests goes into the recipe as source."""
        node = _definition(value)
        if node is None or depth > 3:
            raise Unwritable
        known = dict(vars(sys.modules[value.__module__]))
        if isinstance(value, types.FunctionType):
            known |= inspect.getclosurevars(value).nonlocals
        writer = self if isinstance(node, ast.Lambda) else StepWriter(self.origins)
        for name in sorted(names_in(node) - locals_in(node) - {value.__name__}):
            if isinstance(known.get(name), types.ModuleType) and "mock" not in known[name].__name__:
                writer.imports.add(f"import {known[name].__name__} as {name}")
            elif (
                writer.write(known[name], depth + 2) != name if name in known else not hasattr(builtins, name)
            ):
                raise Unwritable
        if isinstance(node, ast.Lambda):
            return f"({ast.unparse(node)})"
        self.origins.steps[id(value)] = value, self.origins.step(ast.unparse(node), writer, definition=True)
        return self.other(value, depth)


def _definition(value: Any) -> ast.AST | None:
    line = value.__code__.co_firstlineno if isinstance(value, types.FunctionType) else None
    named = _definitions(loading.file_of(value.__module__)).get(value.__name__, ())
    found = [node for node in named if line in (None, node.lineno)]
    return found[0] if len(found) == 1 else None


@functools.cache
def _definitions(file: str) -> dict[str, list[ast.Lambda | ast.ClassDef | Function]]:
    found = collections.defaultdict(list)
    for node in ast.walk(loading.syntax(file)):
        if isinstance(node, ast.Lambda | ast.ClassDef | Function):
            found[getattr(node, "name", "<lambda>")].append(node)
    return found
