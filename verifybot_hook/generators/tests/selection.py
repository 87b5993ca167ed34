"""Puts the project's tests in order: those that the map says reach a change, then the likeliest."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum
from posixpath import basename

from ...changes import Change
from ...changes.layout import distance
from ...evidence import Definition, Target
from ...store.test_map import SPAWNS, TestMap
from ...syntax import test_bodies
from .reach import Reaching, file_of, places_around

LIKELY_FILES = 5  # For each target, while the map is cold.
LIKELY_TESTS = 4
COVERING_TESTS = 20  # For each changed branch, before a much-used one gets all of its own.
SECONDS_TO_COVER_AT_ONCE = 2.0
SECONDS_TO_ENTER_FIRST = 3.0  # For the tests of one function's missed lines. More keep their usual order.
ONE_FOR_EACH_BRANCH, WRITTEN_FOR_IT = -2, -1  # Ranks, ahead of the other covering tests.
TARGETS_WITH_CALLERS = 12  # Finding callers takes a search of the repository.


class Tier(IntEnum):
    COVERING = 0  # The map says that they run the changed lines, or the change edits them.
    REACHING = 1  # The map says that they reach the change.
    LIKELY = 2
    OTHER = 3  # The map knows nothing of them, or nothing recent.


@dataclass(frozen=True)
class Batch:
    tier: Tier
    rank: float
    file: str
    names: Sequence[str] | None  # None is all that have not run yet.


def select(
    change: Change,
    files: Sequence[str],
    reaching: Sequence[Reaching],
    test_map: TestMap,
    current: Mapping[str, bool],
) -> list[Batch]:
    """Each target's best file comes before any target's second best."""
    unknown = {
        file
        for file in files
        if not current[file] or len(test_map.entry(file).masks) <= len(test_map.entry(file).names)
    }
    known = {file: _known(file, reaching, test_map) for file in files}
    candidates = [file for file in files if file in unknown or known[file]]
    targets = [each.target for each in reaching]
    callers = {
        target: change.callers(target.new)
        for target in (targets[:TARGETS_WITH_CALLERS] if candidates else ())
        if target.new.is_function and not target.uses
    }
    weights = [_names(target, callers.get(target, ())) for target in targets]
    scores = _scores(change, candidates, targets, weights, callers)
    ranks = dict.fromkeys(files, math.inf)
    # The likeliest tests of each file, with their ranks.
    named: dict[str, dict[str, float]] = defaultdict(dict)
    for each, score, names in zip(reaching, scores, weights, strict=True):
        target, best = each.target, sorted(score, key=lambda file: (-score[file], file))
        delay = 0 if target.comes_first else LIKELY_FILES - 2
        for place, file in enumerate(best, delay):
            ranks[file] = min(ranks[file], place)
        texts = {file: change.new.text(file) or "" for file in best[:LIKELY_FILES] if file in unknown}
        for place, (file, test) in enumerate(_naming_tests(texts, names), delay * LIKELY_TESTS):
            named[file].setdefault(f"{file}::{test}", place / LIKELY_TESTS - LIKELY_FILES)
    homes = [each.target.new.path for each in reaching[:TARGETS_WITH_CALLERS]]
    edited, everywhere = set(change.changed_paths), any(each.is_everywhere for each in reaching)

    # Tests that come with a change were most likely written for it.
    written: dict[str, list[str]] = defaultdict(list)
    for file, _, name in (each.partition("::") for each in (change.edited_tests() if change.old else ())):
        written[file] += [f"{file}::{name.rpartition('.')[2]}"] if name else []

    batches = [
        Batch(Tier.COVERING, WRITTEN_FOR_IT, file, sorted(written[file])) for file in files if written[file]
    ]
    knowing = sorted((file for file in files if Tier.REACHING in known[file]), key=ranks.__getitem__)
    batches += _covering(knowing, [target for target in targets if target.comes_first], test_map, ranks)
    for file in files:
        rank = min(ranks[file], len(files) + min(distance(file, home) for home in homes))
        batches += [Batch(tier, rank, file, names) for tier, names in known[file].items()]
        if tests := named.get(file):
            batches.append(
                Batch(
                    Tier.REACHING if file in edited else Tier.LIKELY, min(tests.values()), file, list(tests)
                )
            )
        if file in edited:
            batches.append(Batch(Tier.REACHING, rank, file, None))
        elif file in unknown or everywhere:
            is_likely = file in unknown and (ranks[file] < LIKELY_FILES or bool(known[file]))
            unrun = test_map.entry(file).unknown if current[file] and not everywhere else []
            batches.append(Batch(Tier.LIKELY if is_likely else Tier.OTHER, rank, file, unrun or None))
    return sorted(batches, key=lambda batch: (batch.tier, batch.rank, batch.file))


def likeliest(
    change: Change, files: Sequence[str], targets: Sequence[Target], test_map: TestMap
) -> list[str]:
    if not targets:
        return []
    reaching = [Reaching(change, target) for target in targets]
    batches = select(
        change, files, reaching, test_map, {file: test_map.is_current(file, {}) for file in files}
    )
    return list(dict.fromkeys(batch.file for batch in batches if batch.tier is not Tier.OTHER))


def may_reach(file: str, reaching: Reaching, test_map: TestMap) -> list[str]:
    """The tests of a file that the map is current for, but for those that it knows to go elsewhere."""
    entry, batches = test_map.entry(file), _known(file, [reaching], test_map).values()
    known = [name for names in batches for name in (entry.names if names is None else names)]
    return [*known, *entry.unknown]


def may_enter(file: str, places: Set[str], test_map: TestMap) -> list[str]:
    """The same for a function's branches. A test that failed when it was mapped is not counted on."""
    entry = test_map.entry(file)
    return [*entry.reaching(places.__contains__), *entry.untried]


