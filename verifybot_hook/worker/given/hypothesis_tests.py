"""Runs one Hypothesis test, a model's or the project's, seeded and bounded."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import inspect
import os
import re
import sys
import time
import traceback
import types
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .. import finder, server
from ..confinement import guard
from ..protocol import GivenAccount, GivenSearch, GivenTest, Place
from ..sources import Writer
from ..timer import TooSlow, time_limit
from .watching import TEST_FILE, Watch, shown, tidy

Json = dict[str, Any]
TEST_MODULE = "verifybot_property"
SECONDS_PER_EXAMPLE = 1.0
MOST_SAMPLES = 60
LONGEST_SAMPLE = 600


class _Stop(BaseException):
    """Leaves Hypothesis at once, without shrinking."""


class _ArgumentWriter(Writer):
    """Writes source that goes into the test's own module."""

    def name(self, module: str, qualname: str) -> str:
        if module == "datetime":  # In the test, that name may be the module or the class.
            self.imports.add("import datetime as datetime_")
            return f"datetime_.{qualname}"
        return qualname if module == TEST_MODULE else super().name(module, qualname)


class _Search:
    """Stands between Hypothesis and the test's body, and keeps the score."""

    def __init__(self, watch: Watch, seconds: float, patience: float) -> None:
        self.watch = watch
        self.deadline = time.monotonic() + patience
        self.processor_deadline = time.process_time() + seconds
        self.writer = _ArgumentWriter()
        self.samples: dict[str, None] = {}
        self.result = GivenSearch()

    def attempt(self, body: Callable[..., Any], *given: Any, **drawn: Any) -> None:
        from hypothesis.errors import UnsatisfiedAssumption

        if time.monotonic() > self.deadline or time.process_time() > self.processor_deadline:
            self.result.out_of_time = True
            raise _Stop
        arguments = self._as_source(drawn)  # Before the body can change them.
        self.result.attempts += 1
        try:
            with time_limit(SECONDS_PER_EXAMPLE), self.watch.watching():
                _finish(body(*given, **drawn))
        except UnsatisfiedAssumption:
            raise
        except (Exception, SystemExit, TooSlow) as error:
            self._blame(error, arguments)
            raise
        except BaseException as error:
            if type(error).__name__ != "Failed":  # From pytest.raises.
                raise
            self._blame(AssertionError(), arguments)
            raise AssertionError from error
        finally:
            self.result.entered += self.watch.entered
        if self.watch.entered and self.watch.asserted:
            self.result.checked += 1
            if arguments is not None and len(arguments) < LONGEST_SAMPLE and len(self.samples) < MOST_SAMPLES:
                self.samples[arguments] = None

    def _as_source(self, drawn: Json) -> str | None:
        try:
            return ", ".join(f"{name}={self.writer.write(value)}" for name, value in drawn.items())
        except Exception:
            self.result.unprintable = True
            return None

    def _blame(self, error: BaseException, arguments: str | None) -> None:
        """Records a failure of the function, or stops at a fault of the test."""
        frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        in_project = any(
            self.watch.is_target(code) or code.co_filename.startswith(server.TREE) for code in frames
        )
        if isinstance(error, (TooSlow, MemoryError)):
            fault = "it is too slow or too large"
        elif guard.needs:
            fault = f"it {guard.needs[0]}, which is not allowed"
        elif not self.watch.entered:
            fault = f"{_error_text(error)}, before the function was called"
        elif not (in_project or isinstance(error, AssertionError)):
            fault = f"{_error_text(error)}, in the test's own code"
        else:
            self.result.failed, self.result.arguments = True, arguments
            return
        if not self.result.failed:
            self.result.fault = f"with ({(arguments or '')[:200]}) {fault}"
        raise _Stop


def run(
    test: GivenTest,
    place: Place,
    hypothesis_path: Sequence[str],
    examples: int,
    seed: int,
    seconds: float,
    patience: float,
) -> GivenSearch:
    """Searches for `seconds` of processor time, or `patience` seconds on the clock.

    The last failing call is the smallest, so nothing of Hypothesis's report is parsed.
    """
    _import_hypothesis(hypothesis_path)
    search = _Search(Watch(place, test.code), seconds, patience)
    guard.needs.clear()
    fixed = _fixed_names(place)
    try:
        _drive(test, search.attempt, examples, seed)
    except _Stop:
        pass
    except (Exception, SystemExit, TooSlow) as error:
        if type(error).__name__ in ("FailedHealthCheck", "Unsatisfiable"):
            search.result.starved = True
        elif not search.result.failed:
            search.result.fault = _error_text(error)
    now = _fixed_names(place)
    if patched := [name for name, value in fixed.items() if now.get(name) is not value]:
        search.result.fault = f"it patches `{patched[0]}`"
    imports, lines = sorted(search.writer.imports), sorted(search.watch.lines)
    return replace(
        search.result,
        samples=list(search.samples),
        imports=imports,
        lines=lines,
        examples=examples,
        seed=seed,
    )


