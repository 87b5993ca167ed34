"""Gathers what the input sources draw on: recorded tests, docs, and earlier counterexamples."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..changes import is_test_path
from ..errors import VerifyBotError
from ..evidence import MODULE, Definition, Target
from ..inputs.sources import Material
from ..inputs.subject import names_of
from ..sandbox import WorkerDied
from .lab import Lab

RECORDING_SECONDS = 3.0
LEAST_SECONDS = 0.6  # Starting pytest takes about half of this.
MOST_TEST_FILES = 4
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
        others = [each for each in self._mentions[path] if not is_test_path(each)]
        stored = self.lab.store.get("counterexamples", target.address)
        return Material(
            given=[*(stored if isinstance(stored, list) else ()), *extra],
            recorded=recording["calls"],
            objects=recording["objects"],
            texts={each: self._text(each) for each in self._ranked(others, names, target)[:MOST_TEXTS]},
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

    def _ranked(self, paths: Sequence[str], names: Sequence[str], target: Target) -> list[str]:
        """Files that use the function's own name come before those that use a caller's."""
        stem = target.new.module.rpartition(".")[2].strip("_")

        def score(path: str) -> tuple[float, ...]:
            text = self._text(path)
            counts = [len(re.findall(rf"{re.escape(name)}\b", text)) for name in names[:8]]
            return (
                bool(counts[0]),
                stem in path and any(counts),
                sum(min(c, 30) / (1 + rank) for rank, c in enumerate(counts)),
            )

        self.change.new.preload(paths[:200])
        scores = {path: score(path) for path in paths[:200]}
        return sorted((path for path in scores if any(scores[path])), key=scores.__getitem__, reverse=True)

    def _record(self, path: str, targets: Sequence[Target], seconds: float) -> None:
        tests = [each for each in self._mentions[path] if is_test_path(each) and TEST_FILE.search(each)]
        wanted: dict[Target, tuple[str, dict[str, Any]]] = {}
        for target in targets:
            names = self._names(target)
            files = self._ranked(tests, names[: 2 if target.uses else None], target)[
                : 1 if target.uses else MOST_TEST_FILES
            ]
            key = hashlib.sha256(
                ascii([target.address, names, files, *map(self._text, files)]).encode()
            ).hexdigest()
            saved = self.lab.store.get("recordings", key) if files else None
            self._recordings[target] = saved or NOTHING
            if files and not saved:
                wanted[target] = key, _request(target, files, names)
        if wanted and seconds < LEAST_SECONDS:
            self.hurried.update(wanted)
        elif wanted:
            self._run_tests(wanted, seconds)

    def _run_tests(self, wanted: dict[Target, tuple[str, dict[str, Any]]], seconds: float) -> None:
        first, requests = next(iter(wanted)), [request for _, request in wanted.values()]
        seconds = min(seconds, RECORDING_SECONDS * (1 + len(wanted) // 10))
        extra_path: list[str] = []
        if any("hypothesis" in self._text(path) for request in requests for path in request["files"]):
            with contextlib.suppress(VerifyBotError):
                extra_path = self.lab.hypothesis_path(first)
        try:
            with self.lab.worker(first, "new") as worker:
                answer = worker.request(
                    "record", seconds + 1.5, targets=requests, seconds=seconds, extra_path=extra_path
                )
        except WorkerDied as death:
            self.hurried.update(wanted if death.timed_out else ())
            return
        for (target, (key, _)), calls, objects in zip(
            wanted.items(), answer["calls"], answer["objects"], strict=True
        ):
            self._recordings[target] = {"calls": calls, "objects": objects}
            # A test that failed stopped early, and will have more to show once the code is mended.
            if calls and all(call["test"].get("passed", True) for call in calls):
                self.lab.store.put("recordings", key, self._recordings[target])


def _request(target: Target, files: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    new = target.new
    own = [part.lower().strip("_") for part in reversed(new.qualname.split("."))]
    words = [[new.name.lower(), own[0]], own[1:], *([name.lower()] for name in names)]
    if own[1:] and new.name.endswith("__"):
        words.insert(0, own[1:])
    owner = new.qualname.rpartition(".")[0].rpartition(".")[2]
    return {
        "path": new.path,
        "first_line": new.first_line,
        "last_line": new.last_line,
        "owner": owner,
        "files": files,
        "words": words,
    }
