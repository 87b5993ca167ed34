"""Django."""

from __future__ import annotations

from typing import Any

from . import django_databases
from .base import Adapter, module


class Django(Adapter):
    def install(self) -> None:
        cursor = module("django.db.backends.utils").CursorWrapper
        execute = cursor._execute

        def counted(*arguments: Any) -> Any:
            self.note_query()
            return execute(*arguments)

        cursor._execute = counted
        django_databases.install(self.role, self.watcher)
