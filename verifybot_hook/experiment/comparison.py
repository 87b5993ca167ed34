"""Finds where two observations differ, and the assertion that tells them apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..worker.protocol import FILES, OUTPUT, Observation
from ..worker.values.comparison import alike

SHORT_TEXT = 100
UNREAD = "<unread>"
NO_EFFECT = {OUTPUT: "", FILES: ["dict"]}
UNTOUCHED = ["left alone"]  # A global that only the old code changes.
BETWEEN_WORDS = re.compile(r"""([\s<>"']+)""")
A_FILE = re.compile(r"^files_in\((\w+)\)\[('[^']*')\](?=$|\.)")
BINARY = re.compile(r"\d+ bytes of binary data, .*")  # As `content_of` writes it.
A_WORD = r"""[^\s<>"']*"""


@dataclass(frozen=True)
class Difference:
    """`before` and `now` are descriptions, as `worker.values.comparison.describe` gives them."""

    expression: str
    before: Any
    now: Any
    step: str = ""  # Empty for an effect.
    counted: str = ""  # In a long text, the part whose numbers of occurrences `before` and `now` are.

    @property
    def place(self) -> str:
        """The same for every item of a list, and every line of a text."""
        return _place_of(self.expression)

    @property
    def assertion(self) -> str:
        value, expression = plain(self.before), self.expression
        if isinstance(value, str | int) and not BINARY.fullmatch(str(value)):
            expression = A_FILE.sub(r"(\1 / \2).read_text()", expression)
        if isinstance(value, float):
            return f"assert abs({expression} - {value!r}) <= {max(abs(value) * 1e-9, 1e-12):.0e}"
        if not _is_literal(value):
            return f"assert alike(describe({self.expression}), {self.before!r})"
        return f"assert {expression} {'is' if value is None or isinstance(value, bool) else '=='} {value!r}"


class Noise:
    """What has differed between two runs of the same code. Nothing else is ever taken for noise."""

    def __init__(self) -> None:
        self._places: set[str] = set()
        self._lines: set[str] = set()  # Patterns of the lines of long texts.

    def learn(self, first: Observation, second: Observation) -> None:
        for found in _unlike(first, second):
            texts = _long_texts(found)
            patterns = _line_patterns(*texts) if texts else None
            if patterns is None:
                self._places.add(found.place)
            else:
                self._lines.update(patterns)

    def differences(self, old: Observation, new: Observation) -> Iterator[Difference]:
        """In the order of the steps, with effects last."""
        for found in _unlike(old, new):
            if found.place not in self._places:
                texts = _long_texts(found)
                yield from self._in_text(found, *texts) if texts else [found]

    def _in_text(self, found: Difference, old: str, new: str) -> Iterator[Difference]:
        before, now = Counter(_lines(old)), Counter(_lines(new))
        changed = [*(before - now), *(now - before)]
        for line in changed:
            if not any(re.fullmatch(pattern, line) for pattern in self._lines):
                start = _distinct_part(line, new if line in before else old)
                counted = f"{found.expression}.count({start!r})"
                if old.count(start) != new.count(start):
                    yield Difference(counted, old.count(start), new.count(start), found.step, start)
                    return
        if not changed and len(old) < 20 * SHORT_TEXT:
            yield found  # Only the order of its lines, or its spacing, differs.


class Shown(str):
    """A part of a value that no literal can spell."""

    def __repr__(self) -> str:
        return str(self)


def plain(described: Any) -> Any:
    """A description as the value that it stands for, as far as it is made of literals."""
    match described:
        case ["list" | "tuple" as kind, int(count), *items] if count == len(items):
            return (list if kind == "list" else tuple)(map(plain, items))
        case ["dict", *pairs] if _has_plain_keys(pairs):
            return {key: plain(value) for key, value in pairs}
        case ["set" | "list" | "tuple" as kind, int(count), *items]:
            return Shown(f"<{kind} of {count}: {', '.join(repr(plain(item)) for item in items[:20])}>")
        case [str(kind), dict(parts)]:
            attributes = (_attribute(name, part) for name, part in parts.items() if part != UNREAD)
            return Shown(f"<{' '.join([kind, *attributes])}>")
        case list():
            return Shown(f"<{' '.join(map(str, described))}>")
    return described


def _attribute(name: str, described: Any) -> str:
    """An object inside another is only named, or the outer one's own values would be clipped away."""
    match described:
        case [str(kind), dict()]:
            text = f"<{kind}>"
        case _:
            text = repr(plain(described))
    return f"{name}={text}" if name.isidentifier() else text


def _is_literal(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_literal, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, Shown)


def _has_plain_keys(pairs: list[Any]) -> bool:
    return all(isinstance(pair, list) and not isinstance(pair[0], list) for pair in pairs)


def _place_of(expression: str) -> str:
    return re.sub(r"\[\d+\]|\.count\(.*", "", expression)


def _unlike(old: Observation, new: Observation) -> Iterator[Difference]:
    if old.seen == new.seen and old.effects == new.effects:
        return
    for expression, before in old.seen.items():
        step = expression.partition(".")[0]
        yield from _within(Difference(expression, before, new.seen.get(expression, UNREAD), step))
    # An effect that only the new code has, such as on a new global, has no old value to keep.
    for expression, before in (NO_EFFECT | old.effects).items() if old.returned and new.returned else ():
        now = new.effects.get(expression, NO_EFFECT.get(expression, UNTOUCHED))
        yield from _within(Difference(expression, before, now))


def _within(whole: Difference) -> Iterator[Difference]:
    """The smallest parts that differ and that an expression can name."""
    if UNREAD not in (whole.before, whole.now) and not alike(whole.before, whole.now):
        parts = [
            Difference(template.replace("{}", whole.expression, 1), before, now, whole.step)
            for template, before, now in _parts(whole.before, whole.now)
        ]
        yield from (found for part in parts for found in _within(part)) if parts else [whole]


def _parts(old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    match old, new:
        case ["list" | "tuple" as kind, int(count), *before], [same, int(new_count), *now] if kind == same:
            if count != new_count:
                yield "len({})", count, new_count
            elif count == len(before) or not alike(before[:-1], now[:-1]):  # The last may be a checksum.
                yield from ((f"{{}}[{n}]", *pair) for n, pair in enumerate(zip(before, now, strict=True)))
        case ["dict", *before], ["dict", *now] if _has_plain_keys(before + now):
            keys = [["list", len(side), *sorted(str(key) for key, _ in side)] for side in (before, now)]
            values = dict(now)
            if keys[0] == keys[1] and dict(before).keys() != values.keys():
                return  # Only the whole shows that a key such as 1 became "1".
            yield from ((f"{{}}[{key!r}]", value, values[key]) for key, value in before if key in values)
            if keys[0] != keys[1]:
                yield "sorted(map(str, {}))", keys[0], ["keys", *keys[1][2:]]
        case [str(kind), dict(before)], [same, dict(now)] if kind == same:
            shared = (name for name in before if name in now)
            yield from (
                (name if "{}" in name else f"{{}}.{name}", before[name], now[name]) for name in shared
            )


def _long_texts(found: Difference) -> tuple[str, str] | None:
    before, now = found.before, found.now
    are_texts = isinstance(before, str) and isinstance(now, str)
    return (before, now) if are_texts and max(len(before), len(now)) >= SHORT_TEXT else None


def _lines(text: str) -> list[str]:
    """Markup is also split between its tags."""
    return list(filter(None, map(str.strip, re.split(r"\n|(?<=>)(?=<)", text))))


def _distinct_part(line: str, other: str) -> str:
    """A short part of a line that the other text lacks, if there is one."""
    parts = (line[start : start + SHORT_TEXT] for start in range(0, len(line), SHORT_TEXT // 2))
    return next((part for part in parts if part not in other), line[:SHORT_TEXT])


def _line_patterns(first: str, second: str) -> list[str] | None:
    """A pattern for each line that varies, with any word in place of those that do. None if more varies."""
    patterns, lines = [], (_lines(first), _lines(second))
    if len(lines[0]) != len(lines[1]):
        return None
    for pair in (pair for pair in zip(*lines, strict=True) if pair[0] != pair[1]):
        words, others = map(BETWEEN_WORDS.split, pair)
        if len(words) != len(others):
            return None
        same = zip(words, others, strict=True)
        patterns.append("".join(re.escape(word) if word == other else A_WORD for word, other in same))
    return patterns or None
