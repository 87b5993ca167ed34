"""SQLAlchemy: its mapped classes, through whichever session or engine the test can name."""

from __future__ import annotations

import enum
import re
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from ..imports import loading
from ..protocol import Offer
from . import tables
from .base import Adapter, TestScope, module
from .tables import Column, Table

MOST_TABLES = 10
STARTS_AFRESH = re.compile(
    r"\s*(?:CREATE TABLE ([^\s(]+)|TRUNCATE (.*)|DELETE FROM (\S+)\s*$)", re.IGNORECASE
)


class SQLAlchemy(Adapter):
    counting = (
        "import sqlalchemy\nqueries = []\n"
        "sqlalchemy.event.listen(sqlalchemy.engine.Engine, 'before_cursor_execute', "
        "lambda *_: queries.append(1))"
    )

    def install(self) -> None:
        self._engine: Any = None
        self._emptied: set[str] = set()  # Tables that the tests themselves create or empty.
        self._has_committed = False
        sqlalchemy = module("sqlalchemy")
        sqlalchemy.event.listen(sqlalchemy.engine.Engine, "before_cursor_execute", self._on_query)
        sqlalchemy.event.listen(sqlalchemy.engine.Engine, "commit", self._on_commit)

    def _on_commit(self, _connection: object) -> None:
        self._has_committed = True

    def _on_query(self, connection: Any, _cursor: object, statement: str, *_: object) -> None:
        self._engine = connection.engine
        if afresh := STARTS_AFRESH.match(statement):
            self._emptied.update(re.findall(r"\w+", "".join(afresh.groups(""))))
        if statement.lstrip()[:6].upper() in ("SELECT", "INSERT", "UPDATE", "DELETE"):
            self.note_query(statement)

    def _models(self) -> list[Any]:
        registries = module("sqlalchemy.orm.mapper")._all_registries() if self.statements else ()
        mappers = [
            mapper
            for registry in registries
            for mapper in registry.mappers
            if loading.from_project(mapper.class_)
        ]
        used = [
            mapper.class_ for mapper in mappers if self.uses_table(getattr(mapper.local_table, "name", "?"))
        ]
        return sorted(used, key=lambda model: str(model.__name__))[:MOST_TABLES]

    def offers(self, scope: TestScope) -> Iterator[Offer]:
        """A user replays a reproducer on the real server, so no edit may outlast a test on rows of theirs."""
        if not (rows := self._rows(scope)):
            return
        models = self._models()
        is_disposable = self._engine.dialect.name == "sqlite" or all(
            model.__table__.name in self._emptied for model in models
        )
        if is_disposable or (rows.is_in_a_session and not self._has_committed):
            rows.commits = is_disposable
            for table in filter(None, map(rows.table, models)):
                yield from tables.offers_for(table, rows) if table.rows else ()

    def views(self, scope: TestScope) -> Iterator[str]:
        if (rows := self._rows(scope)) and not rows.awaited:  # An expression cannot await.
            yield from map(rows.reading, filter(None, map(scope.class_name, self._models())))

    def _rows(self, scope: TestScope) -> SQLAlchemyRows | None:
        """A session in the test's hands sees what is not committed yet, so it comes before the engine."""
        orm, engine = module("sqlalchemy.orm"), self._engine
        if engine is None or not self.statements:
            return None
        if engine.dialect.is_async:
            return _asynchronous_rows(scope, engine) if scope.is_async else None
        for text, session in scope.instances((orm.Session, orm.scoped_session)).items():
            return SQLAlchemyRows(scope, session.execute, session=text)
        in_app = "flask" in sys.modules and module("flask").has_app_context()
        for module_name, name, value in _importable(scope):
            if type(value).__module__.startswith("flask_sqlalchemy") and hasattr(value, "session"):
                session = f"{scope.name(module_name, name) if module_name else name}.session"
                if in_app:
                    return SQLAlchemyRows(scope, value.session.execute, session=session)
                for client in scope.instances(module("flask.testing").FlaskClient):
                    return SQLAlchemyRows(
                        scope,
                        _through(engine),
                        session=session,
                        context=f"{client}.application.app_context()",
                    )
            elif value is engine:
                text = scope.name(module_name, name) if module_name else name
                return SQLAlchemyRows(
                    scope, _through(engine), session="connection", context=f"{text}.begin() as connection"
                )
        return None


