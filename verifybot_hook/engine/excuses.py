"""Looks in the rest of the change, and around the input, for what makes a failure graver or excuses it."""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from ..changes import Change
from ..evidence import Failure, Ground, Trust
from ..inputs.recipe import Node, steps
from ..inputs.subject import owner_of
from ..inputs.trust import Departure, departures, trust_in
from ..properties import symptom_of
from ..properties.base import Fault, Trial
from ..properties.crashes import documented
from ..properties.differences import changed_result
from .law_checks import Answer, Check, Score
from .search import Search, Suspect

EXPECTED = "a changed test expects this"
SLIPS = ("TypeError", "AttributeError", "UnboundLocalError")


class Excuses:
    def __init__(self, change: Change, search: Search) -> None:
        self.change, self.search, self.subject = change, search, search.subject

    @functools.cached_property
    def _changed_tests(self) -> set[tuple[str, str]]:
        return self.change.changed_tests()

    @functools.cached_property
    def _expected(self) -> list[Trial]:
        """Calls made by the tests that this change adds or edits, and that pass."""
        return [
            trial
            for seed, trial in self.search.seeds
            if seed.test_passed and seed.test in self._changed_tests
        ]

    def weigh(self, failure: Failure, suspect: Suspect, trial: Trial) -> Failure:
        fault = trial.new.fault
        if failure.ground is Ground.NEW_CRASH and failure.trust is Trust.VALID and self._mends_a_promise():
            return replace(
                failure, excuse="the old code broke its own docs, so it does not show what is valid"
            )
        if fault is None or failure.ground is Ground.ALWAYS_WRONG:
            return failure
        if failure.ground is Ground.SUSPICION:
            return self._first_crash(failure, fault)
        if self._newly_documented(fault):
            return (
                replace(failure, excuse=f"the docstring now names {fault.type}")
                if failure.kind == "crash"
                else failure
            )
        if any(
            each.new.fault and each.new.fault.type == fault.type and self._differs(each)
            for each in self._expected
        ):
            return replace(failure, excuse=EXPECTED) if failure.kind == "crash" else failure
        if test := self._unchanged_test(suspect):
            message = f"Raises {fault.type} on a call from {test}, which this change leaves as it was."
            return (
                replace(failure, ground=Ground.NEW_CRASH, trust=Trust.SEEN, message=message)
                if failure.kind == "new-exception"
                else failure
            )
        if failure.kind == "crash" and failure.trust is Trust.VALID:
            return replace(failure, excuse=self._doubt(trial, fault))
        return failure

    def weigh_law(self, failure: Failure, check: Check, score: Score) -> Failure:
        if failure.ground is Ground.BROKEN_LAW and any(each.origin in self._expected for each in score.broke):
            return replace(failure, excuse=EXPECTED)
        unproven = check.old is not Answer.HELD
        if failure.kind == "return-type" and unproven and (doubt := self._doubt_type(failure, check)):
            return replace(failure, excuse=doubt)
        if check.law.probes and unproven and _unlike(check.probe.written, failure.now or ""):
            return replace(failure, excuse="the example may not be meant to the letter")
        return failure

    def _doubt_type(self, failure: Failure, check: Check) -> str | None:
        """With no old result to show that the promise was ever meant for this call."""
        if failure.now == "None" and self.subject.signature.returns["type"] == "bool":
            return "None may stand for False"
        nodes = [node for _, node in check.probe.recipe.walk() if node.kind == "call"]
        invented = any(
            node.name == self.subject.new.qualname.partition(".")[0] and node.children[1:] for node in nodes
        )
        if self.change.old and owner_of(self.subject.new) and invented and failure.trust is not Trust.SEEN:
            return "the project may never build such an object"
        return None

    def _mends_a_promise(self) -> bool:
        promises = [score for law, score in self.search.scores.items() if law.ground is Ground.PROMISE]
        return any(score.mended and not score.broke for score in promises)

    def _differs(self, trial: Trial) -> bool:
        return not (
            trial.old and trial.old.fault and trial.new.fault and trial.old.fault.type == trial.new.fault.type
        )

    def _newly_documented(self, fault: Fault) -> bool:
        old = self.subject.target.old
        return (
            bool(old)
            and documented(fault, self.subject.new.docstring)
            and not documented(fault, old.docstring if old else "")
        )

    def _unchanged_test(self, suspect: Suspect) -> str | None:
        for seed, trial in self.search.seeds:
            broken = seed.test and not seed.test_passed and seed.test not in self._changed_tests
            if seed.test and broken and symptom_of(trial, self.subject) == suspect.symptom:
                return "::".join(seed.test)
        return None

    def _first_crash(self, failure: Failure, fault: Fault) -> Failure:
        """A plain function that trips at the same place whatever it is given cannot be right."""
        search, new = self.search, self.subject.new
        worked = search.endings["refused"] or any(
            trust_in(each.recipe, self.subject.catalog) is not None for each in search.returning
        )
        if (
            fault.type in SLIPS
            and tuple(fault.trace[-1]) == (new.path, failure.line)
            and new.name == new.qualname
            and self.subject.signature.exact
            and not worked
        ):
            message = f"Raises {fault.type}, and returns for no input at all."
            # None is what a global holds until the program has set itself up.
            if "NoneType" not in fault.message:
                return replace(failure, ground=Ground.ALWAYS_WRONG, message=message)
        return failure

    def _doubt(self, trial: Trial, fault: Fault) -> str | None:
        """Tries the neighbours of an input that no test vouches for, to see if it was ever meant to work."""
        *before, _ = trial.recipe.children
        if any(
            not (each.old and each.old.returned)
            for each in self.search.pair.run([steps(*before)] if before else [])
        ):
            return "the old code stopped at an earlier step"
        catalog, nearby = self.subject.catalog, self.search.corpus.mutator.neighbours(trial.recipe, 250)
        alike = [
            each for each in nearby if all(far <= Departure.SAME_TYPE for _, far in departures(each, catalog))
        ]
        trials = [each for each in self.search.pair.run(alike[:140]) if each.old and each.old.entered]
        again = any(each.old and str(each.old.fault) == str(fault) for each in trials)
        if again or any(trust_in(each, catalog) for each in self.search.old_crashes[str(fault)]):
            return "the old code fails in the same way on inputs like this one"
        if fault.type == "ZeroDivisionError" and any(
            each.new.returned
            and changed_result(each, self.subject)
            and re.search(r"\b0\b", each.recipe.source)
            for each in trials
        ):
            return "this change treats zero differently throughout"
        odd = self._odd_values(trial.recipe)
        olds = [each.old for each in trials if each.old and odd and self._odd_values(each.recipe) == odd]
        if len(olds) >= 3 and sum(not old.returned for old in olds) * 2 >= len(olds):
            return "the old code rejected this value in most other calls"
        return None

    def _odd_values(self, recipe: Node) -> list[str]:
        return [value.source for value, far in departures(recipe, self.subject.catalog) if far]


def _unlike(written: str, actual: str) -> bool:
    """Whether an example shows another kind of thing than the function returns, as a loose one may."""

    def kind(text: str) -> str:
        return re.sub(
            r"^[-\d].*",
            "0",
            re.sub(r"^['\"].*", "'", re.split(r"(?<=.)\W", text)[0] if text[:1].isalpha() else text[:1]),
        )

    plain = {"True", "False", "None", "raises", "never"}
    return kind(written) != kind(actual) and not {kind(written), kind(actual)} & plain
