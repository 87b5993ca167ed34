"""Runs variations of a test, and notes what each step gave and what it left behind."""

from __future__ import annotations

import ast
import contextlib
import gc
import io
import re
import time
import traceback
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..causes.faults import explain
from ..harness import session
from ..imports import loading
from ..protocol import PRINTED, Fault, Observed, StepKind, TestResult, TestStatus
from ..serving import server
from ..timer import TooSlow
from .bodies import HOOK, Body, blocks_of, call_hook, step_name
from .leaves import Leaves, kind_of


def run_variations(
    test: str,
    sources: Sequence[str],
    steps: Sequence[str],
    views: Sequence[str],
    imports: Mapping[str, str],
    limit: float,
    patience: float,
) -> list[Observed]:
    body, deadline = Body.of(test, max(limit, patience)), time.monotonic() + patience
    observed: list[Observed] = []
    for position, source in enumerate(sources):
        server.mark(position)
        if body is None:
            observed.append(Observed(TestResult(test, TestStatus.SKIPPED)))
        elif not observed or (
            time.monotonic() < deadline and observed[-1].result.status is not TestStatus.TIMED_OUT
        ):
            observed.append(Observer(views, imports).play(body, source, steps, limit))
    return observed


class Observer:
    def __init__(self, views: Sequence[str], imports: Mapping[str, str]) -> None:
        self._views, self._imports = views, imports
        self._watcher, self._driver = session.current().watcher, session.current().driver
        self._seen: dict[str, dict[str, Any]] = {}
        self._queries: dict[str, int] = {}
        self._step: str | None = None
        self._fault: Fault | None = None
        self._ended, self._queries_before = False, 0
        self._output = io.StringIO()

    def play(self, body: Body, source: str, steps: Collection[str], limit: float) -> Observed:
        self._test, function = body.test, ast.parse(source).body[0]
        assert isinstance(function, loading.Function)
        self.instrument(function.body, steps)
        wrapper = ast.parse(f"with {HOOK}.playing(): pass").body[0]
        assert isinstance(wrapper, ast.With)
        wrapper.body = [*function.body, call_hook("end", "locals(), globals()")]
        result = body.run([*body.fetching(function), wrapper], self, limit)
        if result.status is not TestStatus.TIMED_OUT:
            # What fixtures assert as they end is set aside too.
            status = (
                TestStatus.FAILED if self._fault else TestStatus.PASSED if self._ended else TestStatus.SKIPPED
            )
            result.status, result.fault = status, self._fault
        return Observed(result, self._step, self._seen, self._queries)

    def instrument(self, block: list[ast.stmt], steps: Collection[str]) -> None:
        for statement in list(block):
            for inner in blocks_of(statement):
                self.instrument(inner, steps)
            if (name := step_name(statement)) in steps:
                at = block.index(statement)
                block[at : at + 1] = [
                    call_hook("begin", repr(name)),
                    statement,
                    call_hook("see", "locals(), globals()"),
                ]

    def fixture(self, name: str) -> Any:
        return self._driver.fixture(name)

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        try:
            with contextlib.redirect_stdout(self._output):
                yield
        except TooSlow:
            raise
        except BaseException as error:
            self._fault = None if session.status_after(error) is TestStatus.SKIPPED else explain(error)
            traceback.clear_frames(error.__traceback__)  # A coroutine that they hold is dropped now.
            gc.collect(0)

    def begin(self, step: str) -> None:
        self._step, self._queries_before = step, self._watcher.queries

    def see(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        step = self._step or ""
        self._queries[step] = self._watcher.queries - self._queries_before
        value = local_names[step]
        if kind_of(value) is StepKind.COMMAND and isinstance(value.exception, Exception):
            raise value.exception  # Its runner has caught what a user would see as a traceback.
        with self._unwatched():
            leaves = Leaves({**global_names, **local_names})
            leaves.read(step)
        self._seen[step], self._step = leaves.found, None

    def end(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        self._ended = True
        with self._unwatched():
            names = {**global_names, **local_names}
            for statement in self._imports.values():
                with contextlib.suppress(Exception):
                    exec(statement, names)
            for name in self._driver.fixture_names(self._test):
                if name not in names and any(re.search(rf"\b{name}\b", view) for view in self._views):
                    names[name] = self.fixture(name)
            leaves = Leaves(names)
            for view in self._views:
                leaves.read(view, rows=True)
        self._seen[""] = {PRINTED: self._output.getvalue(), **leaves.found}

    @contextlib.contextmanager
    def _unwatched(self) -> Iterator[None]:
        """Looking at a value may run the project's code, which is no part of the test."""
        self._watcher.counts()
        yield
        self._watcher.forget_latest()
