"""Which part of a change a failing test points at, and whether the change touched the test itself."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from posixpath import basename, dirname

from ...evidence import Scope, Target
from ...worker.protocol import Reach, TestResult
from .reach import Reaching, places_in


def blame(
    result: TestResult, before: TestResult | None, loaded: Reach, reaching: Sequence[Reaching]
) -> Target | None:
    """`loaded` is what ran as the test was imported."""
    places, fault = places_in(result.reach), result.fault
    edited = [each for each in reaching if not each.target.uses]
    for path, line in reversed(fault.trace) if fault else ():
        for user in (each.target for each in reaching if each.target.new.path == path):
            if any(use.line == line for use in user.stale):
                return user
        for new in (each.target for each in edited if each.target.new.is_function):
            if path == new.new.path and any(line in span for span in new.statements):
                return new
    order = {place: position for position, place in enumerate(places)}

    def last_entry(each: Reaching) -> tuple[bool, int]:
        ran = result.reach.lines.get(each.target.new.path, ())
        position = max(position for place, position in order.items() if place in each.places)
        return not each.target.changed_lines.isdisjoint(ran), position

    if entered := [each for each in edited if each.directly(places)]:
        return max(entered, key=last_entry).target
    groups = (
        [each for each in edited if fault and fault.name in each.target.redefined],
        [each for each in edited if before and each.directly(places_in(before.reach))],
        [each for each in edited if each.at_all(places)],
        [each for each in edited if each.directly(places_in(loaded))],
        [each for each in edited if each.target.new.scope in (Scope.CLASS, Scope.MODULE)],
        edited if result.reach.spawned or "::" not in result.name else [],
        [each for each in reaching if each.directly(places)],
    )
    # A class is blamed before the module that holds it.
    chosen = [min(group, key=lambda each: each.target.new.scope is Scope.MODULE) for group in groups if group]
    return chosen[0].target if chosen else None


def place_of(test: str) -> str:
    """Its function, as `Reach.entered` names it."""
    file, _, name = test.partition("::")
    return f"{file}::{name.partition('[')[0].replace('::', '.')}"


def is_edited(result: TestResult, edits: Collection[str]) -> bool:
    """Whether the change touches the test, a fixture or helper that it ran, or a data file that it opened."""
    file, _, name = result.name.partition("::")
    places = [place_of(result.name), *result.reach.entered, *result.reach.opened]
    files = {place.partition("::")[0] for place in places}
    set_up = (each for each in edits if basename(each) == "conftest.py" and file.startswith(dirname(each)))
    if not name:
        return any(each.partition("::")[0] == file for each in edits) or any(set_up)
    return any(each in edits for each in (*places, *files)) or any(set_up)


def adds_cases(edits: Collection[str]) -> bool:
    """Whether the change edits data, constants or helpers of the tests, which may list parameters."""
    names = (edit.partition("::")[2].rpartition(".")[2] for edit in edits)
    return not all(name.startswith("test") for name in names)
