"""The project's test runner on each version, started when it is first needed."""

from __future__ import annotations

import contextvars
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ..evidence import Target
from ..execution import Pool, Session, Side
from ..execution.runners import Suite
from ..syntax import test_bodies
from ..worker.protocol import FileRun, OpenTests, bare_name
from .case import is_built_in

T = TypeVar("T")
_slot = contextvars.ContextVar("slot", default=0)


class BuiltInFile(NamedTuple):
    """A test file of our own, which exists only in the workers' copies of the project."""

    source: str
    suite: Suite
    has_a_database: bool


class Harness:
    """For the tests that one interpreter runs."""

    def __init__(self, pool: Pool, targets: Sequence[Target], home: str = "") -> None:
        """`home` is a file whose interpreter and import roots to use, if there is no target."""
        self.pool, self.targets, self.home = pool, targets, home or targets[0].new.path
        self.start_up_seconds = 0.0  # Of a runner and its first file, which each replay pays again.
        self.files = pool.runners(self.home).test_files if pool.config.tests != "off" else {}
        self.built_in: dict[str, BuiltInFile] = {}  # By name.
        self._sessions: dict[tuple[Side, Suite | str, bool, int], Session] = {}
        self._lock = threading.Lock()

    def suite(self, test: str) -> Suite:
        file = test.partition("::")[0]
        return self.built_in[file].suite if file in self.built_in else self.files[file]

    def existed(self, test: str) -> bool:
        old_text = self.pool.tree("old").text(test.partition("::")[0]) or ""
        return is_built_in(test) or bare_name(test) in test_bodies(old_text)

    def session(self, side: Side, test: str, *, generated: bool = False) -> Session:
        """Generated tests share the runner of the project's own, unless that can reach a service."""
        generated = generated or not self.pool.config.allow_connect
        # Each of our own files sets its process up in its own way.
        runner = test.partition("::")[0] if is_built_in(test) else self.suite(test)
        key = side, runner, generated, _slot_on(side)
        with self._lock:
            if key not in self._sessions:
                self._sessions[key] = self.pool.session(
                    self.pool.tree(side),
                    self.suite(test),
                    self.home,
                    self.request(side, test),
                    generated=generated,
                )
        return self._sessions[key]

    @contextmanager
    def in_slot(self, slot: int) -> Iterator[None]:
        """This thread's sessions are then those of that slot."""
        token = _slot.set(slot)
        try:
            yield
        finally:
            _slot.reset(token)

    def note_start_up(self, session: Session, run: FileRun) -> None:
        self.start_up_seconds = self.start_up_seconds or session.seconds_to_open + run.loading.seconds

    def request(self, side: Side, test: str) -> OpenTests:
        suite, tree, spans = self.suite(test), self.pool.tree(side), defaultdict(list)
        for target in self.targets:
            if (version := target.new if side == "new" else target.old) and version.is_function:
                spans[version.path].append((version.first_line, version.last_line))
            elif side == "new":
                spans[target.new.path] += [(span.start - 1, span.stop) for span in target.statements]
        role = f"{side}{_slot_on(side) or ''}"
        if own := self.built_in.get(name := test.partition("::")[0]):
            files = [name] if own.has_a_database else []  # A runner with no files gets no services.
            return OpenTests(suite.runner, files, spans, f"{role}_application", written={name: own.source})
        files = [test.partition("::")[0], *(file for file, its in self.files.items() if its == suite)]
        return OpenTests(suite.runner, [file for file in files if file in tree.tracked], spans, role)


def _slot_on(side: Side) -> int:
    """Two slots share a session on the old side, since the project's tests need it only when they fail."""
    return _slot.get() if side == "new" else _slot.get() // 2


def on_both(work: Callable[[Side], T]) -> tuple[T, T]:
    """The new side's result, then the old side's."""
    with ThreadPoolExecutor(1) as threads:
        old = threads.submit(contextvars.copy_context().run, work, "old")
        return work("new"), old.result()
