"""Reads Django's models as tables, and writes changes to their rows."""

from __future__ import annotations

import datetime
import decimal
import uuid
from collections.abc import Iterator
from typing import Any

from ..protocol import Offer, OfferKind
from .base import TestScope
from .tables import Column, Table

KINDS: dict[str, type] = {
    "Boolean": bool, "Integer": int, "Float": float, "Decimal": decimal.Decimal, "Char": str, "Text": str,
    "DateTime": datetime.datetime, "Date": datetime.date, "UUID": uuid.UUID,
}  # fmt: skip
FIRST_VALUES: dict[type | None, str] = {str: "'a'", int: "1", float: "1", decimal.Decimal: "1", bool: "False"}


class DjangoRows:
    def __init__(self, scope: TestScope) -> None:
        self._scope, self._tables = scope, dict[Any, Table | None]()

    def table(self, model: Any) -> Table | None:
        if model not in self._tables:
            name = self._scope.class_name(model)
            table = self._tables[model] = Table(name, model, model._base_manager.count()) if name else None
            if table:
                first = model._base_manager.order_by("pk").first()
                table.words = [
                    field.remote_field.related_name or ""
                    for field in model._meta.fields
                    if field.remote_field
                ]
                table.columns = [
                    self._column(field, first)
                    for field in model._meta.concrete_fields
                    if not field.primary_key
                ]
                self._note_values(table, first)
        return self._tables[model]

    def _column(self, field: Any, first: Any) -> Column:
        meta, names = field.model._meta, [kind.__name__ for kind in type(field).__mro__]
        together = [
            *meta.unique_together,
            *(constraint.fields for constraint in meta.total_unique_constraints),
        ]
        limits = [
            validator.limit_value
            for validator in field._validators
            if type(validator).__name__.endswith("ValueValidator")
        ]
        return Column(
            name=field.attname,
            kind=next((kind for name, kind in KINDS.items() if f"{name}Field" in names), None),
            value=first and getattr(first, field.attname),
            nullable=field.null,
            blank=field.blank or (field.has_default() and not field.get_default()),
            unique=field.unique or any(field.name in group for group in together),
            choices=[value for value, _ in field.flatchoices],
            limits=[limit for limit in limits if type(limit) in (int, float)],
            parent=self.table(field.related_model) if field.is_relation else None,
        )

    def _note_values(self, table: Table, first: Any) -> None:
        if first:
            self._scope.samples.setdefault("pk", str(first.pk))
            self._scope.samples[f"{table.name.lower()}_id"] = str(first.pk)
        for column in table.columns:
            if column.kind in (str, uuid.UUID) and column.value:
                self._scope.texts.append(str(column.value))
                self._scope.samples.setdefault(column.name, str(column.value))

    def _all(self, table: Table) -> str:
        is_plain = type(getattr(table.handle, "objects", None)).__name__.startswith("Manager")
        return f"{table.name}.{'objects' if is_plain else '_base_manager'}"

    def literal(self, value: Any) -> str:
        return self._scope.literal(getattr(value, "value", value))

    def first_key(self, table: Table) -> str:
        return f"{self._all(table)}.order_by('pk').first().pk"

    def delete(self, table: Table) -> str:
        return f"{self._all(table)}.all().delete()"

    def update(self, table: Table, column: Column, value: str) -> str:
        held = [
            f"\n{text}.refresh_from_db()"
            for text, row in self._scope.instances(table.handle).items()
            if row.pk
        ]
        return f"{self._all(table)}.update({column.name}={value}){''.join(held[:3])}"

    def update_last(self, table: Table, column: Column, value: str) -> str:
        rows = self._all(table)
        return f"{rows}.filter(pk={rows}.order_by('pk').last().pk).update({column.name}={value})"

    def copy(self, table: Table, count: int) -> str:
        lines = [f"row = {self._all(table)}.order_by('pk').first()", "row.pk = None"]
        for column in table.columns:
            if column.unique and column.kind is str and column.value:
                lines.append(f"row.{column.name} = str({self._all(table)}.count()) + row.{column.name}[1:]")
            elif column.unique and column.kind is uuid.UUID:
                lines.append(f"row.{column.name} = {self._scope.name('uuid', 'uuid4')}()")
            elif (
                column.parent
                and column.parent is not table
                and table.handle._meta.get_field(column.name).unique
            ):
                lines = [*self.copy(column.parent, 1).split("\n"), *lines, f"row.{column.name} = copied"]
        lines += [
            "row._state.adding = True",
            f"{self._scope.name('django.db', 'models')}.Model.save(row)",
            "copied = row.pk",
        ]
        return "\n".join(lines) if count == 1 else f"for _ in range({count}):\n    " + "\n    ".join(lines)

    def first_relations(self, table: Table) -> Iterator[Offer]:
        """A first row in each table that points at this one, or is linked to it, and is empty."""
        for relation in table.handle._meta.get_fields() if table.rows else ():
            if not (relation.many_to_many or relation.one_to_many) or relation.related_model is None:
                continue
            other = self.table(relation.related_model)
            accessor = relation.name if relation.concrete else getattr(relation, "get_accessor_name", str)()
            if (
                other
                and not other.rows
                and accessor
                and (values := self._first_values(other, relation)) is not None
            ):
                statements = f"{self._all(table)}.order_by('pk').first().{accessor}.create({values})"
                yield Offer(OfferKind.MORE_ROWS, f"a first {other.name}", statements, [other.name, accessor])

    def _first_values(self, table: Table, relation: Any) -> str | None:
        values = []
        for column in table.columns:
            field = table.handle._meta.get_field(column.name)
            is_filled = (
                field.has_default()
                or getattr(field, "auto_now_add", False)
                or getattr(field, "auto_now", False)
            )
            if column.nullable or column.blank or is_filled or field is getattr(relation, "field", None):
                continue
            if column.parent and column.parent.rows:
                values.append(f"{field.name}={self._all(column.parent)}.order_by('pk').first()")
            elif column.kind is datetime.date:
                values.append(f"{column.name}={self._scope.name('django.utils', 'timezone')}.now()")
            elif column.kind in FIRST_VALUES:
                first = self.literal(column.choices[0]) if column.choices else FIRST_VALUES[column.kind]
                values.append(f"{column.name}={first}")
            else:
                return None
        return ", ".join(values)
