"""Runs tests as `manage.py test` does: after the script's own start-up, and with the project's runner."""

from __future__ import annotations

import importlib
import os
import runpy
import sys
import unittest
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..timer import clock_stopped
from .driver import Driver, OnShared
from .unittest_driver import UnittestDriver


def start(on_shared: OnShared, serve: Callable[[Driver], None]) -> None:
    management: Any = importlib.import_module("django.core.management")
    execute = management.execute_from_command_line

    def in_place_of_the_command(*_: object, **__: object) -> None:
        management.execute_from_command_line = execute
        serve(DjangoDriver(on_shared))

    management.execute_from_command_line = in_place_of_the_command
    sys.argv[:] = ["manage.py", "test"]  # Settings often look for "test" here.
    sys.path.insert(0, os.getcwd())
    runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
    raise RuntimeError("manage.py does not call execute_from_command_line")


class DjangoDriver(UnittestDriver):
    def __init__(self, on_shared: OnShared) -> None:
        super().__init__(on_shared)
        importlib.import_module("django").setup()
        self._settings = importlib.import_module("django.conf").settings
        runner_class = importlib.import_module("django.test.utils").get_runner(self._settings)
        self._runner = runner_class(verbosity=0, interactive=False)
        self._runner.setup_test_environment()
        self._databases: Any = None
        self._no_database: Exception | None = None

    def _tests_in(self, module: ModuleType) -> Iterator[tuple[str, tuple[Any, str]]]:
        for name, (owner, method) in super()._tests_in(module):
            if isinstance(owner, type) and issubclass(owner, unittest.TestCase):
                tags = {*getattr(owner, "tags", ()), *getattr(getattr(owner, method), "tags", ())}
                if tags.isdisjoint(getattr(self._runner, "exclude_tags", ())):
                    yield name, (owner, method)

    def run(self, name: str) -> None:
        # Even for a test that declares none, which could otherwise reach the development database.
        if self._databases is None and self._no_database is None:
            try:
                with clock_stopped():
                    self._set_up_databases()
            except Exception as error:
                self._no_database = error
        if self._no_database and getattr(self._tests[name][0], "databases", True):
            raise self._no_database
        super().run(name)

    def _set_up_databases(self) -> None:
        suite = unittest.TestSuite(owner(method) for owner, method in self._tests.values())
        aliases = dict(self._runner.get_databases(suite))
        if "dummy" not in self._settings.DATABASES.get("default", {}).get("ENGINE", "dummy"):
            aliases.setdefault("default", False)
        self._databases = self._runner.setup_databases(aliases=aliases)
        self._on_shared(DjangoDriver)

    def shared_fixtures(self, name: str) -> list[Any]:
        return [*super().shared_fixtures(name), DjangoDriver]

    def close(self) -> None:
        super().close()
        if self._databases is not None:
            self._runner.teardown_databases(self._databases)
