"""All the tasks for one change, and the evidence that they have gathered so far."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..evidence import Evidence, Failure, Target
from ..execution import Pool
from ..execution.worker import GRACE_SECONDS
from ..generators import imports, surroundings
from ..generators.entry_points import EntryPointCheck
from ..generators.recipes.check import Allowance, RecipeCheck
from ..generators.recipes.seed_collector import SeedCollector
from ..generators.tests import TestCheck, summary
from ..generators.variations import VariationCheck
from ..inputs import draws
from ..records import InterfaceChange, Notice, PropertyResult, TestCount
from ..shards import in_shard
from ..store import Ledger
from .first_pass import FirstPass
from .queue import Scheduler, Step, Task
from .searching import Searching, steps_for
from .testing import EntryPoints, OldSide, Slots, Tests, Variations

SECONDS_A_LOOK = 0.25
LEFT_OUT = "Variations and generated tests were left out where they need {}."


class Checks:
    def __init__(
        self,
        pool: Pool,
        targets: Sequence[Target],
        deadline: float,
        ledger: Ledger | None = None,
        proving_tests: bool = True,
    ) -> None:
        self.pool, self.scheduler = pool, Scheduler(deadline, pool.lanes)
        pool.sandbox.deadline = deadline + GRACE_SECONDS
        by_interpreter = defaultdict(list)
        for target in targets:
            by_interpreter[pool.interpreter(target.new.path)].append(target)
        self._groups = [
            _Group(TestCheck(pool, group, deadline, ledger or Ledger(), proving_tests), self.scheduler)
            for group in by_interpreter.values()
        ]
        self._group_of = {target: group for group in self._groups for target in group.tests.tested}
        self.targets = [target for target in targets if in_shard(target.address, pool.config)]

    def start(self) -> None:
        threading.Thread(target=draws.prepare, daemon=True).start()  # While the workers start.
        self.scheduler.start([task for group in self._groups for task in group.tasks])

    def first_round(self, reserve: float | None = None) -> dict[Target, Evidence]:
        """What is known after the first round, or with `reserve` seconds left. The work goes on."""
        self.scheduler.wait(Step.FIRST_ROUND, reserve)
        return {target: self._group_of[target].evidence(target) for target in self.targets}

    def as_they_show(self, targets: Sequence[Target], reserve: float) -> Iterator[tuple[Target, Evidence]]:
        """During the first round, each of these as soon as it has a failure or has had its turn."""
        scheduler, waiting = self.scheduler, list(targets)
        while waiting and not scheduler.wait(Step.FIRST_ROUND, max(reserve, scheduler.left - SECONDS_A_LOOK)):
            for target in list(waiting):
                if (found := self._group_of[target].evidence(target)).failures or not found.cut_short:
                    waiting.remove(target)
                    yield target, found
            if scheduler.left <= reserve:
                return

    def finish(self) -> dict[Target, Evidence]:
        """For the targets of other shards too, which this shard's tests may break."""
        self.scheduler.wait()
        for group in self._groups:
            group.tests.carry_map_over()
        others = (target for target in self._group_of if target not in self.targets)
        return {target: self._group_of[target].evidence(target) for target in (*self.targets, *others)}

    def tests_of(self, target: Target) -> TestCheck:
        return self._group_of[target].tests

    @property
    def notices(self) -> list[Notice]:
        left_out = [Notice(message=LEFT_OUT.format(need)) for need in self.pool.sandbox.refusals()]
        return [
            *(notice for group in self._groups for notice in summary.notices(group.tests)),
            *left_out,
        ]

    @property
    def unloaded_test_files(self) -> int:
        """Counted only where no test passed. One file that needs an optional package is no gap in the run."""
        return sum(len(group.tests.unloaded) for group in self._groups if not group.tests.passed)

    @property
    def interface(self) -> list[InterfaceChange]:
        """Routes, commands and options, of the applications that were started."""
        return [change for group in self._groups for change in group.entries.interface]

    @property
    def tests(self) -> TestCount:
        return TestCount(
            run=sum(group.tests.tests_run for group in self._groups),
            left=sum(sum(group.tests.tests_left().values()) for group in self._groups),
        )

    @property
    def left_to_other_shards(self) -> tuple[str, ...]:
        checks = [group.tests for group in self._groups]
        return tuple(
            sorted({file for tests in checks for file in tests.harness.files.keys() - tests.our_files})
        )


