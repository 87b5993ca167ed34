"""Ranks the project's tests by how likely they are to reach a function."""

from __future__ import annotations

import ast
import collections
import functools
import itertools
import os
import re
from typing import Any, NamedTuple

from . import loading, server
from .rewriting import is_test

TESTS_A_TARGET = 40
TESTS_IN_A_WIDE_SEARCH = 150
Test = tuple[str, int]  # File and line.


class Outline(NamedTuple):
    test: Test
    name: str
    own: set[str]
    around: set[str]  # The words of its class's set-up, and of the helpers that it names.


def files_of(target: dict[str, Any]) -> list[str]:
    return [os.path.join(server.TREE, *path.split("/")) for path in target["files"]]


def ranked(target: dict[str, Any], wide: bool) -> list[Test]:
    """`words` are groups of names, the most telling first. `hints` are other words of the function's."""
    outlines = [outline for file in files_of(target) for outline in _outlines(file)]
    hints = set(target["hints"])
    spread = collections.Counter(word for each in outlines for word in hints & each.own)

    def hits(each: Outline) -> list[float]:
        """A method's name and its class's together say more than either."""
        found = [
            1 if each.own & group else 0.5 if each.around & group else 0
            for group in map(set, target["words"])
        ]
        in_name = sum(any(word[:8] in each.name for word in group) for group in target["words"][:2])
        return [sum(found[:2]) + in_name / 2, *found]

    def likeness(each: Outline) -> float:
        """A word that few tests have says more."""
        return sum(1 / spread[word] for word in sorted(hints & each.own))

    alike = sorted(outlines, key=likeness, reverse=True)
    if wide:
        return [each.test for each in alike[:TESTS_IN_A_WIDE_SEARCH]]
    named = [each for each in sorted(alike, key=hits, reverse=True) if any(hits(each))] or alike
    mixed = itertools.zip_longest(named[0::2], named[1::2], filter(likeness, alike[:5]))
    return list(dict.fromkeys(each.test for each in itertools.chain(*mixed) if each))[:TESTS_A_TARGET]


@functools.cache
def _outlines(file: str) -> list[Outline]:
    body = loading.syntax(file).body
    lines = loading.read(file).lower().split("\n") if body else []

    def words(node: Any) -> set[str]:
        start = loading.first_line(node) if hasattr(node, "decorator_list") else node.lineno
        text = " ".join(lines[start - 1 : node.end_lineno])
        return {*re.findall(r"\w+", text), *getattr(node, "name", "").lower().split("_")}

    helpers = {n.name.lower(): words(n) for n in body if isinstance(n, loading.Function) and not is_test(n)}
    found = []
    for top in body:
        members = top.body if isinstance(top, ast.ClassDef) else [top]
        shared = set().union(
            *(words(member) for member in members if member is not top and not is_test(member))
        )
        for test in filter(is_test, members):
            own = words(test)
            around = shared.union(*(helpers[name] for name in own & helpers.keys()))
            found.append(Outline((file, test.lineno), getattr(test, "name", "").lower(), own, around))
    return found
