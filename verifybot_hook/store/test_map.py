"""Which tests run which function and branch, which files they open, and how long they take.

It holds reach, and never an outcome.
"""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .cache import Store

SPAWNS, QUERIES = "<process>", "<database>"
LONGEST_LINEAGE = 200


@dataclass
class FileReach:
    """One test file. A test's reach is a mask over `places`: a function, a branch, a file or a flag above."""

    names: Sequence[str] = ()  # Of all its tests.
    places: list[str] = field(default_factory=list)
    masks: dict[str, int] = field(default_factory=dict)  # By test, and under the file's path for its import.
    versions: dict[str, int] = field(default_factory=dict)  # Of each file that was reached, at the time.
    seconds: dict[str, float] = field(default_factory=dict)  # By test.

    @property
    def unknown(self) -> list[str]:
        """The tests that have not run to their end."""
        return [name for name in self.names if name not in self.masks]

    @property
    def untried(self) -> list[str]:
        """Of those, the ones that have not failed either. A test that failed has a duration and no reach."""
        return [name for name in self.names if name not in self.seconds]

    def mask_of(self, is_wanted: Callable[[str], bool]) -> int:
        return sum(1 << index for index, place in enumerate(self.places) if is_wanted(place))

    def reaching(self, is_wanted: Callable[[str], bool]) -> list[str]:
        mask = self.mask_of(is_wanted)
        return [name for name, reached in self.masks.items() if reached & mask]


class TestMap:
    def __init__(self, store: Store, read: Callable[[str], bytes | None]) -> None:
        self._store, self._version = store, functools.cache(lambda path: zlib.crc32(read(path) or b""))
        self._entries: dict[str, FileReach] = {}
        # Successive versions of a file. At each step, every test that the difference reached ran again.
        self._lineages: dict[str, list[int]] = store.get("test-map", "lineages") or {}

    def entry(self, file: str) -> FileReach:
        if file not in self._entries:
            saved = self._store.get("test-map", file)
            self._entries[file] = (
                FileReach(**saved | {"masks": {k: int(v, 16) for k, v in saved["masks"].items()}})
                if saved
                else FileReach()
            )
        return self._entries[file]

    def seconds(self, file: str, names: Iterable[str] | None = None) -> float:
        """Of these tests, or of all in the file, as far as they are known."""
        known = self.entry(file).seconds
        return sum(known.values() if names is None else (known.get(name, 0) for name in names))

    def settled_seconds(self) -> dict[str, float]:
        """By file, as `warm` left them. No check alters these, so the shards of one run agree on them."""
        return self._store.get("test-map", "durations") or {}

    def settle_seconds(self, files: Iterable[str]) -> None:
        self._store.put("test-map", "durations", {file: self.seconds(file) for file in files})

    def is_current(self, file: str, before: Mapping[str, bytes | None]) -> bool:
        """Whether its tests still reach what they did. `before` has the changed files' old text."""

        def still_holds(path: str, version: int) -> bool:
            now = {self._version(path)}
            if path in before and path != file:
                now.add(zlib.crc32(before[path] or b""))
            # Only forwards: what was noted for an abandoned change says nothing of the code before it.
            lineage = self._lineages.get(path, []) if path != file else []
            return not now.isdisjoint(lineage[lineage.index(version) :] if version in lineage else [version])

        versions = self.entry(file).versions
        return bool(versions) and all(still_holds(*each) for each in versions.items())

    def note(
        self,
        file: str,
        names: Sequence[str],
        reached: Mapping[str, Iterable[str]],
        seconds: Mapping[str, float],
        current: bool,
    ) -> None:
        """What an entry that is not `current` knew of other tests is forgotten."""
        entry = self._entries[file] = self.entry(file) if current else FileReach()
        entry.names, indexes = names, {place: index for index, place in enumerate(entry.places)}
        for test, places in reached.items():
            entry.masks[test] = sum({1 << indexes.setdefault(place, len(indexes)) for place in places})
        entry.places, entry.seconds = (
            list(indexes),
            entry.seconds | {test: round(time, 3) for test, time in seconds.items()},
        )
        paths = {file, *(place.partition("::")[0] for place in indexes)} - {SPAWNS, QUERIES}
        entry.versions = {path: self._version(path) for path in paths}
        self._store.put(
            "test-map", file, vars(entry) | {"masks": {k: f"{v:x}" for k, v in entry.masks.items()}}
        )

    def carry_over(self, before: Mapping[str, bytes | None]) -> None:
        """Every test that reaches this change has run, so what the others reach is as it was."""
        for path, text in before.items():
            old, lineage = zlib.crc32(text or b""), self._lineages.get(path, [])
            kept = lineage[: lineage.index(old) + 1][-LONGEST_LINEAGE:] if old in lineage else [old]
            new = self._version(path)
            self._lineages[path] = [*(version for version in kept if version != new), new]
        self._store.put("test-map", "lineages", self._lineages)