def entering(
    files: Sequence[str], groups: Sequence[Set[str]], test_map: TestMap, done: Set[str]
) -> list[Batch]:
    """The tests that enter a place of each group. The group whose tests end soonest comes first."""
    seconds_until: dict[str, float] = {}
    for places in filter(None, groups):
        tests = {test for file in files for test in test_map.entry(file).reaching(places.__contains__)}
        tests -= {*done, *files}
        seconds = sum(test_map.seconds(file_of(test), [test]) for test in tests)
        if seconds <= SECONDS_TO_ENTER_FIRST:
            seconds_until |= {test: min(seconds, seconds_until.get(test, seconds)) for test in tests}
    return sorted(_by_file(seconds_until, Tier.REACHING), key=lambda batch: batch.rank)


def _known(file: str, reaching: Sequence[Reaching], test_map: TestMap) -> dict[Tier, Sequence[str] | None]:
    entry = test_map.entry(file)
    places = {place for each in reaching for place in each.places}
    files = {SPAWNS, *(path for each in reaching for path in each.near_files)}
    own, near = entry.reaching(places.__contains__), entry.reaching(lambda place: file_of(place) in files)
    found: dict[Tier, Sequence[str] | None] = {}
    if tests := [name for name in own if name != file]:
        found[Tier.REACHING] = tests
    if file in own:  # It runs as the file is imported, so any test may depend on it.
        found[Tier.LIKELY] = None
    elif tests := [name for name in near if name != file]:
        found[Tier.LIKELY] = tests
    return found


def _covering(
    files: Sequence[str], targets: Sequence[Target], test_map: TestMap, ranks: Mapping[str, float]
) -> list[Batch]:
    """The quickest tests of each changed branch. Those in a file that names its function come first."""

    @functools.cache
    def tests_of(place: str) -> list[tuple[float, float, str]]:
        entries = ((file, test_map.entry(file)) for file in files)
        return sorted(
            (ranks[file] >= LIKELY_FILES, entry.seconds.get(test, 0), test)
            for file, entry in entries
            if place in entry.places
            for test in entry.reaching(place.__eq__)
            if test != file
        )

    def seconds(test: str) -> float:
        return test_map.seconds(file_of(test), [test])

    ways = sorted({tuple(way) for target in targets for way in places_around(target, target.statements)})
    options = [[test for *_, test in next(filter(None, map(tests_of, places)), [])] for places in ways]
    chosen: dict[str, float] = {}  # Each test's best place in a list.
    for tests in options:
        for position, test in enumerate(tests[:COVERING_TESTS]):
            chosen[test] = min(position, chosen.get(test, position))
    if sum(map(seconds, chosen)) <= SECONDS_TO_COVER_AT_ONCE:
        return _by_file(chosen)
    # The time may not last for all of them, so first every branch gets one test.
    fewest: set[str] = set()
    for tests in sorted(filter(None, options), key=len):
        if fewest.isdisjoint(tests):
            fewest.add(min(tests, key=seconds))
    return _by_file(dict.fromkeys(fewest, ONE_FOR_EACH_BRANCH)) + _by_file(
        {test: rank for test, rank in chosen.items() if test not in fewest}
    )


