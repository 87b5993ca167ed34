"""What an adapter may offer. Each part is optional."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..harness.reach import Watcher


def module(name: str) -> Any:
    """A framework is the project's dependency and not ours, so type checkers know nothing of it."""
    return import_module(name)


class Adapter:
    def __init__(self, role: str, watcher: Watcher | None) -> None:
        self.role, self.watcher = role, watcher
        self.install()

    def install(self) -> None:
        """Hooks into the framework, before any test runs."""

    def note_query(self) -> None:
        if self.watcher:
            self.watcher.note_query()
