"""Runs tests in the project's own pytest, as a plug-in. A file is imported only when its turn comes."""

from __future__ import annotations

import contextlib
import copy
import math
import os
import shlex
import unittest
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from glob import glob
from pathlib import Path
from typing import Any

import pytest

from ..imports import loading
from ..timer import clock_stopped
from . import pytest_options
from .driver import Driver, OnShared, raise_gravest


def start(
    options: Sequence[str],
    files: Sequence[str],
    on_shared: OnShared,
    on_options: Callable[[Sequence[str]], None],
    serve: Callable[[Driver], None],
) -> None:
    """Calls `serve` inside pytest's loop, or raises what kept pytest from getting there.

    `on_options` is told what else a plain pytest needs to run with the same options.
    """
    paths = [os.path.relpath(loading.absolute(file)) for file in files]
    plugin = PytestDriver(paths, on_shared, on_options, serve)
    status = pytest.main([*options, *paths[:1]], plugins=[plugin])
    raise plugin.errors[0] if plugin.errors else RuntimeError(f"pytest stopped with status {int(status)}")


class PytestDriver:
    can_fork = True

    def __init__(
        self,
        paths: Sequence[str],
        on_shared: OnShared,
        on_options: Callable[[Sequence[str]], None],
        serve: Callable[[Driver], None],
    ) -> None:
        self._paths, self._on_shared, self._on_options, self._serve = paths, on_shared, on_options, serve
        self._named: list[str] = []  # The paths in `addopts`.
        self._timeout = math.inf
        self.errors: list[BaseException] = []
        self._children: dict[Any, list[Any]] = {}
        self._items: dict[str, Any] = {}
        self._running: Any = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        if raised := (yield).excinfo:
            self.errors.append(_underlying(raised[1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        """By now the plug-ins have declared their options, and have not yet acted on them."""
        addopts = early_config.getini("addopts")
        kept, self._named = pytest_options.split(addopts, parser)
        if kept != addopts:
            self._on_options(["-o", f"addopts={shlex.join(kept)}"])
            args[: len(addopts)] = kept
            parsed = parser.parse_known_args(args, namespace=copy.copy(early_config.option))
            parsed.confcutdir = early_config.known_args_namespace.confcutdir
            early_config.known_args_namespace = parsed
        yield

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool:
        """pytest-timeout would take over the signal of our timer. Its limit is applied afterwards."""
        self._timeout = settings.timeout
        return True

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.errors.append(excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> bool:
        self._session = session
        session.perform_collect(self._starting_points(session.config), genitems=False)
        return True

    def _starting_points(self, config: Any) -> list[str]:
        """Those of a plain `pytest`. It applies `collect_ignore` and the like only below them."""
        named = [path for path in self._named if os.path.exists(path)]
        listed = [path for pattern in config.getini("testpaths") for path in glob(pattern, recursive=True)]
        starts = [os.path.relpath(path) for path in named or listed] or [os.curdir]
        # The settings of a user or a model may name files elsewhere.
        inside = [Path(start).absolute() for start in starts]
        others = [path for path in self._paths if not any(map(Path(path).absolute().is_relative_to, inside))]
        return starts if named else [*starts, *others]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, session: Any, items: list[Any]) -> Generator[None, Any, None]:
        if session not in self._children:  # These are still folders, which other plug-ins do not expect.
            self._children[session], items[:] = list(items), []
            # pytest 9 forgets the fixtures of a conftest.py that it has loaded, unless its folder is met now.
            for plugin in list(session.config.pluginmanager.get_plugins()):
                if (file := Path(getattr(plugin, "__file__", None) or "")).name == "conftest.py":
                    with contextlib.suppress(Exception):
                        list(self._modules(session, file))
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._serve(self)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            self.errors.append(_underlying(call.excinfo.value))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        with clock_stopped() if fixturedef.scope == "session" else contextlib.nullcontext():
            yield
        self._on_shared(fixturedef.argname)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and item.get_closest_marker("xfail"):
            self.errors.append(unittest.SkipTest("it is expected to fail"))
        elif report.passed and call.when == "call" and call.duration > self._timeout:
            self.errors.append(AssertionError(f"it takes longer than its timeout of {self._timeout:g} s"))
        elif report.failed:
            self.errors.append(call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr)))

    def pytest_runtest_logreport(self, report: Any) -> None:
        # Only the report of a subtest has a context. The rest of its test still runs.
        if report.skipped and not hasattr(report, "context"):
            self.errors.append(unittest.SkipTest("it is skipped, or expected to fail"))

    def collect(self, file: str) -> list[str]:
        self.errors.clear()
        session, modules = self._session, list(self._modules(self._session, Path(loading.absolute(file))))
        items = [item for module in modules for item in session.genitems(module)]
        if self.errors and not items:
            raise self.errors[0]
        session.config.hook.pytest_collection_modifyitems(session=session, config=session.config, items=items)
        session.items = [*session.items, *items]
        found = {f"{file}::{item.nodeid.partition('::')[2]}": item for item in items}
        self._items |= found
        return list(found)

    def _modules(self, parent: Any, path: Path) -> Iterator[Any]:
        if parent not in self._children:
            report = parent.ihook.pytest_make_collect_report(collector=parent)
            if report.failed:
                raise _underlying(report.call.excinfo.value)
            self._children[parent] = report.result
        for node in self._children[parent]:
            # In pytest 7, a package's path is that of its __init__.py.
            is_package = isinstance(node, pytest.Package) and node.path.is_file()
            if node.path == path:
                yield node
            elif (node.path.parent if is_package else node.path) in path.parents:
                yield from self._modules(node, path)

    def run(self, name: str) -> None:
        item = self._running = self._items[name]
        # The next test is not known in advance, so shared fixtures end when one that lacks them starts.
        with contextlib.suppress(Exception):
            self._session._setupstate.teardown_exact(item)
        self.errors.clear()
        self._timeout = math.inf
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if vars(item).get("_instance", True) is None:
            del item._instance  # pytest 8.2.2 leaves this after a TestCase's run, and then cannot repeat it.
        if self.errors and isinstance(self.errors[0], pytest.FixtureLookupError):
            raise LookupError(f"there is no fixture {self.errors[0].argname!r}")
        raise_gravest(self.errors)

    def shared_fixtures(self, name: str) -> Iterable[Hashable]:
        return getattr(self._items[name], "fixturenames", ())

    def fixture_names(self, name: str) -> list[str]:
        return list(getattr(self._items[name], "fixturenames", ()))

    def function(self, name: str) -> Any:
        return getattr(self._items[name], "function", None)

    def fixture(self, name: str) -> Any:
        return self._running._request.getfixturevalue(name)

    def close(self) -> None:
        self._session._setupstate.teardown_exact(None)


def _underlying(error: BaseException) -> BaseException:
    """pytest wraps what an import raises."""
    wraps = type(error).__name__ in ("CollectError", "ConftestImportFailure") or "importing plugin" in str(
        error
    )
    return (error.__cause__ or error) if wraps else error
