"""What an adapter may offer. Each part is optional."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..imports import loading
from ..protocol import Offer, Route

if TYPE_CHECKING:
    from ..harness.reach import Watcher


def module(name: str) -> Any:
    """A framework is the project's dependency and not ours, so type checkers know nothing of it."""
    return import_module(name)


def file_of(handler: Any) -> str:
    """Empty if it is not the project's."""
    return loading.relative(loading.file_of(handler.__module__)) if loading.from_project(handler) else ""


FIRST_UUID = "00000000-0000-0000-0000-000000000001"
A_FILE = re.compile(r"file|path|input|source|src|csv|json|log|config", re.IGNORECASE)
A_FOLDER = re.compile(r"dir|folder|root", re.IGNORECASE)
caught: list[BaseException] = []  # Exceptions that a framework has answered with a server error.


class TestScope:
    """What a test can name, at the moment before its main step."""

    def __init__(self, values: dict[str, Any], test_globals: dict[str, Any], is_async: bool) -> None:
        self.values = values  # By expression: locals, fixtures, and attributes of `self`.
        self.globals, self.is_async = test_globals, is_async
        self.attributes: list[Any] = []  # Of modules, that the test spells out, such as `cli.app`.
        self.imports: dict[str, str] = {}
        self.texts: list[str] = []  # Values in its rows.
        self.samples: dict[str, Any] = {}  # A value for each name of a field, to fill in a URL with.

    def name(self, module_name: str, name: str) -> str:
        """A name for something importable, which the test gets an import for if it has none."""
        value = getattr(import_module(module_name), name, None)
        if name in self.globals and self.globals[name] is value:
            return name
        statement, taken = f"from {module_name} import {name}", {*self.globals, *self.values}
        if name in taken or self.imports.get(name, statement) != statement:
            name = f"{module_name.partition('.')[0]}_{name}"
            statement += f" as {name}"
        self.imports[name] = statement
        return name

    def literal(self, value: object) -> str:
        if not isinstance(value, datetime.date):
            return repr(value)
        kind = self.name("datetime", "datetime" if isinstance(value, datetime.datetime) else "date")
        return f"{kind}.fromisoformat({value.isoformat()!r})"

    def class_name(self, kind: type) -> str | None:
        place = loading.address(kind)
        return self.name(*place) if place and "." not in place[1] else None

    def instances(self, kind: Any) -> dict[str, Any]:
        # By `type`, since `isinstance` wakes lazy objects and is fooled by mocks.
        return {text: value for text, value in self.values.items() if issubclass(type(value), kind)}

    def with_globals(self) -> dict[str, Any]:
        return {**self.globals, **self.values}

    def filled(self, parameter: str, default: object = 1) -> Any:
        return self.samples.get(parameter, self.samples.get(parameter.rpartition("_")[2], default))

    def texts_for(self, parameter: str) -> list[str]:
        """Values for a command's argument of no declared type. One that names a file gets a sample."""
        files = self.values.get("self.sample_files", ()) if A_FILE.search(parameter) else ()
        return [*files[:3], "." if A_FOLDER.search(parameter) else "a", ""]


class Adapter:
    counting = ""  # Statements after which `len(queries)` counts queries.

    def __init__(self, role: str, watcher: Watcher | None) -> None:
        self.role, self.watcher = role, watcher
        self.statements: set[str] = set()  # The SQL of the test that is being studied.
        self.studying = False
        self.install()

    def install(self) -> None:
        """Hooks into the framework, before any test runs."""

    def offers(self, scope: TestScope) -> Iterable[Offer]:
        """Statements to put before the test's main step, each of which gives it another state."""
        return ()

    def views(self, scope: TestScope) -> Iterable[str]:
        """Expressions that show what a test has done to its surroundings."""
        return ()

    def routes(self, scope: TestScope) -> Iterable[Route]:
        """Every URL or command of the project. Asked only of a test that has sent a request or a command."""
        return ()

    def start_ups(self, scope: TestScope) -> Iterable[str]:
        """A `with` line that runs the application's start-up code, if the test has not."""
        return ()

    def uses_table(self, table: str) -> bool:
        pattern = re.compile(rf"\b{re.escape(table)}\b")
        return any(map(pattern.search, self.statements))

    def note_query(self, sql: object) -> None:
        if self.studying:
            self.statements.add(str(sql))
        if self.watcher:
            self.watcher.note_query()