def explain(script: str, place: Place) -> GivenAccount:
    """What a stand-alone test does: its last call of the function, and any assertion that fails."""
    watch = Watch(place, script, describe=True)
    told = GivenAccount()
    try:
        with time_limit(SECONDS_PER_EXAMPLE * 3), watch.watching():
            _execute(script)
    except BaseException as error:
        steps = list(traceback.walk_tb(error.__traceback__))
        raised = any(watch.is_target(frame.f_code) for frame, _ in steps)
        if raised and watch.calls:
            watch.calls[-1][1] = f"raises {_error_text(error)}"
        own = [step for step in steps if step[0].f_code.co_filename == TEST_FILE]
        frame, line = next(step for step in reversed(own) if step[0].f_code.co_name != "raises")
        statement = _statement_at(script, line)
        relevant = {*inspect.getargs(frame.f_code).args, *re.findall(r"\w+", statement)} - {"self"}
        variables = frame.f_locals.items() if frame.f_code.co_name != "<module>" else ()
        values = [f"{k} = {shown(v)}" for k, v in variables if k in relevant and not callable(v)]
        named = [text for text in values if not re.fullmatch(r"\w+ = <\w+>", text)]
        told = GivenAccount(error=_error_text(error), statement=statement, variables=named[:8])
    call, result = watch.calls[-1] if watch.calls else (None, None)
    return replace(told, call=call, result=result)


def contradicted(
    test: GivenTest, place: Place, hypothesis_path: Sequence[str], seen_calls: Sequence[str]
) -> str | None:
    """A call from the project's tests or docs that is within the test's range and breaks it, if there is one.

    Only a test whose parameters are named after the function's own can be put to such a call.
    """
    _import_hypothesis(hypothesis_path)
    drawn: list[Json] = []
    bodies: list[Callable[..., Any]] = []

    def collect(body: Callable[..., Any], **arguments: Any) -> None:
        bodies.append(body)
        drawn.append(arguments)

    _drive(test, collect, 100, 0)
    for source in seen_calls:
        watch = Watch(place, "", describe=True)
        with contextlib.suppress(Exception, SystemExit, TooSlow), time_limit(1), watch.watching():
            exec(source, dict(vars(sys.modules[place.module])))
        seen = {name: value for name, value in watch.arguments.items() if name in drawn[0]}
        if seen and len(seen) == len(drawn[0]) and all(_among(seen[n], [d[n] for d in drawn]) for n in seen):
            try:
                with contextlib.suppress(TooSlow), time_limit(SECONDS_PER_EXAMPLE):
                    _finish(bodies[0](**seen))
            except Exception as error:
                if isinstance(error, AssertionError):
                    return watch.calls[0][0]
    return None


def _fixed_names(place: Place) -> Json:
    """The functions, classes and constants beside the function, which no honest test replaces."""
    module = sys.modules[place.module]
    owner = getattr(module, place.qualname.partition(".")[0], None)
    names = {**vars(module), **(vars(owner) if isinstance(owner, type) else {})}
    public = {
        name for name, value in names.items() if name.isupper() and name[0] != "_" and value is not None
    }
    return {name: value for name, value in names.items() if name in public or callable(value)}


def _among(value: Any, drawn: list[Any]) -> bool:
    """Whether the strategy that drew these could well have drawn `value`; strategies cannot be asked."""
    alike = [other for other in drawn if type(other) is type(value)]
    if not alike or value in alike:
        return bool(alike)
    if isinstance(value, (str, bytes, list, tuple, set, frozenset, dict)):
        items = [item for other in alike for item in other]
        return _among(len(value), [len(other) for other in alike]) and all(_among(i, items) for i in value)
    try:
        return bool(min(alike) <= value <= max(alike))
    except (TypeError, ArithmeticError):
        return False


def _import_hypothesis(path: Sequence[str]) -> None:
    sys.path += [folder for folder in path if folder not in sys.path]
    with finder.standard_library_first():
        importlib.import_module("hypothesis.strategies")


def _drive(test: GivenTest, attempt: Callable[..., None], examples: int, seed: int) -> None:
    import hypothesis as h

    sys.path += [os.path.join(server.TREE, folder) for folder in test.folders]
    with time_limit(SECONDS_PER_EXAMPLE * 5):
        module = _execute(test.code)
    function = getattr(getattr(module, test.owner, module), test.name)
    given = [getattr(module, test.owner)()] if test.owner else []
    if not hasattr(function, "hypothesis"):
        attempt(function, *given)
        return
    body = function.hypothesis.inner_test

    @functools.wraps(body)
    def attempt_body(*arguments: Any, **drawn: Any) -> None:
        instance = [drawn.pop("self")] if given and "self" in drawn else []
        attempt(body, *instance, *arguments, **drawn)

    function.hypothesis.inner_test = attempt_body
    settings = h.settings(
        max_examples=examples,
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        verbosity=h.Verbosity.quiet,
        phases=[h.Phase.explicit, h.Phase.generate, h.Phase.shrink],
        suppress_health_check=[check for check in h.HealthCheck if check.name != "filter_too_much"],
    )
    h.seed(seed)(settings(function))(*given)


def _execute(code: str) -> types.ModuleType:
    module = sys.modules[TEST_MODULE] = types.ModuleType(TEST_MODULE)
    exec(compile(code, TEST_FILE, "exec", dont_inherit=True), vars(module))
    return module


def _finish(result: Any) -> None:
    if inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)


def _error_text(error: BaseException) -> str:
    words = tidy(str(error).replace(server.TREE, "").partition("\n")[0])
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def _statement_at(script: str, line: int) -> str:
    statements = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.stmt)]
    around = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
    return ast.unparse(around[-1]).partition("\n")[0]
