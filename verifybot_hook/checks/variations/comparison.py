"""Finds where two runs of a variation differ, and writes the assertion that tells them apart."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...worker.protocol import Observed
from ...worker.values.comparison import alike

SHORT_TEXT = 100
# Tokens, hashes and addresses.
RANDOM = re.compile(r"(?=[\w-]*\d)[\w-]{20,}|[A-Za-z]{32,}|0x[0-9a-f]{6,}| id='\d+'>|(?<=tmp)\w{8}")
TIME = re.compile(r"\d:\d\d|\d [ap]\.m\.|\b1\d{9}\b|\d\.\d+ ?m?s\b")


@dataclass(frozen=True)
class Difference:
    step: str  # Empty for an effect.
    expression: str
    before: Any
    now: Any

    @property
    def pattern(self) -> str:
        """The same for every item of a list."""
        return pattern_of(self.expression)

    @property
    def assertion(self) -> str:
        if self.expression.startswith("describe("):
            return f"assert alike({self.expression}, {self.before!r})"
        if isinstance(self.before, float):
            return f"assert abs({self.expression} - {self.before!r}) <= {abs(self.before) * 1e-9:.0e}"
        operator = "is" if self.before is None else "=="
        return f"assert {self.expression} {operator} {self.before!r}"


class Missing:
    def __repr__(self) -> str:
        return "a value of another type"


def pattern_of(expression: str) -> str:
    return re.sub(r"\[\d+\]|\.count\(.*", "", expression)


def differences(old: Observed, new: Observed, noise: Collection[str] = ()) -> Iterator[Difference]:
    """In the order of the steps, with effects last. `noise` has the patterns that vary by themselves."""
    for step, before in old.seen.items():
        now = new.seen.get(step)
        if now is not None and now != before:
            yield from (each for each in _between(step, before, now) if each.pattern not in noise)


def unsteady(first: Observed, second: Observed) -> set[str]:
    return {each.pattern for each in differences(first, second)}


def size(observed: Observed, step: str) -> int:
    return sum(len(str(value)) for value in observed.seen.get(step, {}).values())


def _between(step: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[Difference]:
    if step and before and before.keys().isdisjoint(now):
        yield Difference(step, *next(iter(before.items())), next(iter(now.values()), Missing()))
    for expression, old in before.items():
        new = now.get(expression, old)
        if isinstance(old, str) and isinstance(new, str) and old != new:
            yield from _in_text(step, expression, old, new)
        elif not (alike(old, new) or (isinstance(old, int | float) and TIME.search(str(old)))):
            yield Difference(step, expression, old, new)
        elif expression not in now and any(key.lstrip("lenstr(").startswith(f"{expression})") for key in now):
            yield Difference(step, expression, old, Missing())


def _in_text(step: str, expression: str, old: str, new: str) -> Iterator[Difference]:
    if len(old) < SHORT_TEXT > len(new) and not (_is_unsteady(old) or _is_unsteady(new)):
        yield Difference(step, expression, old, new)
        return
    before, now = (Counter(_steady_parts(text)) for text in (old, new))
    for part in [*(before - now), *(now - before)]:
        if old.count(part) != new.count(part):
            yield Difference(step, f"{expression}.count({part!r})", old.count(part), new.count(part))
            return


def _steady_parts(text: str) -> Iterator[str]:
    parts = (part.strip()[:SHORT_TEXT] for part in re.split(r"\n|(?<=>)(?=<)", text))
    return (part for part in parts if part and not _is_unsteady(part))


def _is_unsteady(text: str) -> bool:
    """A time of day counts only if it may be today's: with a year near this one, or with none."""
    years = {int(year) - datetime.date.today().year for year in re.findall(r"\b(?:19|20)\d\d\b", text)}
    return bool(RANDOM.search(text) or (TIME.search(text) and (not years or years & {0, 1})))
