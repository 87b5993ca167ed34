"""The workers of one run, kept warm with the project already imported."""

from __future__ import annotations

import functools
import gc
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal, Self

from ..changes import Change, Tree
from ..config import Config
from ..evidence import Definition, Target
from ..interpreters import Interpreter, find_interpreter
from ..judge import Policy
from ..masking import Masker
from ..records import Traced
from ..store import Store, accepted_ids
from ..worker.protocol import Effect, Fault, Load, Loaded, Need, OpenTests, Place, ReplayScript, RunnerKind
from .preloading import preload_for
from .process import TestAccess
from .runners import Runners, Suite
from .sandbox import Sandbox
from .sessions import Session, Turn
from .worker import Death, Worker, WorkerDied

Side = Literal["new", "old"]
Spans = Mapping[str, Sequence[tuple[int, int]]]
REPLAY_SECONDS = 4.0
SECONDS_TO_TEAR_DOWN = 30.0  # Past the budget, for a test that may have rows in a real service.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Unloadable(WorkerDied):
    """The module under test cannot be imported."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(Death.NOT_STARTED, fault.need or fault)
        self.fault = fault


@dataclass(frozen=True)
class Replay:
    failed: bool
    entered: bool = False
    fault: Fault | None = None
    death: Death | None = None
    uses_folders: bool = False  # The working folder or the home folder.

    @property
    def timed_out(self) -> bool:
        return self.death is Death.TIMED_OUT


@dataclass(eq=False)
class _Warm:
    key: object
    worker: Worker
    loaded: dict[str, Loaded] = field(default_factory=dict)


class Pool:
    """Thread-safe. With `within`, it shares that pool's scratch folder and imported packages."""

    def __init__(
        self,
        change: Change,
        config: Config,
        store: Store,
        within: Pool | None = None,
        announce: Callable[[str], object] = str,
        emit: Callable[[Traced], object] = str,
    ) -> None:
        self._announce = announce
        self.emit = emit
        self.change, self.config, self.store, self._within = change, config, store, within
        passed = {name: os.environ[name] for name in config.pass_env if name in os.environ}
        self.sandbox: Sandbox = (
            within.sandbox if within else Sandbox(change.root, store.worker_folder, dict(config.env) | passed)
        )
        self.policy = Policy(change, config.fail_on, accepted_ids(change.new), config.tests)
        self.lanes = max(min(CORES, (os.cpu_count() or 1) - 1), 1) if config.is_deep else CORES
        self.settle_by = 0.0  # The time until which a failure in hand may be settled, if after the deadline.
        self.masker: Masker = (
            within.masker if within else Masker(change.new, config.pass_env, self.sandbox.opened_files)
        )
        self._turn: Turn = within._turn if within else Turn(lambda: self.sandbox.shares_services)
        self._lock = threading.Lock()
        self._idle: list[_Warm] = []
        self._sessions: list[Session] = []
        self._replays: list[
            threading.Event
        ] = []  # Each is set when a script that reaches services has ended.
        self._standalone: set[str] = set()  # Files that import without their framework, which cannot start.
        self._stuck: dict[tuple[Side, str], Fault] = {}  # Imports that timed out are not retried.
        self.imports: dict[tuple[Side, str], Loaded] = {}  # How each file that was tried could be imported.
        self._interpreter_in = functools.cache(
            functools.partial(find_interpreter, change.root, config.python)
        )
        self._runners = functools.cache(
            lambda interpreter: Runners(change.new, interpreter, self.sandbox.variables)
        )

    def __enter__(self) -> Self:
        # A collection inside ast.parse can hand over to another thread's, which crashes Python 3.11.
        self._was_collecting = gc.isenabled()
        gc.disable()
        if self.change.targets and not self._within:
            self.warm_up([target.new.path for target in self.change.targets])
        return self

    def warm_up(self, homes: Sequence[str]) -> None:
        """Begins to import the installed packages that these files are likely to need."""
        suites = self.runners(homes[0]).test_files.values() if self.config.tests != "off" else ()
        with_pytest = any(suite.kind is RunnerKind.PYTEST for suite in suites)
        self.sandbox.preload = preload_for(self.change.new, homes, with_pytest)
        self.sandbox.warm_up(self.interpreter(homes[0]), self.change.new)

    def __exit__(self, *_: object) -> None:
        try:
            self._end_tests()
            for warm in self._idle if self._within else ():
                warm.worker.close()
        finally:
            if not self._within:
                self.masker.learn(self.sandbox.opened_files())  # The log goes with the scratch folder.
                self.sandbox.close()
            if self._was_collecting:
                gc.enable()

    def _end_tests(self) -> None:
        """Even after Ctrl-C, only a test's own teardown can take its rows out of a real service."""
        for session in self._sessions:
            session.stop()
        for session in self._sessions:
            if self._within or (session.reaches_services and self.sandbox.shares_services):
                session.close()
        for ended in self._replays if self.sandbox.shares_services else ():
            ended.wait(SECONDS_TO_TEAR_DOWN)

    def overtime(self) -> float:
        """The deadline for settling a failure in hand. From now on, workers are waited for until then."""
        self.sandbox.deadline = max(self.sandbox.deadline, self.settle_by)
        return self.sandbox.deadline

    def announce(self, running: str) -> None:
        """Tells the user what is being run."""
        self._announce(self.masker.text(running))

    def interpreter(self, path: str) -> Interpreter:
        return self._interpreter_in(path.rpartition("/")[0])

    def runners(self, path: str) -> Runners:
        return self._runners(self.interpreter(path))

    def hypothesis_path(self, path: str) -> list[str]:
        return self.sandbox.hypothesis_path(self.interpreter(path))

    def tree(self, side: Side) -> Tree:
        return self.change.old if side == "old" and self.change.old else self.change.new

    def import_roots(self, path: str) -> list[str]:
        return list(dict.fromkeys([*self.change.import_roots(path), *self.runners(path).import_roots(path)]))

    def startup(self, path: str, in_order: bool = True) -> str:
        """Source that readies a new process, in the project's root, to import this file."""
        roots = [
            root
            for root in self.import_roots(path)[:1] + self.runners(path).import_roots(path)
            if root not in ("", "src")
        ]
        first = self.imports.get(("new", path), Loaded()).first
        parts = [
            f"import os\n\nos.environ.update({dict(self.config.env)!r})\n" if self.config.env else "",
            f"import sys\n\nsys.path += {list(dict.fromkeys(roots))!r}\n" if roots else "",
            self._framework(path),
            f"import {first}\n" if first and in_order else "",
        ]
        return "".join(parts)

    def _framework(self, path: str) -> str:
        return "" if path in self._standalone else self.runners(path).startup(path)

    def test_roots(self, suite: Suite | None, home: str) -> list[str]:
        """What is on `sys.path` when tests of the source file `home` run."""
        if suite is None:
            return self.import_roots(home)
        roots = [
            root
            for root in self.change.import_roots(home)
            if root != home.rpartition("/")[0] or root == self.change.import_roots(home)[0]
        ]
        return list(dict.fromkeys([*suite.import_roots, *roots, suite.folder]))

    def _access(self, tree: Tree, generated: bool, has_tests: bool = True) -> TestAccess:
        services = self.config.allow_connect if has_tests else ()
        return TestAccess(tracked_folders=tree.folders_to_copy, services=services, generated=generated)

    def _test_worker(self, tree: Tree, suite: Suite | None, home: str, access: TestAccess) -> Worker:
        worker = self.sandbox.start(self.interpreter(home), tree, self.test_roots(suite, home), tests=access)
        if access.services and not access.generated:
            worker.overtime = lambda: SECONDS_TO_TEAR_DOWN if self.sandbox.shares_services else 0
        return worker

    def session(
        self, tree: Tree, suite: Suite, home: str, request: OpenTests, *, generated: bool = True
    ) -> Session:
        """Starts the project's test runner, and returns at once.

        Unless it is for the project's own tests on the project's own code, it counts as `generated`.
        """
        access = self._access(tree, generated, bool(request.files))
        start = functools.partial(self._test_worker, tree, suite, home, access)
        self._sessions.append(session := Session(start, request, access, self._turn_for(home, access)))
        return session

    def _turn_for(self, home: str, access: TestAccess) -> Turn | None:
        """Django's test databases are renamed for each worker. Those of other projects are shared."""
        shares = access.services and not access.generated and not self.runners(home).startup(home)
        return self._turn if shares else None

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
        path, startup = target.new.path, self._framework(target.new.path)
        deadline = min(time.monotonic() + (seconds or self.config.budget), self.sandbox.deadline)
        with ExitStack() as stack:

            def load(startup: str, fresh: bool = False) -> list[tuple[_Warm, Loaded]]:
                held = [
                    stack.enter_context(self._borrowed(target, side, hash_seed, startup, fresh))
                    for side in sides
                ]
                requests = [_load_request(target, side, startup) for side in sides]
                for warm, request in zip(held, requests, strict=True):
                    if request.module not in warm.loaded:
                        warm.worker.send(request, remember=True)
                return [
                    (warm, _loaded(warm, request, max(deadline - time.monotonic(), 0.1)))
                    for warm, request in zip(held, requests, strict=True)
                ]

            answers = load(startup)
            warm, loaded = answers[0]
            if loaded.fault and not loaded.fault.need and len(warm.loaded) > 1:
                answers = load(startup, fresh=True)  # A module that it imported earlier may be the cause.
            elif not loaded.started and sides[0] == "new" and not (alone := load(""))[0][1].fault:
                self._standalone.add(path)
                answers = alone
            for side, (warm, loaded) in zip(sides, answers, strict=True):
                key, fault = (side, _definition(target, side).path), loaded.fault
                never_ended = self.imports.setdefault(key, loaded).fault
                if never_ended and fault and fault.need and fault.need.effect is Effect.SLOW_IMPORT:
                    self._stuck[key] = fault
                stack.enter_context(warm.worker.forked())
            yield [loaded.fault or warm.worker for warm, loaded in answers]

    @contextmanager
    def _borrowed(
        self, target: Target, side: Side, hash_seed: int, startup: str, fresh: bool
    ) -> Iterator[_Warm]:
        definition, interpreter = _definition(target, side), self.interpreter(target.new.path)
        roots = self.import_roots(definition.path)
        key = side, hash_seed, interpreter.path, tuple(roots), definition.package, startup
        with self._lock:
            fitting = [warm for warm in self._idle if warm.key == key and not fresh]
            warm = max(fitting, key=lambda warm: definition.module in warm.loaded, default=None)
            if warm:
                self._idle.remove(warm)
        warm = warm or _Warm(
            key, self.sandbox.start(interpreter, self.tree(side), roots, hash_seed=hash_seed)
        )
        try:
            yield warm
        finally:
            # A failed import may have left the process in a bad state.
            spoilt = definition.module not in warm.loaded or any(each.fault for each in warm.loaded.values())
            with self._lock:
                self._idle += [] if spoilt else [warm]
                surplus = [self._idle.pop(0) for _ in self._idle[4 * CORES + 2 :]]
            for each in [*surplus, warm] if spoilt else surplus:
                each.worker.close()

    def replay(self, target: Target, script: str, side: Side, hash_seed: int = 0) -> Replay:
        """Runs a script in a process that has run nothing else. Raises WorkerDied when time is up."""
        try:
            with self.worker(target, side, hash_seed) as worker:
                seconds = min(REPLAY_SECONDS, self.sandbox.deadline - time.monotonic())
                answer = worker.request(ReplayScript(script, place_of(_definition(target, side))), seconds)
        except Unloadable as error:
            return Replay(True, False, error.fault)
        except WorkerDied as death:
            if time.monotonic() >= self.sandbox.deadline:  # The budget ran out; the script did not hang.
                raise
            return _fatal(death)
        return Replay(bool(answer.fault), answer.entered, answer.fault, uses_folders=answer.uses_folders)

    def replay_test(
        self, script: str, side: Side, suite: Suite | None, home: str, deadline: float, *, generated: bool
    ) -> Replay:
        """Runs a script in a new copy of the project. With a `suite`, it starts that test runner."""
        access, ended = self._access(self.tree(side), generated), threading.Event()
        turn = self._turn_for(home, access)
        self._replays += [] if generated else [ended]
        try:
            with (
                turn.taken(None) if turn else nullcontext(),
                closing(self._test_worker(self.tree(side), suite, home, access)) as worker,
            ):
                if (seconds := deadline - time.monotonic()) <= 0:
                    raise WorkerDied(Death.TIMED_OUT)
                answer = worker.request(ReplayScript(script, role=f"{side}_replay"), seconds)
        except WorkerDied as death:
            return _fatal(death)
        finally:
            ended.set()
        return Replay(bool(answer.fault), True, answer.fault)


def place_of(function: Definition) -> Place:
    return Place(function.module, function.path, function.qualname, function.first_line, function.last_line)


def _definition(target: Target, side: Side) -> Definition:
    return target.old if side == "old" and target.old else target.new


def _load_request(target: Target, side: Side, startup: str) -> Load:
    definition = _definition(target, side)
    alias = target.new.module if definition.module != target.new.module else None
    return Load(definition.module, definition.path, alias, startup)


def _fatal(death: WorkerDied) -> Replay:
    failed = (death.death, death.detail) != (Death.EXITED, 0) and not death.need
    return Replay(failed, True, None, death.death)


def _loaded(warm: _Warm, request: Load, seconds: float) -> Loaded:
    if request.module not in warm.loaded:
        try:
            warm.loaded[request.module] = warm.worker.receive(request, seconds)
        except WorkerDied as death:
            need = (
                Need(Effect.SLOW_IMPORT) if death.timed_out else death.need or Need(Effect.DEATH, str(death))
            )
            warm.loaded[request.module] = Loaded(Fault("ImportError", need=need))
    return warm.loaded[request.module]
