"""The tasks that use the project's test runner, and the sessions that they take turns in."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

from ..execution import WorkerDied
from ..experiment import Harness
from ..generators.entry_points import EntryPointCheck
from ..generators.tests import TestCheck
from ..generators.tests.selection import Tier
from ..generators.variations import VariationCheck
from .queue import Priority, Scheduler, Step, Task, Turn

SECONDS_A_TURN = 1.0
SECONDS_TO_LOOK_FOR_A_TEST = 2.0  # Among unlikely ones, for a changed line that none has run.
SHARE_FOR_A_SMALL_SUITE = 0.3  # Of the time left.
START_UPS_TO_PAY_OFF = 4  # Another session starts only for work that takes this many start-ups.
START_UPS_FOR_VARIATIONS = 2  # They may otherwise get no turn at all.
LEAST_SECONDS_TO_SHARE = 3.0
HEAD_START = 2.0  # Seconds of running tests, after which the first round shares the cores.
SECONDS_BEFORE_SEARCHES = 2.5  # Of variations, the start of their session included.
AFTER_EDITED_FUNCTIONS, AFTER_FIRST_SEARCHES = 2.5, 4.5  # Ranks among the first round's searches.


class Slots:
    """Each slot is a session of the test runner, with its own copy of the project and its own database."""

    def __init__(self, harness: Harness, scheduler: Scheduler) -> None:
        self._harness, self._scheduler = harness, scheduler
        self._free, self._count = [0], 1

    def has_room(self, work: Callable[[], float], start_ups: int = START_UPS_TO_PAY_OFF) -> bool:
        """`work` gives the seconds of it that are left."""
        harness = self._harness
        if self._free or self._count >= self._scheduler.lanes or not harness.start_up_seconds:
            return bool(self._free)
        worthwhile = max(start_ups * harness.start_up_seconds, LEAST_SECONDS_TO_SHARE)
        return self._scheduler.left > worthwhile < work() and not harness.pool.sandbox.shares_services

    def taken_for(self, work: Turn) -> Turn:
        if not self._free:
            self._free.append(self._count)
            self._count += 1
        self._free.remove(slot := min(self._free))

        def turn() -> None:
            try:
                with self._harness.in_slot(slot), suppress(WorkerDied):  # The time is up.
                    work()
            finally:
                self._free.append(slot)

        return turn


class Tests(Task):
    def __init__(
        self, tests: TestCheck, slots: Slots, scheduler: Scheduler, is_over: Callable[[], bool]
    ) -> None:
        self._tests, self._slots, self._scheduler, self._is_over = tests, slots, scheduler, is_over
        self._is_planning, self.lanes = False, scheduler.lanes

    def priority(self) -> Priority | None:
        tests = self._tests
        if not tests.is_planned:
            return None if self._is_planning else (Step.IMPORTS, 0)
        batch = tests.next_batch()
        if batch is None or tests.needs_every_core or not self._slots.has_room(tests.seconds_left):
            return None
        if self._is_over() and not (batch.tier is not Tier.OTHER and self._may_show_more()):
            return None
        if batch.tier is not Tier.OTHER:
            if batch.tier is not Tier.COVERING and _has_had_head_start(tests) and self._has_its_half():
                return Step.FIRST_ROUND, AFTER_FIRST_SEARCHES
            return Step.REACHING_TESTS, 0
        if tests.seconds_left() < SHARE_FOR_A_SMALL_SUITE * self._scheduler.left:
            return Step.FIRST_ROUND, -1  # Or variations could take the time that the last few tests need.
        is_looking = tests.seconds_on_others < SECONDS_TO_LOOK_FOR_A_TEST and tests.misses_an_edit
        return (Step.FIRST_ROUND, -1) if is_looking else (Step.OTHER_TESTS, 0)

    def _has_its_half(self) -> bool:
        """Of the lanes, or of the time in a single lane. The runner's start serves the other tasks too."""
        tests, scheduler = self._tests, self._scheduler
        if self.lanes > 1:
            return tests.batches_running >= self.lanes // 2
        return scheduler.seconds_on(self) - tests.harness.start_up_seconds > scheduler.elapsed / 2

    def _may_show_more(self) -> bool:
        """Whoever sets a budget is ready to wait, and is told of every edit that the likely tests show up."""
        tests = self._tests
        unbroken = (target for target in tests.own if not (target.uses or tests.is_broken(target)))
        return not tests.pool.config.has_default_budget and any(unbroken)

    def take_turn(self) -> Turn:
        if not self._tests.is_planned:
            self._is_planning = True
            return self._tests.plan
        batch, patience = self._tests.take_batch(), min(SECONDS_A_TURN, self._scheduler.left / 2)
        return self._slots.taken_for(lambda: self._tests.run(batch, patience))


