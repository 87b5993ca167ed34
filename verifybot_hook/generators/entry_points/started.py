"""One application, in a test file of our own on each side."""

from __future__ import annotations

import functools
import time
from collections.abc import Sequence
from posixpath import basename
from typing import TypeVar

from ...evidence import Ground
from ...execution import Side, WorkerDied, WorkerError
from ...experiment import Case, Symptom
from ...experiment.harness import on_both
from ...reports.wording import NOT_STARTED
from ...worker.protocol import (
    Fault,
    Inspect,
    Inspected,
    Listing,
    ListRoutes,
    Request,
    Route,
    TestResult,
    TestStatus,
)
from ..tests import TestCheck
from .applications import Application, Inspection
from .hosts import add_to_harness, file_of
from .interface import changes_between
from .records import Records

Reply = TypeVar("Reply", Inspected, Listing)
MOST_PROBLEMS = 2
LONGEST_DETAILS = 200


class Started:
    """It starts when it is first asked something. Its methods raise WorkerDied when time is up."""

    def __init__(self, tests: TestCheck, application: Application, records: Records) -> None:
        self.application, self._tests, self._records = application, tests, records
        self._file = file_of(application)
        self.test = f"{self._file}::{application.test}"
        self._inspected: set[Inspection] = set()
        self._has_said_why = False

    def routes(self) -> Sequence[Route]:
        return self._own(self._listings[0])

    def _own(self, listing: Listing) -> list[Route]:
        """A web application may list commands too, which its client cannot run."""
        is_program = self.application.test.startswith("Program")
        return [route for route in listing.routes if (route.method == "invoke") == is_program]

    def had(self, route: Route) -> bool:
        """Whether the old side has it too."""
        return (route.method, route.pattern) in self._old_routes

    @functools.cached_property
    def _old_routes(self) -> set[tuple[str, str]]:
        return {(route.method, route.pattern) for route in self._listings[1].routes}

    def inspect(self, inspection: Inspection) -> bool:
        """Proves the problems that only the new side has. False if it has been done before."""
        if inspection in self._inspected:
            return False
        self._inspected.add(inspection)
        request = Inspect(self._file, inspection.function, self._seconds_left)
        new = self._ask("new", request, Inspected)
        if new.result.passed:
            self._records.count(new.result)
        if new.problems or new.result.failed:
            self._compare(inspection, new, self._ask("old", request, Inspected))
        if inspection.needs_own_process and not inspection.is_certain:
            self._tests.harness.session("new", self._file, generated=True).restart()
        return True

    def _compare(self, inspection: Inspection, new: Inspected, old: Inspected) -> None:
        call = f"{inspection.function}()"
        if not old.result.passed or not new.result.passed:
            fault = new.result.fault
            if old.result.passed and fault and not (fault.need or fault.unset or new.result.needs):
                message = f"{self.application.name} no longer starts."
                self._prove(inspection, call, message, f"raises {fault}", fault.is_slip)
            elif not new.result.passed:
                self._say_why(new.result)
            return
        needs = [need for need in new.result.needs if need not in old.result.needs]
        lacks_something = bool(needs or {*new.result.unset} - {*old.result.unset})
        for problem in [problem for problem in new.problems if problem not in old.problems][:MOST_PROBLEMS]:
            check = f"problems = {call}; assert {problem!r} not in problems, problems"
            is_certain = inspection.is_certain and not (lacks_something or self._is_a_new_file(problem))
            self._prove(inspection, check, f"{problem}.", new.problems[problem], is_certain)

    def _is_a_new_file(self, problem: str) -> bool:
        """A new file among the templates may be written for another engine."""
        change = self._tests.change
        added = (path for path in change.changed_paths if change.old and path not in change.old.tracked)
        return any(problem.endswith(f"{basename(path)} does not compile") for path in added)

    def _prove(
        self, inspection: Inspection, check: str, message: str, details: str, is_certain: bool
    ) -> None:
        ground = Ground.ALWAYS_WRONG if is_certain else Ground.SUSPICION
        now = " ".join(details.split())[:LONGEST_DETAILS] or None
        promise = Symptom(inspection.kind, ground, message=message, now=now)
        source, host = f"def test_inspection():\n    {check}", f"{self._file}::test_inspection"
        case = Case(source, host, shown=inspection.shown, promise=promise)
        self._records.prove(case, f"{message} {details}", inspection.concerns)

    @functools.cached_property
    def _listings(self) -> tuple[Listing, Listing]:
        new, old = on_both(lambda side: self._ask(side, ListRoutes(self.test, self._seconds_left), Listing))
        if not new.result.passed:
            self._say_why(new.result)
        elif old.result.passed:
            self._records.interface += changes_between(self.application, self._own(old), self._own(new))
        return new, old

    def _say_why(self, result: TestResult) -> None:
        if not self._has_said_why:
            self._has_said_why = True
            self._records.note(f"{self.application.name} {NOT_STARTED}: {result.error}.")

    def _ask(self, side: Side, request: Request[Reply], reply: type[Reply]) -> Reply:
        harness = self._tests.harness
        add_to_harness(self._tests, self.application)
        self._tests.pool.announce("entry points")
        try:
            return harness.session(side, self._file, generated=True).ask(request, self._tests.deadline)
        except (WorkerDied, WorkerError) as error:
            if not self._seconds_left:
                raise
            return reply(TestResult(self._file, TestStatus.FAILED, Fault(str(error))))

    @property
    def _seconds_left(self) -> float:
        return max(self._tests.deadline - time.monotonic(), 0)
