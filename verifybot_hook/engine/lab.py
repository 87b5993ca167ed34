"""The workers of one run, kept warm with the project already imported."""

from __future__ import annotations

import gc
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ..changes import Change
from ..config import Config
from ..errors import VerifyBotError
from ..evidence import Definition, Target
from ..properties.base import Fault
from ..sandbox import Interpreter, Sandbox, Worker, WorkerDied, find_interpreter
from ..store import Store

Side = Literal["new", "old"]
REPLAY_SECONDS = 4.0
REPLAY_SEED = 1
QUICK_IMPORT_SECONDS = 1.0
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(CORES, 8)


class Unloadable(WorkerDied):
    """The module under test cannot be imported."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(f"cannot be imported: {fault.effect or fault}")
        self.fault = fault


@dataclass(frozen=True)
class Replay:
    failed: bool
    entered: bool = False
    error: str | None = None
    timed_out: bool = False


@dataclass(eq=False)
class _Warm:
    key: object
    worker: Worker
    loaded: dict[str, Fault | None] = field(default_factory=dict)


class Lab:
    """Thread-safe."""

    def __init__(self, change: Change, config: Config, store: Store) -> None:
        self.change, self.config, self.store = change, config, store
        self.sandbox = Sandbox(change.root)
        self._lock = threading.Lock()
        self._idle: list[_Warm] = []
        self._stuck: dict[tuple[Side, str], Fault] = {}  # One wait for an endless import is enough.
        self._slowest_import = 0.0
        self._interpreters: dict[str, Interpreter] = {}

    def __enter__(self) -> Self:
        # A collection inside ast.parse can hand over to another thread's, which crashes Python 3.11.
        self._was_collecting = gc.isenabled()
        gc.disable()
        return self

    def __exit__(self, *_: object) -> None:
        self.sandbox.close()
        if self._was_collecting:
            gc.enable()

    def interpreter(self, target: Target) -> Interpreter:
        folder = target.new.path.rpartition("/")[0]
        if folder not in self._interpreters:
            self._interpreters[folder] = find_interpreter(self.change.root, self.config.python, folder)
        return self._interpreters[folder]

    def hypothesis_path(self, target: Target) -> list[str]:
        return self.sandbox.hypothesis_path(self.interpreter(target))

    @contextmanager
    def worker(
        self, target: Target, side: Side, hash_seed: int = 0, seconds: float | None = None
    ) -> Iterator[Worker]:
        """A throw-away fork with the target's module imported. Raises Unloadable."""
        with self.workers(target, [side], hash_seed, seconds) as (worker,):
            if isinstance(worker, Fault):
                raise Unloadable(worker)
            yield worker

    @contextmanager
    def workers(
        self, target: Target, sides: Sequence[Side], hash_seed: int = 0, seconds: float | None = None
    ) -> Iterator[list[Worker | Fault]]:
        """The same for several sides, which import at the same time. A side that cannot gives its fault."""
        if stuck := self._stuck.get((sides[0], _definition(target, sides[0]).path)):
            yield [stuck] * len(sides)
            return
        with ExitStack() as stack:
            held = [stack.enter_context(self._borrowed(target, side, hash_seed)) for side in sides]
            definitions = [_definition(target, side) for side in sides]
            for warm, each in zip(held, definitions, strict=True):
                if each.module not in warm.loaded:
                    alias = target.new.module if each.module != target.new.module else None
                    warm.worker.send("load", remember=True, module=each.module, path=each.path, alias=alias)
            started = time.monotonic()
            deadline = started + (seconds or self.config.budget)
            faults = [
                _loaded(warm, each.module, max(deadline - time.monotonic(), 0.1))
                for warm, each in zip(held, definitions, strict=True)
            ]
            self._slowest_import = max(self._slowest_import, time.monotonic() - started)
            for side, each, fault in zip(sides, definitions, faults, strict=True):
                if fault and fault.type == "TimeoutError":
                    self._stuck[side, each.path] = fault
            for warm in held:
                stack.enter_context(warm.worker.forked())
            yield [fault or warm.worker for warm, fault in zip(held, faults, strict=True)]

    @contextmanager
    def _borrowed(self, target: Target, side: Side, hash_seed: int) -> Iterator[_Warm]:
        definition, interpreter = _definition(target, side), self.interpreter(target)
        roots = self.change.import_roots(definition.path)
        key = side, hash_seed, interpreter.path, roots, definition.package
        with self._lock:
            fitting = [warm for warm in self._idle if warm.key == key]
            warm = max(fitting, key=lambda warm: definition.module in warm.loaded, default=None)
            if warm:
                self._idle.remove(warm)
        tree = self.change.old if side == "old" and self.change.old else self.change.new
        warm = warm or _Warm(key, self.sandbox.start(interpreter, tree, roots, hash_seed=hash_seed))
        try:
            yield warm
        finally:
            # A failed import may have left anything behind.
            spoilt = definition.module not in warm.loaded or any(warm.loaded.values())
            with self._lock:
                self._idle += [] if spoilt else [warm]
                surplus = [self._idle.pop(0) for _ in self._idle[4 * THREADS + 2 :]]
            for each in surplus + [warm] * spoilt:
                each.worker.close()

    def ready_replays(self, target: Target) -> None:
        """Starts the workers that a proof would need, if they are cheap enough to go unused."""

        def load() -> None:
            with suppress(WorkerDied, VerifyBotError), self.workers(target, sides, REPLAY_SEED):
                pass

        sides: list[Side] = ["new", "old"] if target.old else ["new"]
        if self._slowest_import < QUICK_IMPORT_SECONDS:
            threading.Thread(target=load, daemon=True).start()

    def replay(self, target: Target, script: str, side: Side, hash_seed: int = REPLAY_SEED) -> Replay:
        """Runs a script in a process that has run nothing else, and has another hash seed than the search."""
        definition = _definition(target, side)
        try:
            with self.worker(target, side, hash_seed) as worker:
                answer = worker.request(
                    "replay",
                    REPLAY_SECONDS,
                    script=script,
                    module=definition.module,
                    first_line=definition.first_line,
                    last_line=definition.last_line,
                )
        except Unloadable as error:
            return Replay(True, False, error.how)
        except WorkerDied as death:
            return Replay(not death.how.endswith("status 0"), True, f"it {death.how}", death.timed_out)
        fault = answer["fault"] and Fault(**answer["fault"])
        return Replay(bool(fault), answer["entered"], str(fault) if fault else None)


def _definition(target: Target, side: Side) -> Definition:
    return target.old if side == "old" and target.old else target.new


def _loaded(warm: _Warm, module: str, seconds: float) -> Fault | None:
    if module not in warm.loaded:
        answer: dict[str, Any] | None
        try:
            answer = warm.worker.receive(seconds)
        except WorkerDied as death:
            cure = "; raise --budget, or move slow work out of the import" * death.timed_out
            answer = {
                "type": "TimeoutError" if death.timed_out else "ImportError",
                "effect": death.how + cure,
            }
        warm.loaded[module] = Fault(**answer) if answer else None
    return warm.loaded[module]
