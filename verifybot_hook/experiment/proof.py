"""The one proof: a failure is steady, and its reproducer fails in a process that has run nothing else."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from ..evidence import Failure, Target
from ..execution import Death, Side, WorkerDied
from ..execution.pool import Replay
from ..worker.protocol import Fault
from . import reproducers
from .case import Case, Runner, Symptom, Trial
from .comparison import Noise
from .harness import Harness, on_both
from .shrinking import with_fewer_statements
from .symptoms import symptom_of

# With these and the reproducer's own run, a test that fails by a coin's toss blocks one commit in 16,000.
ROUNDS, LEAST_ROUNDS = 6, 2
SECONDS_FOR_ROUNDS = 1.5
SECONDS_TO_SHRINK = 1.0
SECONDS_TO_HANG = 1.5
USES_SETS = re.compile(r"\b(frozen)?set\(|\{[^:{}\"']+ for ")


class History(Enum):
    """What a reproducer must do on the old code."""

    PASSES = auto()
    UNKNOWN = auto()  # If it fails there too, the failure is inherited.
    NONE = auto()  # It is not run there.


class Proven(NamedTuple):
    reproduce: str
    fault: Fault | None
    inherited: bool


class Proof:
    """Its methods return None for what does not replay, and raise WorkerDied when time is up."""

    def __init__(self, harness: Harness, target: Target, deadline: float) -> None:
        self._harness, self._pool, self._target, self._deadline = harness, harness.pool, target, deadline

    def of_trial(self, runner: Runner, trial: Trial, noise: Noise) -> Failure | None:
        """For what comparing the two versions showed. `noise` learns what varies by itself."""
        symptom = symptom_of(trial, self._target, noise)
        if symptom is None:
            return None
        if trial.new.stalled:  # Each further run of a hang would take seconds.
            return self._of_symptom(trial, symptom)
        steady = self._steady(runner, trial, noise)
        found = steady and symptom_of(steady, self._target, noise)
        if not (steady and found and found.kind == symptom.kind):
            return None
        if not trial.case.host or trial.case.is_own_test:
            return self._of_symptom(steady, found)

        def still_shows(smaller: Trial) -> bool:
            shown = symptom_of(smaller, self._target, noise)
            return (
                shown == found
                and shown is not None
                and (shown.before, shown.now) == (found.before, found.now)
            )

        until = min(time.monotonic() + SECONDS_TO_SHRINK, self._deadline - SECONDS_FOR_ROUNDS)
        small = with_fewer_statements(runner, steady, found.step, still_shows, until)
        # A statement that was dropped may have made the result the same in every process.
        is_smaller = small.case.source != steady.case.source
        return self._of_symptom(small, found) or (self._of_symptom(steady, found) if is_smaller else None)

    def of_case(self, case: Case, failure: Failure, history: History) -> Failure | None:
        """For a case that fails by itself, as one with an assertion does."""
        proven = self.replay(case, history)
        if proven is None:
            return None
        failure = replace(
            failure, reproduce=proven.reproduce, inherited=failure.inherited or proven.inherited
        )
        if not (case.promise and proven.fault and failure.line):
            return failure
        # The case stands in for the line that it is about.
        fault = replace(proven.fault, trace=[(self._target.new.path, failure.line)])
        return replace(failure, now=f"raises {fault}", fault=fault)

    def replay(self, case: Case, history: History) -> Proven | None:
        script = reproducers.script(self._harness, self._target, case)
        history = history if self._target.old or case.host else History.NONE
        for hash_seed in self._hash_seeds(case):
            now, before = self._replayed(case, script, hash_seed, history is not History.NONE)
            is_unrelated = bool(now.fault and now.fault.need) if case.promise else not now.entered
            hung_otherwise = case.limit and not case.host and now.death is not Death.EXITED
            if not now.failed or now.timed_out or is_unrelated or hung_otherwise:
                return None
            if before and before.failed and history is History.PASSES:
                return None
        if not case.host and (now.uses_folders or (before and before.uses_folders)):
            script = reproducers.script(self._harness, self._target, case, in_empty_folder=True)
        is_inherited = bool(before and before.failed and before.entered and _ending(before) == _ending(now))
        return Proven(script, now.fault, is_inherited)

    def _steady(self, runner: Runner, trial: Trial, noise: Noise) -> Trial | None:
        """Runs it again under other clocks and seeds. The first of those runs, if all end as it did."""
        started, first = time.monotonic(), None
        by_chance = trial.case.is_own_test or trial.new.used or (trial.old and trial.old.used)
        for clock in range(ROUNDS if by_chance else LEAST_ROUNDS):
            again = replace(runner.repeat(trial.case, clock), parent=trial.parent)
            # Under a later clock a fixture's log-in may have expired, which says nothing of the change.
            if (
                first
                and trial.old
                and again.old
                and again.old.status(trial.case.act) != trial.old.status(trial.case.act)
            ):
                continue
            for earlier, later in ((trial.new, again.new), (trial.old, again.old)):
                if earlier and later and not earlier.ends_like(later):
                    return None
                if earlier and later:
                    noise.learn(earlier, later)
            first = first or again
            if (
                trial.case.host
                and clock + 1 >= LEAST_ROUNDS
                and time.monotonic() > started + SECONDS_FOR_ROUNDS
            ):
                break
        return first

    def _of_symptom(self, trial: Trial, symptom: Symptom) -> Failure | None:
        case, old = trial.case, trial.old
        if trial.new.stalled:
            case = replace(case, limit=case.limit or SECONDS_TO_HANG)
        elif case.limit:
            case = replace(case, limit=0)
        checked = reproducers.checking(case, symptom)
        failure = symptom.failure(case)
        if case.host:
            shown = (
                trial.new.shown or case.host
                if case.is_own_test
                else reproducers.titled(checked, self._target, symptom)
            )
            failure = replace(failure, call=case.shown or shown)
        # These are faults of the input itself, so the old code may well have them too.
        may_be_old = symptom.kind in ("undefined-name", "assertion") and not (
            old and old.finished(symptom.step)
        )
        history = (
            History.NONE if not (old and old.entered) else History.UNKNOWN if may_be_old else History.PASSES
        )
        return self.of_case(checked, failure, history)

    def _replayed(
        self, case: Case, script: str, hash_seed: int, on_old: bool
    ) -> tuple[Replay, Replay | None]:
        pool, harness, host = self._pool, self._harness, case.host

        def replay(side: Side) -> Replay:
            if host is None:
                return pool.replay(self._target, script, side, hash_seed)
            generated = not case.is_own_test
            replayed = pool.replay_test(
                script, side, harness.suite(host), harness.home, self._deadline, generated=generated
            )
            if replayed.timed_out:
                raise WorkerDied(Death.TIMED_OUT)
            return replayed

        return on_both(replay) if on_old else (replay("new"), None)

    def _hash_seeds(self, case: Case) -> list[int]:
        """Each costs a new interpreter, so others are tried only where the order of a set may show."""
        new, old = self._target.new, self._target.old
        if case.host or case.promise or case.limit:
            return [0]
        # Two texts in a set come out in the same order under every other seed.
        if USES_SETS.search(f"{new.source}\n{old.source if old else ''}") and re.search("['\"]", case.source):
            return [1, 2, 3, 4]
        return [1 if USES_SETS.search(self._pool.change.new.text(new.path) or "") else 0]


def _ending(replay: Replay) -> str | None:
    return replay.fault.type if replay.fault else None
