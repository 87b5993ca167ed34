"""Chooses the next variations of one test: likely edits first, then more on those that led somewhere."""

from __future__ import annotations

import heapq
import itertools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...evidence import Target
from ...experiment import Aspect, Noise, symptom_of
from ...experiment.hosted import HostedRunner
from ...experiment.requests import outcome, size
from ...inputs.variations import Edit, Script
from ...store import Ledger
from ...worker.protocol import Observed, TestStatus
from .runner import VariationTrial, play

BATCH = 8
MOST_EDITS = 3
CHILDREN = 30
# The weight that a variation needs rises with each one that shows nothing new.
RISE = 0.012
# It rises faster once every changed line has run with no difference between the versions.
QUICK_RISE, LEAST_WEIGHT, MOST_FRUITLESS = 0.16, 1.95, 56


class Exploration:
    def __init__(
        self,
        runner: HostedRunner,
        script: Script,
        target: Target,
        edits: list[Edit],
        covered: set[object],
        ledger: Ledger,
    ) -> None:
        """`covered` has the lines that any variation of any test has run."""
        self._ledger, self._skipped = ledger, set(ledger.get("fruitless", runner.host))
        self.runner, self.script, self.target, self._covered = runner, script, target, covered
        self.noise = Noise()
        self._edits = edits
        self._queue: list[tuple[float, int, tuple[Edit, ...], VariationTrial]] = []
        self._order = itertools.count()
        self._queued: set[frozenset[Edit]] = set()
        self._endings: set[object] = set()
        self._fruitless = 0
        self._has_differed = False
        self.seconds = 0.0
        self.departure = ""  # Words for the user, if the scenario does not behave as its test did.

    @property
    def priority(self) -> float:
        """The best remaining variation's weight above the threshold. At or below 0, stop."""
        return -self._queue[0][0] - RISE * self._fruitless if self._queue else 0.0

    @property
    def is_exhausted(self) -> bool:
        return not self._queue

    @property
    def is_stale(self) -> bool:
        """Its likely variations have been tried, and the versions agreed on all of them."""
        weight = -self._queue[0][0] if self._queue else 0.0
        is_unlikely = (
            weight < min(LEAST_WEIGHT, QUICK_RISE * self._fruitless) or self._fruitless >= MOST_FRUITLESS
        )
        return is_unlikely and not self._has_differed

    def play(self, variations: Sequence[tuple[Edit, ...]], patience: float) -> list[VariationTrial]:
        return play(self.runner, self.script, variations, patience)

    def start(self, patience: float) -> list[VariationTrial]:
        """The test as it is. One that will be varied runs twice, to see what varies by itself."""
        runs = self.play([(), ()] if self._edits else [()], patience)
        old = runs[0].old
        if old and (old.result.status is TestStatus.SKIPPED or self._lacks_the_route(old)):
            self.runner.old_host, runs = None, [replace(run, old=None) for run in runs]
        first, last = runs[0], runs[-1]
        if first.new.result.status not in (TestStatus.PASSED, TestStatus.FAILED):
            if (
                first.new.result.status is TestStatus.SKIPPED
                and self._edits
                and not first.case.has_built_in_host
            ):
                self.departure = f"{self.runner.host} was not varied. It did not run when it was repeated."
            return []
        expected, status = self.script.scenario.status, first.new.status(first.case.act)
        if expected and status != expected:
            self.departure = (
                f"{self.runner.host} was not varied. Without its assertions, its request ends with "
                f"{outcome(first.new, first.case.act)} in place of status {expected}."
            )
            return []
        self.noise.learn(first.new, last.new)
        self._is_new_ground(last)
        self._endings.add(_ending(last))
        self._branch(last, self._edits, 0)
        return [last]

    def _lacks_the_route(self, old: Observed) -> bool:
        return (
            self.target.old is None and old.status(self.script.scenario.act) in (404, 405) and not old.lines
        )

    def advance(self, patience: float) -> list[VariationTrial]:
        entries = [heapq.heappop(self._queue) for _ in self._queue[:BATCH]]
        popped = len(entries)
        entries = [entry for entry in entries if self._checksum(entry[2]) not in self._skipped]
        self._fruitless += popped - len(entries)
        played = self.play([edits for _, _, edits, _ in entries], patience) if entries else []
        for entry in entries[len(played) :]:
            heapq.heappush(self._queue, entry)
        runs = [replace(run, parent=entry[3]) for run, entry in zip(played, entries, strict=False)]
        for run in runs:
            self._fruitless += 1
            queued = len(self._queued)
            if run.new.seen or run.new.stopped_at:
                self._follow(run)
            if symptom_of(run, self.target, self.noise):
                self._has_differed = True
            elif len(self._queued) == queued:
                self._ledger.add("fruitless", self.runner.host, self._checksum(run.edits))
        return runs

    def with_fewer_edits(self, trial: VariationTrial, target: Target) -> VariationTrial:
        """A symptom may compare a variation with the same without its last edit, and so both are run."""
        symptom = symptom_of(trial, target, self.noise)
        for edit in trial.edits if len(trial.edits) > 1 and not trial.new.stalled else ():
            edits = tuple(kept for kept in trial.edits if kept != edit)
            parent, smaller = (self.play([some], 0)[0] for some in (edits[:-1], edits))
            smaller.parent = replace(parent, parent=trial.parent and trial.parent.parent)
            if edits and symptom_of(smaller, target, self.noise) == symptom:
                trial = smaller
        return trial

    def _checksum(self, edits: tuple[Edit, ...]) -> int:
        return zlib.crc32(self.script.render(edits).encode(errors="replace"))

    def _follow(self, run: VariationTrial) -> None:
        act, parent = run.case.act, run.parent
        is_new = _ending(run) not in self._endings
        self._endings.add(_ending(run))
        answered = run.new.succeeded(act)
        if self._is_new_ground(run):
            self._fruitless = 0
            self._branch(run, self._edits[: 2 * CHILDREN], 1.0 if answered else -1.5)
        elif is_new and answered:
            self._branch(run, self._edits[:CHILDREN], -1.0)
        # Rows that have come into view may be shown to the wrong owner, or cost a query each.
        if answered and parent and size(run.new, act) > size(parent.new, act) + 10:
            about_rows = [each for each in self._edits if each.aspect in (Aspect.OWNER, Aspect.GROWTH)]
            self._branch(run, about_rows[:4], 1.0 if len(run.edits) > 1 else -1.0)

    def _is_new_ground(self, run: VariationTrial) -> bool:
        lines = {*_lines(run.new, "new"), *_lines(run.old, "old")}
        is_new = not lines <= self._covered
        self._covered |= lines
        return is_new

    def _branch(self, run: VariationTrial, edits: list[Edit], bonus: float) -> None:
        for edit in edits if len(run.edits) < MOST_EDITS else ():
            combined = (*run.edits, edit)
            if frozenset(combined) not in self._queued and not any(map(edit.clashes, run.edits)):
                self._queued.add(frozenset(combined))
                heapq.heappush(self._queue, (-edit.weight - bonus, next(self._order), combined, run))


def _lines(observed: Observed | None, side: str) -> Iterator[tuple[str, str, int]]:
    for path, lines in observed.result.reach.lines.items() if observed else ():
        yield from ((side, path, line) for line in lines)


def _ending(run: VariationTrial) -> object:
    fault, act = run.new.fault, run.case.act
    return frozenset(_lines(run.new, "")), run.new.status(act), fault and fault.type
