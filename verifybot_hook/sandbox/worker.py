"""Our side of one worker: requests, forks, time limits and recovery from its death."""

from __future__ import annotations

import os
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .channel import Channel, Garbled
from .process import Process

CAN_FORK = hasattr(os, "fork")
SECONDS_TO_REAP = 5.0
_TIMERS = ("SIGPROF", "SIGVTALRM", "SIGALRM", "SIGXCPU")


class WorkerError(Exception):
    """The operation raised. The text is its traceback."""


class WorkerDied(Exception):
    """`how` completes "it ...". `progress` is the last `server.mark`, or -1."""

    def __init__(self, how: str, timed_out: bool = False, progress: int = -1) -> None:
        super().__init__(how)
        self.how, self.timed_out, self.progress = how, timed_out, progress


class Worker:
    """For one thread at a time. Replies come in the order of the requests; a death drops those still due."""

    def __init__(self, folder: Path, launch: Callable[[], Process]) -> None:
        self.folder = folder
        self._launch = launch
        self._process: Process | None = launch()
        self._fork: Channel | None = None
        self._forking = False
        self._due: deque[Channel] = deque()
        self._remembered: list[dict[str, Any]] = []

    def send(self, op: str, *, remember: bool = False, **arguments: Any) -> None:
        """With `remember`, the request is repeated whenever the process has to be started again."""
        message = {"op": op, "arguments": arguments}
        process = self._running()
        if self._forking and CAN_FORK and self._fork is None:
            ours, theirs = socket.socketpair()
            process.channel.send({"fork": str(process.new_folder())}, theirs)
            self._fork = Channel(ours)
        channel = self._fork or process.channel
        channel.send(message)
        self._due.append(channel)
        if remember and not self._forking:
            self._remembered.append(message)

    def receive(self, timeout: float) -> Any:
        if self._process is None or not self._due:
            raise WorkerDied("was stopped before it answered")
        process, channel = self._process, self._due.popleft()
        deadline = time.monotonic() + timeout
        try:
            process.await_greeting(deadline)
            reply = channel.receive(deadline, beside=process.channel)
            if "result" in reply:
                return reply["result"]
            if "error" not in reply:
                raise Garbled
        except (TimeoutError, EOFError, Garbled) as cause:
            raise self._death(process, channel, cause) from None
        raise WorkerError(str(reply["error"]))

    def request(self, op: str, timeout: float, **arguments: Any) -> Any:
        self.send(op, **arguments)
        return self.receive(timeout)

    @contextmanager
    def forked(self) -> Iterator[None]:
        """Requests inside go to a copy of the worker, which is thrown away at the end."""
        self._forking = True
        try:
            yield
        finally:
            self._forking = False
            if not CAN_FORK:
                self.close()
            elif self._fork and self._process:
                self._process.channel.send({"reap": False})
                self._drop_fork()

    def close(self) -> None:
        self._drop_fork()
        self._due.clear()
        if self._process:
            self._process.end()
            self._process.channel.close()
            self._process = None

    def _running(self) -> Process:
        if self._process is None:
            self._process = self._launch()
            for message in self._remembered:
                self._process.channel.send({**message, "quiet": True})
        return self._process

    def _drop_fork(self) -> None:
        if self._fork:
            self._due = deque(channel for channel in self._due if channel is not self._fork)
            self._fork.close()
            self._fork = None

    def _death(self, process: Process, channel: Channel, cause: Exception) -> WorkerDied:
        self._due.clear()
        try:
            if channel is process.channel:
                raise EOFError
            process.channel.send({"reap": True})
            status = process.channel.receive(time.monotonic() + SECONDS_TO_REAP).get("result")
            self._drop_fork()
        except (TimeoutError, EOFError, Garbled):
            self.close()
            status = process.end()
        progress = process.take_progress()
        if isinstance(cause, TimeoutError):
            return WorkerDied("did not finish in time", True, progress)
        if isinstance(cause, Garbled):
            return WorkerDied("sent an answer that is too large or unreadable", False, progress)
        if not process.greeted:
            return WorkerDied(f"could not start: {process.last_words()}")
        return WorkerDied(*_explain(status), progress)


def _explain(status: object) -> tuple[str, bool]:
    if not isinstance(status, int):
        return "ended the process", False
    if status >= 0:
        return f"ended the process with status {status}", False
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return ("did not finish in time", True) if name in _TIMERS else (f"was killed by {name}", False)
