"""Words what a variation showed as a failure, with what the rest of the change says about it."""

from __future__ import annotations

import re

from ...changes import is_test_path
from ...evidence import Failure, Ground, Target, Trust
from ...inputs.variations import Aspect
from ...judge import why_advice
from ...worker.protocol import StepKind, TestResult, bare_name
from ..tests import TestCheck
from ..tests.blame import is_edited
from ..tests.selection import test_bodies
from .symptoms import Run, Symptom, status


class Context:
    def __init__(self, tests: TestCheck) -> None:
        self.tests, self.change = tests, tests.change
        self.old_crashes: set[tuple[str, str]] = set()  # By test.

    def note(self, run: Run) -> None:
        if run.old and run.old.stopped_at and (fault := run.old.result.fault):
            self.old_crashes.add((run.old.result.name, str(fault)))

    def existed(self, result: TestResult) -> bool:
        text = self.tests.pool.tree("old").text(result.name.partition("::")[0])
        return bare_name(result.name) in test_bodies(text or "")

    def blocks(self, failure: Failure) -> bool:
        return why_advice(failure, self.tests.pool.config.fail_on) is None

    def edits_its_tests(self, target: Target) -> bool:
        """One that reaches it is new or edited, or a test is gone."""
        tests, old = self.tests, self.tests.pool.tree("old")
        if any(is_edited(result, tests.edits) for result in tests.tested[target].passed):
            return True
        files = [path for path in self.change.changed_paths if is_test_path(path) and path.endswith(".py")]
        return any(
            test_bodies(old.text(path) or "").keys() - test_bodies(self.change.new.text(path) or "").keys()
            for path in files
        )

    def edits_its_docs(self, target: Target) -> bool:
        if target.old and target.old.docstring != target.new.docstring:
            return True
        words = {word for word in re.split(r"[\W_]+", target.new.qualname.lower()) if len(word) > 3}
        for path in self.change.changed_paths:
            if path.endswith((".md", ".rst", ".txt")):
                now, before = (
                    set((tree.text(path) or "").split("\n"))
                    for tree in (self.change.new, self.tests.pool.tree("old"))
                )
                if any(word in line.lower() for line in now ^ before for word in words):
                    return True
        return False


def failure_of(run: Run, symptom: Symptom, target: Target, context: Context) -> Failure:
    """Without its call and reproducer, which a proof gives."""
    labels, new, fault = [edit.label for edit in run.edits if edit.label], target.new, run.new.result.fault
    test = run.script.scenario.test
    where = f"{bare_name(test)} with {' and '.join(labels)}" if labels else f"the set-up of {bare_name(test)}"
    trace = fault.trace if fault and symptom.step == run.new.stopped_at else ()
    inside = [line for path, line in trace if path == new.path and new.first_line <= line <= new.last_line]
    is_legitimate = all(edit.legitimate for edit in run.edits)
    ground = symptom.ground
    if symptom.kind == "crash" and not _had_a_route(run, symptom):
        ground = Ground.NEW_CRASH if _anyone_can_crash(run, target, bool(inside)) else Ground.SUSPICION
    return Failure(
        kind=symptom.kind,
        ground=ground,
        trust=(Trust.VALID if labels else Trust.SEEN) if is_legitimate else Trust.GUESSED,
        message=f"{symptom.message} Seen in {where}.",
        call="",
        reproduce="",
        before=symptom.before,
        now=symptom.now,
        line=inside[-1] if inside else None,
        excuse=_excuse(run, symptom, target, context),
        test=test,
    )


def _had_a_route(run: Run, symptom: Symptom) -> bool:
    """False if no old run shows that this request, or one like it, was ever answered."""
    return run.old is not None and (
        status(run.old, symptom.step) not in (404, 405) or bool(run.old.result.reach.lines)
    )


def _anyone_can_crash(run: Run, target: Target, raised_inside: bool) -> bool:
    """New code fails on a parameter that a client chooses, and answers when that is left alone or is another."""
    is_request = run.kind_of(run.script.scenario.act) is StepKind.REQUEST
    only_sent = all(edit.aspect is Aspect.REQUEST for edit in run.edits if edit.label)
    works = run.parent is not None and 200 <= status(run.parent.new, run.script.scenario.act) < 400
    return is_request and only_sent and works and raised_inside and target.old is None


def _excuse(run: Run, symptom: Symptom, target: Target, context: Context) -> str | None:
    fault = run.new.result.fault
    if context.tests.pool.config.tests == "advise":
        return 'the `tests` setting is "advise"'
    if symptom.kind == "lost-guard":
        if context.edits_its_tests(target) or context.edits_its_docs(target):
            return "this change edits its tests or docs, so it may be meant"
    elif symptom.ground is Ground.NEW_CRASH and run.kind_of(symptom.step) is StepKind.CALL:
        if context.edits_its_docs(target) or is_edited(run.new.result, context.tests.edits):
            return "this change edits its tests or docs, so it may be meant"
        if fault and (run.new.result.name, str(fault)) in context.old_crashes:
            return "the old code fails in the same way on inputs like this one"
    elif (
        symptom.kind == "crash"
        and run.old
        and is_edited(run.new.result, context.tests.edits)
        and run.has(Aspect.VALUE, Aspect.STATE)
    ):
        return "this change edits its tests or docs, so it may be meant"
    return None
