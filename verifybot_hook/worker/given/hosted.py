"""Runs a model's test in place of one of the project's. Each input is a whole run, with fresh fixtures."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from ..harness import assertions, session
from ..imports import loading
from ..protocol import GivenAccount, GivenTest, HostedSearch, TestStatus
from ..timer import TooSlow
from ..variations.bodies import HOOK, Body, blocks_of, call_hook
from .drawing import ArgumentWriter, Stop, drive, import_hypothesis, is_starved
from .watching import error_text, fixed_names, is_check, patching, statement_at, variables_in

LEAST_ATTEMPTS = 3


def run(
    host: str,
    source: str,
    drawing: GivenTest,
    places: Sequence[str],
    hypothesis_path: Sequence[str],
    examples: int,
    seed: int,
    seconds: float,
    limit: float,
) -> HostedSearch:
    body = Body.of(host, limit)
    if body is None:
        return HostedSearch(fault=f"{host} is not there to run it")
    if "hypothesis" in drawing.code:
        import_hypothesis(hypothesis_path)
    search = _HostedRun(body, source, places, seconds, limit)
    modules = {getattr(each, "__dict__", {}).get("__file__"): each for each in list(sys.modules.values())}
    fixed = [
        name
        for path, _, qualname in (place.partition("::") for place in places)
        if (module := modules.get(loading.absolute(path)))
        for name in fixed_names(module, qualname)
    ]
    try:
        drive(drawing, search.attempt, examples, seed, body.function.__globals__)
    except Stop:
        pass
    except (Exception, SystemExit, TooSlow) as error:
        search.result.starved = is_starved(error)
        if not (search.result.failed or search.result.starved):
            search.result.fault = error_text(error)
    search.result.fault = patching(fixed) or search.result.fault
    search.result.imports = sorted(search.writer.imports)
    return search.result


class _HostedRun:
    """The test's body calls it by the name HOOK."""

    def __init__(self, body: Body, source: str, places: Sequence[str], seconds: float, limit: float) -> None:
        self._body, self._source, self._places, self._limit = body, source, set(places), limit
        self._deadline = time.monotonic() + seconds
        self.writer, self.result = ArgumentWriter(), HostedSearch()

    def attempt(self, _: object, **drawn: Any) -> None:
        result = self.result
        if result.attempts >= LEAST_ATTEMPTS and time.monotonic() > self._deadline:
            raise Stop
        self.drawn, arguments = drawn, self.writer.arguments(drawn)
        self._error: BaseException | None = None
        self._account, self._asserted, self._began = GivenAccount(), False, False
        ran = self._body.run(self._statements(), self, self._limit)
        places = [each for each in ran.reach.entered if each in self._places]
        entered = bool(places or not self._places)
        if not result.failed:
            result.places = list(dict.fromkeys([*result.places, *places]))
        result.attempts += 1
        result.entered += entered
        result.unprintable |= arguments is None
        result.lines_in = {
            path: sorted({*result.lines_in.get(path, ()), *ran.reach.lines.get(path, ())})
            for path in {*result.lines_in, *ran.reach.lines}
        }
        if not self._began or (self._error and ran.needs):
            result.fault = f"it {ran.needs[0]}, which is not allowed" if self._began else str(ran.fault)
            raise Stop
        if self._error is None:
            result.checked += entered and self._asserted
            if entered and self._asserted and arguments is not None:
                result.samples = [arguments]
        elif session.status_after(self._error) is not TestStatus.SKIPPED:
            result.places = places
            self._note_failure(self._error, entered, arguments)

    def _note_failure(self, error: BaseException, entered: bool, arguments: str | None) -> None:
        result, hangs = self.result, isinstance(error, TooSlow)
        if hangs and result.failed:
            raise Stop
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        in_project = any(loading.in_project(file) and not loading.is_test_file(file) for file in files)
        asserts = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        result.failed, result.hangs, result.arguments, result.account = True, hangs, arguments, self._account
        result.in_test = not (entered and (asserts or in_project))
        raise Stop if hangs else AssertionError  # On that, Hypothesis shrinks the input.

    def _statements(self) -> list[ast.stmt]:
        function = ast.parse(self._source).body[0]
        wrapper = ast.parse(f"with {HOOK}.playing(): pass").body[0]
        assert isinstance(function, loading.Function) and isinstance(wrapper, ast.With)
        _announce_checks(function.body)
        assertions.add_messages(function)
        drawn = [ast.parse(f"{name} = {HOOK}.drawn[{name!r}]").body[0] for name in self.drawn]
        wrapper.body = function.body
        return [*self._body.fetching(function), *drawn, wrapper]

    def fixture(self, name: str) -> Any:
        return session.current().driver.fixture(name)

    def check(self) -> None:
        self._asserted = True

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        """The error is kept from the runner, so that the fixtures end as after a pass."""
        self._began = True
        try:
            yield
        except BaseException as error:
            self._error, code = error, self._body.function.__code__
            frame, line = next(
                step for step in traceback.walk_tb(error.__traceback__) if step[0].f_code is code
            )
            statement = statement_at(self._source, line)
            variables = variables_in(frame, [*self.drawn, *re.findall(r"(?<![.\w])\w+(?![.\w])", statement)])
            self._account = GivenAccount(error=error_text(error), statement=statement, variables=variables)


def _announce_checks(block: list[ast.stmt]) -> None:
    for statement in list(block):
        for inner in blocks_of(statement):
            _announce_checks(inner)
        heads = getattr(statement, "items", [] if blocks_of(statement) else [statement])
        if any(is_check(node) for head in heads for node in ast.walk(head)):
            block.insert(block.index(statement), call_hook("check"))
