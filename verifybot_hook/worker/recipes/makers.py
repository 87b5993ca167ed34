"""Ways to get an object without its constructor: from the project's factory, or the standard library."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..imports import loading
from ..imports.annotations import signature_of
from ..protocol import HELPERS
from .shapes import Shape, shape_of

CONNECTION = ["sqlite3", "Connection"]
CONNECTION_NAMES = ("conn", "connection", "con", "db")
STANDARD = {
    ("asyncio.queues", "Queue"): "import asyncio\nasyncio.Queue()",
    ("asyncio.locks", "Event"): "import asyncio\nasyncio.Event()",
    ("asyncio.locks", "Lock"): "import asyncio\nasyncio.Lock()",
    ("asyncio.locks", "Semaphore"): "import asyncio\nasyncio.Semaphore(2)",
    ("queue", "Queue"): "import queue\nqueue.Queue()",
    ("threading", "Event"): "import threading\nthreading.Event()",
    ("logging", "Logger"): "import logging\nlogging.getLogger('sample')",
    ("random", "Random"): "import random\nrandom.Random(0)",
    ("re", "Pattern"): "import re\nre.compile('a')",
    ("collections", "deque"): "import collections\ncollections.deque()",
    ("collections", "Counter"): "import collections\ncollections.Counter()",
    ("argparse", "ArgumentParser"): "import argparse\nargparse.ArgumentParser()",
}
PATH_NAME = re.compile(r"path|file|db|database|name|location|url")
MOST_FACTORIES = 2


def with_makers(shape: Shape) -> Shape:
    """A class's shape gains sources that each end in such an object: `made` are fit, and `guessed` may be."""
    if shape["type"] == "union":
        return shape | {"options": list(map(with_makers, shape["options"]))}
    if shape["type"] != "class":
        return shape
    sources = list(_connections() if shape["class"] == CONNECTION else _factory_calls(shape["class"]))
    standard = STANDARD.get((shape["class"][0], shape["class"][1]))
    made = [*sources[:MOST_FACTORIES], *filter(None, [standard])]
    if shape["class"] == CONNECTION and made:
        imports, _, opening = made[0].rpartition("\n")
        shape = shape | {"guessed": [f"{imports}\nfrom {HELPERS} import with_rows\nwith_rows({opening})"]}
    return shape | {"made": made} if made else shape


def connection_guess(name: str) -> list[Shape]:
    """For a parameter with no annotation."""
    shape = with_makers({"type": "class", "class": CONNECTION}) if name in CONNECTION_NAMES else {}
    return [shape] * 8 if "made" in shape else []


def _project_values() -> Iterator[tuple[str, str, Any]]:
    for module, names in sorted(loading.project_modules().items()):
        yield from ((module, name, value) for name, value in names.items() if name[0] != "_")


def _functions() -> Iterator[tuple[str, str, Any, list[inspect.Parameter]]]:
    for module, name, value in _project_values():
        if inspect.isfunction(value) and value.__module__ == module:
            with contextlib.suppress(Exception):
                yield module, name, value, list(signature_of(value).parameters.values())


def _factory_calls(place: list[str]) -> Iterator[str]:
    for module, name, function, parameters in _functions():
        returned = function.__annotations__.get("return") if _needs_nothing(parameters) else None
        is_plain = not inspect.iscoroutinefunction(function)
        if is_plain and returned and shape_of(returned, function.__globals__).get("class") == place:
            yield f"from {module} import {name}\n{name}()"


def _needs_nothing(parameters: list[inspect.Parameter]) -> bool:
    return all(parameter.default is not parameter.empty for parameter in parameters)


def _connections() -> Iterator[str]:
    """Only to a database in memory, with the project's tables."""
    if "sqlite3" not in sys.modules:
        return
    opening, set_up, imports = "", "", ["import sqlite3"]
    for module, name, function, parameters in _functions():
        if not (parameters and _needs_nothing(parameters[1:])) or inspect.isgeneratorfunction(function):
            continue
        code, first = function.__code__, parameters[0].name
        if not opening and {"sqlite3", "connect"} <= set(code.co_names) and PATH_NAME.search(first):
            opening = f"{name}(':memory:')"
            imports.append(f"from {module} import {name}")
        elif not set_up and first in CONNECTION_NAMES and _creates_tables(function):
            set_up = f"{name}(connection)"
            imports.append(f"from {module} import {name}")
    if set_up:
        opening = opening or "sqlite3.connect(':memory:')"
        yield "\n".join([*imports, f"(lambda connection: ({set_up}, connection)[1])({opening})"])
    elif opening:
        yield "\n".join([*imports, opening])


def _creates_tables(function: Any) -> bool:
    code = function.__code__
    texts = [*code.co_consts, *map(function.__globals__.get, code.co_names)]
    return any(type(text) is str and "create table" in text.lower() for text in texts)
