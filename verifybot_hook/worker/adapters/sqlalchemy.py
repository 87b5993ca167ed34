"""SQLAlchemy."""

from __future__ import annotations

from typing import Any

from .base import Adapter, module


class SQLAlchemy(Adapter):
    def install(self) -> None:
        sqlalchemy = module("sqlalchemy")
        sqlalchemy.event.listen(sqlalchemy.engine.Engine, "before_cursor_execute", self._on_query)

    def _on_query(self, connection: Any, *_: object) -> None:
        self.note_query()