class _Group:
    """The tasks for the targets that one interpreter runs."""

    def __init__(self, tests: TestCheck, scheduler: Scheduler) -> None:
        self.tests, self._pool = tests, tests.pool
        self._varied, slots, collector = (
            VariationCheck(tests),
            Slots(tests.harness, scheduler),
            SeedCollector(tests, tests.own),
        )
        self._first = FirstPass(tests, scheduler)
        self._testing = Tests(tests, slots, scheduler, self.is_refused)
        self._varying = Variations(self._varied, tests, slots, scheduler, self.is_refused)
        self.entries = EntryPointCheck(tests)
        self._entering = EntryPoints(self.entries, tests, self.is_refused)
        self._searches: dict[Target, Searching] = {}
        peers: list[Searching] = []
        for target in (target for target in tests.own if target.new.is_function):
            self._searches[target] = Searching(
                target, collector, scheduler, peers, partial(self._wants_search, target)
            )
        peers += self._searches.values()
        self.tasks: list[Task] = [
            self._first,
            self._testing,
            OldSide(tests, scheduler),
            self._entering,
            self._varying,
            *peers,
        ]

    def is_refused(self) -> bool:
        """Someone who waits to commit gets the refusal at once. Other runs go on, to tell everything."""
        has_blocked = self.tests.found_broken or self._varied.has_blocked or self.entries.has_blocked
        return self._pool.change.is_commit and has_blocked

    def _wants_search(self, target: Target) -> bool:
        is_moot = bool(target.uses) or (self._pool.config.has_default_budget and self.tests.is_broken(target))
        return self._first.has_passed(target) and not (is_moot and self.is_refused())

    def evidence(self, target: Target) -> Evidence:
        tested = summary.summarise(self.tests, target)
        tested = replace(tested, undecided=tested.undecided or self._testing.own_fault)
        if not in_shard(target.address, self._pool.config):
            ran = PropertyResult(name=summary.PROPERTY, held=not tested.failures, inputs=max(tested.tests, 1))
            found = Evidence(
                failures=tested.failures,
                properties=(ran,),
                cut_short=tested.cut_short,
                undecided=tested.undecided,
            )
        elif (importer := self._first.broken.get(target.new.path)) and not self._pool.policy.accepts(
            importer, "import"
        ):
            found = self._first.evidence(target)  # Its tests fail for the same reason.
        else:
            varied = self._varied.evidence(target)
            varied = replace(
                varied, undecided=varied.undecided or (self._varying.own_fault if tested.tests else None)
            )
            entered = self.entries.evidence(target, besides=(tested + varied).failures)
            undecided = entered.undecided or self._entering.own_fault
            entered = replace(entered, undecided=undecided, is_untested=not tested.tests)
            found = self._joined(target, tested + varied + entered, self._generated(target, tested))
        is_unproved = found.unsettled_advice and not (found.failures or found.undecided)
        failures = tuple(surroundings.noted(self._pool, target, failure) for failure in found.failures)
        return replace(
            found, failures=failures, unsettled_advice=is_unproved, cut_short=found.cut_short or is_unproved
        )

    def _generated(self, target: Target, tested: Evidence) -> Evidence:
        """What the checks that need no test have shown."""
        first = self._first.evidence(target)
        if first.import_failed and tested.imported_by_tests:  # Tests have set-up that generated calls lack.
            cause = f"no test reaches it, and {target.new.module} can be imported only as the tests set it up"
            obstacle = imports.OUT_OF_TIME if tested.tests_left else f"{cause}; add a test that calls it"
            return (
                replace(first, obstacle=obstacle)
                if target.new.is_function
                else replace(first, obstacle=None, properties=(imports.HELD,))
            )
        if not (target in self._searches and self._first.has_passed(target)):
            return first
        search = self._searches[target]
        found = replace(search.evidence, undecided=search.evidence.undecided or search.own_fault)
        if found.cut_short and not (found.properties or self._wants_search(target)):
            found = replace(found, obstacle="a test is broken; repair that first")
        return found + first

    def _joined(self, target: Target, tested: Evidence, generated: Evidence) -> Evidence:
        found = tested + generated
        is_covered = not generated.obstacle and found.lines_wanted <= generated.lines_run
        obstacle = tested.obstacle if tested.tests else None if is_covered else found.obstacle
        lookups = self._first.evidence(target).failures
        with_input = {failure.test for failure in generated.failures if failure.test}
        failures = [failure for failure in tested.failures if failure.test not in with_input]
        failures += [failure for failure in generated.failures if failure not in lookups]
        # A lookup of a name adds nothing to a call or a test that fails on the same line.
        shown = {_place(failure) for failure in failures if self._pool.policy.rule(target, failure).blocks}
        for failure in lookups:
            failures += [] if _place(failure) and _place(failure) in shown else [failure]
            shown.add(_place(failure))
        return replace(found, failures=tuple(failures), obstacle=obstacle)


def _place(failure: Failure) -> tuple[object, ...]:
    return tuple(*failure.fault.trace[-1:]) if failure.fault else ()


def examine(pool: Pool, target: Target, deadline: float, extra_inputs: Sequence[str]) -> Evidence:
    """Searches one function again, from these inputs and without its tests."""
    allowance = Allowance(
        deadline, pool.config.budget, steps_for(target, pool.change.targets, pool.config.budget)
    )
    tests = TestCheck(pool, [target], deadline, Ledger())
    tests.is_planned = True
    return RecipeCheck(pool, SeedCollector(tests, [target]), target, allowance).run(extra_inputs)
