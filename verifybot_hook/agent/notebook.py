"""Runs a model's properties and inputs on one function, and keeps what they showed."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..checks import examine
from ..checks.given.given_tests import EXAMPLES, Counterexample, as_check, confirm, search
from ..evidence import Evidence, Target
from ..records import PropertyResult
from ..worker.protocol import GivenSearch
from .written import Property

if TYPE_CHECKING:
    from ..execution import Pool

SMALLEST_USEFUL_SHARE = 0.1


@dataclass(frozen=True)
class Result:
    written: Property
    trial: GivenSearch
    counterexample: Counterexample | None = None


class Notebook:
    def __init__(self, pool: Pool, target: Target, evidence: Evidence) -> None:
        self.pool = pool
        self.target = target
        self.results: dict[str, Result] = {}
        self.inputs: tuple[str, ...] = ()
        self.cut_short = False
        self._engine_evidence = evidence

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results.values() if result.counterexample]

    @property
    def evidence(self) -> Evidence:
        """The engine's evidence and all that has run since, but for failures, which are still to weigh."""
        base, results = self._engine_evidence, self.results.values()
        held = (as_check(r.written.test, r.trial) for r in results if not r.counterexample)
        return replace(
            base,
            properties=(*base.properties, *map(_summary, results)),
            lines_run=base.lines_run.union(*(set(r.trial.lines) & base.lines_wanted for r in results)),
            checks=(*base.checks, *filter(None, held)),
            obstacle=None if results else base.obstacle,
            cut_short=base.cut_short or self.cut_short,
        )

    def run(
        self, properties: Sequence[Property], deadline: float, *, examples: int = EXAMPLES, seed: int = 0
    ) -> dict[str, str]:
        """Records the properties that hold or fail. Returns the others' names, with what is wrong."""
        # One that has failed stays as it is, or it could be rewritten until it passed.
        locked = {result.written.name for result in self.failed}
        refused = {p.name: "it has failed, and cannot be changed" for p in properties if p.name in locked}
        wanted = [written for written in properties if written.name not in locked]
        tests = [written.test for written in wanted]
        trials = (
            search(self.pool, self.target, tests, deadline, examples=examples, seed=seed) if tests else []
        )
        for written, trial in zip(wanted, trials, strict=True):
            if trial.out_of_time and not (trial.failed or trial.checked):
                self.cut_short = True
                refused[written.name] = "there was no time to run it"
            elif fault := _fault(trial):
                refused[written.name] = fault
            elif not trial.failed:
                self.results[written.name] = Result(written, trial)
            elif example := confirm(self.pool, self.target, written.test, trial):
                self.results[written.name] = Result(written, trial, example)
            else:
                refused[written.name] = (
                    "its failure does not repeat in a fresh process; make it self-contained"
                )
        return refused

    def try_inputs(self, inputs: Iterable[str], deadline: float) -> None:
        """Has the engine search again from these inputs, if it has not reached every changed line."""
        before = self._engine_evidence
        known, self.inputs = self.inputs, tuple(dict.fromkeys((*self.inputs, *inputs)))
        if time.monotonic() >= deadline:
            return
        if self.inputs == known or (before.lines_wanted <= before.lines_run and not before.obstacle):
            return
        after = examine(self.pool, self.target, deadline, self.inputs)
        kinds = {failure.kind for failure in before.failures}
        self._engine_evidence = replace(
            before,
            failures=(*before.failures, *(f for f in after.failures if f.kind not in kinds)),
            properties=tuple({p.name: p for p in (*after.properties, *before.properties)}.values()),
            lines_wanted=before.lines_wanted | after.lines_wanted,
            lines_run=before.lines_run | after.lines_run,
            checks=tuple(dict.fromkeys((*before.checks, *after.checks))),
            obstacle=before.obstacle and after.obstacle,
            cut_short=before.cut_short or after.cut_short,
        )


def _summary(result: Result) -> PropertyResult:
    held = result.counterexample is None
    inputs = result.trial.checked if held else result.trial.entered
    return PropertyResult(name=result.written.title, held=held, inputs=inputs)


def _fault(trial: GivenSearch) -> str | None:
    """The ways a test can be broken or hollow that show only when it runs."""
    if trial.fault:
        return f"it is broken: {trial.fault}"
    if trial.unprintable and (trial.arguments is None if trial.failed else not trial.samples):
        return "its arguments cannot be printed; draw small plain values and build objects in the body"
    if trial.failed:
        return None
    if trial.attempts and not trial.entered and not trial.starved:
        return "it never calls the function"
    if trial.starved or trial.checked < max(1, trial.attempts * SMALLEST_USEFUL_SHARE):
        return "it filters out nearly every input; draw inputs that reach the assertion"
    return None
