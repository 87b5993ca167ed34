"""Keeps what entry points show of each target, and proves their failures."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...evidence import Evidence, Failure, Ground, Target, unsettled
from ...experiment import Case, History, Noise, Proof, Trial, symptom_of
from ...experiment.case import is_built_in
from ...experiment.hosted import HostedRunner, result_of
from ...records import InterfaceChange, PropertyResult, Traced
from ...worker.protocol import Reach, Route, TestResult
from ..tests import TestCheck
from ..tests.blame import blame
from ..tests.reach import places_in
from ..variations.precedents import Precedents

PROPERTY = "the project's entry points"
TEXTS_IN_ROWS = ("sample", "someone@example.com")
ADVICE_A_TARGET, PROOFS_A_TARGET = 2, 5


@dataclass
class Record:
    count: int = 0
    lines: set[int] = field(default_factory=set)
    met: set[object] = field(default_factory=set)  # The symptoms that have had their proof.
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proving: str = ""  # A case that would block, while it is being proved.
    waiting: list[tuple[HostedRunner, Trial, Route]] = field(
        default_factory=list
    )  # They could only be advice.


class Records:
    """Its methods raise WorkerDied when time is up."""

    def __init__(self, tests: TestCheck) -> None:
        self._tests, self._policy, self._precedents = tests, tests.pool.policy, Precedents(tests)
        self._records = {target: Record() for target in tests.own}
        self.has_blocked = False
        self.interface: list[InterfaceChange] = []

    def evidence(self, target: Target, besides: Sequence[Failure]) -> Evidence:
        """Without what adds nothing to the failures `besides`."""
        record = self._records[target]
        known = {(failure.kind, self._policy.blocks(target, failure)) for failure in besides}
        failures = [
            failure
            for failure in record.failures
            if known.isdisjoint([(failure.kind, True), (failure.kind, self._policy.blocks(target, failure))])
        ]
        result = PropertyResult(name=PROPERTY, held=not record.failures, inputs=record.count)
        return Evidence(
            failures=tuple(failures),
            properties=(result,) if record.count else (),
            lines_run=target.statements_among(record.lines),
            undecided=unsettled(record.proving) if record.proving else None,
            unsettled_advice=bool(record.waiting) and not record.failures,
            notes=tuple(record.notes),
            tests=record.count,
        )

    def note(self, text: str) -> None:
        self._tests.pool.emit(Traced("ENTER", text))
        functions = [target for target in self._records if target.comes_first]
        for target in functions or [self._likeliest("", "")]:
            self._records[target].notes.append(text)

    def weigh(self, runner: HostedRunner, trial: Trial, route: Route) -> None:
        result, tests = result_of(trial), self._tests
        ending = trial.new.fault or trial.new.status(trial.case.act) or result.status.value
        tests.pool.emit(Traced("ENTER", f"{trial.case.shown}: {ending}"))
        self.count(result)
        own = [reaching for reaching in tests.reach_of if reaching.target in self._records]
        is_in_the_framework = result.fault is not None and all(is_built_in(path) for path, _ in result.trace)
        blamed = None if is_in_the_framework else blame(result, None, Reach(), own)
        target = blamed or self._likeliest(" ".join(route.handlers), route.file)
        self._consider(runner, trial, route, target, may_wait=True)

    def prove_advice(self) -> Iterator[None]:
        """Yields after each trial that has waited. A proof takes seconds, so what could block goes first."""
        for target, record in self._records.items():
            while record.waiting:
                self._consider(*record.waiting[0], target, may_wait=False)
                del record.waiting[0]
                yield

    def _consider(
        self, runner: HostedRunner, trial: Trial, route: Route, target: Target, may_wait: bool
    ) -> None:
        symptom, record = symptom_of(trial, target, noise := Noise()), self._records[target]
        if not symptom or (symptom.ground is Ground.CHANGE and not self._is_news(trial, target)):
            return
        failure = self._precedents.known(symptom.failure(trial.case), trial, target)
        blocks = self._policy.blocks(target, failure)
        if (symptom, blocks) in record.met or not self._is_worth_a_proof(target, failure):
            return
        if may_wait and not blocks:
            record.waiting.append((runner, trial, route))
            return
        record.met.add((symptom, blocks))
        deadline, runner.deadline = runner.deadline, self._begin(target, failure)
        proved = Proof(self._tests.harness, target, runner.deadline).of_trial(runner, trial, noise)
        proved = proved and self._precedents.known(proved, trial, target)
        if proved and blocks and proved.kind == "lost-guard":
            proved = self._precedents.about_a_guard(proved, trial, symptom, TEXTS_IN_ROWS, target, runner)
        runner.deadline = deadline
        self._end(target, proved and replace(proved, way_in=route.title))

    def prove(self, case: Case, words: str, paths: str) -> None:
        """For a case with a promise. It is laid on a target that `words` name, or whose path matches."""
        assert case.promise
        target, failure = self._likeliest(words, paths), case.promise.failure(case)
        if self._is_worth_a_proof(target, failure):
            proof = Proof(self._tests.harness, target, self._begin(target, failure))
            self._end(target, proof.of_case(case, failure, History.PASSES))

    def _is_news(self, trial: Trial, target: Target) -> bool:
        """Variations compare what tests cover, with better rows. A template is edited to look different."""
        if trial.old and trial.old.status(trial.case.act) != trial.new.status(trial.case.act):
            return True
        has_one = any(failure.ground is Ground.CHANGE for failure in self._records[target].failures)
        edits_code_alone = all(other.new.path.endswith(".py") for other in self._records)
        return (
            target.comes_first and self._tests.has_missed_lines(target) and edits_code_alone and not has_one
        )

    def _is_worth_a_proof(self, target: Target, failure: Failure) -> bool:
        record = self._records[target]
        if any(self._policy.blocks(target, known) for known in record.failures):
            return False
        has_room = len(record.failures) < ADVICE_A_TARGET and len(record.met) < PROOFS_A_TARGET
        return self._policy.blocks(target, failure) or (has_room and self._policy.reports(target, failure))

    def _begin(self, target: Target, failure: Failure) -> float:
        """The deadline for its proof."""
        if not self._policy.blocks(target, failure):
            return self._tests.deadline
        self._records[target].proving = failure.call
        return self._tests.pool.overtime()

    def _end(self, target: Target, failure: Failure | None) -> None:
        record = self._records[target]
        record.proving = ""
        if failure and self._policy.blocks(target, failure):  # Advice about the same fault adds nothing now.
            record.failures = [known for known in record.failures if known.kind != failure.kind]
        if failure:
            record.failures.append(failure)
            self.has_blocked |= self._policy.blocks(target, failure)

    def count(self, result: TestResult) -> None:
        places = places_in(result.reach) if result.passed else []
        for reaching in self._tests.reach_of:
            if (record := self._records.get(reaching.target)) and reaching.directly(places):
                record.count += 1
                record.lines.update(result.reach.lines.get(reaching.target.new.path, ()))

    def _likeliest(self, words: str, paths: str) -> Target:
        named = set(re.findall(r"\w+", words.lower()))

        def merit(target: Target) -> tuple[bool, ...]:
            new = target.new
            is_named = new.qualname.partition(".")[0].lower() in named or new.path.rpartition("/")[2] in words
            return not target.uses, is_named, bool(re.search(paths, new.path)), not new.is_function

        return max(self._records, key=merit)
