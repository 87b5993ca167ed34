"""What it means for a test to reach a target."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterable

from ...changes import Change, is_test_path
from ...evidence import MODULE, Definition, Scope, Target
from ...store.test_map import QUERIES, SPAWNS, TestMap
from ...syntax import definition_of
from ...worker.branches import branches_of
from ...worker.protocol import FileRun, Reach

CONFIGURATION = re.compile(r"(?:^|[/_])(?:settings|config|urls)(?:\.py|/[^/]+)$")


def places_in(reach: Reach) -> list[str]:
    flags = [flag for flag, raised in ((SPAWNS, reach.spawned), (QUERIES, reach.queries)) if raised]
    return [*reach.entered, *reach.opened, *flags]


def file_of(place: str) -> str:
    return place.partition("::")[0]


def note_in_map(test_map: TestMap, file: str, run: FileRun, is_current: bool) -> None:
    """A test that failed stopped early, so what it reached is not all that it reaches."""
    complete = [result for result in (run.loading, *run.results) if not result.failed]
    reached = {result.name: [*places_in(result.reach), *result.reach.branches] for result in complete}
    test_map.note(
        file, run.names, reached, {result.name: result.seconds for result in run.results}, is_current
    )


def places_around(target: Target, statements: Iterable[range]) -> list[list[str]]:
    """For each of these statements of a function, the places around it, innermost first."""
    if not target.new.is_function:
        return []
    branches = sorted(_branches(target.new), key=lambda branch: len(branch[0]))
    around = ([name for lines, name in branches if span.start in lines] for span in statements)
    return [[target.address + name for name in (*names, "")] for names in around]


def places_before(target: Target, statements: Iterable[range]) -> set[str]:
    """For each of them, the innermost place that the old function has too. The map may know that one."""
    names = [name for _, name in _branches(target.old)] if target.old else []
    known = {target.address + name for name in (*names, "")}
    return {next(filter(known.__contains__, places)) for places in places_around(target, statements)}


@functools.cache
def _branches(function: Definition) -> list[tuple[range, str]]:
    return [
        (range(block[0].lineno, (block[-1].end_lineno or 0) + 1), name)
        for node in ast.walk(definition_of(function.source, function.first_line))
        for block, name in branches_of(node)
    ]


class Reaching:
    def __init__(self, change: Change, target: Target) -> None:
        self.target = target
        versions = [each for each in (target.new, target.old) if each]
        self.places = {each.path for each in versions if each.scope is Scope.DATA}
        for each in versions:
            if each.is_function:
                self.places.add(f"{each.path}::{each.qualname}")
        self._is_configuration = target.new.scope is not Scope.DATA and bool(
            CONFIGURATION.search(target.new.path) or not change.module(target.new.path).functions
        )
        # A class body or a constant runs on import, so its tests are those of the files that name it.
        self.near_files: set[str] = set()
        if target.redefined:
            users = change.new.mentioning(set(target.redefined) - {MODULE}, (".py",))
            self.near_files = {target.new.path, *users}

    @property
    def can_be_reached(self) -> bool:
        target = self.target
        return bool(
            target.new.is_function or target.redefined or target.statements or target.new.path in self.places
        )

    def directly(self, places: Iterable[str]) -> bool:
        return not self.places.isdisjoint(places)

    def at_all(self, places: Iterable[str]) -> bool:
        return any(place in self.places or file_of(place) in self.near_files for place in places)

    @property
    def is_everywhere(self) -> bool:
        """A setting or a fixture, say, which a framework reads where the map does not see it."""
        new = self.target.new
        if new.is_function or not self.target.redefined:
            return False
        return self._is_configuration or is_test_path(new.path) or not any(map(is_test_path, self.near_files))