def _asynchronous_rows(scope: TestScope, engine: Any) -> SQLAlchemyRows | None:
    """Edits are written as for a plain session or connection, in a function that `run_sync` calls."""
    extension = module("sqlalchemy.ext.asyncio")
    for text, session in scope.instances(extension.AsyncSession).items():
        rows = SQLAlchemyRows(scope, session.sync_session.execute, session="plain")
        rows.awaited = f"await {text}.run_sync(edit)"
        return rows
    for module_name, name, value in _importable(scope):
        if type(value) is extension.AsyncEngine and value.sync_engine is engine:
            text = scope.name(module_name, name) if module_name else name
            rows = SQLAlchemyRows(scope, _through(engine), session="connection")
            rows.awaited = f"async with {text}.begin() as opened:\n    await opened.run_sync(edit)"
            rows.is_in_a_session = False
            return rows
    return None


def _importable(scope: TestScope) -> Iterator[tuple[str, str, Any]]:
    yield from (("", name, value) for name, value in scope.with_globals().items())
    for module_name, names in loading.project_modules().items():
        yield from ((module_name, name, value) for name, value in names.items())


def _through(engine: Any) -> Any:
    def execute(statement: Any) -> list[Any]:
        with engine.connect() as connection:
            return list(connection.execute(statement))

    return execute