def _by_file(ranks: Mapping[str, float], tier: Tier = Tier.COVERING) -> list[Batch]:
    tests = defaultdict(list)
    for test in sorted(ranks):
        tests[file_of(test)].append(test)
    return [Batch(tier, min(map(ranks.__getitem__, names)), file, names) for file, names in tests.items()]


def _scores(
    change: Change,
    files: Sequence[str],
    targets: Sequence[Target],
    names: Sequence[Mapping[str, float]],
    callers: Mapping[Target, Sequence[Definition]],
) -> list[dict[str, float]]:
    """For each target, how strongly each file names or imports it. A name that few files have says more."""
    change.new.preload(files)
    words = {file: _words(change.new.text(file) or "") for file in files}
    scores = []
    for target, weights in zip(targets, names, strict=True):
        spread = Counter(name for each in words.values() for name in weights.keys() & each)
        # A test of a route or a command names no function, but its file is named after their module.
        stems = {_stem(caller.path): 1.5 for caller in callers.get(target, ())} | {_stem(target.new.path): 2}
        score = {
            file: sum(weights[name] / math.sqrt(spread[name]) for name in weights.keys() & words[file])
            + max((weight for stem, weight in stems.items() if stem in file), default=0)
            for file in files
        }
        scores.append({file: value for file, value in score.items() if value})
    return scores


def _stem(path: str) -> str:
    return basename(path.removesuffix("/__init__.py")).partition(".")[0].strip("_")


def _naming_tests(texts: Mapping[str, str], weights: Mapping[str, float]) -> list[tuple[str, str]]:
    """The few test functions in these files that name a target most strongly."""
    named = {
        (file, name): words.intersection(weights)
        for file, text in texts.items()
        for name, words in _words_by_test(text).items()
    }
    spread = Counter(word for words in named.values() for word in words)
    scores = {
        test: sum(weights[word] / math.sqrt(spread[word]) for word in words) for test, words in named.items()
    }
    return [test for test in sorted(scores, key=lambda test: -scores[test])[:LIKELY_TESTS] if scores[test]]


@functools.lru_cache(maxsize=256)
def _words_by_test(text: str) -> dict[str, set[str]]:
    return {name: {*_words(body), *name.split("_")} for name, body in test_bodies(text).items()}


def _words(text: str) -> set[str]:
    """A test's name also counts as each of its beginnings: test_a_b as test_a."""
    words = set(re.findall(r"\w+", text))
    titles = (word.split("_") for word in words if word.startswith("test_"))
    return words.union(*(itertools.accumulate(parts, "{}_{}".format) for parts in titles))


def _names(target: Target, callers: Sequence[Definition]) -> dict[str, float]:
    new = target.new
    edited = [
        line
        for number, line in enumerate(new.source.split("\n"), new.first_line)
        if number in target.changed_lines
    ]
    groups: list[tuple[float, Iterable[str]]] = [
        (0.3, re.findall(r"\b\w{4,}\b", " ".join(edited))),
        (1, [new.module.rpartition(".")[2] or basename(new.path).partition(".")[0]]),
        (0.7, [word for caller in callers[:3] for word in caller.name.split("_") if len(word) > 3]),
        *(
            (2 / (1 + rank / 2), each.qualname.split("."))
            for rank, each in reversed(list(enumerate(callers)))
        ),
        (1, [word for word in new.name.split("_") if len(word) > 3]),  # A test's name may reorder them.
        (3, [*new.qualname.split("."), *target.redefined]),
        (4, [new.name]),
        (6, [f"test_{new.name.strip('_')}"]),
    ]
    return {name: weight for weight, names in groups for name in names if not name.endswith("__")}
