"""Values to try for a JSON schema, such as pydantic writes for its models and constraints."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from .base import FIRST_UUID

BY_FORMAT = {
    "date": "2025-03-01", "date-time": "2025-03-01T10:00:00", "email": "someone@example.com",
    "uuid": FIRST_UUID, "uri": "https://example.com/",
}  # fmt: skip
BY_TYPE: dict[str, list[Any]] = {"boolean": [True, False], "null": [None]}
COMMON_TEXTS = ("1", "A", "ABC", "AB-1", "12345", "2025-03", "2025-03-01", "someone@example.com")
DEEPEST = 3


def resolved(schema: Mapping[str, Any], document: Mapping[str, Any]) -> Mapping[str, Any]:
    name = str(schema.get("$ref", "")).rpartition("/")[2]
    return document["components"]["schemas"][name] if name else schema


def samples(schema: Mapping[str, Any], document: Mapping[str, Any], depth: int = 0) -> list[Any]:
    """An ordinary value first, then those at its limits. There is always one."""
    schema = resolved(schema, document)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return [value for option in options for value in samples(option, document, depth)]
    if "enum" in schema or "const" in schema:
        return list(schema.get("enum", [schema.get("const")])[:4])
    if schema.get("format") in BY_FORMAT:
        return [BY_FORMAT[schema["format"]]]
    if schema.get("type") == "array":
        return _arrays(schema, document, depth)
    if schema.get("type") == "object":
        return _objects(schema, document, depth)
    if schema.get("type") == "string":
        return _texts(schema)
    if schema.get("type") in ("integer", "number"):
        return _numbers(schema)
    return BY_TYPE.get(schema.get("type", ""), ["a"])


def _arrays(schema: Mapping[str, Any], document: Mapping[str, Any], depth: int) -> list[Any]:
    if depth >= DEEPEST:
        return [[]]
    items, least = samples(schema.get("items", {}), document, depth + 1), schema.get("minItems", 0)
    first, *others = ([item] * max(least, 1) for item in items)
    return [first, *([] if least else [[]]), *others]


def _objects(schema: Mapping[str, Any], document: Mapping[str, Any], depth: int) -> list[Any]:
    """Its required properties alone, and then with each other value of each property."""
    properties = schema.get("properties", {}) if depth < DEEPEST else {}
    values = {name: samples(field, document, depth + 1) for name, field in properties.items()}
    least = {name: values[name][0] for name in schema.get("required", ()) if name in values}
    varied = ({**least, name: value} for name in values for value in values[name][:3])
    return [least, *(value for value in varied if value != least)]


def _texts(schema: Mapping[str, Any]) -> list[Any]:
    shortest, given = schema.get("minLength", 0), [*schema.get("examples", ()), schema.get("default")]
    texts = [text for text in given if isinstance(text, str)] + ["a" * max(shortest, 1), ""]
    if pattern := schema.get("pattern"):
        texts = [text for text in (*texts, *COMMON_TEXTS) if re.search(pattern, text)]
    return [text for text in texts if len(text) >= shortest] or ["a"]


def _numbers(schema: Mapping[str, Any]) -> list[Any]:
    least = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 1)
    most = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
    values = [value for value in (1, 0, -1, least, most) if least <= value <= most and math.isfinite(value)]
    return [int(value) if value == int(value) else value for value in dict.fromkeys(values)] or [0.5]