class SQLAlchemyRows:
    def __init__(self, scope: TestScope, execute: Any, session: str, context: str = "") -> None:
        self._scope, self._execute, self._session, self._context = scope, execute, session, context
        self._tables: dict[Any, Table | None] = {}
        self.is_in_a_session, self.commits = not context, True
        self.awaited = ""  # For an asynchronous engine, the statement that calls `edit`.

    def table(self, model: Any) -> Table | None:
        if model not in self._tables:
            name, stored = self._scope.class_name(model), model.__table__
            found = list(self._execute(stored.select().order_by(*stored.primary_key).limit(5)))
            table = self._tables[model] = (
                Table(name, stored, len(found), words=[stored.name]) if name else None
            )
            if table and found:
                first = dict(found[0]._mapping)
                table.columns = [
                    self._column(column, first[column.name], model)
                    for column in stored.columns
                    if not column.primary_key
                ]
                self._scope.texts += [value for value in first.values() if type(value) is str and value]
                self._scope.samples = {
                    **{k: v for k, v in first.items() if type(v) in (str, int)},
                    **self._scope.samples,
                }
        return self._tables[model]

    def _column(self, column: Any, value: Any, model: Any) -> Column:
        sqlalchemy, table = module("sqlalchemy"), column.table
        groups = [
            *(c for c in table.constraints if isinstance(c, sqlalchemy.UniqueConstraint)),
            *(i for i in table.indexes if i.unique),
        ]
        targets = [key.column.table for key in column.foreign_keys]
        parents = [
            mapper.class_ for mapper in model.__mapper__.registry.mappers if mapper.local_table in targets
        ]
        default = getattr(column.default, "arg", None)
        return Column(
            name=column.name,
            kind=None if value is None else type(value),
            value=value,
            nullable=column.nullable and column.default is None and column.server_default is None,
            blank=default in (0, ""),
            unique=bool(column.unique) or any(column.name in group.columns for group in groups),
            choices=list(getattr(column.type, "enums", ())),
            parent=self.table(parents[0]) if parents else None,
        )

    def _committed(self, *lines: str) -> str:
        ending = f"{self._session}.{'commit' if self.commits else 'expire_all'}()"
        body = "\n".join(lines if self._session == "connection" else [*lines, ending])
        if self.awaited:
            edit = textwrap.indent(f"nonlocal copied\n{body}" if "copied" in body else body, "    ")
            declared = "copied = None\n" if "copied =" in body else ""
            return f"{declared}def edit({self._session}):\n{edit}\n{self.awaited}"
        return f"with {self._context}:\n{textwrap.indent(body, '    ')}" if self._context else body

    def literal(self, value: Any) -> str:
        return self._scope.literal(value.name if isinstance(value, enum.Enum) else value)

    def reading(self, name: str) -> str:
        select = f"{name}.__table__.select().order_by(*{name}.__table__.primary_key)"
        if self._session == "connection":
            engine = self._context.partition(".begin()")[0]
            return f"[row._asdict() for row in {engine}.connect().execute({select})]"
        rows = f"[row._asdict() for row in {self._session}.execute({select})]"
        # An expression cannot hold a `with`, and a context left open would serve the next test too.
        return f"(lambda app: (app.push(), {rows}, app.pop())[1])({self._context})" if self._context else rows

    def first_key(self, table: Table) -> str:
        key = next(iter(table.handle.primary_key)).name
        return f"{self._session}.execute({table.name}.__table__.select()).first()._asdict()[{key!r}]"

    def delete(self, table: Table) -> str:
        """The rows that point at these go too, as SQLite would not insist."""
        doomed = [table.handle]
        for other in table.handle.metadata.sorted_tables:
            if other not in doomed and any(key.column.table in doomed for key in other.foreign_keys):
                doomed.append(other)
        others = [f"{table.name}.metadata.tables[{other.key!r}]" for other in reversed(doomed[1:])]
        return self._committed(
            *(
                f"{self._session}.execute({source}.delete())"
                for source in (*others, f"{table.name}.__table__")
            )
        )

    def update(self, table: Table, column: Column, value: str) -> str:
        return self._committed(
            f"{self._session}.execute({table.name}.__table__.update().values({column.name}={value}))"
        )

    def update_last(self, table: Table, column: Column, value: str) -> str:
        stored, key = f"{table.name}.__table__", next(iter(table.handle.primary_key)).name
        last = f"max(row._asdict()[{key!r}] for row in {self._session}.execute({stored}.select()))"
        update = f"{stored}.update().where({stored}.c[{key!r}] == {last}).values({column.name}={value})"
        return self._committed(f"{self._session}.execute({update})")

    def copy(self, table: Table, count: int) -> str:
        stored, first = (
            f"{table.name}.__table__",
            f"{self._session}.execute({table.name}.__table__.select()).first()._asdict()",
        )
        changes = [
            f"{column.name}={self._next(column.name, column.type.python_type, True)}"
            for column in table.handle.primary_key
        ]
        unique = [
            column
            for column in table.columns
            if column.unique and not column.parent and column.value is not None
        ]
        changes += [
            f"{column.name}={self._next(column.name, type(column.value), False)}" for column in unique
        ]
        statement = f"{stored}.insert().values(dict(row, {', '.join(changes)}))"
        insert = f"copied = {self._session}.execute({statement}).inserted_primary_key[0]"
        return self._committed(f"row = {first}", f"for n in range(1, {count + 1}):", f"    {insert}")

    def _next(self, name: str, kind: type, is_key: bool) -> str:
        if kind is int:
            return f"row[{name!r}] + {1000 if is_key else 0} + n"
        if kind.__module__ == "datetime":
            return f"row[{name!r}] + {self._scope.name('datetime', 'timedelta')}(days=n)"
        return (
            f"{self._scope.name('uuid', 'uuid4')}()"
            if kind.__name__ == "UUID"
            else f"f'{{n}}{{row[\"{name}\"]}}'"
        )
