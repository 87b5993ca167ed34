"""Has pre-commit put the hooks into git, for `init --install`."""

from __future__ import annotations

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ..errors import VerifyBotError
from .hook_config import install_arguments


def find_pre_commit() -> list[str]:
    """The copy beside us comes first: it builds the hooks with its own Python, and ours is new enough."""
    if find_spec("pre_commit"):
        return [sys.executable, "-P", "-m", "pre_commit"]
    if program := shutil.which("pre-commit") or shutil.which("prek"):
        return [program]
    raise VerifyBotError("--install needs pre-commit. Run `pip install pre-commit`, then this again.")


def activate(pre_commit: list[str], root: Path) -> None:
    """It builds the hooks' environment too, so that a wrong `rev` shows now and not in the next commit."""
    if subprocess.call([*pre_commit, *install_arguments(), "--install-hooks"], cwd=root):
        raise VerifyBotError(
            "pre-commit could not install the hooks, for the reason above. Correct it, and run this again."
        )
