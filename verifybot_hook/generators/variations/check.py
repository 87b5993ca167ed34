"""Shares the time among the variations of several tests, and proves the most serious failures."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...evidence import Evidence, Failure, Ground, Target, unsettled
from ...execution import WorkerDied, WorkerError
from ...experiment import Proof, Symptom, symptom_of
from ...experiment.case import is_built_in
from ...experiment.hosted import HostedRunner
from ...inputs.samples import texts_in_formats
from ...inputs.variations import Leads, Script, edits_for
from ...inputs.variations.requests import aimed_at
from ...judge.questions import Ruling
from ...records import PropertyResult, Traced
from ...worker.protocol import Reach, TestResult
from ..tests import TestCheck
from ..tests.blame import blame
from ..tests.reach import places_in
from . import choosing
from .exploration import Exploration
from .precedents import Precedents
from .runner import LEAST_LIMIT, LIMIT_FACTOR, VariationTrial

PROPERTY = "variations of the project's tests"
SECONDS_A_TURN = 0.35
LEAST_SECONDS_TO_PROVE = 1.2
PROOFS_A_SYMPTOM, PROOFS_A_TARGET, ADVICE_A_TARGET = 3, 6, 2
MOST_TESTS = 40
MOST_SETTINGS = 6
COMPARED_AT_FIRST = 16  # Tests. The rest wait for a deeper round.
DEEPEST, WIDENING = 3, 4
# Another test is opened once the best variation of those that are open weighs less than this.
WORTH_GOING_ON = 2.5


@dataclass(frozen=True)
class FailingVariation:
    exploration: Exploration
    run: VariationTrial
    symptom: Symptom
    ruling: Ruling

    @property
    def blocks(self) -> bool:
        return self.ruling is Ruling.BLOCKS

    @property
    def key(self) -> tuple[Symptom, str]:
        return self.symptom, self.exploration.runner.host

    @property
    def rank(self) -> tuple[object, ...]:
        guesses = sum(not edit.legitimate for edit in self.run.edits)
        return -self.ruling, self.symptom.kind.startswith("changed"), guesses, len(self.run.edits)


@dataclass
class VariationRecord:
    """What the variations showed of one target."""

    count: int = 0
    lines: set[int] = field(default_factory=set)
    # By symptom and test, since one test may show by chance what another shows every time.
    failing: dict[tuple[Symptom, str], FailingVariation] = field(default_factory=dict)
    # Each with its ruling, so that an expected difference hides no other. Each is also with its test if it
    # did not replay there, since it may in another.
    settled: set[tuple[Symptom, Ruling, str]] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_blocked: bool = False
    is_reached_now: bool = False  # In this run, and not only in the ledger.


class VariationCheck:
    """Thread-safe. Each depth opens more tests than the one before, and goes further in each."""

    def __init__(self, tests: TestCheck) -> None:
        self._tests, self._harness, self._deadline = tests, tests.harness, tests.deadline
        self._varied = {target: VariationRecord() for target in tests.tested}
        for target, varied in self._varied.items():
            for count, lines in tests.ledger.get("varied", target.address)[-1:]:
                varied.count, varied.lines = count, set(lines)
        self._covered: set[object] = set()
        self._precedents, self._policy = Precedents(tests), tests.pool.policy
        self._lock = threading.RLock()
        self._idle: list[Exploration] = []
        self._waiting: Iterator[Exploration] | None = None
        self._studied: set[object] = set()
        self._compared: set[str] = set()
        self._known_tests = 0  # How many reached a target when the tests to vary were last chosen.
        self._turns = 0
        self._is_opening = self._is_late = self.has_blocked = False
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
            unsettled_advice=bool(varied.failing) and not varied.failures,
            tests=varied.count,
            notes=tuple(varied.notes[:1]),
        )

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
        may_end_round = not self._turns and (bool(self._unproved_advice()) or self._may_go_deeper)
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
        reserve = (
            3 * for_a_proof
            if self.has_failing
            else 0
            if self._tests.pool.config.has_default_budget
            else for_a_proof
        )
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
            target
            for target in targets
            if target.comes_first and not tests.has_tests(target) and self._hosts_left(target)
        ]
        for position, result in enumerate([*chosen, None]):
            if position == min(1, len(chosen)):
                yield from (
                    each for target in untested[: 8 * factor] for each in self._through_routes(target)
                )
            self._studied.add(result and result.name)
            reached = [
                target for target in targets if any(each is result for each in tests.tested[target].passed)
            ]
            if result and (script := self._study(result, reached)):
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
        if (target, False) not in self._studied and (hosts := choosing.hosts_for(self._tests, target)):
            return hosts
        stand_in = self._tests.stand_ins.get(target)
        return [stand_in] if stand_in and (target, True) not in self._studied else []

    def _through_routes(self, target: Target) -> Iterator[Exploration]:
        """An untested function is reached by its own route or command, or by that of a caller."""
        varied = self._varied[target]
        if varied.is_reached_now and target.statements_among(varied.lines) == target.wanted:
            return
        places = [f"::{each.qualname}" for each in choosing.ways_into(self._tests.change, target.new)]
        for host in self._hosts_left(target):
            self._studied.add((target, is_built_in(host.name)))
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
            self._weigh(exploration, runs)
            self._idle.append(exploration)

    def _weigh(self, exploration: Exploration, runs: Sequence[VariationTrial]) -> None:
        for run in runs:
            self._precedents.note(run)
            self._count(run)
            self._trace(exploration.runner.host, str(run))
        for run in runs:
            target = blame(run.new.result, run.old.result if run.old else None, Reach(), self._tests.reach_of)
            if not (target and (symptom := symptom_of(run, target, exploration.noise))):
                continue
            varied, failure = (
                self._varied[target],
                self._precedents.known(symptom.failure(run.case), run, target),
            )
            failing = FailingVariation(exploration, run, symptom, self._policy.ruling(target, failure))
            known = varied.failing.get(failing.key)
            if (
                not self._is_settled(varied, failing)
                and self._policy.reports(target, failure)
                and (not known or failing.rank < known.rank)
            ):
                varied.failing[failing.key] = failing
        for target, varied in list(self._varied.items()):
            for failing in [each for each in varied.failing.values() if each.blocks]:
                self._prove(target, failing)
        # Other advice waits for a simpler variation, but there is none simpler than a test as it is.
        for target, failing in self._unproved_advice():
            if not (failing.run.edits or self._varied[target].settled or self.has_blocked):
                self._prove(target, failing)

    def _is_settled(self, varied: VariationRecord, failing: FailingVariation) -> bool:
        """An expected difference adds nothing to the same difference where it is not expected."""
        symptom, host = failing.key
        rulings = [(ruling, test) for known, ruling, test in varied.settled if known == symptom]
        tries = sum(ruling is failing.ruling for ruling, _ in rulings)
        is_shown = any(ruling >= failing.ruling and not test for ruling, test in rulings)
        return is_shown or (failing.ruling, host) in rulings or tries >= self._more_proofs * PROOFS_A_SYMPTOM

    @property
    def _more_proofs(self) -> int:
        """A factor. A long run compares many more tests, and some of those differ by chance."""
        return WIDENING if self._tests.pool.config.is_roomy else 1

    def _count(self, run: VariationTrial) -> None:
        result = run.new.result
        if result.passed or (result.fault and result.fault.deliberate):
            places = places_in(result.reach)
            for each in self._tests.reach_of:
                if each.directly(places) if each.target.new.is_function else each.at_all(places):
                    varied = self._varied[each.target]
                    varied.count, varied.is_reached_now = varied.count + 1, True
                    varied.lines.update(result.reach.lines.get(each.target.new.path, ()))

    def _unproved_advice(self) -> list[tuple[Target, FailingVariation]]:
        """One finding for each target comes before any second."""
        waiting = [
            (len(varied.failures), failing.rank, target, failing)
            for target, varied in self._varied.items()
            if len(varied.settled) < self._more_proofs * PROOFS_A_TARGET and not varied.is_blocked
            for failing in list(varied.failing.values())
            if sum(self._policy.ruling(target, shown) >= failing.ruling for shown in varied.failures)
            < ADVICE_A_TARGET
        ]
        return [(target, failing) for *_, target, failing in sorted(waiting, key=lambda entry: entry[:2])]

    def _prove_advice(self) -> None:
        with self._lock:
            while (waiting := self._unproved_advice()) and not (
                self.has_blocked and self._tests.change.is_commit
            ):
                self._prove(*waiting[0])

    def _prove(self, target: Target, failing: FailingVariation) -> None:
        varied = self._varied[target]
        if varied.is_blocked or failing.key not in varied.failing:
            return
        exploration, runner = failing.exploration, failing.exploration.runner
        runner.deadline = self._tests.pool.overtime() if failing.blocks else self._deadline
        trial = exploration.with_fewer_edits(failing.run, target)
        failure = Proof(self._harness, target, runner.deadline).of_trial(runner, trial, exploration.noise)
        failure = failure and self._precedents.known(failure, trial, target)
        if failure and self._policy.blocks(target, failure) and failure.ground is not Ground.CHANGE:
            failure = self._precedents.tried(
                failure, trial, failing.symptom, exploration.script, target, runner
            )
        runner.deadline = self._deadline
        del varied.failing[failing.key]
        # What turned out to be noise is known now, and another difference may lie behind it.
        if failure or symptom_of(trial, target, exploration.noise) == failing.symptom:
            varied.settled.add((failing.symptom, failing.ruling, "" if failure else runner.host))
        # The same symptom in other tests goes too, once it is shown or has had its tries.
        varied.failing = {
            key: other for key, other in varied.failing.items() if not self._is_settled(varied, other)
        }
        if failure:
            varied.is_blocked = self._policy.blocks(target, failure)
            self.has_blocked |= varied.is_blocked
            ruling = partial(self._policy.ruling, target)
            alike = [
                shown
                for shown in varied.failures
                if (shown.before, shown.now) == (failure.before, failure.now)
            ]
            if varied.is_blocked or all(ruling(shown) < ruling(failure) for shown in alike):
                expected = [shown for shown in alike if ruling(shown) is Ruling.COUNTED]
                varied.failures = [*(shown for shown in varied.failures if shown not in expected), failure]


def _worth(exploration: Exploration) -> float:
    return exploration.priority - exploration.seconds / 2
