"""Plain values that fit a shape, drawn with Hypothesis once and then shared."""

from __future__ import annotations

import contextlib
import datetime
import functools
import json
import math
import os
import string
import threading
from typing import TYPE_CHECKING, Any

from .catalog import Shape

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

COUNT = 24
LETTERS = string.ascii_letters + "aeiou" * 3 + string.digits + "    ,.-_/"
DRAWN = ("int", "float", "str", "bytes", "Decimal", "date", "datetime")
_lock = threading.Lock()


@functools.cache
def prepare() -> None:
    """Imports Hypothesis, and keeps it from writing into the current folder."""
    from hypothesis.configuration import set_hypothesis_home_dir

    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    set_hypothesis_home_dir(os.path.join(cache, "verifybot", "hypothesis-home"))


def warm() -> None:
    """Draws the values that nearly every search asks for."""
    for kind in ("int", "str", "float"):
        drawn({"type": kind})


def drawn(shape: Shape) -> list[Any]:
    return _drawn(json.dumps(shape, sort_keys=True))


@functools.cache
def _drawn(key: str) -> list[Any]:
    values: list[Any] = []
    with _lock, contextlib.suppress(Exception):  # A pattern or a pair of limits may allow nothing.
        prepare()
        from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

        @seed(0)
        @settings(
            max_examples=COUNT,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate],
            verbosity=Verbosity.quiet,
            suppress_health_check=list(HealthCheck),
        )
        @given(_strategy(json.loads(key)))
        def collect(value: Any) -> None:
            values.append(value)

        collect()
    return values


def bounds(shape: Shape, step: float) -> tuple[float, float]:
    low = max(shape.get("min", -math.inf), shape.get("above", -math.inf) + step)
    high = min(shape.get("max", math.inf), shape.get("below", math.inf) - step)
    return low, high


def _strategy(shape: Shape) -> SearchStrategy[Any]:
    from hypothesis import strategies as st

    kind = shape["type"]
    if kind in ("int", "float", "Decimal"):
        scale = 1 if kind == "int" else 10 ** min(shape.get("places", 2), 2)
        low, high = bounds(shape, 1 / scale)
        low = low if math.isfinite(low) else min(high, 0) - 100
        high = min(high, max(low, 0) + 1000)
        whole = st.integers(math.ceil(low * scale), math.floor(high * scale))
        return whole if kind == "int" else whole.map(lambda number: number / scale)
    if kind in ("date", "datetime"):
        moments = st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2040, 1, 1))
        return moments.map(lambda moment: moment.replace(fold=0) if kind == "datetime" else moment.date())
    if "pattern" in shape:
        return st.from_regex(shape["pattern"], fullmatch=True, alphabet=string.printable[:95] + "\n\t")
    shortest = shape.get("shortest", 0)
    longest = min(shape.get("longest", math.inf), shortest + 10)
    # st.text() would first build a table of all Unicode, which takes longer than a whole check.
    texts = st.lists(st.sampled_from(LETTERS), min_size=shortest, max_size=longest).map("".join)
    return texts if kind == "str" else texts.map(str.encode)
