"""Gathers what the input sources draw on: recorded tests, docs, and earlier counterexamples."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..changes import is_test_path
from ..errors import VerifyBotError
from ..evidence import MODULE, Definition, Target
from ..inputs import draws
from ..inputs.sources import Material
from ..inputs.subject import names_of
from ..sandbox import WorkerDied
from . import mentions
from .lab import THREADS, Lab

RECORDING_SECONDS = 3.0
LEAST_SECONDS = 0.6  # Starting pytest takes about half of this.
WIDE_SECONDS = 1.2
MOST_FILES = 4
MOST_TEXTS = 12
TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
Recording = dict[str, Any]
NOTHING: Recording = {"calls": [], "objects": []}


class Gatherer:
    """Thread-safe. The functions of one file share one recording, since starting pytest is the cost."""

    def __init__(self, lab: Lab, targets: Sequence[Target]) -> None:
        self.lab, self.change = lab, lab.change
        self.targets = [target for target in targets if target.new.qualname != MODULE]
        self.hurried: set[Target] = set()  # Their tests were not recorded, for lack of time.
        self.paths = Counter(target.new.path for target in targets)
        self.edited: dict[str, set[str]] = defaultdict(set)  # Names, by top-level package.
        for target in lab.change.targets:
            if not target.uses:
                self.edited[target.new.package].add(target.new.name)
        self._locks = {target.new.path: threading.Lock() for target in targets}
        self._recordings: dict[Target, Recording] = {}
        self._mentions: dict[str, list[str]] = {}
        self.callers = functools.cache(self._callers)

    def _callers(self, target: Target) -> tuple[Definition, ...]:
        new = target.new
        owner = new.qualname.rpartition(".")[0]

        def plausible(caller: Definition) -> bool:
            """Methods are found by name, but `self.name` in an unrelated class is another method."""
            if caller.qualname.startswith(f"{owner}."):
                return not new.name.endswith("__") or "classmethod" in caller.source
            if not owner or not re.search(rf"\bself\.{new.name}\b", caller.source):
                return True
            return (
                re.search(
                    rf"class {caller.qualname.partition('.')[0]}\([^)]*\b{owner}\b", self._text(caller.path)
                )
                is not None
            )

        return tuple(filter(plausible, self.change.callers(new)))

    def material(self, target: Target, extra: Sequence[str], seconds: float) -> Material:
        path, names = target.new.path, self._names(target)
        recording = self._recording(target, seconds)
        # The tests that reach an edited helper are the tests of its users.
        if helpers := self._helpers(target):
            calls = [call for helper in helpers for call in self._recording(helper, seconds)["calls"]]
            recording = {
                "calls": [call for call in calls if target.new.name in call["source"]],
                "objects": [],
            }
        others = [each for each in self._mentions[path] if not (is_test_path(each) and each.endswith(".py"))]
        texts = mentions.by_name(self.change.new, others, names, target.new)[:MOST_TEXTS]
        stored = self.lab.store.get("counterexamples", target.address)
        return Material(
            given=[*(stored if isinstance(stored, list) else ()), *extra],
            recorded=recording["calls"],
            objects=recording["objects"],
            texts={each: self._text(each) for each in texts},
        )

    def _helpers(self, target: Target) -> list[Target]:
        used = {name.rpartition(".")[2] for name in target.uses}
        return [each for each in self.targets if not each.uses and each.new.name in used]

    def _recording(self, target: Target, seconds: float) -> Recording:
        path = target.new.path
        with self._locks[path]:
            if path not in self._mentions:
                neighbours = [each for each in self.targets if each.new.path == path]
                self._mentions[path] = self.change.new.mentioning(
                    {name for each in neighbours for name in self._names(each)}
                )
                self._record(path, [each for each in neighbours if not self._helpers(each)], seconds)
        return self._recordings.get(target, NOTHING)

    def _names(self, target: Target) -> list[str]:
        return names_of(target.new, self.callers(target))

    def _text(self, path: str) -> str:
        return self.change.new.text(path) or ""

    def _record(self, path: str, targets: Sequence[Target], seconds: float) -> None:
        tree, started = self.change.new, time.monotonic()
        tests = list(filter(_holds_tests, self._mentions[path]))
        named = {}
        for target in targets:
            names, most = (self._names(target)[:2], 1) if target.uses else (self._names(target), MOST_FILES)
            named[target] = mentions.by_name(tree, tests, names, target.new)[:most]
        self._fetch(named, seconds, wide=False)

        # Code deep inside a project is run by tests that never name it.
        missed = [each for each in targets if not self._recordings[each]["calls"] and self._is_inner(each)]
        left = min(seconds - (time.monotonic() - started), WIDE_SECONDS)
        if missed and left > LEAST_SECONDS:
            tests = list(filter(_holds_tests, tree.mentioning([missed[0].new.package], (".py",))))
            alike = {t: mentions.by_likeness(tree, tests, mentions.hints(t.new))[:MOST_FILES] for t in missed}
            self._fetch(alike, left, wide=True)

    def _meanwhile(self, target: Target) -> None:
        """Recording leaves a core idle, which can ready what the search and the proofs will need."""
        if len(self.paths) <= THREADS > 1:
            self.lab.ready_replays(target)
            draws.warm()

    def _is_inner(self, target: Target) -> bool:
        new = target.new
        indirect = new.private or "." in new.qualname or self.callers(target)
        return bool(indirect) and not target.uses and ">>>" not in new.docstring

    def _fetch(self, files: dict[Target, list[str]], seconds: float, wide: bool) -> None:
        """Fills in these targets' recordings, from the cache or by running their files."""
        wanted: dict[Target, tuple[str, dict[str, Any]]] = {}
        for target, paths in files.items():
            request = _request(target, paths, self._names(target))
            facts = [target.address, request["words"], request["hints"], wide, paths, *map(self._text, paths)]
            key = hashlib.sha256(ascii(facts).encode()).hexdigest()
            saved = self.lab.store.get("recordings", key) if paths else None
            self._recordings[target] = saved or self._recordings.get(target, NOTHING)
            if paths and not saved:
                wanted[target] = key, request
        if wanted and seconds < LEAST_SECONDS:
            self.hurried.update(wanted)
        elif wanted:
            self._run_tests(wanted, seconds, wide)

    def _run_tests(
        self, wanted: dict[Target, tuple[str, dict[str, Any]]], seconds: float, wide: bool
    ) -> None:
        first, requests = next(iter(wanted)), [request for _, request in wanted.values()]
        seconds = min(seconds, RECORDING_SECONDS * (1 + len(wanted) // 10))
        extra_path: list[str] = []
        if any("hypothesis" in self._text(path) for request in requests for path in request["files"]):
            with contextlib.suppress(VerifyBotError):
                extra_path = self.lab.hypothesis_path(first)
        try:
            with self.lab.worker(first, "new") as worker:
                worker.send("record", targets=requests, seconds=seconds, extra_path=extra_path, wide=wide)
                if not wide:
                    self._meanwhile(first)
                answer = worker.receive(seconds + 1.5)
        except WorkerDied as death:
            self.hurried.update(wanted if death.timed_out and not wide else ())
            return
        for (target, (key, _)), calls, objects in zip(
            wanted.items(), answer["calls"], answer["objects"], strict=True
        ):
            objects = [*self._recordings[target]["objects"], *objects]
            self._recordings[target] = {"calls": calls, "objects": objects}
            # A test that failed stopped early, and will have more to show once the code is mended.
            if calls and all(call["test"].get("passed", True) for call in calls):
                self.lab.store.put("recordings", key, self._recordings[target])


def _holds_tests(path: str) -> bool:
    return is_test_path(path) and TEST_FILE.search(path) is not None


def _request(target: Target, files: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    new = target.new
    return {
        "path": new.path,
        "qualname": new.qualname,
        "first_line": new.first_line,
        "last_line": new.last_line,
        "owner": new.qualname.rpartition(".")[0].rpartition(".")[2],
        "files": files,
        "words": mentions.name_groups(new, names),
        "hints": mentions.hints(new),
    }
