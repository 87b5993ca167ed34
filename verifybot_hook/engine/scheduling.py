"""Shares the budget and the cores among the functions of a change."""

from __future__ import annotations

import gc
import itertools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..evidence import MODULE, Evidence, Target
from ..inputs import draws
from .examination import Allowance, Examination
from .lab import THREADS, Lab
from .material import Gatherer

STEPS_A_SECOND = 600_000  # Roughly, on one slow core. It turns the budget into a repeatable allowance.
MOST_STEPS = 5_000_000
USER_STEPS = 250_000  # For one of several functions that only use what changed.
EDITED = 12  # An edited function gets this many times the effort of one that only uses what changed.


def examine_all(lab: Lab, targets: Sequence[Target], deadline: float) -> Iterator[tuple[Target, Evidence]]:
    gatherer, total = Gatherer(lab, targets), sum(map(_weight, lab.change.targets))
    # Threads take the functions in order, so each knows how much is still to come.
    ahead = list(itertools.accumulate(map(_weight, reversed(targets))))[::-1]

    def one(target: Target, remaining: int) -> Evidence:
        share = min(1.0, THREADS * _weight(target) / remaining)
        return Examination(
            lab, gatherer, target, Allowance(deadline, share, _steps(lab, target, total))
        ).run()

    threading.Thread(target=draws.prepare, daemon=True).start()  # While the workers start.
    pool, told = ThreadPoolExecutor(THREADS), set[str]()
    try:
        for target, evidence in zip(targets, pool.map(one, targets, ahead), strict=True):
            gc.collect(1)  # The lab has turned automatic collection off.
            broken_imports = {failure.message for failure in evidence.failures if failure.kind == "import"}
            if broken_imports & told:
                evidence = replace(evidence, failures=(), obstacle="its module fails to import")
            told |= broken_imports
            yield target, evidence
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def examine(lab: Lab, target: Target, deadline: float, extra_inputs: Sequence[str] = ()) -> Evidence:
    allowance = Allowance(deadline, 1.0, _steps(lab, target, sum(map(_weight, lab.change.targets))))
    return Examination(lab, Gatherer(lab, [target]), target, allowance).run(extra_inputs)


def _weight(target: Target) -> int:
    return 1 if target.uses or target.new.qualname == MODULE else EDITED


def _steps(lab: Lab, target: Target, total_weight: int) -> int:
    part = _weight(target) / max(total_weight, _weight(target))
    most = USER_STEPS if target.uses and part <= 0.2 else MOST_STEPS
    return int(min(most, STEPS_A_SECOND * lab.config.budget * part))
