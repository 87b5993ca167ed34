"""Runs scripts and the project's tests as cases: once each, or against many edits of one function."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import importlib
import importlib.util
import inspect
import os
import signal
import sys
import tempfile
import time
import traceback
import unittest
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from . import guard, helpers, loading, mutant_trials, pins, server
from .faults import RECIPE, explain
from .watching import TooSlow

Case = Callable[[], object]  # Raises if it fails, and raises SkipTest if it has no say.
Cases = dict[str, Case]
Json = dict[str, Any]
SECONDS_AN_INPUT = 0.03
MOST_EXTRA_CASES = 20


def run(suite: Json, names: list[str] | None, seconds: float, patience: float) -> list[Json]:
    """Each case's result and the lines that it ran. No case starts after `patience` seconds."""
    results: list[Json] = []

    def run_all(cases: Cases) -> None:
        deadline = time.monotonic() + patience
        for position, (name, case) in enumerate(cases.items()):
            if position in suite["fatal"]:
                results.append({"name": name, "status": "failed", "error": "it ends or hangs the process"})
            elif (names is None or name in names) and time.monotonic() < deadline:
                server.mark(position)
                results.append({"name": name, **_result(case, seconds)})

    _with_cases(suite, run_all)
    return results


def screen(
    suite: Json, place: Json | None, texts: list[str], wanted: Json, kept: Json, inputs: list[str]
) -> list[Json]:
    """How each text of a function fares. `wanted` (failing) and `kept` map cases to their time limits."""
    scores: list[Json] = []

    def score(cases: Cases) -> Json:
        def passes(name: str, seconds: float) -> bool:
            return name in cases and _attempt(cases[name], seconds) is None

        fixed = sum(passes(*each) for each in wanted.items())
        if wanted and not (fixed and all(passes(*each) for each in kept.items())):
            return {"fixed": 0}
        if fixed < len(wanted):
            return {"fixed": fixed}
        others = [name for name in cases if name not in suite["settled"] and name not in wanted]
        extra = sum(passes(name, 0.5) for name in others[:MOST_EXTRA_CASES])
        return {"fixed": fixed, "extra": extra, "outputs": [_output(source) for source in inputs]}

    def score_all(cases: Cases) -> None:
        for source in inputs[:3]:  # Imports must not count against an input's time.
            _attempt(_script(source), 0.3 if place else 2)
        for position, text in enumerate(texts):
            server.mark(position)
            in_place = place is None or mutant_trials.swap(text, place)
            _clear_caches(place)
            scores.append(score(cases) if in_place else {"fixed": 0})

    _with_cases(suite, score_all)
    return scores


def _with_cases(suite: Json, use: Callable[[Cases], None]) -> None:
    sys.path += suite["extra_path"]
    sys.dont_write_bytecode = True
    os.environ["CI"] = "1"  # It makes Hypothesis repeatable.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", tempfile.mkdtemp())
    os.chdir(server.TREE)
    for module in suite["modules"]:
        _attempt(functools.partial(importlib.import_module, module), 20)
    scripts = {name: _script(source) for name, source in suite["scripts"].items()}
    if suite["files"] and importlib.util.find_spec("pytest"):
        from . import pytest_cases

        pytest_cases.collect(suite["files"], lambda tests: use(scripts | tests))
    else:
        use(scripts | dict(pair for path in suite["files"] for pair in _plain_tests(path)))


def _script(source: str, names: Json | None = None) -> Case:
    compiled = functools.cache(lambda: compile(source, RECIPE, "exec", dont_inherit=True))

    def execute() -> None:
        try:
            exec(compiled(), {"__name__": "__main__"} if names is None else names)
        except SystemExit as stop:
            if stop.code:
                raise
        finally:
            faulthandler.cancel_dump_traceback_later()  # A hang's reproducer starts that clock.

    return execute


