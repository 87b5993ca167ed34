"""Looks in the rest of the change, and around the input, for what excuses a failure or makes it graver."""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from ...changes import Change
from ...evidence import Failure, Ground, Trust
from ...inputs.fitting import Fit, fit
from ...inputs.subject import owner_of
from ...inputs.tidying import resolved
from ...inputs.trust import trust_in
from ...properties import symptom_of
from ...properties.base import Trial
from ...properties.crashes import documented
from ...worker.protocol import Fault
from .law_checks import Answer, Check, Score
from .neighbours import doubt_about
from .search import Search
from .suspects import Suspect

EXPECTED = "a changed test expects this"
LOCAL = re.compile(
    r"\b(?:mktime|localtime|fromtimestamp|astimezone|tzlocal|getcwd|cwd|abspath|expanduser|environ|locale|"
    r"platform)\b"
)
SLIPS = ("TypeError", "AttributeError", "UnboundLocalError")


class Excuses:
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

    def weigh(self, failure: Failure, suspect: Suspect, trial: Trial) -> Failure:
        fault = trial.new.fault
        if failure.ground is Ground.NEW_CRASH and failure.trust is Trust.VALID and self._mends_a_promise():
            return replace(
                failure, excuse="the old code broke its own docs, so it is no guide to what is valid"
            )
        if fault is None:
            return failure
        if failure.ground is Ground.SUSPICION and self._always_trips(failure, fault):
            message = f"Raises {fault.type}, and returns for no input at all."
            return replace(failure, ground=Ground.ALWAYS_WRONG, message=message)
        if failure.kind == "crash" and failure.ground is not Ground.SUSPICION:
            unseen = failure.trust is Trust.VALID and not self._broken_test(suspect)
            excuse = self._announced(fault) or (doubt_about(self.search, trial, fault) if unseen else None)
            return replace(failure, excuse=excuse)
        return failure

    def weigh_law(self, failure: Failure, check: Check, score: Score) -> Failure:
        if failure.ground is Ground.BROKEN_LAW and any(each.origin in self._expected for each in score.broke):
            return replace(failure, excuse=EXPECTED)
        if check.old is Answer.HELD:
            return failure
        if failure.kind == "return-type":
            return replace(failure, excuse=self._doubt_type(failure, check))
        if check.law.probes and LOCAL.search(f"{check.probe.recipe.source} {self.subject.new.source}"):
            return replace(failure, excuse="the example may depend on its author's machine")
        if check.law.probes and _unlike(check.probe.written, failure.now or ""):
            return replace(failure, excuse="the example may not be meant to the letter")
        return failure

    def _announced(self, fault: Fault) -> str | None:
        """The change itself says that this exception is to be raised."""
        new, old = self.subject.new, self.subject.target.old
        if old and documented(fault, new.docstring) and not documented(fault, old.docstring):
            return f"the docstring now names {fault.type}"
        for trial in self._expected:
            raised, before = trial.new.fault, trial.old and trial.old.fault
            if raised and raised.type == fault.type and not (before and before.type == fault.type):
                return EXPECTED
        return None

    def _broken_test(self, suspect: Suspect) -> str | None:
        """A test that the change leaves alone, and that now fails with this symptom."""
        for seed, trial in self.search.seeds:
            broken = seed.test and not seed.test_passed and seed.test not in self._changed_tests
            if seed.test and broken and symptom_of(trial, self.subject) == suspect.symptom:
                return seed.test
        return None

    def _mends_a_promise(self) -> bool:
        promises = [score for law, score in self.search.scores.items() if law.ground is Ground.PROMISE]
        return any(score.mended and not score.broke for score in promises)

    def _always_trips(self, failure: Failure, fault: Fault) -> bool:
        """A plain function that slips whatever it is given cannot be right."""
        subject, tally = self.subject, self.search.tally
        worked = any(trust_in(each.recipe, subject.catalog) is not None for each in tally.returning)
        # None is what a global holds until the program has set itself up.
        slip = fault.type in SLIPS and "NoneType" not in fault.message
        here = tuple(fault.trace[-1]) == (subject.new.path, failure.line)
        plain = subject.signature.exact and not owner_of(subject.new)
        return slip and here and plain and not (worked or tally.effects)

    def _doubt_type(self, failure: Failure, check: Check) -> str | None:
        """With no old result to show that the promise was ever meant for this call."""
        if failure.now == "None" and self.subject.signature.returns["type"] == "bool":
            return "None may stand for False"
        if re.search(r"\bcast\(|#\s*type:\s*ignore", self.subject.new.source):
            return "its author has overruled the type checker"
        recipe, catalog = check.probe.recipe, self.subject.catalog
        given = [(resolved(recipe, value), each.declared) for _, _, each, value in catalog.arguments(recipe)]
        if any(declared and fit(value, declared, catalog) is Fit.NO for value, declared in given):
            return "the arguments do not fit their annotations either"
        owner = owner_of(self.subject.new)
        calls = [node for _, node in check.probe.recipe.walk() if node.kind == "call"]
        invented = owner and any(node.name == owner[1] and node.children[1:] for node in calls)
        if self.change.old and invented and failure.trust is not Trust.SEEN:
            return "the project may never build such an object"
        return None


def _unlike(written: str, actual: str) -> bool:
    """Whether an example shows another kind of thing than the function returns, as a loose one may."""
    kinds = {_kind_of(written), _kind_of(actual)}
    return len(kinds) == 2 and kinds.isdisjoint({"True", "False", "None", "raises", "never"})


def _kind_of(text: str) -> str:
    if word := re.match(r"[^\W\d]\w*", text):
        return word[0]
    return "number" if re.match(r"[-\d]", text) else text[:1].replace('"', "'")
