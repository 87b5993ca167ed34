"""Runs cases that take the place of one of the project's tests, or that test itself, on both versions."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Sequence
from dataclasses import replace

from ..changes import is_test_path
from ..execution import Side, WorkerDied, WorkerError
from ..worker.protocol import (
    Effect,
    Fault,
    Need,
    Observed,
    RunTests,
    RunVariations,
    TestResult,
    TestStatus,
    observed,
)
from .case import Case, Trial
from .harness import Harness, on_both

QUICK_SECONDS = 0.4  # A test that takes longer is repeated in the same process, with its fixtures kept.
ANOTHER_DAY = 90_061.1  # Seconds that change the date, the hour, the minute and the second.


class HostedRunner:
    """Its methods raise WorkerDied when time is up."""

    # A seed that came twice would make a test's random names collide with rows that it left before.
    _seeds = itertools.count(0, 1000)

    def __init__(
        self, harness: Harness, host: str, old_host: str | None, limit: float, deadline: float
    ) -> None:
        """`old_host` is the test to use on the old side, if any. A run is stopped after `limit` seconds."""
        self.harness, self.host, self.old_host = harness, host, old_host
        self.limit, self.deadline = limit, deadline
        self._is_quick = True

    def repeat(self, case: Case, clock: int = 0) -> Trial:
        if not case.is_own_test:
            return Trial(case, *self.run([case], 0, clock)[0])
        began = time.monotonic()
        new, old = on_both(self._own_test)
        self._is_quick &= time.monotonic() - began < QUICK_SECONDS or "::" not in self.host
        return Trial(case, new or observed(TestResult(self.host, TestStatus.SKIPPED)), old)

    def run(
        self, cases: Sequence[Case], patience: float, clock: int = 0
    ) -> list[tuple[Observed, Observed | None]]:
        """The new and the old side of cases with the same steps and views. Fewer, if they are slow."""
        first, moment = cases[0], time.time() + clock * ANOTHER_DAY
        sources, seed = [case.source for case in cases], next(self._seeds)
        request = RunVariations(
            self.host,
            sources,
            list(first.steps),
            first.views,
            first.imports,
            self.limit,
            patience,
            moment,
            seed,
        )
        if self.old_host is None:
            return [(_allowed(new, None), None) for new in self._ask("new", request)]
        requests = {"new": request, "old": replace(request, test=self.old_host)}
        sides = on_both(lambda side: self._ask(side, requests[side]))
        return [(_allowed(new, old), old) for new, old in zip(*sides, strict=False)]

    def _own_test(self, side: Side) -> Observed | None:
        if (name := self.host if side == "new" else self.old_host) is None:
            return None
        results = run_tests(self.harness, side, [name], self.limit, self.deadline, fresh=self._is_quick)
        return observed(results.get(name, TestResult(name, TestStatus.SKIPPED)))

    def _ask(self, side: Side, request: RunVariations) -> list[Observed]:
        session = self.harness.session(side, request.test, generated=True)
        try:
            answers = session.ask(request, self.deadline)
        except (WorkerDied, WorkerError) as error:
            if time.monotonic() > self.deadline:
                raise
            lost = observed(TestResult(request.test, TestStatus.SKIPPED, Fault(str(error))))
            return [lost] * (max(getattr(error, "progress", 0), 0) + 1)
        if answers[-1].stalled:
            session.restart()
        return answers


def result_of(trial: Trial) -> TestResult:
    """Of the new side, for a trial that a HostedRunner made."""
    assert isinstance(trial.new, Observed)
    return trial.new.result


def run_tests(
    harness: Harness, side: Side, names: Sequence[str], limit: float, deadline: float, *, fresh: bool = True
) -> dict[str, TestResult]:
    """`names` are the project's tests in one file, or the file itself."""
    file, session = names[0].partition("::")[0], harness.session(side, names[0])
    if fresh:
        session.restart()
    waiting, results = [name for name in names if name != file], dict[str, TestResult]()
    while True:  # A test that times out ends its request early.
        run = session.run(RunTests(file, waiting, limit, limit, explain=side == "new"), deadline)
        results |= {result.name: result for result in (run.loading, *run.results)}
        waiting = [name for name in waiting if name not in results and name in run.names]
        if not (waiting and run.results):
            return results


def withheld(now: TestResult, before: TestResult | None) -> Need | None:
    """What the sandbox withholds from the new code alone, if that may be why it behaves as it does."""
    if now.fault and now.fault.need:
        return now.fault.need
    refused = [need for need in now.needs if not before or need not in before.needs]
    unset = [name for name in now.unset if before and name not in before.unset]
    suspect = [name for name in unset if name in os.environ or (now.fault and name in now.fault.unset)]
    return refused[0] if refused else Need(Effect.VARIABLE, suspect[0]) if suspect else None


def _allowed(new: Observed, old: Observed | None) -> Observed:
    """A run shows nothing of the new code if the sandbox withheld something from that side alone."""
    fault = new.fault
    # A test helper's assertion is only advice, so a variable that the user lacks too does not excuse it.
    if fault and fault.type == "AssertionError" and any(is_test_path(path) for path, _ in fault.trace[-1:]):
        fault = replace(fault, unset=())
    is_spoilt = withheld(replace(new.result, fault=fault), old.result if old else None)
    return replace(new, lines=None) if is_spoilt else new
