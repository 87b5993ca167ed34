"""Our side of the process that imports installed packages once, and that workers are forked from."""

from __future__ import annotations

import json
import re
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .channel import Channel, Garbled
from .spawning import spawn, worker_command

SECONDS_TO_REAP = 5.0


@dataclass(frozen=True)
class Preload:
    modules: Sequence[str] = ()
    own_names: Sequence[str] = ()  # The project's top-level modules, which the fork server must never import.

    @property
    def has_database(self) -> bool:
        return any(re.match(r"django|(flask_)?sqlalchemy|sqlmodel", module) for module in self.modules)


class ForkServer:
    """Thread-safe."""

    def __init__(
        self, python: Path, root: Path, folder: Path, environment: Mapping[str, str], preload: Preload
    ) -> None:
        self.errors, self._lock, self._overdue = folder / "errors", threading.Lock(), False
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs:
            settings = {
                "channel": theirs.fileno(),
                "root": str(root),
                "own_names": preload.own_names,
                "preload": preload.modules,
            }
            (folder / "settings.json").write_text(json.dumps(settings))
            command = worker_command(python, "fork_server", folder / "settings.json")
            self.popen = spawn(command, folder, environment, self.errors, theirs)

    def fork(self, start: Mapping[str, Any], attached: socket.socket, deadline: float) -> int:
        """The new worker's process id. Raises TimeoutError or EOFError."""
        return self._ask({"start": start}, attached, deadline)

    def wait(self, process: int) -> int:
        """The exit code of a worker that has ended."""
        try:
            return self._ask({"wait": process}, None, time.monotonic() + SECONDS_TO_REAP)
        except (TimeoutError, EOFError):
            return -1

    def _ask(self, message: dict[str, Any], attached: socket.socket | None, deadline: float) -> int:
        with self._lock:
            if self._overdue:  # Its next answer would be to an earlier question.
                raise TimeoutError
            self._channel.send(message, attached)
            try:
                return int(self._channel.receive(deadline)["result"])
            except TimeoutError:
                self._overdue = True
                raise
            except Garbled as error:
                raise EOFError from error

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()
        with self._lock:
            self._channel.close()
            self._overdue = True