class OldSide(Task):
    """Has a spare core start the old side's runner, which a failing test or a variation will need."""

    def __init__(self, tests: TestCheck, scheduler: Scheduler) -> None:
        self._tests = tests
        self._is_wanted = scheduler.lanes > 1 and tests.is_proving and not tests.pool.config.allow_connect

    def priority(self) -> Priority | None:
        return (Step.REACHING_TESTS, 1) if self._is_wanted and self._tests.first_request else None

    def take_turn(self) -> Turn:
        self._is_wanted = False
        return self._tests.warm_up_old


def _has_had_head_start(tests: TestCheck) -> bool:
    """The likeliest tests have run by then, and the rest may take more time than there is."""
    return tests.seconds_run >= HEAD_START


class EntryPoints(Task):
    """They follow the likeliest tests, which show what is left for them to run."""

    def __init__(self, entries: EntryPointCheck, tests: TestCheck, is_over: Callable[[], bool]) -> None:
        self._entries, self._tests, self._is_over = entries, tests, is_over

    def priority(self) -> Priority | None:
        entries, tests = self._entries, self._tests
        if not (tests.is_planned and entries.has_work) or tests.needs_every_core or self._is_over():
            return None
        if entries.is_past_the_near:
            return Step.DEEPER_ROUNDS, 0
        return None if tests.has_likely_tests and not _has_had_head_start(tests) else (Step.FIRST_ROUND, -0.5)

    def take_turn(self) -> Turn:
        return self._entries.advance


class Variations(Task):
    def __init__(
        self,
        varied: VariationCheck,
        tests: TestCheck,
        slots: Slots,
        scheduler: Scheduler,
        is_over: Callable[[], bool],
    ) -> None:
        self._varied, self._tests, self._slots, self._scheduler, self._is_over = (
            varied,
            tests,
            slots,
            scheduler,
            is_over,
        )
        self.lanes = max(1, scheduler.lanes // 2)  # Each turn keeps both sides busy.

    def priority(self) -> Priority | None:
        varied, tests, scheduler = self._varied, self._tests, self._scheduler
        if self._is_over() or tests.needs_every_core or not varied.has_work:
            return None
        if tests.has_likely_tests and (varied.depth or not _has_had_head_start(tests)):
            return None
        is_worth_a_session = varied.is_running or tests.has_likely_tests
        if not self._slots.has_room(lambda: math.inf if is_worth_a_session else 0, START_UPS_FOR_VARIATIONS):
            return None
        if varied.depth:
            return Step.DEEPER_ROUNDS, varied.depth
        # Where one lane has to serve both, the searches need a turn in it too.
        shares_its_lane = tests.has_likely_tests or scheduler.lanes == 1
        has_had_its_turn = shares_its_lane and scheduler.seconds_on(self) >= SECONDS_BEFORE_SEARCHES
        return Step.FIRST_ROUND, AFTER_EDITED_FUNCTIONS if has_had_its_turn and not varied.has_failing else 0

    def take_turn(self) -> Turn:
        return self._slots.taken_for(self._varied.take_turn(self._scheduler.left))
