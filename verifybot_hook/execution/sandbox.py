"""The scratch folder of one run, and every process that works in it."""

from __future__ import annotations

import itertools
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Protocol, Self

from ..changes.repository import GitError
from ..errors import VerifyBotError
from ..gateway import Gateway
from ..interpreters import Interpreter
from ..interpreters.surroundings import PASSED_ON
from . import hypothesis_copy, janitor, leftovers, seatbelt
from .fork_server import ForkServer, Preload
from .opened_log import OpenedLog
from .process import OPENED, Plan, Process, TestAccess, environment_for
from .spawning import last_words
from .worker import Death, Worker, WorkerDied

USES_FORK_SERVER = sys.platform in ("linux", "darwin")
SECONDS_TO_CLEAN = 2.0  # The copies of a large project take longer to remove than a user should wait.
SECONDS_TO_START = 120.0
PREFIX = "verifybot-run-"
TEMPORARY_ON_MACOS = ("/var/folders/", "/private/var/folders/")
LEAST_FREE_BYTES = 1 << 20
NO_SPACE = "the scratch folder's disk is full; free some space, or set TMPDIR"
HOME_SECRETS = (
    ".ssh .aws .azure .gnupg .kube .docker .netrc .pypirc .npmrc .git-credentials .gitconfig .config "
    ".cache/huggingface/token .local/share/keyrings Library/Keychains"
)


class LaidOutTree(Protocol):
    """What we need of a `changes.Tree`."""

    @property
    def on_disk(self) -> bool: ...

    def secrets(self, for_tests: bool = False) -> Sequence[Path]: ...

    @property
    def git_objects(self) -> Sequence[Path]: ...

    def lay_out(self, folder: Path) -> None: ...

    def lay_out_git(self, folder: Path) -> None: ...


