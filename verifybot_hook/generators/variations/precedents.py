"""What the change's own tests, and other variations, show about a failing one."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from ... import syntax
from ...changes import is_test_path
from ...evidence import Fact, Failure, Ground, Target, Trust
from ...execution import WorkerError
from ...experiment import Aspect, Noise, Symptom, Trial, symptom_of
from ...experiment.hosted import HostedRunner, result_of
from ...experiment.shrinking import position_of, statements_of
from ...inputs.variations import Script
from ...judge import intent
from ...worker.protocol import Scenario, StepKind, Study, TestResult
from ...worker.recipes.doc_domains import states_a_condition
from .. import lookups
from ..tests import TestCheck
from ..tests.blame import is_edited, place_of
from .runner import VariationTrial, play

MOST_EDITED_TESTS = 6


class Precedents:
    """Its methods raise WorkerDied when time is up."""

    def __init__(self, tests: TestCheck) -> None:
        self._tests, self._harness = tests, tests.harness
        self._old_crashes: set[tuple[str | None, str]] = set()  # By test.
        self._extended: set[str] = set()  # Tests whose main step the change adds.

    def study(self, test: str, deadline: float, settings: Sequence[str] = ()) -> Script | None:
        if self._harness.existed(test):
            self._harness.session("old", test, generated=True)  # It starts meanwhile.
        session = self._harness.session("new", test, generated=True)
        try:
            scenario = session.ask(Study(test, self._tests.limit, settings), deadline)
            text = self._tests.change.new.text(test.partition("::")[0]) or ""
            script = Script(scenario, text) if isinstance(scenario, Scenario) else None
        except (WorkerError, SyntaxError):
            session.restart()
            return None
        change = self._tests.change
        is_in_the_change = test.partition("::")[0] in change.changed_paths
        if script and is_in_the_change and intent.adds_call(change, test, script.text(script.act.value)):
            self._extended.add(test)
        return script

    def note(self, trial: Trial) -> None:
        fault = trial.old.fault if trial.old and trial.old.stopped_at else None
        if fault and fault.trace and not is_test_path(fault.trace[-1][0]):
            self._old_crashes.add((trial.case.host, str(fault)))

    def known(self, failure: Failure, trial: Trial, target: Target) -> Failure:
        """With the facts that take no further run."""
        case, is_crash = trial.case, failure.kind in ("crash", "hang")
        is_call = case.steps[trial.new.stopped_at or case.act] is StepKind.CALL
        # Each version runs its own fixtures, so the old one's answer may be to another question.
        may_differ = is_call or not {Aspect.VALUE, Aspect.STATE}.isdisjoint(case.aspects)
        if Fact.MADE_UP in case.facts and _limits_its_arguments(target):
            failure = replace(failure, trust=Trust.GUESSED)
        return lookups.recognised(target, failure).knowing(
            is_crash
            and may_differ
            and bool(trial.old)
            and is_edited(result_of(trial), self._tests.edits)
            and Fact.TEST_EDITED,
            is_crash
            and is_call
            and (case.host, str(failure.fault)) in self._old_crashes
            and Fact.OLD_FAILS_NEARBY,
            failure.ground is Ground.CHANGE and self._is_rewritten_for(trial, target) and Fact.TEST_EXPECTS,
            failure.ground is Ground.CHANGE and self._ran_edited_set_up(trial) and Fact.SET_UP_EDITED,
        )

    def _ran_edited_set_up(self, trial: Trial) -> bool:
        """The test's own body is the same on both sides, but its fixtures and helpers are not."""
        result = result_of(trial)
        return any(
            place in self._tests.edits and place != place_of(result.name) for place in result.reach.entered
        )

    def tried(
        self,
        failure: Failure,
        trial: VariationTrial,
        symptom: Symptom,
        script: Script,
        target: Target,
        runner: HostedRunner,
    ) -> Failure:
        """With the facts that do, which are worth their time only for a failure that would block."""
        if failure.kind == "lost-guard":
            return self.about_a_guard(failure, trial, symptom, script.scenario.texts, target, runner)
        if not (script.scenario.start_up and failure.ground is Ground.REQUEST):
            return failure
        module, body = statements_of(trial.case)
        at = position_of(symptom.step, body)
        started = f"{script.scenario.start_up}\n{textwrap.indent(ast.unparse(body[at]), '    ')}"
        body[at:] = syntax.parse(started).body
        again = replace(runner.repeat(replace(trial.case, source=ast.unparse(module))), parent=trial.parent)
        for side in ("new", "old"):  # Start-up code leaves its state behind.
            self._harness.session(side, runner.host, generated=True).restart()
        return failure.knowing(symptom_of(again, target, Noise()) != symptom and Fact.NOT_STARTED)

    def about_a_guard(
        self,
        failure: Failure,
        trial: Trial,
        symptom: Symptom,
        texts: Sequence[str],
        target: Target,
        runner: HostedRunner,
    ) -> Failure:
        """`texts` are values in the rows."""
        edited = [result.name for result in self._edited_tests(target)][:MOST_EDITED_TESTS]
        return failure.knowing(
            self._exposes_nothing(trial, symptom.step, texts, target) and Fact.NOTHING_EXPOSED,
            any(self._is_refused_before(test, symptom, runner) for test in edited) and Fact.TEST_EXPECTS,
        )

    def _exposes_nothing(self, trial: Trial, step: str, texts: Sequence[str], target: Target) -> bool:
        """A new `return` gives this request an answer of its own, which shows no row and changes none."""
        new, unvaried = target.new, trial
        while unvaried.parent:
            unvaried = unvaried.parent
        nodes = ast.walk(syntax.definition_of(new.source, new.first_line))
        returns = {
            node.lineno for node in nodes if isinstance(node, ast.Return) and node.value
        } & target.changed_lines
        ran = returns.intersection(result_of(trial).reach.lines.get(new.path, ()))
        shown, owners = (
            [part for key, part in run.new.seen.items() if key.startswith(f"{step}.")]
            for run in (trial, unvaried)
        )
        is_the_owners = unvaried is not trial and (
            shown == owners or not ran.isdisjoint(unvaried.new.lines or ())
        )
        shows_a_row = any(text in str(shown) for text in texts if len(text) > 2)
        is_untouched = trial.old is not None and trial.old.effects == trial.new.effects
        return bool(ran) and is_untouched and not (is_the_owners or shows_a_row)

    def _edited_tests(self, target: Target) -> list[TestResult]:
        return [
            result for result in self._tests.tested[target].passed if is_edited(result, self._tests.edits)
        ]

    def _is_rewritten_for(self, trial: Trial, target: Target) -> bool:
        """Rewritten tests, which pass, run every changed line that this variation does."""
        path, change = target.new.path, self._tests.change
        rewritten = [
            result
            for result in self._edited_tests(target)
            if result.name in self._extended or intent.rewrites(change, result.name)
        ]
        expected = {line for result in rewritten for line in result.reach.lines.get(path, ())}
        ran = result_of(trial).reach.lines.get(path, ())
        return bool(rewritten) and target.changed_lines.intersection(ran) <= expected

    def _is_refused_before(self, test: str, symptom: Symptom, like: HostedRunner) -> bool:
        """Whether the old code refuses what a new or edited test is answered. True if that is unknown."""
        script = self.study(test, like.deadline)
        siblings = (
            result.name
            for result in self._tests.passed
            if result.name.rpartition("::")[0] == test.rpartition("::")[0]
        )
        old_host = next(filter(self._harness.existed, (test, *siblings)), None)
        if script is None or old_host is None:
            return True
        (trial,) = play(
            HostedRunner(self._harness, test, old_host, like.limit, like.deadline), script, [()], 0
        )
        old, new = trial.old, trial.new
        if not (old and old.returned):
            return True
        if symptom.detail == "rows":
            return any(Noise().differences(old, new))
        return any(
            new.succeeded(step) and old.status(step) >= 300 and old.status(step) != new.status(step)
            for step in trial.case.steps
        )


def _limits_its_arguments(target: Target) -> bool:
    """Whether the function names the values that it takes. Only recipes are made to fit those."""
    new = target.new
    return "Literal[" in new.signature or any(
        states_a_condition(new.docstring, name) for name in re.findall(r"\w+", new.signature)
    )
