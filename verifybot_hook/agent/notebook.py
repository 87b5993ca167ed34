"""Runs a model's properties and inputs on one function, and keeps what they showed."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from ..evidence import Evidence, Target
from ..experiment.case import is_built_in
from ..generators.entry_points.hosts import web_test
from ..generators.hypothesis.runner import EXAMPLES, Counterexample, GivenRunner, as_check
from ..generators.tests import TestCheck
from ..records import PropertyResult
from ..schedule import examine
from ..worker.protocol import GivenSearch
from .subjects import TargetGroup
from .written import ModelProperty, named_in

SMALLEST_USEFUL_SHARE = 0.1
UNFOUNDED = (
    "it fails ({}), but the old code does not pass it and its docstring is no exact quotation from the "
    "project (the function's code does not count). Quote what promises this, or drop it"
)


@dataclass
class PropertyRun:
    """The counterexample of a test with a host has still to replay."""

    written: ModelProperty
    trial: GivenSearch
    search_old: Callable[[], GivenSearch | None]
    counterexample: Counterexample | None = None

    @property
    def before(self) -> GivenSearch | None:
        """The same search on the old code, made when it is first needed. None for a test of new code."""
        found = self.search_old()
        return found if found and (found.entered or found.out_of_time) else None

    @property
    def exception(self) -> str | None:
        return self.counterexample.exception if self.counterexample else None

    @property
    def held_before(self) -> bool:
        return bool(self.before and self.before.checked and not self.before.failed)


class Notebook:
    """It starts before the engine has finished with the function, and is given that evidence later."""

    def __init__(self, tests: TestCheck, subject: TargetGroup) -> None:
        self.tests, self.pool, self.subject, self.target = tests, tests.pool, subject, subject.lead
        self.results: dict[str, PropertyRun] = {}
        self.inputs: tuple[str, ...] = ()
        self.cut_short = False
        self.put_off: Sequence[ModelProperty] = ()  # They run only if the failure before them does not block.
        self.engine_evidence = Evidence()
        self.evidence_of_others: Mapping[Target, Evidence] = {}  # The engine's, for the rest of the subject.
        self.needs_surroundings = False  # A test without a host has met a database, say.
        self._tried_inputs: tuple[str, ...] = ()

    @property
    def failed(self) -> list[PropertyRun]:
        """Hangs come last."""
        failed = (result for result in list(self.results.values()) if result.counterexample)
        return sorted(failed, key=lambda result: result.trial.hangs)

    def runner(self, written: ModelProperty) -> GivenRunner:
        """A test without a host is watched in one function, which is the one that it names."""
        first = self.target if written.host else self._named(written)
        return GivenRunner(self.tests.harness, list(dict.fromkeys([first, *self.subject.targets])))

    def _named(self, written: ModelProperty) -> Target:
        by_definition = {target.new: target for target in self.subject.targets}
        return by_definition[named_in(written.code, list(by_definition))]

    @property
    def evidence(self) -> Evidence:
        """The engine's evidence and all that has run since, but for failures, which are still to weigh."""
        base, results = self.engine_evidence, list(self.results.values())
        checks = (as_check(r.written.test, r.trial) for r in results if self._named(r.written) is self.target)
        added = (
            self.runner(result.written).as_added(result.written.test, result.trial) for result in results
        )
        return replace(
            self.credited(self.target, base),
            checks=(*base.checks, *filter(None, checks)),
            added_tests=tuple(filter(None, added)),
            cut_short=base.cut_short or self.cut_short,
        )

    @property
    def evidence_by_target(self) -> dict[Target, Evidence]:
        others = {target: self.credited(target, found) for target, found in self.evidence_of_others.items()}
        return {self.target: self.evidence, **others}

    def credited(self, target: Target, base: Evidence) -> Evidence:
        """With the model's tests that entered this target, and the lines that they ran."""
        results = [result for result in list(self.results.values()) if target in self._entered(result)]
        ran = {line for result in results for line in result.trial.lines.get(target.new.path, ())}
        starts = target.statements_among(ran)
        return replace(
            base,
            properties=(*base.properties, *map(_summary, results)),
            lines_run=base.lines_run | ((ran | starts) & base.lines_wanted),
            obstacle=None if results else base.obstacle,
        )

    def _entered(self, result: PropertyRun) -> list[Target]:
        if not result.written.host:
            return [self._named(result.written)]
        entered = [target for target in self.subject.targets if target.address in result.trial.places]
        return entered if self.target.new.is_function else [self.target, *entered]

    def missed_the_change(self, result: PropertyRun) -> bool:
        spans = [(target.new.path, span) for target in self.subject.targets for span in target.statements]
        lines = result.trial.lines
        return bool(spans) and all({*span}.isdisjoint(lines.get(path, ())) for path, span in spans)

    @property
    def covers_subject(self) -> bool:
        """Whether its tests have entered each function of the subject that they could."""
        entered = {place for result in self.results.values() for place in result.trial.places}
        wanted = {target.address for target in self.subject.targets if target.new.is_function}
        return bool(self.failed) or (wanted <= entered if entered else bool(self.results))

    def blamed(self, result: PropertyRun) -> Target:
        """The lead, unless a failing test ran only other functions of the subject. Then the last of them."""
        if not result.written.host:
            return named if (named := self._named(result.written)) in self.tests.own else self.target
        pending = {target.address: target for target in self.subject.targets if target in self.tests.own}
        others = [pending[place] for place in result.trial.places if place in pending]
        return others[-1] if others and self.target not in others else self.target

    def run(
        self, properties: Sequence[ModelProperty], deadline: float, *, examples: int = EXAMPLES, seed: int = 0
    ) -> dict[str, str]:
        """Records the properties that hold or fail. Returns the others' names, with what is wrong."""
        # One that has failed stays as it is, or it could be rewritten until it passed.
        locked = {result.written.name for result in self.failed}
        refused = {p.name: "it has failed, and cannot be changed" for p in properties if p.name in locked}
        wanted = [written for written in properties if written.name not in locked]
        overtime = deadline + self.pool.config.overtime
        if any(is_built_in(written.host) for written in wanted):
            web_test(self.tests)  # For a stored property, nothing may have written its file yet.

        def search_old(written: ModelProperty) -> GivenSearch | None:
            if written.host or self._named(written).old:
                return self.runner(written).search([written.test], overtime, "old", examples, seed)[0]
            return None

        # Those that run alone share a fork for each function. Each of the others may end the round.
        alone: dict[Target, list[ModelProperty]] = defaultdict(list)
        for written in (written for written in wanted if not written.host):
            alone[self._named(written)].append(written)
        hosted = [written for written in wanted if written.host]
        for batch in [*alone.values(), *([written] for written in hosted)]:
            tests = [written.test for written in batch]
            trials = self.runner(batch[0]).search(tests, deadline, "new", examples, seed)
            for written, trial in zip(batch, trials, strict=True):
                result = PropertyRun(written, trial, cache(partial(search_old, written)))
                if fault := self._fault(trial) or self._explain(result):
                    refused[written.name] = fault
                    continue
                self.results[written.name] = result
                example = result.counterexample
                # The time is better spent on proving this, unless another may say more than a hang does.
                if written.host and example and not (example.inherited or example.case.limit):
                    self.put_off = hosted[hosted.index(written) + 1 :]
                    return refused
        return refused

    def _fault(self, trial: GivenSearch) -> str | None:
        """Why a test is invalid, as far as running it shows: it errs, or asserts nothing."""
        if trial.out_of_time and not (trial.failed or trial.checked):
            self.cut_short = True
            return "there was no time to run it"
        if trial.fault:
            self.needs_surroundings |= trial.lacks_something
            return f"it is broken: {trial.fault}"
        if trial.unprintable and (trial.arguments is None if trial.failed else not trial.samples):
            return "its arguments cannot be printed; draw small plain values and build objects in the body"
        if trial.failed:
            return None
        if trial.attempts and not trial.entered and not trial.starved:
            return "it never calls the function"
        if trial.starved or trial.checked < max(1, trial.attempts * SMALLEST_USEFUL_SHARE):
            return "it filters out nearly every input; draw inputs that reach the assertion"
        return None

    def _explain(self, result: PropertyRun) -> str | None:
        """Gives a run that failed its counterexample, or says why that failure is the test's own."""
        if not result.trial.failed:
            return None
        example = self.runner(result.written).counterexample(
            result.written.test, result.trial, self.tests.deadline
        )
        if example is None:
            return "its failure does not repeat in a fresh process; make it self-contained"
        # A missing key in a reply is the test's own error only if the old code's reply lacks it too.
        if result.trial.in_test and not result.held_before:
            where = "in its own code" if result.trial.entered else "before it runs an edited function"
            return f"it is broken {where}, and the old code does not pass it either: {example}"
        if not (result.written.quote or result.held_before or example.is_crash or _is_untried(result)):
            return UNFOUNDED.format(example)
        if result.written.host and result.before and result.before.failed:
            example = replace(example, inherited=result.before.account == result.trial.account)
        result.counterexample = example
        return None

    def try_inputs(self, inputs: Iterable[str], deadline: float) -> None:
        """Has the engine search again from these inputs, if it has not reached every changed line."""
        before = self.engine_evidence
        self.inputs = tuple(dict.fromkeys((*self.inputs, *inputs)))
        if time.monotonic() >= deadline or self.inputs == self._tried_inputs:
            return
        if before.lines_wanted <= before.lines_run and not before.obstacle:
            return
        self._tried_inputs = self.inputs
        after = examine(self.pool, self.target, deadline, self.inputs)
        kinds = {failure.kind for failure in before.failures}
        self.engine_evidence = replace(
            before,
            failures=(*before.failures, *(f for f in after.failures if f.kind not in kinds)),
            properties=tuple({p.name: p for p in (*after.properties, *before.properties)}.values()),
            lines_wanted=before.lines_wanted | after.lines_wanted,
            lines_run=before.lines_run | after.lines_run,
            checks=tuple(dict.fromkeys((*before.checks, *after.checks))),
            obstacle=before.obstacle and after.obstacle,
            cut_short=before.cut_short or after.cut_short,
        )


def _is_untried(result: PropertyRun) -> bool:
    return bool(result.before and result.before.out_of_time and not result.before.checked)


def _summary(result: PropertyRun) -> PropertyResult:
    held = result.counterexample is None
    inputs = result.trial.checked if held else result.trial.entered
    return PropertyResult(name=result.written.title, held=held, inputs=inputs)
