"""The worker's end of a channel: one line of JSON for each message, and sockets passed along with them."""

from __future__ import annotations

import _socket  # `socket` may be patched by tested code.
import os
import sys
from os import _exit
from typing import Any

from ..protocol import decode, encode

# Out of the way of tested code that is handed a small number and closes it as a file.
_HIGH_DESCRIPTOR = 211


def _shared_socket() -> int:
    """Windows does not promise that an inherited socket works, so it is duplicated for this process."""
    os.write(1, b"%d\n" % os.getpid())
    description: Any = sys.stdin.buffer.read()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return _socket.socket(0, 0, 0, description).detach()


class Wire:
    def __init__(self, descriptor: int) -> None:
        if sys.platform == "win32":
            descriptor = _shared_socket()
        else:
            import fcntl

            low, descriptor = descriptor, fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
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
        message: dict[str, Any] = decode(self._buffer[:end].decode())
        del self._buffer[: end + 1]
        return message

    def _receive(self) -> bytes:
        if sys.platform == "win32":
            return self.socket.recv(1 << 16)
        data, attached, _, _ = self.socket.recvmsg(1 << 16, 256)
        for _, _, numbers in attached:
            self.descriptors += memoryview(numbers).cast("i")
        return data

    def write(self, message: dict[str, Any]) -> None:
        self.socket.sendall(encode(message).encode() + b"\n")
