"""Carries connections from a test worker's own network to the ports that the user has allowed."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path


class Relay:
    """The worker hands over one listening socket for each port, before any project code runs."""

    def __init__(self, folder: Path, ports: Sequence[int]) -> None:
        self._ports, self._sockets = ports, [socket.socket(socket.AF_UNIX)]
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            self._sockets[0].bind(f"/proc/self/fd/{descriptor}/relay")  # A socket's path must be short.
        finally:
            os.close(descriptor)
        self._sockets[0].listen()
        _in_background(self._take_listeners)

    def _take_listeners(self) -> None:
        with self._sockets[0].accept()[0] as worker:
            descriptors = socket.recv_fds(worker, 1, len(self._ports))[1]
        for port, descriptor in zip(self._ports, descriptors, strict=False):
            self._sockets.append(listener := socket.socket(fileno=descriptor))
            _in_background(self._accept, listener, port)

    def _accept(self, listener: socket.socket, port: int) -> None:
        while True:
            _in_background(_carry, listener.accept()[0], port)

    def close(self) -> None:
        for each in self._sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)  # Wakes the thread that is accepting.


def _carry(inner: socket.socket, port: int) -> None:
    with inner, socket.create_connection(("localhost", port)) as outer:
        for each in (inner, outer):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = _in_background(_copy, outer, inner)
        _copy(inner, outer)
        replies.join()


def _copy(source: socket.socket, destination: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            destination.sendall(data)
    destination.shutdown(socket.SHUT_WR)


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    def run() -> None:
        with suppress(OSError):  # The other end has gone, which the test will see for itself.
            work(*arguments)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
