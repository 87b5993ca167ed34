"""Starts the project's interpreter on our worker package."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from ..errors import VerifyBotError

WORKER = Path(__file__).resolve().parent.parent / "worker"


def worker_command(python: Path, role: str, settings: Path) -> list[str]:
    return [str(python), "-S", str(WORKER / "__main__.py"), role, str(settings)]


def spawn(
    command: list[str], folder: Path, environment: Mapping[str, str], errors: Path, descriptor: int
) -> subprocess.Popen[bytes]:
    """In a process group of its own, with `descriptor` left open."""
    if sys.platform == "win32":
        os.set_handle_inheritable(descriptor, True)
        startup, inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [descriptor]}), []
    else:
        startup, inherited = None, [descriptor]
    try:
        with errors.open("wb") as file:
            return subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=file,
                pass_fds=inherited,
                startupinfo=startup,
                start_new_session=True,
            )
    except OSError as error:
        raise VerifyBotError(
            f"cannot start {command[0]}: {error.strerror}. Choose another interpreter with --python."
        ) from error


def last_words(errors: Path) -> str:
    try:
        return errors.read_text("utf-8", "replace").strip().splitlines()[-1]
    except (OSError, IndexError):
        return "it gave no reason"
