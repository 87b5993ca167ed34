"""Shares the time among the variations of several tests."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ...evidence import Evidence, Target, unsettled
from ...execution import WorkerDied, WorkerError
from ...experiment.case import is_built_in
from ...experiment.hosted import HostedRunner
from ...inputs.samples import texts_in_formats
from ...inputs.variations import Leads, Script, edits_for
from ...inputs.variations.requests import aimed_at
from ...records import PropertyResult, Traced
from ...worker.protocol import TestResult
from ..tests import TestCheck
from ..tests.reach import places_in
from . import choosing
from .exploration import Exploration
from .precedents import Precedents
from .runner import LEAST_LIMIT, LIMIT_FACTOR, VariationTrial
from .settling import Settler, VariationRecord

PROPERTY = "variations of the project's tests"
SECONDS_A_TURN = 0.35
LEAST_SECONDS_TO_PROVE = 1.2
MOST_TESTS = 40
MOST_SETTINGS = 6
COMPARED_AT_FIRST = 16  # Tests. The rest wait for a deeper round.
DEEPEST, WIDENING = 3, 4
# Another test is opened once the best variation of those that are open weighs less than this.
WORTH_GOING_ON = 2.5


class VariationCheck:
    """Thread-safe. Each depth opens more tests than the one before, and goes further in each."""

    def __init__(self, tests: TestCheck) -> None:
        self._tests, self._harness, self._deadline = tests, tests.harness, tests.deadline
        self._varied = {target: VariationRecord() for target in tests.tested}
        for target, varied in self._varied.items():
            for count, lines in tests.ledger.get("varied", target.address)[-1:]:
                varied.count, varied.lines = count, set(lines)
        self._covered: set[object] = set()
        self._precedents = Precedents(tests)
        self._settler = Settler(tests, self._varied, self._precedents)
        self._lock = threading.RLock()
        self._idle: list[Exploration] = []
        self._waiting: Iterator[Exploration] | None = None
        self._studied: set[str] = set()
        self._aimed_at: set[tuple[Target, bool]] = set()  # Each with whether the host was our own.
        self._compared: set[str] = set()
        self._known_tests = 0  # How many reached a target when the tests to vary were last chosen.
        self._turns = 0
        self._is_opening = self._is_late = False
        self.depth = 0

    def evidence(self, target: Target) -> Evidence:
        varied = self._varied[target]
        held = not (varied.failures or varied.failing)
        doubts = [
            unsettled(f"a variation of {failing.exploration.runner.host}")
            for failing in list(varied.failing.values())
            if failing.blocks
        ]
        return Evidence(
            failures=tuple(varied.failures),
            properties=(PropertyResult(name=PROPERTY, held=held, inputs=varied.count),)
            if varied.count
            else (),
            lines_run=target.statements_among(varied.lines),
            cut_short=bool(self._tests.tested[target].passed)
            and not self.depth
            and (self._is_late or self.has_work),
            undecided=doubts[0] if doubts else None,
            unsettled_advice=not varied.failures
            and any(waiting is target for waiting, _ in self._settler.unproved_advice()),
            tests=varied.count,
            notes=tuple(varied.notes[:1]),
        )

    @property
    def has_blocked(self) -> bool:
        return self._settler.has_blocked

    @property
    def is_running(self) -> bool:
        return self._turns > 0

    @property
    def has_failing(self) -> bool:
        """Whether a variation waits for its proof."""
        return any(varied.failing for varied in self._varied.values())

    @property
    def has_work(self) -> bool:
        if self._is_late or not ((self._tests.passed or self._tests.stand_ins) and self._tests.change.old):
            return False
        may_open = not self._is_opening and (
            self._waiting is not None or self._known_tests != self._reaching_tests
        )
        may_end_round = not self._turns and (bool(self._settler.unproved_advice()) or self._may_go_deeper)
        return may_open or may_end_round or any(map(self._is_promising, self._idle))

    def take_turn(self, seconds_left: float) -> Callable[[], None]:
        self._turns += 1
        return partial(self._run, self._next_work(seconds_left))

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except (WorkerDied, WorkerError):
            self._is_late = True
        finally:
            with self._lock:
                self._turns -= 1
                for target, varied in self._varied.items():
                    saved = [varied.count, sorted(varied.lines)]
                    if varied.count and self._tests.ledger.get("varied", target.address)[-1:] != [saved]:
                        self._tests.ledger.add("varied", target.address, saved)

    def _next_work(self, seconds_left: float) -> Callable[[], None]:
        for_a_proof = max(LEAST_SECONDS_TO_PROVE, 2 * self._harness.start_up_seconds)
        # Overtime settles what would block, so then only advice needs time kept back.
        config = self._tests.pool.config
        reserve = 0 if config.has_default_budget else for_a_proof
        if waiting := len(self._settler.unproved_advice()):
            reserve = max(3 * for_a_proof, min(2 * waiting * for_a_proof, config.budget / 4))
        if (spare := seconds_left - reserve) < 0:
            self._is_late = True
            return self._prove_advice
        promising = list(filter(self._is_promising, self._idle))
        best, patience = max(promising, key=_worth, default=None), min(SECONDS_A_TURN, spare)
        may_open = not self._is_opening and (
            self._waiting is not None or self._known_tests != self._reaching_tests
        )
        if may_open and not (best and _worth(best) > WORTH_GOING_ON - len(promising) / 4):
            self._is_opening = True
            return partial(self._open, 4 * patience)
        if best:
            self._idle.remove(best)
            return partial(self._advance, best, patience)
        return self._end_round

    @property
    def _reaching_tests(self) -> int:
        tests = self._tests
        return 1 + len(tests.stand_ins) + sum(len(tested.passed) for tested in tests.tested.values())

    @property
    def _may_go_deeper(self) -> bool:
        return self._tests.pool.config.is_roomy and self.depth < DEEPEST

    def _is_promising(self, exploration: Exploration) -> bool:
        if self.depth > 1:
            return not exploration.is_exhausted
        return exploration.priority > 0 and bool(
            self.depth or not (exploration.is_stale and self._ran_every_line())
        )

    def _open(self, patience: float) -> None:
        try:
            if self._waiting is None:
                self._known_tests, self._waiting = self._reaching_tests, self._explorations()
            if (fresh := next(self._waiting, None)) is None:
                self._waiting = None
                return
        finally:
            self._is_opening = False
        self._note(fresh, fresh.start(patience))
        if fresh.departure:
            self._varied[fresh.target].notes.append(fresh.departure)

    def _advance(self, exploration: Exploration, patience: float) -> None:
        self._harness.pool.announce(f"variations of {exploration.runner.host}")
        began, runs = time.monotonic(), exploration.advance(patience)
        exploration.seconds += time.monotonic() - began
        self._note(exploration, runs)

    def _end_round(self) -> None:
        self._prove_advice()
        if self._may_go_deeper:
            self.depth, self._known_tests = self.depth + 1, 0

    def _ran_every_line(self) -> bool:
        tests = self._tests
        return not any(
            self._varied[each].lines.isdisjoint(span)
            for each in tests.own
            for span in tests.tested[each].missed(each)
        )

    def _explorations(self) -> Iterator[Exploration]:
        tests = self._tests
        targets = sorted(tests.own, key=lambda target: (not target.comes_first, bool(target.uses)))
        factor = WIDENING**self.depth
        chosen = choosing.to_vary(tests, targets[: MOST_TESTS * factor], factor)[: MOST_TESTS * factor]
        chosen = [result for result in chosen if result.name not in self._studied]
        untested = [
            (target, hosts)
            for target in targets
            if target.comes_first and not tests.has_tests(target) and (hosts := self._hosts_left(target))
        ]
        for position, result in enumerate([*chosen, None]):
            if position == min(1, len(chosen)):
                yield from (each for pair in untested[: 8 * factor] for each in self._through_routes(*pair))
            if result is None:
                break
            self._studied.add(result.name)
            reached = [
                target for target in targets if any(each is result for each in tests.tested[target].passed)
            ]
            if script := self._study(result, reached):
                routes = [
                    each for each in script.scenario.routes if choosing.answers(each, result.reach.entered)
                ]
                script.scenario.routes = routes
                yield self._exploration(script, result, reached)
        yield from self._comparisons([target for target in targets if target.comes_first])

    def _comparisons(self, targets: Sequence[Target]) -> Iterator[Exploration]:
        """Every other test that reaches an edit is observed on both sides as it is."""
        tests = self._tests
        for result, target in choosing.to_compare(tests, targets)[
            : None if self.depth else COMPARED_AT_FIRST
        ]:
            is_new = result.name not in self._studied and result.name not in self._compared
            if is_new and self._harness.existed(result.name):
                self._compared.add(result.name)
                if script := self._precedents.study(result.name, self._deadline):
                    yield self._exploration(script, result, [target], is_varied=False)

    def _hosts_left(self, target: Target) -> list[TestResult]:
        """The project's tests have better rows, but only our own host gives a command the sample files."""
        if (target, False) not in self._aimed_at and (hosts := choosing.hosts_for(self._tests, target)):
            return hosts
        stand_in = self._tests.stand_ins.get(target)
        return [stand_in] if stand_in and (target, True) not in self._aimed_at else []

    def _through_routes(self, target: Target, hosts: Sequence[TestResult]) -> Iterator[Exploration]:
        """An untested function is reached by its own route or command, or by that of a caller."""
        varied = self._varied[target]
        if varied.is_reached_now and target.statements_among(varied.lines) == target.wanted:
            return
        places = [f"::{each.qualname}" for each in choosing.ways_into(self._tests.change, target.new)]
        for host in hosts:
            self._aimed_at.add((target, is_built_in(host.name)))
            script = self._study(host, [target])
            routes = (
                [each for each in script.scenario.routes if choosing.answers(each, places)] if script else []
            )
            for route in routes[:2]:
                if script and (aimed := aimed_at(script, route, texts_in_formats(target.new.source))):
                    yield self._exploration(aimed, host, [target])
            if script and not routes:
                return

    def _exploration(
        self, script: Script, result: TestResult, targets: Sequence[Target], is_varied: bool = True
    ) -> Exploration:
        tests, test = self._tests, result.name
        limit = max(LEAST_LIMIT, LIMIT_FACTOR * result.seconds)
        runner = HostedRunner(
            self._harness, test, test if self._harness.existed(test) else None, limit, self._deadline
        )
        edits = edits_for(script, choosing.leads_for(tests, targets)) if is_varied else []
        return Exploration(runner, script, targets[0], edits, self._covered, tests.ledger)

    def _study(self, result: TestResult, targets: Sequence[Target]) -> Script | None:
        settings = Leads(targets, (), self._tests.change.new.text).settings[:MOST_SETTINGS]
        if script := self._precedents.study(result.name, self._deadline, settings):
            self._trace(
                result.name,
                "\n".join(["as a scenario", script.scenario.source, *script.scenario.adapter_errors]),
            )
        return script

    def _trace(self, test: str, text: str) -> None:
        self._tests.pool.emit(Traced("VARY", f"{test} {text}"))

    def _note(self, exploration: Exploration, runs: Sequence[VariationTrial]) -> None:
        with self._lock:
            for run in runs:
                self._precedents.note(run)
                self._count(run)
                self._trace(exploration.runner.host, str(run))
            self._settler.weigh(exploration, runs)
            self._idle.append(exploration)

    def _count(self, run: VariationTrial) -> None:
        result = run.new.result
        if result.passed or (result.fault and result.fault.deliberate):
            places = places_in(result.reach)
            for each in self._tests.reach_of:
                if each.directly(places) if each.target.new.is_function else each.at_all(places):
                    varied = self._varied[each.target]
                    varied.count, varied.is_reached_now = varied.count + 1, True
                    varied.lines.update(result.reach.lines.get(each.target.new.path, ()))

    def _prove_advice(self) -> None:
        with self._lock:
            self._settler.prove_advice()


def _worth(exploration: Exploration) -> float:
    return exploration.priority - exploration.seconds / 2
