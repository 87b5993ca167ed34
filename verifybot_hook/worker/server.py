"""Answers requests, one line of JSON each way, in this process or in a throw-away fork of it."""

from __future__ import annotations

import _socket  # `socket` takes milliseconds to import, and adds nothing that we use.
import json
import mmap
import os
import sys
from importlib import import_module

from . import confine, finder, guard
from .operations import OPERATIONS

TYPE_CHECKING = False  # Importing `typing` is slow too.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

TREE = ""

_SIGKILL = 9
# Out of the way of tested code that is handed a small number and closes it as a file.
_HIGH_DESCRIPTOR = 211

_progress = memoryview(bytearray(8)).cast("q")
_functions: dict[str, Callable[..., object]] = {}
# Bound now, because tested code may patch the module.
_encode, _decode, _getpid, _exit = json.JSONEncoder().encode, json.JSONDecoder().decode, os.getpid, os._exit


def mark(position: int) -> None:
    """Records how far the current request has come, where it can be read after this process dies."""
    _progress[0] = position


class _Channel:
    def __init__(self, descriptor: int) -> None:
        if sys.platform != "win32":
            import fcntl

            low, descriptor = descriptor, fcntl.fcntl(descriptor, fcntl.F_DUPFD, _HIGH_DESCRIPTOR)
            os.close(low)
        self.socket = _socket.socket(fileno=descriptor)
        self.socket.setblocking(True)
        self.descriptors: list[int] = []
        self._buffer = bytearray()

    def read(self) -> dict[str, Any]:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            self._buffer += self._receive() or _exit(0)
        message: dict[str, Any] = _decode(self._buffer[:end].decode())
        del self._buffer[: end + 1]
        return message

    def _receive(self) -> bytes:
        if sys.platform == "win32":
            return self.socket.recv(1 << 16)
        data, attached, _, _ = self.socket.recvmsg(1 << 16, 256)
        for _, _, numbers in attached:
            self.descriptors += memoryview(numbers).cast("i")
        return data

    def write(self, text: str) -> None:
        self.socket.sendall(text.encode() + b"\n")


def main(settings_file: str, customize: Callable[[], None]) -> NoReturn:
    global TREE, _progress
    with open(settings_file, "rb") as file:
        settings = json.load(file)
    with open(settings["progress"], "r+b") as shared:
        _progress = memoryview(mmap.mmap(shared.fileno(), 8)).cast("q")
    TREE = settings["tree"]
    channel = _Channel(settings["channel"])

    policy = guard.Policy(settings["home"], settings["readable"], settings["secrets"])
    confined = confine.enter(policy)
    guard.install(policy)
    channel.write(_encode({"confined": confined}))
    os.dup2(1, 2)  # Standard error was kept only to explain a failure to start.
    finder.install(settings["root"], TREE, settings["import_roots"], settings["extra_path"])
    customize()
    _serve(channel)


def _serve(channel: _Channel) -> NoReturn:
    fork = 0
    while True:
        message = channel.read()
        if "fork" in message:
            fork = _fork(channel, message["fork"])
        elif "reap" in message:
            status, fork = _reap(fork), 0
            if message["reap"]:
                channel.write(_encode({"result": status}))
        else:
            reply = _answer(message["op"], message["arguments"])
            if not message.get("quiet"):
                channel.write(reply)


def _answer(op: str, arguments: dict[str, Any]) -> str:
    process = _getpid()
    try:
        if op not in _functions:
            module, _, name = OPERATIONS[op].partition(":")
            with finder.standard_library_first():
                _functions[op] = getattr(import_module(f".{module}", __package__), name)
        return _encode({"result": _functions[op](**arguments)})
    except BaseException:  # Tested code may raise anything, SystemExit included.
        with finder.standard_library_first():
            import traceback

            return _encode({"error": traceback.format_exc()})
    finally:
        if _getpid() != process:
            _exit(0)  # Tested code forked in spite of us, and only one process may answer.
        mark(-1)


def _fork(channel: _Channel, folder: str) -> int:
    descriptor = channel.descriptors.pop(0)
    with guard.lifted():
        process = os.fork()
    if process:
        os.close(descriptor)
        return process
    try:
        channel.socket.close()
        os.makedirs(folder)
        os.chdir(folder)
        confine.enter_fork()
        with guard.lifted():
            channel = _Channel(descriptor)
        _serve(channel)
    finally:
        _exit(1)


def _reap(process: int) -> int | None:
    """Ends a fork and returns its exit code, or None if tested code has had it collected already."""
    try:
        with guard.lifted():
            os.kill(process, _SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    except (ProcessLookupError, ChildProcessError):
        return None
