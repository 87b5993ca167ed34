"""The scratch folder of one run, and every process that works in it."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, Self

from ..errors import VerifyBotError
from . import hypothesis_copy, seatbelt
from .interpreter import Interpreter
from .process import Plan, Process
from .worker import Worker, WorkerDied

PREFIX = "verifybot-run-"
STALE_SECONDS = 24 * 3600
HOME_SECRETS = (
    ".ssh .aws .azure .gnupg .kube .docker .netrc .pypirc .npmrc .git-credentials .gitconfig .config "
    ".cache/huggingface/token .local/share/keyrings Library/Keychains"
)
# Each line lists the live process groups. The input ends when we do, even by `kill -9`.
JANITOR = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf -- "$1"; }
"""


class Snapshot(Protocol):
    """What we need of a `changes.Tree`."""

    @property
    def on_disk(self) -> bool: ...

    @property
    def secrets(self) -> Sequence[Path]: ...

    def lay_out(self, folder: Path) -> None: ...


class Sandbox:
    """Thread-safe. Makes nothing until the first worker is wanted."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._folder: Path | None = None
        self._janitor: subprocess.Popen[bytes] | None = None
        self._trees: dict[int, tuple[Snapshot, Path]] = {}
        self._hypothesis: dict[Path, list[str] | VerifyBotError] = {}
        self._hypothesis_lock = threading.Lock()
        self._processes: set[Process] = set()
        self._unconfined = False
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def weak(self) -> bool:
        """Whether an audit hook is the only guard of the files or the network."""
        from ..worker import confine

        offered = seatbelt.available() or (confine.landlock_version() > 0 and confine.can_filter())
        return self._unconfined or not offered

    @property
    def confinement(self) -> str:
        if self.weak:
            return "an audit hook only, which native code can get around"
        return (
            "sandbox-exec and an audit hook"
            if seatbelt.available()
            else "Landlock, seccomp and an audit hook"
        )

    def start(
        self, interpreter: Interpreter, tree: Snapshot, import_roots: Sequence[str], *, hash_seed: int = 0
    ) -> Worker:
        with self._working() as scratch:
            if id(tree) not in self._trees:
                folder = scratch / "shared" / f"tree-{len(self._trees):04}"
                tree.lay_out(folder)
                self._trees[id(tree)] = tree, folder  # Holding the tree keeps its id from being reused.
            folder = self._trees[id(tree)][1]
        credentials = [Path(os.path.expanduser(f"~/{name}")) for name in HOME_SECRETS.split()]
        # A project, or its environment, may itself live in a folder such as ~/.config.
        needed = {*self.root.parents, self.root, *interpreter.path.parents}
        plan = Plan(
            python=interpreter.path,
            root=self.root if tree.on_disk else folder,
            tree=folder,
            shared=scratch / "shared",
            import_roots=import_roots,
            secrets=[*tree.secrets, *(path for path in credentials if path not in needed)],
            hash_seed=hash_seed,
        )
        return Worker(folder, lambda: self._launch(plan))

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
            processes = list(self._processes)
        for process in processes:
            process.end()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        with self._lock:
            janitor, self._janitor = self._janitor, None
        if janitor:
            janitor.communicate()

    @contextmanager
    def _working(self) -> Iterator[Path]:
        with self._lock:
            if self._closed:
                raise WorkerDied("was stopped, because the run is over")
            try:
                self._folder = self._folder or self._make_folder()
                yield self._folder
            except OSError as error:
                raise VerifyBotError(
                    f"cannot write to the scratch folder: {error}. Free some space, or set TMPDIR."
                ) from error

    def _make_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        if sys.platform != "win32":
            self._janitor = subprocess.Popen(
                ["/bin/sh", "-c", JANITOR, "verifybot-janitor", folder],
                bufsize=0,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        (folder / "shared" / "empty").mkdir(parents=True)
        for other in folder.parent.glob(f"{PREFIX}*"):
            with suppress(OSError):
                if time.time() - other.lstat().st_mtime > STALE_SECONDS:
                    shutil.rmtree(other)
        return folder

    def _launch(self, plan: Plan) -> Process:
        with self._working() as scratch:
            folder = scratch / f"worker-{next(self._numbers):04}"
            process = Process(plan, folder, self._note_unconfined, self._forget)
            self._processes.add(process)
            self._tell_janitor()
        return process

    def _note_unconfined(self) -> None:
        self._unconfined = True

    def _forget(self, process: Process) -> None:
        with self._lock:
            self._processes.discard(process)
            self._tell_janitor()

    def _tell_janitor(self) -> None:
        if self._janitor and self._janitor.stdin:
            with suppress(BrokenPipeError):
                self._janitor.stdin.write(" ".join(str(p.id) for p in self._processes).encode() + b"\n")
