"""Prints a value that Hypothesis drew as source that builds it again."""

from __future__ import annotations

import dataclasses
import enum
import math
import sys
from typing import Any

TEST_MODULE = "verifybot_property"  # Where a test runs; what it defines itself needs no import.
# The repr of their types is source, once the type is imported.
BY_REPR = {"decimal", "fractions", "uuid", "ipaddress", "pathlib"}
LITERALS = (type(None), bool, int, str, bytes, bytearray, range, slice)


class Unprintable(Exception):
    """The message is the name of the type."""


def to_source(value: Any, imports: set[str]) -> str:
    """An expression for `value`. The import statements that it needs are added to `imports`."""
    kind = type(value)

    def each(items: Any) -> list[str]:
        return [to_source(item, imports) for item in items]

    if kind in LITERALS:
        return repr(value)
    if kind is float:
        return repr(value) if math.isfinite(value) else f"float('{value}')"
    if kind is complex:
        return f"complex({', '.join(each((value.real, value.imag)))})"
    if kind is list:
        return f"[{', '.join(each(value))}]"
    if kind is tuple:
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    if kind in (set, frozenset):
        items = "{" + ", ".join(sorted(each(value))) + "}" if value else ""
        return items if items and kind is set else f"{kind.__name__}({items})"
    if kind is dict:
        return "{" + ", ".join(map(": ".join, map(each, value.items()))) + "}"
    if kind.__module__ == "datetime":
        return _moment(value, imports)
    if kind.__module__ == "zoneinfo" and value.key:
        return f"{_named(kind, imports)}({value.key!r})"
    if kind.__module__.partition(".")[0] in BY_REPR:
        _named(kind, imports)
        return repr(value)
    if isinstance(value, enum.Enum):
        named = value.name in kind.__members__
        return _named(kind, imports) + (f".{value.name}" if named else f"({to_source(value.value, imports)})")
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return f"{_named(kind, imports)}({', '.join(each(value))})"
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = (f"{name}={to_source(getattr(value, name), imports)}" for name in names)
        return f"{_named(kind, imports)}({', '.join(fields)})"
    if callable(value) and hasattr(value, "__qualname__"):
        return _named(value, imports)
    raise Unprintable(kind.__name__)


def _moment(value: Any, imports: set[str]) -> str:
    # The name `datetime` may be the module or the class in the test, so neither can be imported as that.
    imports.add("import datetime as dt_")
    zone = getattr(value, "tzinfo", None)
    if zone is None:
        return repr(value).replace("datetime.", "dt_.")
    return f"{_moment(value.replace(tzinfo=None), imports)}.replace(tzinfo={to_source(zone, imports)})"


def _named(thing: Any, imports: set[str]) -> str:
    module = getattr(thing, "__module__", None) or "builtins"
    name: str = thing.__qualname__
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    if found != thing:
        raise Unprintable(name)
    if module not in ("builtins", TEST_MODULE):
        imports.add(f"from {module} import {name.partition('.')[0]}")
    return name
