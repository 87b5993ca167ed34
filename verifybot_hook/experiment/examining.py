"""Takes a generator's cases all the way to evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..evidence import Evidence, Failure, Target
from ..execution import Worker
from ..records import PropertyResult
from .case import Case, Runner
from .comparison import Noise
from .harness import Harness
from .hosted import HostedRunner
from .plain import PlainRunner
from .proof import History, Proof

SECONDS_A_HOSTED_CASE = 4.0


def examine(harness: Harness, target: Target, name: str, cases: Iterable[Case], deadline: float) -> Evidence:
    """Stops at the first failure that the judge would report. Raises WorkerDied when time is up."""
    proof, noise, compared, lines = Proof(harness, target, deadline), Noise(), 0, set[int]()
    failure: Failure | None = None
    for case in cases:
        if case.promise:
            failure = proof.of_case(case, case.promise.failure(case), History.PASSES)
        else:
            with _runner_for(harness, target, case, deadline) as runner:
                trial = runner.repeat(case)
                failure = proof.of_trial(runner, trial, noise)
            compared += trial.new.entered and trial.new.ended
            lines.update(trial.new.lines or () if trial.new.returned else ())
        if failure and not harness.pool.policy.reports(target, failure):
            failure = None
        if failure:
            break
    ran = target.statements_among(lines)
    evidence = Evidence(failures=(failure,) if failure else (), lines_run=ran)
    result = PropertyResult(name=name, held=failure is None, inputs=compared)
    return replace(evidence, properties=(result,)) if compared else evidence


@contextmanager
def _runner_for(harness: Harness, target: Target, case: Case, deadline: float) -> Iterator[Runner]:
    pool = harness.pool
    if case.host:
        old_host = case.host if harness.existed(case.host) else None
        yield HostedRunner(harness, case.host, old_host, SECONDS_A_HOSTED_CASE, deadline)
        return
    with pool.worker(target, "new") as new, pool.workers(target, ["old"] if target.old else []) as old:
        yield PlainRunner(
            target, new, next((side for side in old if isinstance(side, Worker)), None), deadline
        )
