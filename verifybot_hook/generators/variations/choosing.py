"""Chooses the tests to vary, and for a route that no test reaches, a test whose client can."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...changes import Change, Tree
from ...evidence import Definition, Target
from ...inputs.variations import Leads
from ...syntax import test_bodies
from ...worker.protocol import Route, TestResult, bare_name
from ..tests import TestCheck
from ..tests.blame import is_edited

TESTS_A_TARGET = 4
HOSTS = 2
MOST_PROPERTIES = 20
LEVELS_OF_CALLERS, MOST_CALLEES = 3, 6
COMMON = {
    "self",
    "def",
    "in",
    "not",
    "is",
    "for",
    "if",
    "with",
    "as",
    "get",
    "None",
    "True",
    "False",
    "return",
}
VERB = r"\.(?:get|post|put|patch|delete)\("
# A test that may send a request, by its client's name or by the address. Running it settles that.
SENDS = re.compile(
    rf"client\w*{VERB}|{VERB}\s*(?:f?['\"]/|reverse\(|url_for\()|\.invoke\(|\bself\.\w*(?:get|post)\("
)


class _Candidate(NamedTuple):
    result: TestResult
    merit: float
    lines: frozenset[int]
    entered: frozenset[str]


def leads_for(tests: TestCheck, targets: Sequence[Target]) -> Leads:
    """Other edits in the same files count: code may have moved to a helper that no test enters."""
    paths = {target.new.path for target in targets}
    beside = [
        each for each in tests.tested if each.new.path in paths and each.new.is_function and not each.uses
    ]
    related = list(dict.fromkeys([*targets, *beside[:8]]))
    callers = [c for each in related[:3] if each.new.is_function for c in tests.change.callers(each.new)]
    leads = Leads(related, callers, tests.change.new.text)
    leads.note_properties(_properties_read(tests.change.new, "\n".join(each.edited_text for each in related)))
    return leads


@functools.lru_cache(maxsize=16)
def _properties_read(tree: Tree, source: str) -> list[str]:
    """The bodies of the project's properties whose names this source reads."""
    names = sorted(set(re.findall(r"\.(\w+)\b(?!\()", source)))[:MOST_PROPERTIES]
    body = re.compile(rf"property\n( +)def (?:{'|'.join(names)})\(self.*\n((?:\1 .*\n|\n)+)")
    paths = tree.mentioning(names, (".py",)) if names else []
    return [found[2] for path in paths for found in body.finditer(tree.text(path) or "")]


def to_vary(tests: TestCheck, targets: Sequence[Target], factor: int = 1) -> list[TestResult]:
    """Each target's best test comes before any target's second best. A use left behind comes before all."""
    best = {target: _best_for(tests, target, factor) for target in targets}
    leading = [best[each] for each in targets if each.stale and tests.has_missed_lines(each)]
    turns = [*itertools.zip_longest(*leading), *itertools.zip_longest(*best.values())]
    return list({each.name: each for turn in turns for each in turn if each}.values())


def to_compare(tests: TestCheck, targets: Sequence[Target]) -> list[tuple[TestResult, Target]]:
    """All that reach one of them. Of those that run the same lines, a second comes after every first."""
    ranked: dict[str, tuple[int, TestResult, Target]] = {}
    alike = Counter[object]()
    for target in targets:
        for result in (result for result in tests.tested[target].passed if "::" in result.name):
            lines = result.reach.lines.get(target.new.path, ())
            if result.name not in ranked and any(
                not set(span).isdisjoint(lines) for span in target.statements
            ):
                alike[way := (target, tuple(lines))] += 1
                ranked[result.name] = alike[way], result, target
    return [(result, target) for _, result, target in sorted(ranked.values(), key=lambda entry: entry[0])]


def hosts_for(tests: TestCheck, target: Target) -> list[TestResult]:
    """Passing tests that send a request, those that enter the target's own file first."""
    home = f"{target.new.path}::"

    def nearness(result: TestResult) -> tuple[bool, bool, int]:
        is_near = any(place.startswith(home) for place in result.reach.entered)
        return not is_edited(result, tests.edits), is_near, result.reach.queries

    sending = [each for each in tests.passed if SENDS.search(_body(tests, each))]
    return sorted(sending, key=nearness, reverse=True)[:HOSTS]


def ways_into(change: Change, function: Definition) -> list[Definition]:
    """It, its public callers, and theirs. The nearest come first."""
    found = [function]
    for _ in range(LEVELS_OF_CALLERS):
        callers = (caller for callee in found[:MOST_CALLEES] for caller in change.callers(callee))
        found = list(dict.fromkeys([*found, *callers]))
    return found


def answers(route: Route, places: Iterable[str]) -> bool:
    """Whether its handler is among these. A command of argparse may have none, and so may run any."""
    names = {place.partition("::")[2] for place in places}
    is_open = route.method == "invoke" and not route.handlers
    return is_open or not {*names, *(name.partition(".")[0] for name in names)}.isdisjoint(route.handlers)


def _best_for(tests: TestCheck, target: Target, factor: int) -> list[TestResult]:
    passed, path = tests.tested[target].passed[:300], target.new.path
    leads = Leads([target], (), tests.change.new.text)

    def merit(result: TestResult) -> float:
        body = _body(tests, result)
        named = leads.relevance({*re.findall(r"\w+", body), *bare_name(result.name).split("_")} - COMMON)
        lines = frozenset(result.reach.lines.get(path, ()))
        on_change = len(lines & target.changed_lines) / max(len(target.wanted), 1)
        cost = math.log2(1 + result.seconds * 20) + len(body) / 1500
        return (
            named / 2
            + 2 * on_change
            + (1.5 if SENDS.search(body) else 0)
            - cost
            - (3 if is_edited(result, tests.edits) else 0)
        )

    merits = [(each, merit(each)) for each in passed if "::" in each.name]
    count = factor * (1 if target.uses and not target.stale else TESTS_A_TARGET)
    return list(itertools.islice(most_different_first(merits, path), count))


def most_different_first(merits: Iterable[tuple[TestResult, float]], path: str) -> Iterator[TestResult]:
    """By merit, less a point for each earlier test with the same name or the same lines in `path`.

    Entering the same functions as any earlier test costs one more.
    """
    waiting = [
        _Candidate(each, merit, frozenset(each.reach.lines.get(path, ())), frozenset(each.reach.entered))
        for each, merit in merits
    ]
    # Counted as they are chosen: comparing with every earlier test takes minutes in a deep round.
    lines, names, entered = Counter[frozenset[int]](), Counter[str](), set[frozenset[str]]()

    def gain(position: int) -> float:
        each = waiting[position]
        twins = lines[each.lines] + names[bare_name(each.result.name)]
        return each.merit - twins - (each.entered in entered)

    while waiting:
        best = waiting.pop(max(range(len(waiting)), key=gain))
        lines[best.lines] += 1
        names[bare_name(best.result.name)] += 1
        entered.add(best.entered)
        yield best.result


def _body(tests: TestCheck, result: TestResult) -> str:
    text = tests.change.new.text(result.name.partition("::")[0]) or ""
    return test_bodies(text).get(bare_name(result.name), "")
