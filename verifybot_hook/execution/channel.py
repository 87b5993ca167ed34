"""Lines of JSON over a socket that never blocks, to a process that cannot be trusted."""

from __future__ import annotations

import selectors
import socket
import time
from collections import deque
from typing import Any

from ..worker import protocol

LARGEST_MESSAGE = 32 << 20
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Garbled(Exception):
    """What arrived is not a message."""


def decode(line: bytes) -> dict[str, Any]:
    try:
        message = protocol.decode(line.decode())
    except protocol.MALFORMED as error:
        raise Garbled from error
    if not isinstance(message, dict) or len(message) != 1:
        raise Garbled
    return message


class Channel:
    def __init__(self, connection: socket.socket, far_end: socket.socket | None = None) -> None:
        """`far_end` is on its way to another process, and is kept open until that has written to it."""
        self._far_end = far_end
        connection.setblocking(False)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        self._socket = connection
        self._outbox: deque[tuple[memoryview, socket.socket | None]] = deque()
        self._inbox = bytearray()

    def send(self, message: dict[str, Any], attached: socket.socket | None = None) -> None:
        """Sends what fits now, and the rest during `receive`. Takes over `attached`."""
        self._outbox.append((memoryview(protocol.encode(message).encode() + b"\n"), attached))
        self._flush()

    def _flush(self) -> None:
        while self._outbox:
            data, attached = self._outbox[0]
            try:
                if attached:
                    sent = socket.send_fds(self._socket, [data], [attached.fileno()])
                else:
                    sent = self._socket.send(data)
            except BlockingIOError:
                return
            except OSError:
                sent = len(data)  # The process is dead, which `receive` will report.
            if attached:
                attached.close()
            self._outbox.popleft()
            if sent < len(data):
                self._outbox.appendleft((data[sent:], None))

    def receive(self, deadline: float, beside: Channel | None = None) -> dict[str, Any]:
        """Raises TimeoutError, EOFError or Garbled. Keeps sending on `beside` while it waits."""
        searched = 0
        while (end := self._inbox.find(b"\n", searched)) < 0:
            searched = len(self._inbox)
            if searched > LARGEST_MESSAGE:
                raise Garbled
            self._inbox += self._read(deadline, beside)
        line = bytes(self._inbox[:end])
        del self._inbox[: end + 1]
        return decode(line)

    def _read(self, deadline: float, beside: Channel | None) -> bytes:
        while True:
            self._flush()
            if beside:
                beside._flush()
            try:
                data = self._socket.recv(1 << 18)
            except BlockingIOError:
                self._wait(deadline, beside)
                continue
            except OSError as error:
                raise EOFError from error
            if not data:
                raise EOFError
            self._close_far_end()
            return data

    def _wait(self, deadline: float, beside: Channel | None) -> None:
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError
        with _Selector() as selector:
            writing = selectors.EVENT_WRITE if self._outbox else 0
            selector.register(self._socket, selectors.EVENT_READ | writing)
            if beside and beside is not self and beside._outbox:
                selector.register(beside._socket, selectors.EVENT_WRITE)
            selector.select(min(remaining, 60))

    def _close_far_end(self) -> None:
        if self._far_end:
            self._far_end.close()
            self._far_end = None

    def close(self) -> None:
        self._close_far_end()
        for _, attached in self._outbox:
            if attached:
                attached.close()
        self._outbox.clear()
        self._socket.close()
