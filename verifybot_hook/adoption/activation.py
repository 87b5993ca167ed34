"""Has pre-commit or prek put the hooks into git, for `init --install`."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from ..errors import VerifyBotError
from .hooks import install_arguments


def find_program(runner: str) -> list[str]:
    """Our own pre-commit is used, since it builds the hooks with its own Python, which is new enough."""
    if runner == "pre-commit":
        return [sys.executable, "-P", "-m", "pre_commit"]
    if program := shutil.which(runner):
        return [program]
    raise VerifyBotError(f"--install needs {runner}. Run `pipx install {runner}`, then this again.")


def activate(program: list[str], root: Path) -> None:
    """It builds the hooks' environment too, so that a wrong `rev` shows now and not in the next commit."""
    if subprocess.call([*program, *install_arguments(), "--install-hooks"], cwd=root):
        raise VerifyBotError(
            "could not install the hooks, for the reason above. Correct it, and run this again."
        )
