"""Finds the names that a change removes, or that can no longer be used as they were."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

from .. import syntax
from ..worker.outline import Function, FunctionUnit
from .edits import Comparison, real_functions
from .project import Project
from .signatures import calls_of, decorators_of, definition_in, fields_of, signature_of

PROPERTIES = {"property", "cached_property"}


class BreakKind(Enum):
    """Each value completes "which this change ..."."""

    REMOVED = "removes"
    SIGNATURE = "gives other parameters"
    NOW_A_METHOD = "turns from a property into a method"
    NOW_A_PROPERTY = "turns into a property"
    NOW_A_COROUTINE = "turns into a coroutine"


@dataclass(frozen=True)
class Break:
    path: str
    name: str
    kind: BreakKind
    old: inspect.Signature | None = None
    new: inspect.Signature | None = None
    takes_self: bool = False

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def noun(self) -> str:
        """What a variable that holds an object of its class is often called."""
        return "".join(re.findall(r"[A-Z]+[a-z\d]*|[a-z\d]+", self.owner)[-1:]).lower()


def breaks_in(comparison: Comparison, path: str) -> Iterator[Break]:
    old, new = comparison.old.module(path), comparison.new.module(path)
    redefined = sorted(comparison.redefined(path) & old.units.keys())
    for name in redefined:
        owner, _, word = name.rpartition(".")
        if name in new.meanings:
            yield from _in_function(comparison, path, name)
        elif not owner or (owner in new.units and not word.endswith("__") and not _is_set(word, new.text)):
            yield Break(path, name, BreakKind.REMOVED)
    for owner in comparison.changed_classes(path):
        before, now = (_fields(project, path, owner) for project in (comparison.old, comparison.new))
        if before and now and f"{owner}.__init__" not in new.units and _refuses_more(before, now):
            yield Break(path, owner, BreakKind.SIGNATURE, before, now)


def _in_function(comparison: Comparison, path: str, name: str) -> Iterator[Break]:
    sides = comparison.old, comparison.new
    heads = {unit["head_hash"] for project in sides for unit in _units(project, path, name)}
    if len(heads) == 1 and not name.endswith("__init__"):
        return
    before, now = (_function(project, path, name) for project in sides)
    if before is None or now is None:
        return
    owner, _, word = name.rpartition(".")
    was_property, is_property = (
        not decorators_of(version).isdisjoint(PROPERTIES) for version in (before, now)
    )
    if was_property and not now.decorator_list:
        yield Break(path, name, BreakKind.NOW_A_METHOD)
    elif is_property and not was_property:
        yield Break(path, name, BreakKind.NOW_A_PROPERTY)
    elif isinstance(now, ast.AsyncFunctionDef) and isinstance(before, ast.FunctionDef):
        yield Break(path, name, BreakKind.NOW_A_COROUTINE)
    old, new = (signature_of(version, is_method=bool(owner)) for version in (before, now))
    if word == "__init__":
        module = comparison.new.module(path)
        for attribute in sorted(set(re.findall(r"\bself\.(\w+) = ", ast.unparse(before)))):
            if not _is_set(attribute, module.text) and f"{owner}.{attribute}" not in module.meanings:
                yield Break(path, f"{owner}.{attribute}", BreakKind.REMOVED)
    if _refuses_more(old, new):
        takes_self = bool(owner) and word != "__init__" and not now.decorator_list
        yield Break(path, name.removesuffix(".__init__"), BreakKind.SIGNATURE, old, new, takes_self)


def _refuses_more(old: inspect.Signature, new: inspect.Signature) -> bool:
    return not all(call.fits(new) for call in calls_of(old))


def _is_set(word: str, text: str) -> bool:
    return re.search(rf"\.{word}\b(?:: [^=\n]+)? = |def __getattr__", text) is not None


def _units(project: Project, path: str, name: str) -> list[FunctionUnit]:
    return [function for function in real_functions(project.module(path)) if function["names"][0] == name]


def _function(project: Project, path: str, name: str) -> Function | None:
    units = _units(project, path, name)
    return definition_in(project.definition(path, units[0]).source) if units else None


def _fields(project: Project, path: str, name: str) -> inspect.Signature | None:
    if re.search(r"dataclass|NamedTuple|\battrs?\b", text := project.module(path).text):
        with suppress(SyntaxError, StopIteration):
            return fields_of(
                next(n for n in syntax.parse(text).body if isinstance(n, ast.ClassDef) and n.name == name)
            )
    return None
