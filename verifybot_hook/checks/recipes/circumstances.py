"""Looks in the rest of the change, and around the input, for the facts that the judge asks about."""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from ...changes import Change
from ...evidence import Fact, Failure, Ground, Trust
from ...inputs.fitting import Fit, fit
from ...inputs.subject import owner_of
from ...inputs.tidying import resolved
from ...inputs.trust import trust_in
from ...properties import purity, symptom_of
from ...properties.base import Trial
from ...properties.crashes import documented
from ...properties.differences import same_outcome
from ...properties.round_trips import partners
from ...worker.protocol import Fault
from .. import intent
from .failing import FailingInput
from .neighbours import fact_about
from .property_checks import Answer, PropertyCheck, PropertyRecord
from .search import Search

LOCAL = re.compile(
    r"\b(?:mktime|localtime|fromtimestamp|astimezone|tzlocal|getcwd|cwd|abspath|expanduser|environ|locale|"
    r"platform)\b"
)
PROGRAMMING_ERRORS = ("TypeError", "AttributeError", "UnboundLocalError")


class Circumstances:
    def __init__(self, change: Change, search: Search) -> None:
        self.change, self.search, self.subject = change, search, search.subject

    @functools.cached_property
    def _changed_tests(self) -> set[str]:
        return self.change.edited_tests()

    @functools.cached_property
    def _expected(self) -> list[Trial]:
        """Calls made by the tests that this change adds or edits, and that pass."""
        passed = [(seed.test, trial) for seed, trial in self.search.seeds if seed.test and seed.test_passed]
        return [trial for test, trial in passed if test in self._changed_tests]

    @functools.cached_property
    def _differing(self) -> list[Trial]:
        """The edited tests' calls whose outcome differs between the versions."""
        return [each for each in self._expected if each.old and not same_outcome(each.old, each.new)]

    def of_symptom(self, failure: Failure, suspect: FailingInput, trial: Trial) -> Failure:
        fault, failure = trial.new.fault, self._with_intent(failure)
        if failure.ground is Ground.CHANGE:
            return failure.knowing(Fact.TEST_EXPECTS if self._expects_the_path(trial) else None)
        if self._mends_a_promise():
            failure = failure.knowing(Fact.MENDS_A_PROMISE)
        if fault is None:
            return failure
        if failure.ground is Ground.SUSPICION and self._always_raises(failure, fault):
            message = f"Raises {fault.type}, and returns for no input at all."
            return replace(failure, message=message).knowing(Fact.NEVER_RETURNS)
        if failure.kind != "crash" or failure.ground is Ground.SUSPICION:
            return failure
        new, old = self.subject.new, self.subject.target.old
        if old and documented(fault, new.docstring) and not documented(fault, old.docstring):
            return failure.knowing(Fact.DOCSTRING_NAMES_ERROR, remark=fault.type)
        if self._expects_the_error(fault):
            return failure.knowing(Fact.TEST_EXPECTS)
        if failure.trust is Trust.VALID and not self._broken_test(suspect):
            if intent.rejects_a_made_up_value(self.subject.target, fault, failure.call):
                return failure.knowing(Fact.MADE_UP_VALUE)
            if "cannot pickle" in fault.message and re.search(r"\b(?:deep)?copy\(", failure.call):
                return replace(failure, trust=Trust.GUESSED)  # The object need not support copying.
            was_refused = (failure.before or "").startswith("raises")  # The old code validated this input.
            if not was_refused and intent.may_assume(self.subject.target, fault):
                failure = failure.knowing(Fact.MAY_BE_ASSUMED)
            failure = failure.knowing(fact_about(self.search, trial, fault))
            return failure.knowing(Fact.OUT_OF_TIME if self.search.pair.late else None)
        return failure

    def of_law(self, failure: Failure, check: PropertyCheck, score: PropertyRecord) -> Failure:
        failure = self._with_intent(failure).knowing(*check.prop.facts)
        if self._differing or any(each.origin in self._expected for each in score.broke):
            failure = failure.knowing(Fact.TEST_EXPECTS)
        if check.prop.name == purity.REPEATS and intent.remembers(self.change, self.subject.target):
            failure = failure.knowing(Fact.REMEMBERS)
        is_new_usage = self.search.pair.old and check.old is not Answer.HELD  # Such as `inplace=True`.
        if failure.kind == "mutated-argument" and (
            is_new_usage or intent.writes_on_purpose(self.subject.target)
        ):
            failure = failure.knowing(Fact.WRITES_ON_PURPOSE)
        if failure.ground is Ground.BROKEN_LAW and self.search.pair.late:
            failure = failure.knowing(Fact.OUT_OF_TIME)
        if check.old is Answer.HELD:
            return failure.knowing(None if score.broke_before else Fact.OLD_KEPT_IT)
        if failure.kind == "return-type":
            return failure.knowing(self._about_type(failure, check))
        if check.prop.probes and LOCAL.search(f"{check.probe.recipe.source} {self.subject.new.source}"):
            return failure.knowing(Fact.MACHINE_DEPENDENT)
        if check.prop.probes and _unlike(check.probe.written, failure.now or ""):
            return failure.knowing(Fact.OTHER_KIND_OF_VALUE)
        return failure

    def _with_intent(self, failure: Failure) -> Failure:
        target, is_paired = (
            self.subject.target,
            not partners(self.subject).isdisjoint(self.search.failing.others),
        )
        return failure.knowing(
            *intent.facts_about(self.change, target),
            Fact.INPUT_RETIRED if intent.is_retired(self.change, target, failure.call) else None,
            Fact.BOTH_HALVES_EDITED if is_paired else None,
        )

    def _expects_the_error(self, fault: Fault) -> bool:
        faults = [(trial.new.fault, trial.old and trial.old.fault) for trial in self._expected]
        return any(
            now and now.type == fault.type and not (before and before.type == fault.type)
            for now, before in faults
        )

    def _expects_the_path(self, trial: Trial) -> bool:
        """Edited tests show a difference on every changed line that this input runs."""
        differing = self._differing
        run = self.search.statistics.changed_lines.intersection(trial.new.lines or ())
        return bool(differing) and run <= {line for each in differing for line in each.new.lines or ()}

    def _broken_test(self, suspect: FailingInput) -> str | None:
        """A test that the change leaves alone, and that now fails with this symptom."""
        for seed, trial in self.search.seeds:
            broken = seed.test and not seed.test_passed and seed.test not in self._changed_tests
            if seed.test and broken and symptom_of(trial, self.subject) == suspect.symptom:
                return seed.test
        return None

    def _mends_a_promise(self) -> bool:
        promises = [score for prop, score in self.search.scores.items() if prop.is_stated]
        return any(score.mended and not score.broke for score in promises)

    def _always_raises(self, failure: Failure, fault: Fault) -> bool:
        """It raises on every input that fits its annotations."""
        subject, statistics = self.subject, self.search.statistics
        worked = any(trust_in(each.recipe, subject.catalog) is not None for each in statistics.returning)
        # A global holds None, or lacks an attribute, until the program has set itself up.
        is_set_later = f".{fault.name} = " in (self.change.new.text(subject.new.path) or "")
        is_crash = fault.type in PROGRAMMING_ERRORS and "NoneType" not in fault.message and not is_set_later
        here = tuple(fault.trace[-1]) == (subject.new.path, failure.line)
        plain = subject.signature.exact and not owner_of(subject.new)
        return is_crash and here and plain and not (worked or statistics.effects)

    def _about_type(self, failure: Failure, check: PropertyCheck) -> Fact | None:
        """Facts about a wrong return type, where there is no old result to compare with."""
        if failure.now == "None" and self.subject.signature.returns["type"] == "bool":
            return Fact.NONE_FOR_BOOL
        if re.search(r"\bcast\(|#\s*type:\s*ignore", self.subject.new.source):
            return Fact.TYPE_OVERRULED
        recipe, catalog = check.probe.recipe, self.subject.catalog
        given = [(resolved(recipe, value), each.declared) for _, _, each, value in catalog.arguments(recipe)]
        if any(declared and fit(value, declared, catalog) is Fit.NO for value, declared in given):
            return Fact.ARGUMENTS_MISFIT
        owner = owner_of(self.subject.new)
        calls = [node for _, node in check.probe.recipe.walk() if node.kind == "call"]
        invented = owner and any(node.name == owner[1] and node.children[1:] for node in calls)
        if self.change.old and invented and failure.trust is not Trust.SEEN:
            return Fact.INVENTED_OBJECT
        return None


def _unlike(written: str, actual: str) -> bool:
    """Whether an example shows another kind of thing than the function returns, as a loose one may."""
    kinds = {_kind_of(written), _kind_of(actual)}
    return len(kinds) == 2 and kinds.isdisjoint({"True", "False", "None", "raises", "never"})


def _kind_of(text: str) -> str:
    if word := re.match(r"[^\W\d]\w*", text):
        return word[0]
    return "number" if re.match(r"[-\d]", text) else text[:1].replace('"', "'")
