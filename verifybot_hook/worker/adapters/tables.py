"""The other states that any ORM's tables could be in. An adapter says how to write each."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..protocol import Offer, OfferKind

MANY = 12
MOST_CHOICES = 4
LEAP_DAY = datetime.date(2024, 2, 29)
# A field that says what stage a row is at. Others, such as when it was closed, must agree with it.
STAGE = re.compile(r"status|state|stage|kind|type|^is_|ed$")
# Rows that arrive together, or are imported, have keys in another order than this column.
CREATION = re.compile(r"(?:date_)?(?:created|added)(?:_at|_on)?|timestamp")
# The names of flags that hide a row from visitors when they are true, and when they are false.
HIDING = {
    True: re.compile(
        r"(?:is_)?(?:private|secret|confidential|restricted|(?:staff|admin|member|owner)s?_only)"
    ),
    False: re.compile(r"(?:is_)?public"),
}


@dataclass
class Column:
    name: str
    kind: type | None  # Of its values in Python.
    value: Any  # In the first row.
    nullable: bool = False
    blank: bool = False
    unique: bool = False  # Alone or with others.
    choices: Sequence[Any] = ()
    limits: Sequence[Any] = ()
    parent: Table | None = None


@dataclass(eq=False)
class Table:
    name: str  # As the test can write it.
    handle: Any
    rows: int
    columns: list[Column] = field(default_factory=list)  # Without the primary key.
    words: Sequence[str] = ()


class RowEditor(Protocol):
    def delete(self, table: Table) -> str: ...

    def update(self, table: Table, column: Column, value: str) -> str:
        """`value` is source."""

    def update_last(self, table: Table, column: Column, value: str) -> str:
        """Only the row with the highest key."""

    def copy(self, table: Table, count: int) -> str:
        """More rows like the first. The last one's key is left in `copied`."""

    def first_key(self, table: Table) -> str: ...

    def literal(self, value: Any) -> str: ...


def offers_for(table: Table, writer: RowEditor, is_a_visitor: bool = False) -> Iterator[Offer]:
    name, words = table.name, [table.name, *table.words]
    yield Offer(OfferKind.FEWER_ROWS, f"no {name} rows", writer.delete(table), words)
    yield Offer(OfferKind.MORE_ROWS, f"a second {name} like the first", writer.copy(table, 1), words)
    yield Offer(OfferKind.MANY_ROWS, f"{MANY} more {name} rows", writer.copy(table, MANY), words)
    has_stages = any(
        STAGE.search(column.name) and (column.choices or column.kind in (bool, str))
        for column in table.columns
    )
    for column in table.columns:
        about = [name, column.name, column.name.removesuffix("_id")]
        if column.parent and column.parent is not table and column.value is not None:
            statements = f"{writer.copy(column.parent, 1)}\n{writer.update(table, column, 'copied')}"
            label = f"every {name} given to another {column.parent.name}"
            yield Offer(OfferKind.OWNER, label, statements, [*about, *words, column.parent.name])
        if column.parent and column.parent is not table and column.value is None and column.parent.rows:
            update = writer.update(table, column, writer.first_key(column.parent))
            yield Offer(
                OfferKind.FIELD, f"{name}.{about[-1]} set to the first {column.parent.name}", update, about
            )
        if table.rows > 1 and CREATION.fullmatch(column.name) and isinstance(column.value, datetime.date):
            update = writer.update_last(table, column, writer.literal(column.value - datetime.timedelta(1)))
            yield Offer(OfferKind.ROW_ORDER, f"the last {name} dated before the first", update, about)
        for value, legitimate in _other_values(column, has_stages):
            if value != column.value or table.rows > 1:
                text = writer.literal(value)
                shown = value if isinstance(value, datetime.date) else text
                label, update = f"{name}.{column.name} set to {shown}", writer.update(table, column, text)
                named = [*about, str(getattr(value, "value", value))] if column.choices and value else about
                is_flag = type(value) is bool
                hides = is_a_visitor and is_flag and HIDING[value].fullmatch(column.name)
                kind = OfferKind.PRIVATE_ROWS if hides else OfferKind.FIELD
                yield Offer(kind, label, update, named, legitimate, is_flag)


def _other_values(column: Column, has_stages: bool) -> Iterator[tuple[Any, bool]]:
    if column.nullable:
        is_moment = column.kind is not None and column.kind.__module__ == "datetime"
        yield None, not (is_moment and has_stages)
    if column.unique or column.parent:
        return
    if column.choices or column.kind is bool:
        yield from ((value, not has_stages) for value in column.choices[:MOST_CHOICES] or (True, False))
    elif isinstance(column.value, datetime.date) and 1904 <= column.value.year < 2100:
        leap_year = column.value.year - column.value.year % 4
        yield column.value.replace(leap_year, 2, 29), True
    elif column.kind is datetime.date:
        yield LEAP_DAY, not has_stages
    elif column.kind is datetime.datetime:
        yield datetime.datetime.combine(LEAP_DAY, datetime.time(12), datetime.timezone.utc), False
    elif column.kind is str:
        yield "", column.blank
    elif column.kind is not None and column.kind.__name__ in ("int", "float", "Decimal"):
        yield from ((value, True) for value in column.limits)
        if not column.limits:
            yield 0, column.blank
