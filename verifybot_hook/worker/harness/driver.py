"""What the harness needs of a test runner."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Protocol

# Told each time a fixture that several tests share has been set up.
OnShared = Callable[[Hashable], None]


class Driver(Protocol):
    def collect(self, file: str) -> list[str]:
        """The names of a file's tests. Raises what importing it raises."""

    def run(self, name: str) -> None:
        """Raises what the test raises, and SkipTest if it is skipped."""

    def shared_fixtures(self, name: str) -> Iterable[Hashable]: ...

    def function(self, name: str) -> Any:
        """The test's function, as its decorators left it."""

    def fixture(self, name: str) -> Any:
        """A fixture's value, for the test that is running."""

    def fixture_names(self, name: str) -> list[str]:
        """Those that the test has, directly or through others."""

    def close(self) -> None: ...
