"""Takes a value apart into plain leaves, each under an expression that a test could assert on."""

from __future__ import annotations

import contextlib
import enum
import itertools
import math
import os
import re
from collections.abc import Mapping
from typing import Any

from ..imports import loading
from ..protocol import StepKind
from ..values import comparison

MOST_LEAVES, MOST_ITEMS, DEEPEST = 1500, 60, 6
LONGEST_TEXT = 200_000
# A response's body, as the frameworks' test clients give it.
JSON_BODIES, TEXT_BODIES = (
    ("{}.json()", "{}.json", "{}.data"),
    ("{}.content.decode()", "{}.data.decode()", "{}.text", "{}.data"),
)
SCRATCH = re.compile(r"\S*verifybot-run-\S*")


def kind_of(value: Any) -> StepKind:
    kind = type(value)
    is_result = kind.__name__ == "Result" and ".testing" in kind.__module__
    if is_result or any(base.__name__.endswith(("Response", "ResponseBase")) for base in kind.__mro__):
        with contextlib.suppress(Exception):
            if isinstance(value.status_code, int):
                return StepKind.REQUEST
    return StepKind.COMMAND if is_result and hasattr(value, "exit_code") else StepKind.CALL


class Leaves:
    def __init__(self, names: dict[str, Any]) -> None:
        self.names, self.found = names, dict[str, Any]()

    def read(self, expression: str, *, rows: bool = False) -> bool:
        """False if it cannot be read. Of `rows`, only the columns that both versions have are compared."""
        try:
            value = eval(expression, self.names)
        except Exception:
            return False
        if callable(value) and "." in expression:
            return False
        with contextlib.suppress(Exception):
            self._add(f"({expression})" if " or " in expression else expression, value, 0, rows)
        return True

    def _add(self, text: str, value: Any, depth: int, rows: bool) -> None:
        kind = type(value)
        if value is None or kind in (bool, int) or (kind is float and math.isfinite(value)):
            self.found[text] = value
        elif isinstance(value, enum.Enum):
            self.found[f"{text}.name"] = value.name
        elif isinstance(value, str):
            self.found[text] = SCRATCH.sub("...", str(value)[:LONGEST_TEXT])
        elif len(self.found) > MOST_LEAVES or depth > DEEPEST:
            self._describe(text, value)
        elif isinstance(value, list | tuple):
            self.found[f"len({text})"] = len(value)
            for index, item in enumerate(value[:MOST_ITEMS]):
                self._add(f"{text}[{index}]", item, depth + 1, rows)
            if len(value) > MOST_ITEMS:
                self._describe(text, value)
        elif isinstance(value, Mapping) and all(type(key) in (str, int) for key in value):
            if not rows:
                self.found[f"sorted(map(str, {text}))"] = sorted(map(str, value))
            for key, item in itertools.islice(value.items(), 4 * MOST_ITEMS):
                self._add(f"{text}[{key!r}]", item, depth + 1, rows)
        else:
            self._add_object(text, value, depth)

    def _add_object(self, text: str, value: Any, depth: int) -> None:
        kind, step = type(value), kind_of(value)
        if step is StepKind.REQUEST:
            self.found[f"{text}.status_code"] = int(value.status_code)
            self.read(f"{text}.headers.get('Location')")
            is_json = "json" in str(getattr(value, "headers", {}).get("Content-Type"))
            any(self.read(body.format(text)) for body in (*(JSON_BODIES if is_json else ()), *TEXT_BODIES))
        elif step is StepKind.COMMAND:
            self.read(f"{text}.exit_code")
            self.read(f"{text}.output")
        elif isinstance(value, os.PathLike):
            self.read(f"{text}.name")
        elif kind.__module__ in ("datetime", "decimal", "uuid", "fractions") or kind in (float, bytes):
            self.found[f"str({text})"] = str(value)
        elif library := comparison.frame_library(value):
            for view in _frame_views(text, value, library):
                self.read(view)
        elif (
            loading.from_project(kind)
            and (public := [n for n in getattr(value, "__dict__", ()) if n[0] != "_"])
            and depth < 2
        ):
            for name in public[:MOST_ITEMS]:
                self._add(f"{text}.{name}", vars(value)[name], depth + 1, False)
        elif depth < 2 or kind in (set, frozenset, dict):
            self._describe(text, value)

    def _describe(self, text: str, value: Any) -> None:
        self.found[f"describe({text})"] = comparison.describe(value)


def _frame_views(text: str, frame: Any, library: str) -> list[str]:
    views = [f"list({text}.shape)"]
    if library == "pandas":
        views.append(f"list(map(str, {text}.index))")
    if not hasattr(type(frame), "columns"):
        return [
            *views,
            f"str({text}.dtype)",
            f"{text}.to_list()" if library != "numpy" else f"{text}.tolist()",
        ]
    columns = [name for name in frame.columns if type(name) in (str, int)][:MOST_ITEMS]
    parts = [
        view for name in columns for view in (f"str({text}[{name!r}].dtype)", f"{text}[{name!r}].to_list()")
    ]
    return [*views, f"list(map(str, {text}.columns))", *parts]