def _plain_tests(spec: str) -> Iterator[tuple[str, Case]]:
    """For a project with no pytest: unittest's cases, and test functions that need no fixture."""
    path = spec.partition("::")[0]
    sys.path.insert(0, os.path.join(server.TREE, os.path.dirname(path)))
    load = functools.partial(importlib.import_module, os.path.basename(path).removesuffix(".py"))
    yield path, load
    if _attempt(load, 20):
        return
    for name, value in list(vars(load()).items()):
        tests: Cases = {}
        if isinstance(value, type) and (issubclass(value, unittest.TestCase) or name.startswith("Test")):
            methods = [method for method in dir(value) if method.startswith("test")]
            tests = {f"{path}::{name}::{m}": functools.partial(_run_method, value, m) for m in methods}
        elif (
            name.startswith("test") and inspect.isfunction(value) and not inspect.signature(value).parameters
        ):
            tests = {f"{path}::{name}": value}
        yield from (pair for pair in tests.items() if f"{pair[0]}::".startswith(f"{spec}::"))


def _run_method(owner: Any, method: str) -> None:
    if not issubclass(owner, unittest.TestCase):
        getattr(owner(), method)()
        return
    owner.setUpClass()
    try:
        owner(method).debug()
    finally:
        owner.tearDownClass()


def _result(case: Case, seconds: float) -> Json:
    lines: dict[str, set[int]] = {}

    def on_line(frame: Any, event: str, _: object) -> Any:
        if event == "line":
            lines[frame.f_code.co_filename].add(frame.f_lineno)
        return on_line

    def on_call(frame: Any, *_: object) -> Any:
        if not loading.in_project(frame.f_code.co_filename):
            return None
        lines.setdefault(frame.f_code.co_filename, set())
        return on_line

    guard.effects.clear()
    started = time.process_time()
    error = _attempt(case, seconds, on_call)
    result: Json = {
        "status": "passed",
        "seconds": time.process_time() - started,
        "lines": {_relative(file): sorted(numbers) for file, numbers in lines.items()},
    }
    if isinstance(error, unittest.SkipTest):
        return result | {"status": "skipped", "error": str(error)}
    if isinstance(error, TooSlow):
        return result | {"status": "failed", "error": "it does not finish", "seconds": 0}
    if error is None:
        return result
    fault = explain(error)
    said = "".join(traceback.format_exception_only(error)).strip()[:600].replace(server.TREE + os.sep, "")
    return result | {
        "status": "skipped" if fault["effect"] else "failed",
        "error": f"it {fault['effect']}" if fault["effect"] else said,
        "trace": fault["trace"],
    }


def _relative(file: str) -> str:
    return os.path.relpath(file, server.TREE).replace(os.sep, "/")


def _attempt(case: Case, seconds: float, tracer: Any = None) -> BaseException | None:
    """What a case raised. Its limit is on processor time, so a busy machine changes nothing."""
    armed = True

    def expire(*_: object) -> None:
        if armed:
            raise TooSlow

    pins.reset()
    _set_timers(seconds, expire)
    try:
        try:
            sys.settrace(tracer)
            case()
        finally:
            armed = False
            sys.settrace(None)
    except BaseException as error:
        return error
    finally:
        _set_timers(0, expire)
    return None


def _set_timers(seconds: float, expire: Callable[..., None]) -> None:
    """SIGALRM wakes a case that is blocked. SIGPROF ends the process if a loop in C ignores the others."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGVTALRM, expire)
        signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.05)
        signal.setitimer(signal.ITIMER_REAL, seconds and 5 + 5 * seconds, 1)
        signal.setitimer(signal.ITIMER_PROF, seconds and 0.5 + 2 * seconds)


def _output(source: str) -> str:
    """A digest of what a script leaves in `result`, or the name of what it raises. `!` marks a crash."""
    names: Json = {"__name__": "__main__"}
    described = []

    def execute() -> None:
        _script(source, names)()
        described.append(ascii(helpers.describe(names.get("result"))).replace(".0,", ","))

    error = _attempt(execute, SECONDS_AN_INPUT)
    if error is None:
        return f"{zlib.crc32(described[0].removesuffix('.0').encode()):x}"
    meant = explain(error)["deliberate"] and not isinstance(error, TooSlow)
    return "!" * (not meant) + type(error).__name__


def _clear_caches(place: Json | None) -> None:
    """What `functools.cache` remembers was worked out by another edit."""
    for value in list(vars(sys.modules[place["module"]]).values()) if place else ():
        for member in [value, *(vars(value).values() if isinstance(value, type) else ())]:
            with contextlib.suppress(Exception):
                if isinstance(member, functools._lru_cache_wrapper):
                    member.cache_clear()
