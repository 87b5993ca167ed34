"""Keeps the failing variations of each target, and proves the most serious ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...evidence import Failure, Ground, Target
from ...experiment import Proof, Symptom, symptom_of
from ...judge.questions import Ruling
from ...worker.protocol import Reach
from ..tests import TestCheck
from ..tests.blame import blame
from .exploration import Exploration
from .precedents import Precedents
from .runner import VariationTrial
from .ways_in import way_in

PROOFS_A_SYMPTOM, PROOFS_A_TARGET, ADVICE_A_TARGET = 3, 6, 2
ROOMY_FACTOR = 4


@dataclass(frozen=True)
class FailingVariation:
    exploration: Exploration
    run: VariationTrial
    symptom: Symptom
    ruling: Ruling

    @property
    def blocks(self) -> bool:
        return self.ruling is Ruling.BLOCKS

    @property
    def key(self) -> tuple[Symptom, str]:
        return self.symptom, self.exploration.runner.host

    @property
    def rank(self) -> tuple[object, ...]:
        guesses = sum(not edit.legitimate for edit in self.run.edits)
        return -self.ruling, self.symptom.kind.startswith("changed"), guesses, len(self.run.edits)


@dataclass
class VariationRecord:
    """What the variations showed of one target."""

    count: int = 0
    lines: set[int] = field(default_factory=set)
    # By symptom and test, since one test may show by chance what another shows every time.
    failing: dict[tuple[Symptom, str], FailingVariation] = field(default_factory=dict)
    # Each with its ruling, so that an expected difference hides no other. Each is also with its test if it
    # did not replay there, since it may in another.
    settled: set[tuple[Symptom, Ruling, str]] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_blocked: bool = False
    is_reached_now: bool = False  # In this run, and not only in the ledger.


class Settler:
    """Not thread-safe."""

    def __init__(
        self, tests: TestCheck, varied: Mapping[Target, VariationRecord], precedents: Precedents
    ) -> None:
        self._tests, self._harness, self._deadline = tests, tests.harness, tests.deadline
        self._varied, self._precedents, self._policy = varied, precedents, tests.pool.policy
        self.has_blocked = False

    def weigh(self, exploration: Exploration, runs: Sequence[VariationTrial]) -> None:
        """What would block is proved at once."""
        for run in runs:
            target = blame(run.new.result, run.old.result if run.old else None, Reach(), self._tests.reach_of)
            if not (target and (symptom := symptom_of(run, target, exploration.noise))):
                continue
            varied, failure = (
                self._varied[target],
                self._precedents.known(symptom.failure(run.case), run, target),
            )
            failing = FailingVariation(exploration, run, symptom, self._policy.ruling(target, failure))
            known = varied.failing.get(failing.key)
            if (
                not self._is_settled(varied, failing)
                and self._policy.reports(target, failure)
                and (not known or failing.rank < known.rank)
            ):
                varied.failing[failing.key] = failing
        for target, varied in list(self._varied.items()):
            for failing in [each for each in varied.failing.values() if each.blocks]:
                self._prove(target, failing)
        # Other advice waits for a simpler variation, but there is none simpler than a test as it is.
        for target, failing in self.unproved_advice():
            if not (failing.run.edits or self._varied[target].settled or self.has_blocked):
                self._prove(target, failing)

    def _is_settled(self, varied: VariationRecord, failing: FailingVariation) -> bool:
        """An expected difference adds nothing to the same difference where it is not expected."""
        symptom, host = failing.key
        rulings = [(ruling, test) for known, ruling, test in varied.settled if known == symptom]
        tries = sum(ruling is failing.ruling for ruling, _ in rulings)
        is_shown = any(ruling >= failing.ruling and not test for ruling, test in rulings)
        return is_shown or (failing.ruling, host) in rulings or tries >= self._more_proofs * PROOFS_A_SYMPTOM

    @property
    def _more_proofs(self) -> int:
        """A factor. A long run compares many more tests, and some of those differ by chance."""
        return ROOMY_FACTOR if self._tests.pool.config.is_roomy else 1

    def unproved_advice(self) -> list[tuple[Target, FailingVariation]]:
        """One finding for each target comes before any second."""
        waiting = [
            (len(varied.failures), failing.rank, target, failing)
            for target, varied in self._varied.items()
            if len(varied.settled) < self._more_proofs * PROOFS_A_TARGET and not varied.is_blocked
            for failing in list(varied.failing.values())
            if sum(self._policy.ruling(target, shown) >= failing.ruling for shown in varied.failures)
            < ADVICE_A_TARGET
        ]
        return [(target, failing) for *_, target, failing in sorted(waiting, key=lambda entry: entry[:2])]

    def prove_advice(self) -> None:
        while (waiting := self.unproved_advice()) and not (self.has_blocked and self._tests.change.is_commit):
            self._prove(*waiting[0])

    def _prove(self, target: Target, failing: FailingVariation) -> None:
        varied = self._varied[target]
        if varied.is_blocked or failing.key not in varied.failing:
            return
        exploration, runner = failing.exploration, failing.exploration.runner
        runner.deadline = self._tests.pool.overtime() if failing.blocks else self._deadline
        trial = exploration.with_fewer_edits(failing.run, target)
        failure = Proof(self._harness, target, runner.deadline).of_trial(runner, trial, exploration.noise)
        failure = failure and self._precedents.known(failure, trial, target)
        if failure and self._policy.blocks(target, failure) and failure.ground is not Ground.CHANGE:
            failure = self._precedents.tried(
                failure, trial, failing.symptom, exploration.script, target, runner
            )
        runner.deadline = self._deadline
        del varied.failing[failing.key]
        # What turned out to be noise is known now, and another difference may lie behind it.
        if failure or symptom_of(trial, target, exploration.noise) == failing.symptom:
            varied.settled.add((failing.symptom, failing.ruling, "" if failure else runner.host))
        # The same symptom in other tests goes too, once it is shown or has had its tries.
        varied.failing = {
            key: other for key, other in varied.failing.items() if not self._is_settled(varied, other)
        }
        if failure:
            routes, step = exploration.script.scenario.routes, failing.symptom.step
            failure = replace(failure, way_in=way_in(self._tests.change, target, trial, step, routes))
            varied.is_blocked = self._policy.blocks(target, failure)
            self.has_blocked |= varied.is_blocked
            ruling = partial(self._policy.ruling, target)
            alike = [
                shown
                for shown in varied.failures
                if (shown.before, shown.now) == (failure.before, failure.now)
            ]
            if varied.is_blocked or all(ruling(shown) < ruling(failure) for shown in alike):
                expected = [shown for shown in alike if ruling(shown) is Ruling.COUNTED]
                varied.failures = [*(shown for shown in varied.failures if shown not in expected), failure]
