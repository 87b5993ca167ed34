"""Runs the project's tests that are likely to reach the changed functions, and records them."""

from __future__ import annotations

import ast
import builtins
import contextlib
import gc
import importlib.machinery
import importlib.util
import inspect
import itertools
import os
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

from . import loading, server
from .provenance import is_test_module
from .ranking import TESTS_IN_A_WIDE_SEARCH, Test, files_of, ranked
from .recorder import Recorder
from .rewriting import RECORDER, Rewriter, is_test
from .tracing import OutOfSteps

SECONDS_A_TEST = 0.3
FRAMES_A_TEST = 3000  # What an ordinary one takes.
ENOUGH_CALLS = 80
CASES_A_TEST = 60
FRUITLESS_CASES = 12  # Of one test, after which the rest are left out.


def record(
    targets: list[dict[str, Any]], seconds: float, extra_path: list[str], wide: bool
) -> dict[str, Any]:
    """`wide`: no test names these functions, so many are tried."""
    deadline = time.monotonic() + seconds
    gc.disable()  # This process lives for seconds, and collecting doubles the time to parse the tests.
    sys.path += extra_path
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": "1"}  # CI makes Hypothesis repeatable.
    rankings = [ranked(target, wide) for target in targets]
    order = list(dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*rankings)))))
    # A file may make its tests as it is imported.
    files = list(dict.fromkeys([file for file, _ in order] or [f for t in targets for f in files_of(t)]))
    session = Session(Recorder(targets, set(files)), order, deadline, wide or not order)
    _rewrite_on_import(files, order)
    setattr(builtins, RECORDER, session.recorder)
    with contextlib.suppress(BaseException):
        (_with_pytest if importlib.util.find_spec("pytest") else _without_pytest)(session, files)
    sys.settrace(None)
    return {
        "calls": [
            [{"source": source, **about} for source, about in each.items()] for each in session.recorder.calls
        ],
        "objects": [list(each) for each in session.recorder.objects],
    }


def _rewrite_on_import(files: list[str], order: list[Test]) -> None:
    loader: Any = importlib.machinery.SourceFileLoader
    original = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if self.path not in files and not (loading.in_project(self.path) and is_test_module(name)):
            return original(self, name)
        lines = {line for file, line in order if file == self.path}
        source = _only_tests_at(lines, self.path) if lines else loading.read(self.path)
        return compile(Rewriter().visit(ast.parse(source)), self.path, "exec", dont_inherit=True)

    loader.get_code = get_code


def _only_tests_at(chosen: set[int], file: str) -> str:
    """The file's text with its other tests blanked out, so that lines keep their numbers."""
    lines = loading.read(file).split("\n")
    for top in loading.syntax(file).body:
        for test in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(test, loading.Function) and is_test(test) and test.lineno not in chosen:
                start, end = loading.first_line(test) - 1, test.end_lineno or test.lineno
                indent = lines[test.lineno - 1][: test.col_offset]
                lines[start:end] = [f"{indent}pass", *[""] * (end - start - 1)]
    return "\n".join(lines)


