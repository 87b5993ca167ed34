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
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import VerifyBotError
from . import seatbelt
from .channel import Channel

WORKER = Path(__file__).resolve().parent.parent / "worker"
PASSED_ON = (
    "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONUTF8",
    "DJANGO_SETTINGS_MODULE",
)  # fmt: skip
NO_PROGRESS = struct.pack("q", -1)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to run, and what it may see."""

    python: Path
    root: Path
    tree: Path
    shared: Path
    import_roots: Sequence[str]
    secrets: Sequence[Path]
    hash_seed: int


class Process:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        on_unconfined: Callable[[], None],
        on_end: Callable[[Process], None],
    ) -> None:
        self.greeted = False
        self._folder, self._home = folder, folder / "home"
        self._on_unconfined, self._on_end = on_unconfined, on_end
        self._forks = itertools.count()
        self._ending = threading.Lock()
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        with theirs:
            self._prepare(plan, theirs.fileno())
            self._popen = self._spawn(plan, theirs.fileno())
        self.id = self._popen.pid

    def _prepare(self, plan: Plan, descriptor: int) -> None:
        for name in ("tmp", "start"):
            (self._home / name).mkdir(parents=True)
        # A module may open a data file by a path relative to the root, as it is imported.
        with suppress(OSError):
            for name in os.listdir(plan.tree):
                if not name.endswith((".py", ".log")):
                    os.symlink(plan.tree / name, self._home / "start" / name)
        (self._folder / "progress").write_bytes(NO_PROGRESS)
        extra_path = [
            os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry
        ]
        settings = {
            "channel": descriptor,
            "progress": self._folder / "progress",
            "home": self._home,
            "root": plan.root,
            "tree": plan.tree,
            "import_roots": list(plan.import_roots),
            "extra_path": extra_path,
            "readable": [plan.root, plan.shared, *extra_path],
            "secrets": list(plan.secrets),
        }
        (self._folder / "settings.json").write_text(json.dumps(settings, default=str))

    def _spawn(self, plan: Plan, descriptor: int) -> subprocess.Popen[bytes]:
        command = [str(plan.python), "-S", str(WORKER / "__main__.py"), str(self._folder / "settings.json")]
        if seatbelt.available():
            command = seatbelt.wrap(command, [self._home, self._folder / "progress"], plan.secrets)
        if sys.platform == "win32":
            os.set_handle_inheritable(descriptor, True)
            startup, inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [descriptor]}), []
        else:
            startup, inherited = None, [descriptor]
        try:
            with (self._folder / "errors").open("wb") as errors:
                return subprocess.Popen(
                    command,
                    cwd=self._home / "start",
                    env=self._environment(plan),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    pass_fds=inherited,
                    startupinfo=startup,
                    start_new_session=True,
                )
        except OSError as error:
            self.channel.close()
            raise VerifyBotError(
                f"cannot start {plan.python}: {error.strerror}. Choose another interpreter with --python."
            ) from error

    def _environment(self, plan: Plan) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self._home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._home / "tmp")),
            # Numerical libraries otherwise reserve memory for a thread on every core.
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            "PATH": f"{plan.python.parent}{os.pathsep}{os.defpath}",
            "PYTHONHASHSEED": str(plan.hash_seed),
            "PYTHONUSERBASE": site.getuserbase(),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._home / "hypothesis"),
            "HYPOTHESIS_NO_PLUGINS": "1",
        }

    def await_greeting(self, deadline: float) -> None:
        """The first message, sent before any project code has run, says if confinement took hold."""
        if not self.greeted:
            confined = self.channel.receive(deadline).get("confined")
            self.greeted = True
            if not confined and not seatbelt.available():
                self._on_unconfined()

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
        try:
            return (self._folder / "errors").read_text("utf-8", "replace").strip().splitlines()[-1]
        except (OSError, IndexError):
            return "it gave no reason"

    def end(self) -> int:
        """Kills it with all that it started, from any thread, and returns its exit code."""
        with self._ending:
            if self._popen.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    if sys.platform == "win32":
                        self._popen.kill()
                    else:
                        os.killpg(self.id, signal.SIGKILL)
                self._on_end(self)
            return self._popen.wait()
