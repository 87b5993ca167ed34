"""Runs variations of a test, and notes what each step gave and what it left behind."""

from __future__ import annotations

import ast
import contextlib
import gc
import io
import re
import time
import traceback
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .. import pins
from ..adapters.base import caught
from ..causes.faults import explain
from ..harness import session
from ..protocol import OUTPUT, Fault, Observed, StepKind, TestResult, TestStatus, observed
from ..serving import server
from ..timer import TooSlow
from ..values import comparison
from .bodies import Body, Player, blocks_of, call_hook, function_of, step_name
from .steps import kind_of

# A response's body, as the frameworks' test clients give it.
JSON_BODIES = ("{}.json()", "{}.json", "{}.data")
TEXT_BODIES = ("{}.content.decode()", "{}.data.decode()", "{}.content", "{}.data")
UNREAD = "<unread>"


def run_variations(
    test: str,
    sources: Sequence[str],
    steps: Sequence[str],
    views: Sequence[str],
    imports: Mapping[str, str],
    limit: float,
    patience: float,
    moment: float,
    seed: int,
) -> list[Observed]:
    body, deadline = Body.of(test, max(limit, patience)), time.monotonic() + patience
    answers: list[Observed] = []
    for position, source in enumerate(sources):
        server.mark(position)
        if body is None:
            answers.append(observed(TestResult(test, TestStatus.SKIPPED)))
        elif not answers or (time.monotonic() < deadline and not answers[-1].stalled):
            with pins.pinned(moment, seed + position):
                answers.append(Observer(views, imports).play(body, source, steps, limit))
    return answers


class Observer(Player):
    def __init__(self, views: Sequence[str], imports: Mapping[str, str]) -> None:
        self._views, self._imports = views, imports
        self._watcher, self._driver = session.current().watcher, session.current().driver
        self._seen: dict[str, Any] = {}
        self._effects: dict[str, Any] = {}
        self._queries: dict[str, int] = {}
        self._step = ""
        self._fault: Fault | None = None
        self._ended, self._queries_before = False, 0
        self._output = io.StringIO()

    def play(self, body: Body, source: str, steps: Collection[str], limit: float) -> Observed:
        self._test, function = body.test, function_of(source)
        self.instrument(function.body, steps)
        function.body.append(call_hook("end", "locals(), globals()"))
        result = body.play(function, self, limit)
        if result.status is not TestStatus.TIMED_OUT:
            # What fixtures assert as they end is set aside too.
            status = (
                TestStatus.FAILED if self._fault else TestStatus.PASSED if self._ended else TestStatus.SKIPPED
            )
            result.status, result.fault = status, self._fault
        return replace(
            observed(result),
            seen=self._seen,
            effects=self._effects,
            stopped_at=self._step,
            queries=self._queries,
        )

    def instrument(self, block: list[ast.stmt], steps: Collection[str]) -> None:
        for statement in list(block):
            for inner in blocks_of(statement):
                self.instrument(inner, steps)
            if (name := step_name(statement)) in steps:
                at = block.index(statement)
                block[at : at + 1] = [call_hook("begin", repr(name)), statement, call_hook("see", name or "")]

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        try:
            # The tests' settings may turn a warning into an error, which no user would meet.
            with contextlib.redirect_stdout(self._output), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except TooSlow:
            raise
        except BaseException as error:
            is_skipped = session.status_after(error) is TestStatus.SKIPPED
            self._fault = None if is_skipped else explain(error, in_variation=True)
            traceback.clear_frames(error.__traceback__)  # A coroutine that they hold is dropped now.
            gc.collect(0)

    def begin(self, step: str) -> None:
        self._step, self._queries_before = step, self._watcher.queries
        caught.clear()

    def see(self, value: Any) -> None:
        step = self._step
        self._queries[step] = self._watcher.queries - self._queries_before
        if kind_of(value) is StepKind.COMMAND and isinstance(value.exception, Exception):
            raise value.exception  # Its runner has caught what a user would see as a traceback.
        if kind_of(value) is StepKind.REQUEST and value.status_code == 500 and caught:
            raise caught[-1]  # The framework has turned it into that response.
        with self._unwatched():
            self._seen |= _parts_of(step, value)
        self._step = ""

    def end(self, local_names: dict[str, Any], global_names: dict[str, Any]) -> None:
        self._ended = True
        with self._unwatched():
            names = {**global_names, **local_names, "files_in": comparison.files_in}
            for statement in self._imports.values():
                with contextlib.suppress(Exception):
                    exec(statement, names)
            for name in self._driver.fixture_names(self._test):
                if name not in names and any(re.search(rf"\b{name}\b", view) for view in self._views):
                    names[name] = self.fixture(name)
            views = {view: _as_rows(_read(view, names)) for view in self._views}
        self._effects = {OUTPUT: comparison.describe(self._output.getvalue()), **views}

    @contextlib.contextmanager
    def _unwatched(self) -> Iterator[None]:
        """Looking at a value may run the project's code, which is no part of the test."""
        self._watcher.counts()
        yield
        self._watcher.forget_latest()


def _parts_of(step: str, value: Any) -> dict[str, Any]:
    """What a test could assert of a step's value, by expression."""
    names, kind = {step: value}, kind_of(value)
    if kind is not StepKind.REQUEST:
        parts = [step] if kind is StepKind.CALL else [f"{step}.exit_code", f"{step}.output"]
        return {part: _read(part, names) for part in parts}
    location = f"{step}.headers.get('Location')"
    seen = {f"{step}.status_code": int(value.status_code), location: _read(location, names)}
    is_json = "json" in str(getattr(value, "headers", {}).get("Content-Type"))
    for body in (template.format(step) for template in (*(JSON_BODIES if is_json else ()), *TEXT_BODIES)):
        if (described := _read(body, names)) not in (UNREAD, ["callable", UNREAD]):
            return seen | {body: described}
    return seen


def _read(expression: str, names: dict[str, Any]) -> Any:
    try:
        return comparison.describe(eval(expression, dict(names)), 1)
    except Exception:
        return UNREAD


def _as_rows(described: Any) -> Any:
    """Dictionaries in a list become objects, so only the columns that both versions have are compared."""
    match described:
        case ["list", int(count), *items]:
            return ["list", count, *map(_as_row, items)]
        case ["dict", *tables] if all(isinstance(table, list) for table in tables):
            return ["dict", *([name, _as_rows(rows)] for name, rows in tables)]
    return described


def _as_row(item: Any) -> Any:
    match item:
        case ["dict", *pairs] if all(isinstance(pair, list) for pair in pairs):
            return ["row", {f"{{}}[{key!r}]": value for key, value in pairs}]
    return item
