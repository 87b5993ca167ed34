"""Has the project's own pytest collect its tests, as cases that can be run again and again."""

from __future__ import annotations

import functools
import unittest
from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

Cases = dict[str, Callable[[], object]]
# The project's `addopts` may ask for coverage or for more processes, which a worker cannot give.
OPTIONS = ("-q", "-s", "--tb=no", "-o", "addopts=", "-pno:cacheprovider", "-pno:faulthandler", "--rootdir=.")


def collect(specs: list[str], use: Callable[[Cases], None]) -> None:
    """Each file is a case too, which fails if the file cannot be imported."""
    plugin = _Plugin(specs, use)
    pytest.main([*OPTIONS, "--continue-on-collection-errors", *plugin.files], plugins=[plugin])
    if not plugin.finished:
        error = plugin.errors[0] if plugin.errors else unittest.SkipTest("pytest could not start")
        use({path: functools.partial(_raise, error) for path in plugin.files})


def _raise(error: BaseException | None) -> None:
    if error:
        raise error


class _Plugin:
    def __init__(self, specs: list[str], use: Callable[[Cases], None]) -> None:
        self.specs, self.use = specs, use
        self.files: dict[str, BaseException | None] = {spec.partition("::")[0]: None for spec in specs}
        self.errors: list[BaseException] = []
        self.finished = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        if raised := (yield).excinfo:
            self.errors.append(raised[1].__cause__ or raised[1])

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        for path in self.files if isinstance(node, pytest.Collector) else ():
            if (node.config.rootpath / path).is_relative_to(node.path):
                self.files[path] = error.__cause__ or error

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.skipped:
            self.errors.append(unittest.SkipTest("it is skipped"))
        elif report.failed:
            self.errors.append(call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        cases: Cases = {path: functools.partial(_raise, error) for path, error in self.files.items()}
        for item in session.items:
            if any(item.nodeid == s or item.nodeid.startswith((f"{s}::", f"{s}[")) for s in self.specs):
                cases[item.nodeid] = functools.partial(self._run, item)
        self.use(cases)
        self.finished = True
        return True

    def _run(self, item: Any) -> None:
        self.errors.clear()
        runtestprotocol(item, log=False)
        if not self.errors:
            return
        if isinstance(self.errors[0], pytest.FixtureLookupError):
            raise unittest.SkipTest(f"it needs the fixture {self.errors[0].argname}")
        raise self.errors[0]