class Sandbox:
    """Thread-safe. Makes nothing until the first worker is wanted."""

    def __init__(
        self, root: Path, kept: Path | None = None, variables: Mapping[str, str] | None = None
    ) -> None:
        """Workers may keep files in `kept` between runs, and get `variables` in their environment."""
        self.root, self._kept, self.variables = root.resolve(), kept, variables or {}
        self.preload = Preload()
        self.deadline = math.inf  # After this, no worker is waited for.
        self._fork_servers: dict[tuple[Path, int], ForkServer] = {}
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._folder: Path | None = None
        self._opened: OpenedLog | None = None
        self._claim: IO[bytes] | None = None
        self._janitor: subprocess.Popen[bytes] | None = None
        self._trees: dict[int, tuple[LaidOutTree, Path]] = {}
        self._hypothesis: dict[Path, list[str] | VerifyBotError] = {}
        self._hypothesis_lock = threading.Lock()
        self._processes: set[Process] = set()
        self._gateway: Gateway | None = None
        self._unconfined = self._bypasses_gateway = False
        self._closed = False
        self._failure: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def weak(self) -> bool:
        """Whether an audit hook is the only guard of the files or the network."""
        from ..worker.confinement import kernel

        if sys.platform == "darwin":  # Each worker says whether it is confined, so a trial is seldom needed.
            return self._unconfined if self._folder else not seatbelt.is_offered()
        return self._unconfined or not (kernel.landlock_version() > 0 and kernel.can_filter())

    @property
    def confinement(self) -> str:
        if self.weak:
            return "an audit hook only, which native code can get around"
        return f"{'Seatbelt' if sys.platform == 'darwin' else 'Landlock, seccomp'} and an audit hook"

    def start(
        self,
        interpreter: Interpreter,
        tree: LaidOutTree,
        import_roots: Sequence[str],
        *,
        hash_seed: int = 0,
        tests: TestAccess | None = None,
    ) -> Worker:
        plan = replace(self._plan(interpreter, tree, tests), import_roots=import_roots, hash_seed=hash_seed)
        if tests and tests.services:
            plan = replace(plan, gateway=self._running_gateway())
        return Worker(lambda: self._launch(plan), self._note_death)

    def _running_gateway(self) -> Gateway | None:
        with self._working() as scratch:
            if sys.platform != "linux":
                self._bypasses_gateway = True
            elif self._gateway is None:
                (scratch / "gateway").mkdir()
                self._gateway = Gateway(scratch / "gateway")
            return self._gateway

    @property
    def shares_services(self) -> bool:
        """Whether tests may have reached something that outlives the run."""
        with self._lock:
            return self._bypasses_gateway or bool(self._gateway and self._gateway.has_shared)

    def refusals(self) -> list[str]:
        """What generated tests were not given, each as what they "need"."""
        if self._bypasses_gateway:
            return ["a service in `allow-connect`, since on this system nothing private can stand in for one"]
        return self._gateway.refusals if self._gateway else []

    def failure(self) -> str | None:
        """What went wrong with the machine during this run, if anything did. Then nothing is cached."""
        if self._failure is None and self._folder and shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES:
            return NO_SPACE
        return self._failure

    def opened_files(self) -> set[str]:
        """Of the project, by any worker so far."""
        return self._opened.files() if self._opened else set()

    def warm_up(self, interpreter: Interpreter, tree: LaidOutTree) -> None:
        """Begins the imports that workers share, and returns at once."""
        self._fork_server(self._plan(interpreter, tree))

    def _plan(self, interpreter: Interpreter, tree: LaidOutTree, tests: TestAccess | None = None) -> Plan:
        with self._working() as scratch:
            if id(tree) not in self._trees:
                folder = scratch / "shared" / f"tree-{len(self._trees):04}"
                tree.lay_out(folder)
                self._trees[id(tree)] = tree, folder  # Holding the tree keeps its id from being reused.
            folder = self._trees[id(tree)][1]
            git_folder = folder.with_suffix(".git")
            if tests and not git_folder.exists():
                tree.lay_out_git(git_folder)
            kept = self._kept_folder(scratch, interpreter)
        credentials = [Path(os.path.expanduser(f"~/{name}")) for name in HOME_SECRETS.split()]
        # A project, or its environment, may itself live in a folder such as ~/.config.
        needed = {*self.root.parents, self.root, *interpreter.path.parents}
        return Plan(
            python=interpreter.path,
            root=self.root if tree.on_disk else folder,
            tree=folder,
            shared=scratch / "shared",
            kept=kept,
            import_roots=(),
            secrets=[
                *tree.secrets(for_tests=bool(tests)),
                *(path for path in credentials if path not in needed),
            ],
            hash_seed=0,
            variables=self.variables,
            tests=tests,
            git_folder=git_folder if tests and git_folder.exists() else None,
            git_objects=tree.git_objects if tests else (),
        )

    def _kept_folder(self, scratch: Path, interpreter: Interpreter) -> Path:
        """A cache that cannot be written only costs time."""
        if self._kept:
            with suppress(OSError):
                (folder := self._kept / interpreter.fingerprint[:12]).mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder.resolve()
        (scratch / "kept").mkdir(exist_ok=True)
        return scratch / "kept"

    def _fork_server(self, plan: Plan) -> ForkServer | None:
        key = plan.python, plan.hash_seed
        with self._working() as scratch:
            if USES_FORK_SERVER and key not in self._fork_servers:
                (folder := scratch / f"fork-server-{next(self._numbers):04}").mkdir()
                environment = environment_for(plan, folder)
                environment.pop("PYTHONPATH", None)  # Nothing of the project's may run unconfined.
                # Its list of fonts takes seconds to make. No worker can write here.
                environment["MPLCONFIGDIR"] = str(plan.kept.with_name("matplotlib"))
                self._fork_servers[key] = ForkServer(
                    plan.python, self.root, folder, environment, self.preload
                )
                self._tell_janitor()
            return self._fork_servers.get(key)

    def hypothesis_path(self, interpreter: Interpreter) -> list[str]:
        """Folders to append to a worker's `sys.path`, so that it can import Hypothesis."""
        with self._working() as scratch:
            folder = scratch / "shared" / f"hypothesis-{next(self._numbers)}"
        with self._hypothesis_lock:
            if interpreter.path not in self._hypothesis:
                try:
                    self._hypothesis[interpreter.path] = hypothesis_copy.provide(interpreter, folder)
                except VerifyBotError as error:
                    self._hypothesis[interpreter.path] = error
            found = self._hypothesis[interpreter.path]
        if isinstance(found, VerifyBotError):
            raise found
        return found

    def close(self) -> None:
        with self._lock:
            self._closed = True
            processes, fork_servers = list(self._processes), list(self._fork_servers.values())
        for process in processes:
            process.kill()
        for process in processes:
            process.end()
        for fork_server in fork_servers:
            fork_server.close()
        if self._gateway:
            self._gateway.close()
        if self._claim:
            self._claim.close()
        with self._lock:
            cleaning, self._janitor = self._janitor, None
        if cleaning:
            try:
                cleaning.communicate(timeout=SECONDS_TO_CLEAN)
            except subprocess.TimeoutExpired:
                cleaning.returncode = 0  # It finishes without us, which Python would otherwise warn of.
                return
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _working(self) -> Iterator[Path]:
        with self._lock:
            if self._closed:
                raise WorkerDied(Death.STOPPED)
            try:
                if self._folder is None:
                    self._folder = self._make_folder()
                    self._opened = OpenedLog(self._folder / "shared" / OPENED)
                yield self._folder
            except (OSError, GitError) as error:  # Git writes the files that differ.
                raise VerifyBotError(
                    f"cannot write to the scratch folder: {error}. Free some space, or set TMPDIR."
                ) from error

    def _make_folder(self) -> Path:
        # A socket's path has 104 bytes on macOS, and the user's own temporary folder would take half of them.
        parent = "/tmp" if tempfile.gettempdir().startswith(TEMPORARY_ON_MACOS) else None
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).resolve()
        if sys.platform != "win32":
            self._janitor = subprocess.Popen(
                [sys.executable, "-I", "-S", janitor.__file__, folder],
                bufsize=0,
                env={name: os.environ[name] for name in PASSED_ON if name in os.environ},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        (folder / "shared").mkdir()
        self._claim = leftovers.claim(folder)
        leftovers.sweep(folder.parent.glob(f"{PREFIX}*"))
        return folder

    def _launch(self, plan: Plan) -> Process:
        fork_server = self._fork_server(plan)
        with self._working() as scratch:
            process = Process(
                plan, scratch / f"worker-{next(self._numbers):04}", self._note_greeting, self._forget
            )
        try:
            process.start(fork_server, min(self.deadline, time.monotonic() + SECONDS_TO_START))
            with self._working():
                self._processes.add(process)
                self._tell_janitor()
        except BaseException as error:
            process.end()
            process.channel.close()
            if isinstance(error, TimeoutError):
                raise WorkerDied(Death.TIMED_OUT) from None
            if fork_server and isinstance(error, EOFError):
                self._note_death(death := WorkerDied(Death.NOT_STARTED, last_words(fork_server.errors)))
                raise death from None
            raise
        return process

    def _note_death(self, death: WorkerDied) -> None:
        if death.death is Death.NOT_STARTED:
            self._failure = f"a worker {death}"

    def _note_greeting(self, confined: bool, goes_through_gateway: bool) -> None:
        self._unconfined |= not confined
        self._bypasses_gateway |= not goes_through_gateway

    def _forget(self, process: Process) -> None:
        with self._lock:
            self._processes.discard(process)
            self._tell_janitor()

    def _tell_janitor(self) -> None:
        groups = [f"{process.id}:{process.name}" for process in self._processes]
        groups += [
            f"{server.popen.pid}:{server.errors.parent.name}" for server in self._fork_servers.values()
        ]
        if self._janitor and self._janitor.stdin:
            with suppress(BrokenPipeError):
                self._janitor.stdin.write(" ".join(groups).encode() + b"\n")
