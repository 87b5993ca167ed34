"""Searches with Hypothesis tests, alone or in a host, and makes a case of what they find."""

from __future__ import annotations

import ast
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from ...evidence import AddedTest, Fact, Failure, Ground, Kind, Target, Trust
from ...execution import Side, Worker, WorkerDied, WorkerError, place_of
from ...experiment import Case, Harness, History, Proof
from ...experiment.case import is_built_in
from ...experiment.proof import SECONDS_TO_HANG
from ...syntax import syntax
from ...worker.protocol import (
    ContradictGiven,
    ExplainGiven,
    GivenAccount,
    GivenSearch,
    GivenTest,
    Place,
    Reply,
    Request,
    RunGiven,
)
from . import cases
from .cutting import Host

EXAMPLES = 100
FAILED_CHECKS = ("AssertionError", "Failed")
SEARCH_SECONDS, HOSTED_SEARCH_SECONDS, LONGEST_SEARCH_SECONDS = 1.5, 0.6, 8.0
GRACE_SECONDS = 1.0
SECONDS_TO_HANG_IN_A_HOST = 4.5  # A little more than the search gives an input.


@dataclass(frozen=True)
class Counterexample:
    case: Case
    call: str  # The last call of the function before the failure, or the steps that lead to it.
    account: GivenAccount
    now: str | None = None
    before: str | None = None
    inherited: bool = False  # The old code fails on the same input.
    reproduce: str = ""  # Once it has replayed.

    def failure(self, kind: Kind, ground: Ground, message: str) -> Failure:
        return Failure(
            kind=kind,
            ground=ground,
            trust=Trust.VALID,
            message=message,
            call=self.call,
            reproduce=self.reproduce,
            before=self.before,
            now=self.now,
            inherited=self.inherited,
            test=None if self.case.has_built_in_host else self.case.host,
            facts=frozenset({Fact.OUR_START_UP} if self.case.has_built_in_host else ()),
        )

    @property
    def exception(self) -> str | None:
        """Its class. None for an assertion that failed, and for a call that was slow."""
        name = self.account.error.partition(":")[0]
        is_check = name in FAILED_CHECKS and not self.account.raised_by_project
        return None if self.case.limit or is_check else name

    @property
    def is_crash(self) -> bool:
        return self.exception is not None

    def __str__(self) -> str:
        words = self.account.error.partition(": ")[2]
        if self.case.limit:
            outcome = f"has not returned after {self.case.limit:g} s"
        elif not self.is_crash:
            outcome = f"fails ({words})" if words else "fails"
        else:
            outcome = f"raises {self.account.error}"
        variables = f" with {', '.join(self.account.variables)}" if self.account.variables else ""
        return f"`{self.account.statement}` {outcome}{variables}"