class Session:
    """Bounds each test and the whole run. It is also the pytest plug-in."""

    def __init__(self, recorder: Recorder, order: list[Test], deadline: float, wide: bool) -> None:
        self.recorder, self.deadline, self.wide = recorder, deadline, wide
        self.started = False
        self.found = self.idle = 0
        self.strain = 0  # A costly test counts for several.
        self.tests: list[tuple[str, str, Iterator[Any]]] = []
        self.ranks = {
            (file, node.name): rank
            for rank, (file, line) in enumerate(order)
            if (node := loading.function_at(file, line))
        }

    def done(self) -> bool:
        """Out of time, or the tests have stopped showing anything new of a function that needs more."""
        self.idle += 1 + self.strain
        self.strain = 0
        found = sum(min(len(calls), ENOUGH_CALLS) for calls in self.recorder.calls)
        if found > self.found:
            self.found, self.idle = found, 0
        patience = 6 + 2 * len(self.recorder.calls)
        if not self.found:
            patience = TESTS_IN_A_WIDE_SEARCH if self.wide else 3 * patience
        return self.idle > patience or time.monotonic() > self.deadline

    @contextlib.contextmanager
    def running(self, file: str, qualname: str) -> Iterator[None]:
        def stop(*_: object) -> None:
            raise OutOfSteps

        path = os.path.relpath(file, server.TREE).replace(os.sep, "/")
        self.recorder.begin({"path": path, "qualname": qualname, "passed": True})
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, SECONDS_A_TEST, SECONDS_A_TEST)
        try:
            yield
        except OutOfSteps:
            self.strain += 4
        except Exception:
            self.recorder.test["passed"] = False
        finally:
            if hasattr(signal, "setitimer"):
                signal.setitimer(signal.ITIMER_REAL, 0)
            self.strain += self.recorder.frames // FRAMES_A_TEST
            self.recorder.end()

    def pytest_sessionstart(self) -> None:
        sys.settrace(None)

    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        """Puts off making a test's cases, which can take longer than running them, until its turn."""
        if not (name.startswith("test") and inspect.isfunction(obj) and hasattr(collector, "_genfunctions")):
            return None
        self.tests.append((str(collector.path), name, collector._genfunctions(name, obj)))
        return []

    def pytest_runtestloop(self, session: Any) -> bool:
        self.started = True
        self.tests += [(str(item.path), item.name, iter([item])) for item in session.items]
        self.recorder.end()
        self.tests.sort(key=lambda test: self.ranks.get(test[:2], len(self.ranks)))
        for file, _, cases in self.tests:
            entries = self.recorder.entries
            for count, item in enumerate(_spread(cases), 1):
                with self.running(file, item.getmodpath().partition("[")[0]), contextlib.ExitStack() as stack:
                    stack.callback(session._setupstate.teardown_exact, None)
                    with contextlib.suppress(*_skips()):
                        item.ihook.pytest_runtest_setup(item=item)
                        item.runtest()
                fruitless = count >= FRUITLESS_CASES and self.recorder.entries == entries
                if fruitless or time.monotonic() > self.deadline:
                    break
            if self.done():
                break
        return True

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        _call(pyfuncitem.obj, {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames})
        return True


def _spread(cases: Iterator[Any]) -> list[Any]:
    """Some of a parametrised test's cases, from all over its list."""
    try:
        every = list(cases)
    except Exception:
        return []
    some = every[:: 1 + len(every) // CASES_A_TEST]
    stride = 1 + len(some) // FRUITLESS_CASES
    return [case for start in range(stride) for case in some[start::stride]]


def _skips() -> tuple[type[BaseException], ...]:
    outcomes = sys.modules["pytest"]
    return outcomes.skip.Exception, outcomes.fail.Exception


def _call(test: Any, arguments: dict[str, Any]) -> None:
    if inspect.iscoroutine(result := test(**arguments)):
        import asyncio

        asyncio.run(result)


def _with_pytest(session: Session, files: list[str]) -> None:
    sys.settrace(None)
    unused = ("cacheprovider", "faulthandler", "doctest", "junitxml", "pastebin", "stepwise", "warnings")
    options = ["-q", "-s", "--assert=plain", "--tb=no", "-o", "addopts=", "-o", "required_plugins="]
    options += ["--continue-on-collection-errors", *(f"-pno:{name}" for name in unused)]
    # A conftest.py written for another version of pytest stops it from starting.
    for more in ([], ["--noconftest"]):
        with contextlib.suppress(Exception):
            if not session.started:
                importlib.import_module("pytest").main([*options, *more, *files], plugins=[session])


def _without_pytest(session: Session, files: list[str]) -> None:
    for file in files:
        sys.path.insert(0, os.path.dirname(file))
        try:
            module = importlib.import_module(os.path.basename(file).removesuffix(".py"))
        except Exception:
            continue
        for name, value in list(vars(module).items()):
            members = [m for m in vars(value) if m.startswith("test")] if isinstance(value, type) else []
            for member in members or [""] * name.startswith("test"):
                if not session.done():
                    with session.running(file, f"{name}.{member}".rstrip(".")):
                        _run_plainly(value, member)


def _run_plainly(value: Any, member: str) -> None:
    if hasattr(value, "debug"):
        value(member).debug()
    else:
        _call(getattr(value(), member) if member else value, {})
