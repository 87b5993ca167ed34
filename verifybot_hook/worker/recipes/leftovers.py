"""Undoes what a call leaves for the next, so that every input starts as it would in a new process."""

from __future__ import annotations

import ast
import collections
import contextlib
import copy
import inspect
import re
import sys
from typing import Any

from .. import loading

CONTAINERS = (list, dict, set, collections.defaultdict, collections.OrderedDict, collections.deque)
CHANGED = r"\b(\w+)(?:\[[^\n]*\] [-+|]?= |\.(?:append|add|extend|insert|update|setdefault)\()"
LARGEST = 500


class Leftovers:
    """The function's mutable defaults, and the module's containers that its own code adds to."""

    def __init__(self, module: str, qualname: str, first_line: int) -> None:
        found: list[Any] = []
        with contextlib.suppress(Exception):
            function = inspect.unwrap(loading.resolve(module, qualname))
            found += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        if node := loading.function_at(loading.file_of(module), first_line):
            found += map(vars(sys.modules[module]).get, re.findall(CHANGED, ast.unparse(node)))
        self._kept = [(each, copy.copy(each)) for each in found if type(each) in CONTAINERS]
        self._kept = [(each, original) for each, original in self._kept if len(each) <= LARGEST]

    def undo(self) -> bool:
        """True if there was anything."""
        changed = [(each, original) for each, original in self._kept if _differs(each, original)]
        for each, original in changed:
            each.clear()
            (each.update if hasattr(each, "update") else each.extend)(original)
        return bool(changed)


def _differs(container: Any, original: Any) -> bool:
    try:
        return bool(container != original)
    except Exception:
        return True
