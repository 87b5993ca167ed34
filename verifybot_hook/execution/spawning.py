"""Starts the project's interpreter on our worker package."""

from __future__ import annotations

import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import VerifyBotError

WORKER = Path(__file__).resolve().parent.parent / "worker"


def worker_command(python: Path, role: str, settings: Path) -> list[str]:
    return [str(python), "-S", str(WORKER / "__main__.py"), role, str(settings)]


def spawn(
    command: list[str], folder: Path, environment: Mapping[str, str], errors: Path, end: socket.socket
) -> subprocess.Popen[bytes]:
    """In a process group of its own, and with this `end` of a channel."""
    is_inherited = sys.platform != "win32"
    stream = subprocess.DEVNULL if is_inherited else subprocess.PIPE
    try:
        with errors.open("wb") as file:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=stream,
                stdout=stream,
                stderr=file,
                pass_fds=[end.fileno()] if is_inherited else [],
                start_new_session=True,
            )
    except OSError as error:
        raise VerifyBotError(
            f"cannot start {command[0]}: {error.strerror}. Choose another interpreter with --python."
        ) from error
    if sys.platform == "win32" and process.stdin and process.stdout:
        # A venv's python.exe only starts the real one, so the worker says which process it is.
        with suppress(OSError, ValueError), process.stdin, process.stdout:
            process.stdin.write(end.share(int(process.stdout.readline())))
    return process


def last_words(errors: Path) -> str:
    try:
        return errors.read_text("utf-8", "replace").strip().splitlines()[-1]
    except (OSError, IndexError):
        return "it gave no reason"