class GivenRunner:
    """A test that runs alone is about the first of the `targets`. One with a host is about any of them."""

    def __init__(self, harness: Harness, targets: Sequence[Target]) -> None:
        self._harness, self._pool, self._target = harness, harness.pool, targets[0]
        # A class body or a constant is not entered, so then any test may be about it.
        self._entered = [
            target for target in targets if target.new.is_function and targets[0].new.is_function
        ]

    def host(self, test: GivenTest, side: Side = "new") -> Host | None:
        has_side = side == "new" or self._pool.change.old is not None
        return host_named(self._harness, test.host, side) if has_side else None

    def search(
        self, tests: Sequence[GivenTest], deadline: float, side: Side, examples: int, seed: int = 0
    ) -> list[GivenSearch]:
        """Those that run alone share a fork, as importing Hypothesis costs more than a search."""
        needs_worker = time.monotonic() < deadline and not all(test.host for test in tests)
        with self._pool.worker(self._target, side) if needs_worker else nullcontext() as worker:
            return [self._search(test, worker, deadline, side, examples, seed) for test in tests]

    def _search(
        self, test: GivenTest, worker: Worker | None, deadline: float, side: Side, examples: int, seed: int
    ) -> GivenSearch:
        pool, host = self._pool, self.host(test, side)
        if test.host and not host:
            return GivenSearch(fault="the test whose place it takes is gone")
        if (left := deadline - time.monotonic()) <= 0:
            return GivenSearch(out_of_time=True)
        least = HOSTED_SEARCH_SECONDS if host else SEARCH_SECONDS
        seconds = min(max(least, pool.config.budget / 20), LONGEST_SEARCH_SECONDS)
        patience = min(left / 3, seconds) if host else min(left / 2, seconds * 8)
        source, test = (
            (ast.unparse(cases.standing_in(test, host)), cases.drawing(test)) if host else ("", test)
        )
        places = [_place(target, side) for target in (self._entered if host else [self._target])]
        if host and side == "old":  # It may pass by another way, if the function that it enters now is new.
            places = []
        path = pool.hypothesis_path(self._target.new.path) if "hypothesis" in test.code or not host else []
        request = RunGiven(test, source, places, path, examples, seed, seconds, patience)
        try:
            if worker and not host:
                return worker.request(request, min(left + GRACE_SECONDS, seconds * 10))
            session = self._harness.session(side, test.host, generated=True)
            found = session.ask(request, deadline)
        except WorkerDied as death:
            is_late = death.timed_out if host else time.monotonic() > deadline
            return GivenSearch(out_of_time=True) if is_late else GivenSearch(fault=f"its process {death}")
        except WorkerError as error:
            return GivenSearch(fault=error.last_line)
        if found.hangs or found.fault:  # It may have left the process in a bad state.
            session.restart()
        if side == "old" and found.failed and self._entered and not found.lines:
            found.entered = 0
        return found

    def counterexample(self, test: GivenTest, found: GivenSearch, deadline: float) -> Counterexample | None:
        """None if it does not replay. In a host that takes long, so the caller has still to prove it."""
        if host := self.host(test):
            # With these the reproducer outlives a tidying of the host file's imports.
            imports, arguments = [*cases.standard_imports(host), *found.imports], found.arguments or ""
            source = ast.unparse(cases.standing_in(test, host, arguments, imports))
            case = Case(source, host.name, limit=SECONDS_TO_HANG_IN_A_HOST if found.hangs else 0)
            return Counterexample(case, cases.beside(test, host, arguments, found.imports), found.account)
        script = (
            None if found.arguments is None else cases.plain_script(test, [found.arguments], found.imports)
        )
        script = script or cases.seeded_script(test, found.examples, found.seed)
        case = Case(script, limit=SECONDS_TO_HANG if found.hangs else 0)
        proven = Proof(self._harness, self._target, deadline).replay(case, History.UNKNOWN)
        if proven is None:
            return None
        now = self._account(script, "new")
        before = self._account(script, "old") if self._target.old else GivenAccount()
        now.statement = now.statement or test.name
        example = Counterexample(
            case, now.call or test.name, now, inherited=proven.inherited, reproduce=proven.reproduce
        )
        if found.arguments is not None and not syntax(now.call).body:
            # One call says little if an object had to be built for it.
            return replace(example, call=cases.steps(test, found.arguments, now.statement))
        differs = before.call == now.call and before.result != now.result
        return replace(example, now=now.result, before=before.result if differs else None)

    def as_added(self, test: GivenTest, found: GivenSearch) -> AddedTest | None:
        """A test with a host in the project, on an input that it passed."""
        if found.samples and not (found.failed or is_built_in(test.host)) and (host := self.host(test)):
            return AddedTest(host.name, cases.beside(test, host, found.samples[-1], found.imports))
        return None

    def contradicting_call(self, test: GivenTest, seen_calls: Sequence[str]) -> str | None:
        """A call from the project's tests or docs on which `test` fails, on the old code if there is any."""
        if not seen_calls:
            return None
        side: Side = "old" if self._target.old else "new"
        path = self._pool.hypothesis_path(self._target.new.path)
        return self._ask(side, ContradictGiven(test, _place(self._target, side), path, seen_calls[:20]))

    def _account(self, script: str, side: Side) -> GivenAccount:
        return self._ask(side, ExplainGiven(script, _place(self._target, side))) or GivenAccount()

    def _ask(self, side: Side, request: Request[Reply]) -> Reply | None:
        """None if the worker could not answer."""
        with suppress(WorkerDied, WorkerError), self._pool.worker(self._target, side) as worker:
            return worker.request(request, 10)
        return None


def host_named(harness: Harness, test: str, side: Side = "new") -> Host | None:
    """One of the project's tests, or of our own."""
    file = test.partition("::")[0]
    if own := harness.built_in.get(file):
        return Host.in_source(own.source, test)
    return Host.named(harness.pool.tree(side), test) if file in harness.files else None


def as_check(test: GivenTest, found: GivenSearch) -> str | None:
    """A test that runs alone, on the inputs that it passed, as a script."""
    is_sound = found.samples and not (found.failed or test.host)
    return cases.plain_script(test, found.samples, found.imports) if is_sound else None


def _place(target: Target, side: Side) -> Place:
    return place_of(target.old if side == "old" and target.old else target.new)
