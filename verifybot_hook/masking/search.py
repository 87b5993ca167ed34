"""Finds where a text shows one of many values: whole, escaped, encoded, or cut short."""

from __future__ import annotations

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from .values import SHORTEST_SECRET, WORD, is_token

ELLIPSIS = re.compile(r"\n\[\.\.\. cut \.\.\.\]\n|\.\.\.|…")
ENCODED = re.compile(r"[A-Za-z0-9+/_-]{8,}={0,2}")
HEX = re.compile(r"(?:[0-9A-Fa-f]{2}){4,}")
LONGEST_PIECE = 400


class Match(NamedTuple):
    start: int
    end: int
    value: str  # As its file has it. For a piece of a value, that piece.


class ValueIndex:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}  # By each form in which a value may be written.
        self._lengths: dict[str, set[int]] = defaultdict(set)  # Of the forms, by their first characters.
        self._joined = ""

    def add(self, values: set[str]) -> None:
        forms = {form: value for value in values for form in _forms(value) if form not in self._values}
        self._values |= forms
        self._joined += "".join(f"\0{form}\0" for form in forms)
        for form in forms:
            self._lengths[form[:SHORTEST_SECRET]].add(len(form))

    def matches(self, text: str) -> list[Match]:
        return [*self._plain(text), *self._encoded(text)] if self._values else []

    def _plain(self, text: str) -> list[Match]:
        return [*self._whole(text), *self._cut(text), *self._tokens(text)]

    def _encoded(self, text: str) -> Iterator[Match]:
        """A whole run of Base64 or hex that holds a value, as the header of Basic authentication does."""
        for run in ENCODED.finditer(text):
            ending = "..." if ELLIPSIS.match(text, run.end()) else ""
            for decoded in _decoded(run[0]):
                found = self._plain(decoded.decode(errors="replace") + ending)
                yield from (Match(*run.span(), match.value) for match in found)

    def _whole(self, text: str) -> Iterator[Match]:
        for start in range(len(text)):
            for length in self._lengths.get(text[start : start + SHORTEST_SECRET], ()):
                form = text[start : start + length]
                if form in self._values and not _is_inside_a_word(text, start, start + len(form)):
                    yield Match(start, start + len(form), self._values[form])

    def _cut(self, text: str) -> Iterator[Match]:
        """A value's beginning before an ellipsis, and its end after one."""
        for ellipsis in ELLIPSIS.finditer(text):
            before, after = ellipsis.span()
            for start in range(max(before - LONGEST_PIECE, 0), before - SHORTEST_SECRET + 1):
                piece = text[start:before]
                if piece[:SHORTEST_SECRET] in self._lengths and f"\0{piece}" in self._joined:
                    if not _is_inside_a_word(text, start, before):
                        yield Match(start, before, piece)
                    break
            for end in range(after + SHORTEST_SECRET, min(after + LONGEST_PIECE, len(text)) + 1):
                piece = text[after:end]
                if piece not in self._joined:
                    break
                if f"{piece}\0" in self._joined and not _is_inside_a_word(text, after, end):
                    yield Match(after, end, piece)

    def _tokens(self, text: str) -> Iterator[Match]:
        """Any long piece of a token, however it was cut."""
        for word in WORD.finditer(text):
            if is_token(word[0]) and word[0] in self._joined:
                yield Match(*word.span(), word[0])


def _decoded(run: str) -> Iterator[bytes]:
    """The run may begin in the middle of a group of four, after a cut or a prefix."""
    for start in range(4):
        letters = run[start:].rstrip("=")
        yield base64.urlsafe_b64decode(f"{letters[:-1] if len(letters) % 4 == 1 else letters}==")
    yield from map(bytes.fromhex, HEX.findall(run))


def _forms(value: str) -> set[str]:
    """A message that quotes a value is often quoted in its turn."""
    if value.isascii() and value.isalnum():
        return {value}
    once = _escaped(value)
    return {value, quote(value, safe="", errors="replace"), *once, *(t for f in once for t in _escaped(f))}


def _escaped(text: str) -> set[str]:
    written = (repr(text), ascii(text), json.dumps(text), json.dumps(text, ensure_ascii=False))
    beside_both_quotes = repr(text + '"')[1:-2]
    as_bytes = repr(text.encode(errors="replace"))[2:-1]
    return {beside_both_quotes, as_bytes, *(form[1:-1] for form in written)}


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    """`secret` is not shown by `secretary`. A token is shown wherever it stands."""
    if is_token(text[start:end]):
        return False
    is_after_an_escape = text[max(start - 2, 0) : start] in (r"\n", r"\t", r"\r")
    joins_left = start > 0 and text[start - 1 : start + 1].isalnum() and not is_after_an_escape
    return joins_left or (end < len(text) and text[end - 1 : end + 1].isalnum())
