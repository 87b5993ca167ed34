"""Runs the tests that the map does not know yet, to learn what they reach and how long they take."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from posixpath import basename, dirname
from typing import NamedTuple

from ..changes import Change, is_test_path
from ..changes.layout import PROJECT_FILES
from ..config import Config
from ..execution import Pool
from ..execution.worker import GRACE_SECONDS
from ..experiment import Harness
from ..generators.tests.reach import note_in_map
from ..generators.tests.settling import LONGEST_TEST
from ..interpreters import Interpreter
from ..store import Store
from ..store.test_map import TestMap
from ..worker.protocol import RunTests
from .queue import Priority, Scheduler, Step, Task, Turn
from .testing import Slots

SECONDS_A_TURN, FILES_A_TURN = 3.0, 50


class Progress(NamedTuple):
    """Counted in test files."""

    mapped: int
    unloadable: int
    total: int


def warm(
    change: Change,
    config: Config,
    on_progress: Callable[[Progress, str], object] = lambda *_: None,
    on_start: Callable[[Callable[[], None]], object] = id,
) -> Progress:
    with Pool(change, config, Store(change.store_folder, config.cache)) as pool:
        scheduler = Scheduler(time.monotonic() + config.budget, pool.lanes)
        on_start(scheduler.stop)
        pool.sandbox.deadline = scheduler.deadline + GRACE_SECONDS
        test_map, taken, tasks = TestMap(pool.store, change.new.read), set[str](), list[Warming]()

        def progress() -> Progress:
            return Progress(
                *map(sum, zip(Progress(0, 0, 0), *(task.progress for task in tasks), strict=True))
            )

        for home in _homes(pool):
            harness = Harness(pool, (), home)
            files = [file for file in harness.files if file not in taken]
            taken.update(files)
            tasks.append(
                Warming(harness, files, test_map, scheduler, lambda file: on_progress(progress(), file))
            )
            if tasks[-1].priority():
                pool.warm_up([home])
        scheduler.start([*tasks, Outlining(change)])
        try:
            scheduler.wait()
        finally:
            scheduler.stop()
        test_map.settle_seconds(taken)
    return progress()


def _homes(pool: Pool) -> list[str]:
    """For each interpreter, a source file in the folder that has most of them. The root's comes last."""
    paths = pool.change.new.paths
    projects = sorted(
        {"", *(dirname(path) for path in paths if basename(path) in PROJECT_FILES)}, reverse=True
    )
    sources = [path for path in paths if path.endswith(".py") and not is_test_path(path)]
    homes: dict[Interpreter, str] = {}
    for project in projects:
        inside = [path for path in sources if not project or path.startswith(f"{project}/")]
        for folder, _ in Counter(map(dirname, inside)).most_common(1):
            home = next(path for path in inside if dirname(path) == folder)
            homes[pool.interpreter(home)] = home
    return list(homes.values())


class Outlining(Task):
    """Fills the cache of parsed source, which a commit reads to find what its edits depend on."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._waiting = [path for path in change.new.paths if path.endswith(".py") and not is_test_path(path)]

    def priority(self) -> Priority | None:
        return (Step.DEEPER_ROUNDS, 0) if self._waiting else None

    def take_turn(self) -> Turn:
        paths, self._waiting = self._waiting[:FILES_A_TURN], self._waiting[FILES_A_TURN:]
        return lambda: self._outline(paths)

    def _outline(self, paths: list[str]) -> None:
        for path in paths:
            self._change.module(path)


class Warming(Task):
    def __init__(
        self,
        harness: Harness,
        files: list[str],
        test_map: TestMap,
        scheduler: Scheduler,
        announce: Callable[[str], object],
    ) -> None:
        self._harness, self._map, self._scheduler, self._announce = harness, test_map, scheduler, announce
        self._slots, self._lock, self.lanes = Slots(harness, scheduler), threading.Lock(), scheduler.lanes
        self._current = {file for file in files if test_map.is_current(file, {})}
        self._waiting = [file for file in files if self._untried(file) != []]
        self._at_first = len(self._waiting)
        self.progress = Progress(len(files) - len(self._waiting), 0, len(files))

    def priority(self) -> Priority | None:
        has_room = self._waiting and self._slots.has_room(self._seconds_left)
        return (Step.OTHER_TESTS, 0) if has_room else None

    def take_turn(self) -> Turn:
        file = self._waiting.pop(0)
        return self._slots.taken_for(lambda: self._run(file))

    def _seconds_left(self) -> float:
        """If the files that wait are like those so far."""
        done = max(self._at_first - len(self._waiting), 1)
        return len(self._waiting) * self._scheduler.elapsed / done

    def _untried(self, file: str) -> list[str] | None:
        """None is all of them."""
        return self._map.entry(file).untried if file in self._current else None

    def _run(self, file: str) -> None:
        """One session keeps a file to its end, since its tests may depend on their order."""
        session = self._harness.session("new", file)
        self._announce(file)
        while self._scheduler.left and (names := self._untried(file)) != []:
            patience = min(SECONDS_A_TURN, self._scheduler.left / 2)
            run = session.run(RunTests(file, names, patience, LONGEST_TEST), self._scheduler.deadline)
            self._harness.note_start_up(session, run)
            with self._lock:
                if run.loading.failed:
                    self.progress = self.progress._replace(unloadable=self.progress.unloadable + 1)
                    return
                note_in_map(self._map, file, run, file in self._current)
                self._current.add(file)
                if not (run.results and self._untried(file)):
                    self.progress = self.progress._replace(mapped=self.progress.mapped + 1)
                    return
