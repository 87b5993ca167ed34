"""Runs one Hypothesis test, a model's or the project's, seeded and bounded."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..confinement import guard
from ..protocol import GivenAccount, GivenSearch, GivenTest, Place
from ..serving import server
from ..timer import TooSlow, time_limit
from .drawing import SECONDS_PER_EXAMPLE, ArgumentWriter, Stop, drive, execute, import_hypothesis, is_starved
from .watching import TEST_FILE, Watch, error_text, fixed_names, patching, statement_at, variables_in

Json = dict[str, Any]
SHARE_OF_A_HANG = 0.8  # Of the time limit, spent in one call of the function.
MOST_SAMPLES = 60
LONGEST_SAMPLE = 600


class _GivenRun:
    """Wraps the test's body for Hypothesis, and counts what each input did."""

    def __init__(self, watch: Watch, seconds: float, patience: float) -> None:
        self.watch = watch
        self.deadline = time.monotonic() + patience
        self.processor_deadline = time.process_time() + seconds
        self.writer = ArgumentWriter()
        self.samples: dict[str, None] = {}
        self.result = GivenSearch()

    def attempt(self, body: Callable[..., Any], *given: Any, **drawn: Any) -> None:
        from hypothesis.errors import UnsatisfiedAssumption

        if time.monotonic() > self.deadline or time.process_time() > self.processor_deadline:
            self.result.out_of_time = True
            raise Stop
        arguments = self.writer.arguments(drawn)  # Before the body can change them.
        self.result.unprintable |= arguments is None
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

    def _blame(self, error: BaseException, arguments: str | None) -> None:
        """Records a failure of the function, or stops at a fault of the test."""
        frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        in_project = any(
            self.watch.is_target(code) or code.co_filename.startswith(server.TREE) for code in frames
        )
        stalled = (
            isinstance(error, TooSlow) and self.watch.longest_call > SECONDS_PER_EXAMPLE * SHARE_OF_A_HANG
        )
        if stalled and not self.result.failed:
            self.result.failed, self.result.hangs, self.result.arguments = True, True, arguments
            raise Stop  # Each step of shrinking would take as long.
        if isinstance(error, (TooSlow, MemoryError)):
            fault = "it is too slow or too large"
        elif guard.needs:
            fault = f"it {guard.needs[0]}, which is not allowed"
        elif not self.watch.entered:
            fault = f"{error_text(error)}, before the function was called"
        elif not (in_project or isinstance(error, AssertionError)):
            fault = f"{error_text(error)}, in the test's own code"
        else:
            self.result.failed, self.result.arguments = True, arguments
            return
        if not self.result.failed:
            self.result.fault = f"with ({(arguments or '')[:200]}) {fault}"
        raise Stop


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
    import_hypothesis(hypothesis_path)
    search = _GivenRun(Watch(place, test.code), seconds, patience)
    guard.needs.clear()
    fixed = fixed_names(sys.modules[place.module], place.qualname)
    try:
        drive(test, search.attempt, examples, seed)
    except Stop:
        pass
    except (Exception, SystemExit, TooSlow) as error:
        if is_starved(error):
            search.result.starved = True
        elif not search.result.failed:
            search.result.fault = error_text(error)
    search.result.fault = patching(fixed) or search.result.fault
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
        with time_limit(SECONDS_PER_EXAMPLE * 1.5), watch.watching():
            execute(script)
    except BaseException as error:
        steps = list(traceback.walk_tb(error.__traceback__))
        raised = any(watch.is_target(frame.f_code) for frame, _ in steps)
        if raised and watch.calls:
            watch.calls[-1][1] = (
                "never returns" if isinstance(error, TooSlow) else f"raises {error_text(error)}"
            )
        own = [step for step in steps if step[0].f_code.co_filename == TEST_FILE]
        frame, line = next(step for step in reversed(own) if step[0].f_code.co_name != "raises")
        statement = statement_at(script, line)
        relevant = [*inspect.getargs(frame.f_code).args, *re.findall(r"\w+", statement)]
        variables = variables_in(frame, relevant) if frame.f_code.co_name != "<module>" else []
        told = GivenAccount(error=error_text(error), statement=statement, variables=variables)
    call, result = watch.calls[-1] if watch.calls else (None, None)
    return replace(told, call=call, result=result)


def contradicted(
    test: GivenTest, place: Place, hypothesis_path: Sequence[str], seen_calls: Sequence[str]
) -> str | None:
    """A call from the project's tests or docs that is within the test's range and breaks it, if there is one.

    Only a test whose parameters are named after the function's own can be put to such a call.
    """
    import_hypothesis(hypothesis_path)
    drawn: list[Json] = []
    bodies: list[Callable[..., Any]] = []

    def collect(body: Callable[..., Any], **arguments: Any) -> None:
        bodies.append(body)
        drawn.append(arguments)

    drive(test, collect, 100, 0)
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


def _finish(result: Any) -> None:
    if inspect.iscoroutine(result):
        import asyncio

        asyncio.run(result)
