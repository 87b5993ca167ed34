"""Takes each application through its inspections and its routes: first those near the change, then all."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from posixpath import basename

from ...evidence import Evidence, Failure, Scope, Target
from ...execution import WorkerDied
from ...experiment import Case, Trial
from ...experiment.hosted import HostedRunner
from ...records import InterfaceChange
from ...worker.protocol import Route, TestResult, TestStatus
from ..tests import TestCheck
from ..variations.choosing import answers, ways_into
from . import requests
from .applications import ANY, FINDERS
from .records import Records
from .started import Started

SECONDS_A_CASE, SECONDS_A_TURN = 3.0, 0.5
MOST_AT_ONCE = 12  # Routes that are tried at a commit only because the change may reach any.
MOST_SIBLINGS = 8
REACHES_ANY_ROUTE = re.compile(r"urls|settings|middleware|context_processors|templates/|templatetags/")
Work = Iterator[None]  # It yields between turns.


class EntryPointCheck:
    """One turn at a time."""

    def __init__(self, tests: TestCheck) -> None:
        self._tests, self._records = tests, Records(tests)
        self._work = self._all_work()
        self._swept: set[tuple[str, str, str, str]] = set()
        self._stand_ins: dict[Target, TestResult] = {}
        self.has_work = bool(tests.own and tests.change.old) and tests.pool.config.tests != "off"
        self.is_past_the_near = not self.has_work

    @property
    def has_blocked(self) -> bool:
        return self._records.has_blocked

    @property
    def interface(self) -> list[InterfaceChange]:
        return list(self._records.interface)

    def evidence(self, target: Target, besides: Sequence[Failure]) -> Evidence:
        return replace(self._records.evidence(target, besides), cut_short=not self.is_past_the_near)

    def advance(self) -> None:
        try:
            next(self._work)
        except (StopIteration, WorkerDied):
            self.has_work = False

    def _all_work(self) -> Work:
        found = (application for find in FINDERS for application in find(self._tests))
        applications = [Started(self._tests, application, self._records) for application in found]
        for started in applications:
            yield from self._try(started, is_near_only=True)
        self.is_past_the_near = True
        for started in applications if self._tests.pool.config.is_roomy else ():
            yield
            yield from self._try(started, is_near_only=False)

    def _try(self, started: Started, is_near_only: bool) -> Work:
        application, tests = started.application, self._tests
        paths = [target.new.path for target in tests.own if not target.uses]
        is_due = not is_near_only or self._is_due()
        for inspection in application.inspections:
            is_concerned = any(re.search(inspection.concerns, path) for path in paths)
            if inspection.concerns == ANY and not is_due:
                continue
            if (is_concerned or not is_near_only) and started.inspect(inspection):
                yield
        if not (application.test and is_due):
            return
        routes = [route for route in started.routes() if route.method in ("get", "invoke")]
        yield
        near = self._near(started, is_near_only)
        far = sorted((route for route in routes if route not in near), key=self._nearness, reverse=True)
        if is_near_only:
            far = [route for route in far if any(self._nearness(route))][:MOST_AT_ONCE]
        # A command does more than a page, so it is run only where the change is.
        far = [route for route in far if route.method == "get"]
        for route in near:
            yield from self._sweep(started, route, is_thorough=not started.had(route))
            if application.has_users and not started.had(route):
                yield from self._compare_with_siblings(started, route, routes)
        for route in near:
            yield from self._sweep(started, route, is_thorough=True)
        yield from self._records.prove_advice()
        for is_thorough in (False,) if is_near_only else (False, True):
            for route in far:
                yield from self._sweep(started, route, is_thorough)
            yield from self._records.prove_advice()
        tests.stand_ins |= self._stand_ins  # Only now, so that a fault is shown by its plainest request.

    def _is_due(self) -> bool:
        """Whether the change has a part that the tests and their variations do not show."""
        return bool(self._untested()) or self._reaches_any_route

    def _untested(self) -> list[Target]:
        """Edited functions with lines that no test runs, or whose guards or route are new."""
        return [
            target
            for target in self._tests.own
            if target.comes_first and (self._tests.has_missed_lines(target) or target.redefined)
        ]

    @cached_property
    def _reaches_any_route(self) -> bool:
        edited = (target.new for target in self._tests.own if not (target.uses or target.new.is_function))
        return any(new.scope is Scope.CLASS or REACHES_ANY_ROUTE.search(new.path) for new in edited)

    def _near(self, started: Started, is_near_only: bool) -> list[Route]:
        """New routes, those about a changed class or template, and those that run an edited function."""
        tests, routes = self._tests, started.routes()
        edited = [target for target in tests.own if target.comes_first]
        named = (route for route in routes if started.had(route) and self._nearness(route)[0])
        near = [*(route for route in routes if not started.had(route)), *islice(named, MOST_AT_ONCE)]
        for target in (self._untested() if is_near_only else edited)[:MOST_AT_ONCE]:
            places = [f"::{function.qualname}" for function in ways_into(tests.change, target.new)]
            if reaching := [route for route in routes if answers(route, places)]:
                self._stand_ins.setdefault(target, TestResult(started.test, TestStatus.PASSED, seconds=0.2))
                near += [route for route in reaching if route not in near][:MOST_AT_ONCE]
        # Other methods need a body that works, which is for variations to find. A guard needs none.
        has_guards = started.application.has_users
        return [
            route
            for route in near
            if route.method in ("get", "invoke") or (has_guards and started.had(route))
        ]

    def _nearness(self, route: Route) -> tuple[bool, bool, bool]:
        """Whether it is about a changed class or template, is in a changed file, and is in reach at all."""
        change = self._tests.change
        edited = [target.new for target in self._tests.own if not target.uses]
        source = change.new.text(route.file) or ""
        names_one = any(
            new.qualname in route.handlers or (new.scope is Scope.DATA and basename(new.path) in source)
            for new in edited
        )
        return names_one, route.file in change.changed_paths, self._reaches_any_route

    def _is_first(self, started: Started, route: Route, way: str) -> bool:
        sweep = started.test, route.method, route.pattern, way
        is_first = sweep not in self._swept
        self._swept.add(sweep)
        return is_first

    def _sweep(self, started: Started, route: Route, is_thorough: bool) -> Work:
        """Unless it `is_thorough`, only the ordinary case is run."""
        if not self._is_first(started, route, "thoroughly" if is_thorough else "once"):
            return
        lasting = list(filter(started.had, started.routes())) if route.method == "invoke" else []
        cases = list(requests.cases_for(started.application, started.test, route, lasting))
        if is_thorough and len(cases) == 1 and not self._is_first(started, route, "once"):
            return
        if started.application.is_django and route.method != "get":
            cases = [replace(case, views=["self.rows()"]) for case in cases]
        runner = self._runner(started, on_both_sides=started.had(route))
        ordinary, *others = _run(runner, cases if is_thorough else cases[:1])
        for trial in (ordinary, *(replace(other, parent=ordinary) for other in others)):
            self._records.weigh(runner, trial, route)
        yield

    def _compare_with_siblings(self, started: Started, route: Route, routes: Sequence[Route]) -> Work:
        if not self._is_first(started, route, "beside its siblings"):
            return
        siblings = requests.siblings_of(route, [other for other in routes if started.had(other)])
        cases = [
            requests.as_nobody(started.application, started.test, chosen)
            for chosen in (route, *siblings[:MOST_SIBLINGS])
        ]
        runner = self._runner(started, on_both_sides=False)
        (nobody,) = _run(runner, cases[:1])
        if nobody.new.succeeded(nobody.case.act) and (
            case := requests.open_to_anyone(nobody, _run(runner, cases[1:]))
        ):
            self._records.prove(case, " ".join(route.handlers), re.escape(route.file))
        yield

    def _runner(self, started: Started, on_both_sides: bool) -> HostedRunner:
        old_host, tests = started.test if on_both_sides else None, self._tests
        return HostedRunner(tests.harness, started.test, old_host, SECONDS_A_CASE, tests.deadline)


def _run(runner: HostedRunner, cases: Sequence[Case]) -> list[Trial]:
    trials: list[Trial] = []
    while waiting := cases[len(trials) :]:
        runs = runner.run(waiting, SECONDS_A_TURN)
        trials += [Trial(case, *run) for case, run in zip(waiting, runs, strict=False)]
        if trials[-1].new.stalled:  # Each of the others would take as long.
            break
    return trials
