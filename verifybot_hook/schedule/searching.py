"""The task that searches one function with generated calls, round after round."""

from __future__ import annotations

import base64
import gc
import itertools
import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..evidence import Evidence, Target
from ..generators.imports import OUT_OF_TIME
from ..generators.recipes.check import Allowance, RecipeCheck
from ..generators.recipes.seed_collector import SeedCollector
from ..records import PropertyResult
from .queue import Priority, Scheduler, Step, Task, Turn

EDITED = 12  # An edited function gets this many times the effort of one that only uses what changed.
STEPS_A_SECOND = 600_000  # Roughly, on one slow core. It turns the budget into a repeatable allowance.
MOST_STEPS = 5_000_000
USER_STEPS = 250_000  # For one of several functions that only use what changed.
SECONDS_TO_AWAIT_TESTS = 4.0  # Whose calls are the best inputs to start from.
MOST_ROUNDS, MOST_ATTEMPTS = 5, 8
SEARCHES_A_COLLECTION = 20  # Each leaves about a megabyte of cycles.
LINES, TEXTS = ("lines_wanted", "lines_run"), ("seen_calls", "checks", "examples", "notes")
_searches = itertools.count(1)


def weight(target: Target) -> int:
    return EDITED if target.comes_first else 1


def steps_for(target: Target, targets: Sequence[Target], budget: float) -> int:
    part = weight(target) / max(sum(map(weight, targets)), weight(target))
    most = USER_STEPS if target.uses and part <= 0.2 else MOST_STEPS
    return int(min(most, STEPS_A_SECOND * budget * part))


class Searching(Task):
    """A round that the time cut short starts again with twice its share. Each deeper one has another seed."""

    def __init__(
        self,
        target: Target,
        collector: SeedCollector,
        scheduler: Scheduler,
        peers: list[Searching],
        is_wanted: Callable[[], bool],
    ) -> None:
        self.target, self._collector, self._scheduler, self._is_wanted = (
            target,
            collector,
            scheduler,
            is_wanted,
        )
        self._tests, self._peers = collector.recordings.tests, peers
        self.evidence = Evidence(obstacle=OUT_OF_TIME, cut_short=True, lines_wanted=target.wanted)
        self._round = self._attempts = 0
        self._is_fruitful, self.is_waiting = True, True
        for saved in self._tests.ledger.get("searched", target.address)[-1:]:
            self.evidence = _evidence_from(saved)
            self._round, self._attempts, self._is_fruitful = saved["progress"]
            self.is_waiting = self.evidence.cut_short

    def priority(self) -> Priority | None:
        evidence, tests, target = self.evidence, self._tests, self.target
        if evidence.undecided or tests.needs_every_core or not self._is_wanted():
            return None
        if self.is_waiting:
            if not tests.is_known(target) and self._scheduler.elapsed < SECONDS_TO_AWAIT_TESTS:
                return None
            # First the edited functions with lines that no test has run, and unchanged users last.
            rank = 1 + 2 * (not target.comes_first) + (not tests.has_missed_lines(target))
            return Step.FIRST_ROUND, rank + 4 * self._attempts
        if evidence.cut_short:
            may_retry = not evidence.failures and self._attempts < MOST_ATTEMPTS and tests.is_known(target)
            return (Step.OTHER_TESTS, self._attempts) if may_retry else None
        is_deeper_due = tests.pool.config.is_roomy and self._is_fruitful and self._round < MOST_ROUNDS
        return (Step.DEEPER_ROUNDS, self._round + (not target.comes_first)) if is_deeper_due else None

    def take_turn(self) -> Turn:
        pool, scheduler = self._tests.pool, self._scheduler
        waiting = sum(weight(peer.target) for peer in self._peers if peer.is_waiting or peer is self)
        share = scheduler.lanes * weight(self.target) / waiting * 2**self._attempts
        steps = steps_for(self.target, pool.change.targets, pool.config.budget)
        allowance = Allowance(
            scheduler.deadline,
            seconds=scheduler.left * min(share, 1),
            steps=steps,
            round=self._round,
            is_called_off=lambda: scheduler.is_stopped or not self._is_wanted(),
        )
        self.is_waiting = False
        return lambda: self._search(allowance)

    def _search(self, allowance: Allowance) -> None:
        if next(_searches) % SEARCHES_A_COLLECTION == 0:
            gc.collect()  # The pool has turned automatic collection off.
        pool, earlier = self._tests.pool, self.evidence
        found = RecipeCheck(pool, self._collector, self.target, allowance).run()
        if allowance.round:
            self.evidence = _deepened(earlier, found)
        elif found.properties or found.failures or not (found.cut_short and earlier.properties):
            self.evidence = found
        if found.cut_short and not allowance.round:
            self._attempts += 1
        else:
            is_blocked = any(pool.policy.blocks(self.target, failure) for failure in found.failures)
            is_open = (
                not allowance.round
                or found.lines_wanted - self.evidence.lines_run
                or found.lines_run - earlier.lines_run
            )
            self._is_fruitful = bool(is_open and found.properties) and not is_blocked
            self._round, self._attempts = self._round + 1, 0
        if not (self.evidence.failures or self.evidence.undecided or self.evidence.unsettled_advice):
            progress = self._round, self._attempts, self._is_fruitful
            self._tests.ledger.add(
                "searched", self.target.address, _fields_of(self.evidence) | {"progress": progress}
            )


def _deepened(earlier: Evidence, found: Evidence) -> Evidence:
    """A deeper round only adds. That the time cut it short takes nothing from the rounds before."""
    known = {(failure.kind, failure.line, failure.trust) for failure in earlier.failures}
    new = tuple(
        failure for failure in found.failures if (failure.kind, failure.line, failure.trust) not in known
    )
    properties = {result.name: result for result in earlier.properties}
    for result in found.properties:
        before = properties.get(result.name, replace(result, inputs=0))
        properties[result.name] = replace(
            result, held=result.held and before.held, inputs=result.inputs + before.inputs
        )
    return replace(
        earlier,
        failures=(*earlier.failures, *new),
        properties=tuple(properties.values()),
        lines_run=earlier.lines_run | found.lines_run,
        undecided=found.undecided,
    )


def _fields_of(evidence: Evidence) -> dict[str, Any]:
    # One function's scripts are about 100 KB, and nearly alike. Each round adds them to the ledger again.
    texts = zlib.compress(json.dumps({name: getattr(evidence, name) for name in TEXTS}).encode())
    return {name: list(getattr(evidence, name)) for name in LINES} | {
        "texts": base64.b64encode(texts).decode(),
        "properties": [asdict(result) for result in evidence.properties],
        "obstacle": evidence.obstacle,
        "cut_short": evidence.cut_short,
    }


def _evidence_from(fields: dict[str, Any]) -> Evidence:
    values: dict[str, Any] = {name: frozenset(fields[name]) for name in LINES}
    texts = json.loads(zlib.decompress(base64.b64decode(fields["texts"])))
    values |= {name: tuple(texts[name]) for name in TEXTS}
    properties = tuple(PropertyResult(**result) for result in fields["properties"])
    return Evidence(
        **values, properties=properties, obstacle=fields["obstacle"], cut_short=fields["cut_short"]
    )
