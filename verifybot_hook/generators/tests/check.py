"""Runs the tests in order, a batch at a time, and keeps what they show of each target."""

from __future__ import annotations

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ...evidence import Target
from ...execution import Pool, WorkerDied
from ...experiment.harness import Harness
from ...shards import divided, in_shard
from ...store import Ledger
from ...store.test_map import TestMap
from ...syntax import test_bodies
from ...worker.protocol import FileRun, RunTests, TestResult, bare_name, decode, encode
from .reach import Reaching, note_in_map, places_before, places_in
from .selection import Batch, Tier, entering, may_enter, may_reach, select
from .settling import LONGEST_TEST, Settler, TestRecord

SHARE_A_TEST = 0.4  # Of the budget, after which a test is stopped.
ENOUGH_TO_RECORD = 25
SAVED_OTHERS = 2  # Tests of a batch that reach no target. One may still lend its client to a variation.
CORES_TO_SETTLE = 2
MOST_PATHS = 500
LIKELY_IMPORTERS = 2  # Batches.


class TestCheck:
    """Thread-safe. `plan` comes first, and then each batch is taken and run."""

    def __init__(
        self, pool: Pool, targets: Sequence[Target], deadline: float, ledger: Ledger, proving: bool = True
    ) -> None:
        self.is_proving = proving and pool.change.old is not None
        self.pool, self.change, self.deadline, self.ledger = pool, pool.change, deadline, ledger
        self.harness = Harness(pool, targets)
        self.tested = {target: TestRecord() for target in targets}
        self.own = [target for target in targets if in_shard(target.address, pool.config)]
        self.passed: list[TestResult] = []  # Whatever they reach.
        self.stand_ins: dict[Target, TestResult] = {}  # A test of our own that can reach each by its route.
        self.unloaded: dict[str, TestResult] = {}  # Likely files that could not be imported.
        self.unstarted: list[TestResult] = []  # Likely tests that failed before they could reach anything.
        self.reach_of: list[Reaching] = []
        self.edits: set[str] = set()
        self.limit = min(max(pool.config.budget * SHARE_A_TEST, 1), LONGEST_TEST)
        self.settler = Settler(self.harness, self.tested, self.reach_of, self.edits, self.limit)
        self.is_planned = not self.harness.files
        self.first_request: RunTests | None = None
        self.seconds_run = self.seconds_on_others = 0.0
        self.our_files = set(self.harness.files)  # Those that this shard answers for.
        self._waiting = [Batch(Tier.LIKELY, 0, file, None) for file in self.harness.files]
        self._taken: list[Batch] = []
        self.lock, self._settling = threading.Condition(), threading.Lock()
        self._ran: set[str] = set()
        self._has_aimed_again = False
        self._current: dict[str, bool] = {}  # Whether the map still holds for each file.
        self._map = TestMap(pool.store, self.change.new.read)
        if self.is_planned:  # Entry points may still reach them.
            self.reach_of += [Reaching(self.change, target) for target in targets]

    def plan(self) -> None:
        change, files = self.change, list(self.harness.files)
        self.reach_of += [Reaching(change, target) for target in self.tested]
        self.edits |= change.edited_tests() if change.old else set()
        self._current = {file: self._map.is_current(file, self._before) for file in files}
        wanted = [reaching for reaching in self.reach_of if reaching.can_be_reached]
        batches = select(change, files, wanted, self._map, self._current) if wanted else []
        if shard := self.pool.config.shard:
            seconds = self._map.settled_seconds()
            self.our_files = divided({file: seconds.get(file, 0) for file in files}, shard)
        with self.lock:
            for names, run in (saved for file in files for saved in self.ledger.get("tests", file)):
                self._ran.update(names)
                self._credit(decode(run))
            self._waiting, self.is_planned = batches, True
            self._reorder()

    def look_for_importers(self, target: Target) -> None:
        """Its file cannot be imported for generated calls. A test may show that it imports for tests."""
        files = list(self.harness.files)
        unmapped = dict.fromkeys(files, False)  # The map does not know what a test only imports.
        likeliest = select(self.change, files, [Reaching(self.change, target)], self._map, unmapped)
        with self.lock:
            self.lock.wait_for(lambda: self.is_planned, self.deadline - time.monotonic())
            self._waiting += [replace(batch, tier=Tier.OTHER) for batch in likeliest[:LIKELY_IMPORTERS]]
            self._reorder()

    def next_batch(self) -> Batch | None:
        """Two sessions never share a file, whose tests may depend on their order."""
        busy = {batch.file for batch in self._taken}
        return next((batch for batch in self._waiting if batch.file not in busy), None)

    def take_batch(self) -> Batch:
        with self.lock:
            batch = self.next_batch() or Batch(Tier.OTHER, 0, next(iter(self.harness.files)), [])
            self._taken.append(batch)
            self._waiting = [other for other in self._waiting if other is not batch]
            return batch

    def run(self, batch: Batch, patience: float) -> None:
        """Raises WorkerDied when time is up."""
        began, rest = time.monotonic(), [batch]
        try:
            rest = self._run_batch(batch, patience)
        finally:
            with self.lock:
                self._taken.remove(batch)
                self._waiting = [*rest, *self._waiting]
                self.seconds_on_others += time.monotonic() - began if batch.tier is Tier.OTHER else 0
                self._reorder()

    def warm_up_old(self) -> None:
        """One test is run too, which sets shared fixtures up."""
        request = self.first_request
        if request and request.file in self.pool.tree("old").tracked:
            with suppress(WorkerDied):
                self.harness.session("old", request.file).run(replace(request, patience=0), self.deadline)

    def carry_map_over(self) -> None:
        is_due = any(batch.tier <= Tier.REACHING for batch in self._left_over)
        if self.is_planned and self.harness.files and not (is_due or self.pool.sandbox.failure()):
            self._map.carry_over(self._before)

    # What is known so far.

    @property
    def needs_every_core(self) -> bool:
        """Settling a failure runs both versions at once, and comes before all other work."""
        return self._settling.locked() and self.pool.lanes <= CORES_TO_SETTLE

    @property
    def has_likely_tests(self) -> bool:
        return any(batch.tier is not Tier.OTHER for batch in (*self._taken, *self._waiting[:1]))

    @property
    def batches_running(self) -> int:
        return len(self._taken)

    def is_known(self, target: Target) -> bool:
        """Whether enough of the tests that reach it have run, or no more are likely."""
        tested = self.tested[target]
        count = len(tested.passed) + len(tested.failed)
        is_looking = self.has_likely_tests or (not count and bool(self._taken or self._waiting))
        return self.is_planned and (count >= ENOUGH_TO_RECORD or not is_looking or self.found_broken)

    def reaching(self, target: Target) -> list[TestResult]:
        return [*self.tested[target].failed, *self.tested[target].passed]

    def await_a_pass(self, targets: Sequence[Target], until: float, any_after: float) -> None:
        """Waits for a passing test that reaches one of them, or for any once that is unlikely or overdue."""

        def is_known() -> bool:
            is_over = self.found_broken or not (self._taken or self._waiting)
            reached = any(self.tested[target].passed for target in targets)
            will_do_any = not self.has_likely_tests or time.monotonic() > any_after
            return is_over or reached or (bool(self.passed) and will_do_any)

        with self.lock:
            self.lock.wait_for(is_known, until - time.monotonic())

    def has_tests(self, target: Target) -> bool:
        return bool(self.tested[target].passed or self.tested[target].failed)

    def has_missed_lines(self, target: Target) -> bool:
        return not self.tested[target].passed or bool(self.tested[target].missed(target))

    @property
    def misses_an_edit(self) -> bool:
        return any(self.has_missed_lines(target) for target in self.own if target.comes_first)

    def is_broken(self, target: Target) -> bool:
        return any(self.pool.policy.blocks(target, failure) for failure in self.tested[target].failures)

    @property
    def found_broken(self) -> bool:
        return any(map(self.is_broken, self.settler.with_failures))

    @property
    def tests_run(self) -> int:
        return sum("::" in name for name in self._ran - self.settler.too_slow)

    def tests_left(self) -> dict[str, int]:
        """By file, the tests that have not run to their end, and that the map does not rule out."""
        waiting: dict[str, set[str]] = defaultdict(set)
        for batch in (batch for batch in self._left_over if batch.file in self.our_files):
            waiting[batch.file].update(self._waiting_in(batch))
        for name in self.settler.too_slow:
            waiting[name.partition("::")[0]].add(name)
        return {file: len(names) for file, names in waiting.items() if names}

    def has_tests_left(self, target: Target) -> bool:
        """Whether a test that may reach it has not run."""
        reaching = next((reaching for reaching in self.reach_of if reaching.target is target), None)
        if reaching is None or not self.tested[target].passed or reaching.is_everywhere:
            return bool(self._left_over)
        return self._has_left(lambda file: may_reach(file, reaching, self._map))

    def may_run_missed_lines(self, target: Target) -> bool:
        """Whether one of the tests that are left may. The map knows which branches they entered before."""
        if not (target.new.is_function and target.old and self.tested[target].passed):
            return self.has_tests_left(target)
        places = self._places_to_enter(target)
        return self._has_left(lambda file: may_enter(file, places, self._map))

    def _has_left(self, tests_in: Callable[[str], list[str]]) -> bool:
        files = {batch.file for batch in self._left_over}
        return any(not (self._current[file] and self._ran.issuperset(tests_in(file))) for file in files)

    def _places_to_enter(self, target: Target) -> set[str]:
        return places_before(target, self.tested[target].missed(target))

    def seconds_left(self) -> float:
        """Roughly, for the batches that wait. Those that the map does not know are like the files so far."""
        a_file = self.seconds_run / max(sum("::" not in name for name in list(self._ran)), 1)
        return sum(self._map.seconds(batch.file, batch.names) or a_file for batch in self._waiting[:200])

    @property
    def _left_over(self) -> list[Batch]:
        return [*self._taken, *self._waiting]

    @cached_property
    def _before(self) -> dict[str, bytes | None]:
        old = self.change.old
        return {path: old.read(path) for path in self.change.changed_paths[:MOST_PATHS]} if old else {}

    def _waiting_in(self, batch: Batch) -> list[str]:
        """A file that was never collected is counted by its test functions."""
        names = self._map.entry(batch.file).names if self._current.get(batch.file) else ()
        names = names or [
            f"{batch.file}::{name}" for name in test_bodies(self.change.new.text(batch.file) or "")
        ]
        return _among(batch, [name for name in names if name not in self._ran])

    def _reorder(self) -> None:
        """A file in which one test reaches an edited function is the likeliest to have more."""
        edited = (self.tested[target] for target in self.own if target.comes_first)
        files = {result.name.partition("::")[0] for tested in edited for result in tested.passed}
        batches = [
            replace(batch, tier=min(batch.tier, Tier.REACHING)) if batch.file in files else batch
            for batch in self._waiting
        ]
        # Another shard's files are run only while a target of ours has a line that no test has run.
        if self.pool.config.shard and not any(map(self.has_missed_lines, self.own)):
            batches = [batch for batch in batches if batch.file in self.our_files]
        self._waiting = sorted(batches, key=_order)
        # A shared fixture may be all that reaches it there, so a likelier file first gets one turn.
        if self._waiting and (first := self._waiting[0]).file in files and first.tier is Tier.REACHING:
            self._waiting.sort(key=lambda batch: not (self._is_untried(batch) and batch.rank < first.rank))
        if self.is_planned and not self._has_aimed_again:
            self._aim_at_missed_lines()
        self.lock.notify_all()

    def _is_untried(self, batch: Batch) -> bool:
        return batch.tier is Tier.LIKELY and not self._current[batch.file]

    def _aim_at_missed_lines(self) -> None:
        """After the covering tests come all that may run a line which those missed."""
        if any(batch.tier is Tier.COVERING for batch in self._left_over):
            return
        self._has_aimed_again = True
        files = [file for file in {batch.file for batch in self._waiting} if self._current[file]]
        edited = (target for target in self.own if target.comes_first and target.new.is_function)
        places = [self._places_to_enter(target) for target in edited]
        self._waiting = [*entering(sorted(files), places, self._map, self._ran), *self._waiting]

    def _run_batch(self, batch: Batch, patience: float) -> list[Batch]:
        """Returns the part of it that must wait for another turn."""
        is_listed = batch.file in self._ran and self._current[batch.file]
        names = self._waiting_in(batch) if is_listed else batch.names
        if names is not None and not names:
            return []
        # A request that the deadline cuts off would take the failures before that with it.
        may_be_cut_off = time.monotonic() + patience + self.limit > self.deadline
        request = RunTests(
            batch.file,
            names,
            patience,
            self.limit,
            until_failure=may_be_cut_off or batch.tier is Tier.COVERING,
        )
        self.pool.announce(batch.file)
        session = self.harness.session("new", batch.file)
        self.first_request = self.first_request or (None if batch.tier is Tier.OTHER else request)
        run = session.run(request, self.deadline)
        self.harness.note_start_up(session, run)
        failing = [run.loading] if run.loading.failed and batch.file not in self._ran else []
        failing += [result for result in run.results if result.failed]
        with self.lock:
            self._ran |= {batch.file, *(result.name for result in run.results)}
            self.seconds_run += sum(result.seconds for result in run.results)
            self._note(batch, run)
        if self.is_proving and failing:
            self.settler.hold(failing, run.loading.reach)
            with self._settling:
                self.settler.settle(failing, run.loading.reach)
        rest = _among(batch, [name for name in run.names if name not in self._ran])
        return [replace(batch, names=rest)] if rest and run.results else []

    def _note(self, batch: Batch, run: FileRun) -> None:
        if run.loading.failed:
            self.unloaded |= {} if batch.tier is Tier.OTHER else {batch.file: run.loading}
            return
        note_in_map(self._map, batch.file, run, self._current[batch.file])
        self._current[batch.file] = True
        if batch.tier is not Tier.OTHER and all(map(_did_not_start, run.results)):
            self.unstarted += run.results[:1]
        reaching, sound = self._credit(run), [result for result in run.results if not result.failed]
        needed = [result for n, result in enumerate(sound) if result.name in reaching or n < SAVED_OTHERS]
        names = [batch.file, *(result.name for result in sound)]
        self.ledger.add("tests", batch.file, (names, encode(FileRun(run.loading, (), needed, run.imported))))

    def _credit(self, run: FileRun) -> set[str]:
        """Returns the tests that reach a target."""
        places, names = {result.name: set(places_in(result.reach)) for result in run.results}, set()
        self.passed += [result for result in run.results if result.passed]
        for reaching in self.reach_of:
            tested, path = self.tested[reaching.target], reaching.target.new.path
            tested.is_imported |= path in run.imported and any(result.passed for result in run.results)
            on_import = reaching.directly(places_in(run.loading.reach))
            reaches = reaching.directly if reaching.target.new.is_function else reaching.at_all
            for result in (result for result in run.results if on_import or reaches(places[result.name])):
                names.add(result.name)
                if result.passed:
                    tested.passed.append(result)
                    tested.lines.update(
                        result.reach.lines.get(path, ()), run.loading.reach.lines.get(path, ())
                    )
                elif result.failed:
                    tested.failed.append(result)
        return names


def _order(batch: Batch) -> tuple[Tier, float]:
    """Whole files that reach the change go by their rank, whichever was first seen to reach it."""
    return batch.tier, batch.rank if batch.tier is Tier.REACHING and batch.names is None else -math.inf


def _among(batch: Batch, names: list[str]) -> list[str]:
    """A batch may name a test by its function alone."""
    wanted = set(names if batch.names is None else batch.names)
    return [name for name in names if name in wanted or f"{batch.file}::{bare_name(name)}" in wanted]


def _did_not_start(result: TestResult) -> bool:
    return result.failed and bool(not result.reach.entered or (result.fault and result.fault.need))
