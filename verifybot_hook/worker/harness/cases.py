"""Runs scripts and the project's tests as cases: once each, or against many edits of one function."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import importlib
import os
import sys
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import pins, scripts
from ..causes.faults import explain
from ..confinement import guard
from ..imports import bytecode, swapping
from ..protocol import Cases, EditScore, Fault, Place, TestResult, TestStatus
from ..serving import server
from ..timer import TooSlow, time_limit
from ..values import comparison
from . import assertions, session

Case = Callable[[], object]  # Raises if it fails, and raises SkipTest if it is skipped.
SECONDS_AN_INPUT = 0.03
SECONDS_AN_IMPORT = 20.0
MOST_EXTRA_CASES = 20


def run(
    cases: Cases, names: Sequence[str] | None, fatal: Sequence[int], seconds: float, patience: float
) -> list[TestResult]:
    """Each case's result and the lines that it ran. No case starts after `patience` seconds."""
    bytecode.transforms.append(assertions.with_values)
    results, current, found = [], session.current(), _collect(cases)
    deadline = time.monotonic() + patience
    for position, (name, case) in enumerate(found.items()):
        if position in fatal:
            results.append(TestResult(name, TestStatus.TIMED_OUT, Fault("it ends or hangs the process")))
        elif (names is None or name in names) and time.monotonic() < deadline:
            server.mark(position)
            if name in cases.scripts:
                results.append(current.attempt(name, functools.partial(_limited, case, seconds), 0))
            elif "::" in name:
                results.append(current.run(name, patience))
            else:
                results.append(current.load(name, SECONDS_AN_IMPORT)[0])
    return results


def screen(
    cases: Cases,
    place: Place | None,
    texts: Sequence[str],
    wanted: Mapping[str, float],
    kept: Mapping[str, float],
    settled: Sequence[str],
    inputs: Sequence[str],
) -> list[EditScore]:
    """How each text of a function fares."""
    found = _collect(cases)

    def passes(name: str, seconds: float) -> bool:
        return name in found and _attempt(found[name], seconds) is None

    def score() -> EditScore:
        fixed = sum(passes(*case) for case in wanted.items())
        if wanted and not (fixed and all(passes(*case) for case in kept.items())):
            return EditScore()
        if fixed < len(wanted):
            return EditScore(fixed)
        others = [name for name in found if name not in settled and name not in wanted]
        extra = sum(passes(name, 0.5) for name in others[:MOST_EXTRA_CASES])
        return EditScore(fixed, extra, [_output(source) for source in inputs])

    # Imports and shared fixtures must not count against the time of a case or an input.
    for source in inputs[:3]:
        _attempt(_script(source), 0.3 if place else 2)
    for name in [name for name in (*kept, *wanted) if name not in cases.scripts][:1]:
        passes(name, SECONDS_AN_IMPORT if kept else 3)
    scores = []
    for position, text in enumerate(texts):
        server.mark(position)
        in_place = place is None or swapping.swap(text, place)
        _clear_caches(place)
        scores.append(score() if in_place else EditScore())
    return scores


def _collect(cases: Cases) -> dict[str, Case]:
    """Each file is a case too, which fails if the file cannot be imported."""
    current = session.current()
    _attempt(_script(cases.startup), SECONDS_AN_IMPORT)
    for module in cases.modules:
        _attempt(functools.partial(importlib.import_module, module), SECONDS_AN_IMPORT)
    found = {name: _script(source) for name, source in cases.scripts.items()}
    for spec in cases.tests:
        file = spec.partition("::")[0]
        loaded, names = current.load(file, SECONDS_AN_IMPORT)
        found[file] = functools.partial(_require, loaded)
        for name in names:
            if name == spec or name.startswith((f"{spec}::", f"{spec}[")):
                found[name] = functools.partial(current.driver.run, name)
    return found


def _require(loaded: TestResult) -> None:
    if not loaded.passed:
        raise ImportError(loaded.name)


def _script(source: str, names: dict[str, Any] | None = None) -> Case:
    def execute() -> None:
        pins.reset()
        folder = os.getcwd()
        try:
            with guard.as_for_recipes():
                scripts.execute(source, names)
        finally:
            os.chdir(folder)  # A reproducer may move to an empty one.
            faulthandler.cancel_dump_traceback_later()  # A hang's reproducer starts that clock.

    return execute


def _limited(case: Case, seconds: float) -> None:
    with time_limit(seconds, clock=5 + 5 * seconds, fatal=0.5 + 2 * seconds):
        case()


def _attempt(case: Case, seconds: float) -> BaseException | None:
    try:
        _limited(case, seconds)
    except BaseException as error:
        return error
    return None


def _output(source: str) -> str:
    """A digest of what a script leaves in `result`, or the name of what it raises. `!` marks a crash."""
    names: dict[str, Any] = {"__name__": "__main__"}
    described = []

    def execute() -> None:
        _script(source, names)()
        described.append(ascii(comparison.describe(names.get("result"))).replace(".0,", ","))

    error = _attempt(execute, SECONDS_AN_INPUT)
    if error is None:
        return f"{zlib.crc32(described[0].removesuffix('.0').encode()):x}"
    meant = explain(error).deliberate and not isinstance(error, TooSlow)
    return type(error).__name__ if meant else f"!{type(error).__name__}"


def _clear_caches(place: Place | None) -> None:
    """What `functools.cache` remembers was worked out by another edit."""
    for value in list(vars(sys.modules[place.module]).values()) if place else ():
        for member in [value, *(vars(value).values() if isinstance(value, type) else ())]:
            with contextlib.suppress(Exception):
                if isinstance(member, functools._lru_cache_wrapper):
                    member.cache_clear()
