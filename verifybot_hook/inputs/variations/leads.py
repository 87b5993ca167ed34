"""What a change says about the inputs that matter to it: its names, keys and constants."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from ...evidence import Definition, Target

Key = TypeVar("Key")
CHANGED, NEARBY = 3.0, 1.0
PROSE = re.compile(r"(?s:\"\"\".*?\"\"\")|(?:^|  )\s*#.*", re.MULTILINE)
TEXT = re.compile(r"""(?<!\w)[rbf]?("[^"\n]{1,200}"|'[^'\n]{1,200}')""")
NUMBER = re.compile(r"(?<![\w.])\d{1,6}(?![\w.])")
KEY = re.compile(r"""(?:\.(?:get|getlist|pop)\(|\w\[)["']([\w-]+)["']|["']([\w-]+)["'] (?:not )?in \w""")
SETTING = re.compile(
    r"""(?<![\w.])(\w*(?:settings|config|conf|SETTINGS|CONFIG))\.(\w+)\b(?!\()|\.config(?:\[|\.get\()["'](\w+)"""
)
GUARD = re.compile(r"\bif (?:not )?(?:len\()?[\w.]+\)?(?: == 0| is None| is not None)?(?::| else\b)")
# Code that formats a text gives a meaning to these characters in it.
FORMATTING = {"%": re.compile(r"[\w)\]] %=? [\w({]"), "{": re.compile(r"\.format(?:_map)?\(")}


class Leads:
    """Each table gives a weight: CHANGED in a line that one version lacks, NEARBY elsewhere."""

    def __init__(
        self, targets: Sequence[Target], callers: Iterable[Definition], read: Callable[[str], str | None]
    ) -> None:
        self.words: dict[str, float] = {}
        self.texts: dict[str, float] = {}
        self.marks: dict[str, float] = {}  # Punctuation.
        self.numbers: dict[int, float] = {}
        self.keys: dict[str, float] = {}
        self.keys_read_before: set[str] = set()
        self.settings: list[str] = []  # As `Study` takes them.
        self.settings_read_before: set[str] = set()
        self.is_about_classes = False
        # The old code asked about an empty or missing value that the new does not.
        self.drops_a_guard = False
        for target in targets:
            now, before = _lines(target.new), _lines(target.old)
            changed = [line for line in (*now, *before) if (line in now) != (line in before)]
            self._note("\n".join([*changed, *target.uses, *_conditions(target)]), CHANGED)
            self.is_about_classes |= bool(re.search(r"\bcls\b|__class__|__module__|type\(self", str(changed)))
            self.drops_a_guard |= len(GUARD.findall(str(list(before)))) > len(GUARD.findall(str(list(now))))
            if target.new.is_function:
                whole = "\n".join([*now, *before])
                self._note(f"{whole}\n{_constants(whole, read(target.new.path) or '')}", NEARBY)
            self.settings += [
                f"{target.new.module}:{f'[{key}]' if key else f'{holder}.{name}'}"
                for holder, name, key in dict.fromkeys(SETTING.findall("\n".join([*changed, *now])))
            ]
            self.settings_read_before.update(
                name or key for _, name, key in SETTING.findall("\n".join(before))
            )
            self.keys_read_before.update(_keys("\n".join(before)))
        for caller in callers:
            self.keys = dict.fromkeys(_keys(caller.source), NEARBY / 2) | self.keys

    def note_properties(self, sources: Iterable[str]) -> None:
        """A changed line that reads a property depends on the attributes that the property does."""
        _raise_to(self.words, re.findall(r"self\.(\w+)", "\n".join(sources).lower()), CHANGED)

    def _note(self, source: str, weight: float) -> None:
        texts = []
        for quoted in TEXT.findall(source):
            with suppress(SyntaxError, ValueError):
                texts.append(ast.literal_eval(quoted.replace("\\", "\\\\") if len(quoted) > 4 else quoted))
        marks = [mark for mark, use in FORMATTING.items() if use.search(source)]
        marks += [mark for text in texts if " " not in text.strip() for mark in re.findall(r"[^\w\\]", text)]
        _raise_to(self.words, re.findall(r"[^\W\d]\w+", source.lower()), weight)
        _raise_to(self.texts, [text for text in texts if len(text) < 16 and "\\" not in text], weight)
        _raise_to(self.marks, marks, weight)
        _raise_to(self.numbers, map(int, NUMBER.findall(source)), weight)
        _raise_to(self.keys, _keys(source), weight)

    def relevance(self, words: Iterable[str]) -> float:
        weights = sorted((self.words.get(word, 0.0) for word in set(map(str.lower, words))), reverse=True)
        return weights[0] + sum(weights[1:3]) / 3 if weights else 0.0


def best(table: dict[Key, float], count: int) -> list[tuple[Key, float]]:
    return sorted(table.items(), key=lambda pair: -pair[1])[:count]


def _raise_to(table: dict[Key, float], keys: Iterable[Key], weight: float) -> None:
    for key in keys:
        table[key] = max(table.get(key, 0.0), weight)


def _lines(version: Definition | None) -> dict[str, None]:
    return dict.fromkeys(map(str.strip, PROSE.sub("", version.source).split("\n"))) if version else {}


def _conditions(target: Target) -> list[str]:
    """The `if` lines above its changed lines: an input must get past them."""
    last = max(target.changed_lines, default=0) - target.new.first_line
    lines = target.new.source.split("\n")[:last] if target.stale else []
    return [line for line in lines if line.lstrip().startswith(("if ", "elif "))]


def _keys(source: str) -> list[str]:
    return [read or tested for read, tested in KEY.findall(source)]


def _constants(source: str, module: str) -> str:
    """The lines that define the constants that it names."""
    names = set(re.findall(r"\b_?[A-Z][A-Z_\d]+\b", source))
    return "\n".join(line for line in module.split("\n") if line.strip().partition(" =")[0] in names)
