"""Starts and ends one worker process, in a folder and an environment of its own."""

from __future__ import annotations

import itertools
import json
import os
import signal
import site
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..gateway import Gateway
from ..interpreters.surroundings import PASSED_ON
from ..worker.confinement.links import link
from ..worker.confinement.seatbelt import Profile
from . import seatbelt
from .channel import Channel
from .fork_server import ForkServer
from .janitor import OVER_LIMIT, STARTED
from .spawning import last_words, spawn, worker_command

if TYPE_CHECKING:
    from .supervisor import Supervisor

# On macOS a fork crashes if it asks the system for proxies, starts the Objective-C runtime, or uses Kerberos.
FORK_SAFETY = {"no_proxy": "*", "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES", "PGGSSENCMODE": "disable"}
HOMEBREW = "/opt/homebrew/bin"
NO_PROGRESS = struct.pack("q", -1)
OPENED = "opened"  # The log that `worker.imports.opened` writes.


@dataclass(frozen=True, kw_only=True)
class TestAccess:
    """What a worker that runs tests gets beyond the others."""

    tracked_folders: Sequence[str]  # They are copied whatever their size.
    services: Sequence[str] = ()
    generated: bool = False  # It runs code that we or a model made up, so it gets only private databases.


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to run, and what it may see."""

    python: Path
    root: Path
    tree: Path
    shared: Path
    kept: Path
    import_roots: Sequence[str]
    secrets: Sequence[Path]
    hash_seed: int
    variables: Mapping[str, str]
    tests: TestAccess | None
    git_folder: Path | None = None  # It becomes `.git` in the copy that tests run in.
    git_objects: Sequence[Path] = ()
    gateway: Gateway | None = None


def environment_for(plan: Plan, home: Path) -> dict[str, str]:
    programs = [HOMEBREW, "/usr/local/bin"] if sys.platform == "darwin" else ["/usr/local/bin"]
    return {
        **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        # Numerical libraries otherwise reserve memory for a thread on every core.
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        "PATH": os.pathsep.join([str(plan.python.parent), *programs, os.defpath]),
        **(FORK_SAFETY if sys.platform == "darwin" else {}),
        **plan.variables,
        **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(home / "tmp")),
        "PYTHONHASHSEED": str(plan.hash_seed),
        "PYTHONUSERBASE": site.getuserbase(),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(home / "hypothesis"),
        "HYPOTHESIS_NO_PLUGINS": "1",
    }


class Process:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        on_greeting: Callable[[bool, bool], None],
        on_end: Callable[[Process], None],
    ) -> None:
        self.greeted, self.id = False, 0
        self.name, self._plan, self._folder, self._home = folder.name, plan, folder, folder / "home"
        self._on_greeting, self._on_end = on_greeting, on_end
        self._forks = itertools.count()
        self._ending = threading.Lock()
        self._parent: ForkServer | subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        self._supervisor: Supervisor | None = None
        ours, self._theirs = socket.socketpair()
        self.channel = Channel(ours)
        self._prepare(plan)

    def _prepare(self, plan: Plan) -> None:
        for name in ("tmp", "start"):
            (self._home / name).mkdir(parents=True)
        # A module may open a data file by a path relative to the root, as it is imported.
        with suppress(OSError):
            for name in () if plan.tests else os.listdir(plan.tree):
                if not name.endswith((".py", ".log")):
                    link(str(plan.tree / name), str(self._home / "start" / name), is_needed=False)
        (self._folder / "progress").write_bytes(NO_PROGRESS)
        listed = plan.variables.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")).split(os.pathsep)
        extra_path = [os.path.abspath(entry) for entry in listed if entry]
        services = plan.tests.services if plan.tests else ()
        if sys.platform == "linux" and plan.tests:
            from .supervisor import Supervisor

            self._supervisor = Supervisor(self._folder, [self._home, plan.kept], services, self._carry)
        settings = {
            "channel": self._theirs.fileno(),
            "progress": self._folder / "progress",
            "opened": plan.shared / OPENED,
            "home": self._home,
            "kept": plan.kept,
            "root": plan.root,
            "tree": plan.tree,
            "copy": plan.tests and self._home / plan.root.name,
            "git": plan.git_folder,
            "tracked": plan.tests and plan.tests.tracked_folders,
            "services": services,
            "generated": plan.tests and plan.tests.generated,
            "folder": self._folder,
            "started": self._folder / STARTED,
            "import_roots": list(plan.import_roots),
            "extra_path": extra_path,
            "readable": [plan.root, plan.shared, *extra_path, *plan.git_objects],
            "secrets": list(plan.secrets),
            "seatbelt": self._profile(plan) if sys.platform == "darwin" else None,
        }
        (self._folder / "settings.json").write_text(json.dumps(settings, default=str))

    def _profile(self, plan: Plan) -> Profile:
        logs = [self._folder / "progress", self._folder / STARTED, plan.shared / OPENED]
        services = None if not plan.tests else () if plan.tests.generated else plan.tests.services
        return seatbelt.profile([self._home, *logs, plan.kept], plan.secrets, services)

    def _carry(self, connection: socket.socket, service: str) -> None:
        assert self._plan.gateway and self._plan.tests
        self._plan.gateway.carry(connection, service, self.name, self._plan.tests.generated)

    @property
    def has_started(self) -> bool:
        """Whether it got as far as having its copy of the project."""
        file = self._folder / STARTED
        return file.exists() and file.stat().st_size > 0

    @property
    def filled_scratch(self) -> bool:
        return (self._folder / OVER_LIMIT).exists()

    def start(self, fork_server: ForkServer | None, deadline: float) -> None:
        """Raises TimeoutError or EOFError if the fork server does not answer."""
        plan, settings, errors = self._plan, self._folder / "settings.json", self._folder / "errors"
        environment = environment_for(plan, self._home)
        if plan.tests:
            roots = [str(self._home / plan.root.name / each) for each in plan.import_roots]
            # A child process must import this version too. CI makes Hypothesis repeatable.
            environment = {"CI": "1", **environment, "PYTHONPATH": os.pathsep.join(roots)}
        with self._theirs:
            if fork_server:
                start = {
                    "settings": str(settings),
                    "errors": str(errors),
                    "folder": str(self._home / "start"),
                }
                # We keep it open until it has arrived, since macOS may break one that is closed on its way.
                handed_over = self._theirs.dup()
                self.id = fork_server.fork(start | {"environment": environment}, handed_over, deadline)
                self._parent = fork_server
                return
            command = worker_command(plan.python, "server", settings)
            self._parent = spawn(command, self._home / "start", environment, errors, self._theirs)
            self.id = self._parent.pid

    def await_greeting(self, deadline: float) -> None:
        """The first message, sent before any project code has run, says if confinement took hold."""
        if not self.greeted:
            confined, supervised = self.channel.receive(deadline).get("confined") or (False, False)
            self.greeted = True
            self._on_greeting(confined, supervised or not self._plan.gateway)

    def new_folder(self) -> Path:
        return self._home / f"fork-{next(self._forks)}"

    def take_progress(self) -> int:
        try:
            with (self._folder / "progress").open("r+b") as file:
                (progress,) = struct.unpack("q", file.read(8))
                file.seek(0)
                file.write(NO_PROGRESS)
        except (OSError, struct.error):
            return -1
        return int(progress)

    def last_words(self) -> str:
        return last_words(self._folder / "errors")

    def kill(self) -> None:
        """With all that it started, from any thread."""
        if self._status is not None or self._parent is None:
            return
        if sys.platform != "win32":
            for kill in (os.kill, os.killpg):  # It may not have made its group yet.
                with suppress(ProcessLookupError, PermissionError):
                    kill(self.id, signal.SIGKILL)
        elif isinstance(self._parent, subprocess.Popen):
            self._parent.kill()

    def end(self) -> int:
        """Kills it, and returns its exit code."""
        with self._ending:
            if self._status is None:
                self.kill()
                self._on_end(self)
                if self._supervisor:
                    self._supervisor.close()
                if self._plan.gateway:
                    self._plan.gateway.release(self.name)
                parent = self._parent
                if isinstance(parent, ForkServer):
                    self._status = parent.wait(self.id)
                else:
                    self._status = parent.wait() if parent else -1
            return self._status
