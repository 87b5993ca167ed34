"""Installs VerifyBot from the Action's own folder into an environment of its own.

It runs as a script, on whichever Python 3 comes first on the caller's PATH, so it imports nothing of ours.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))"


def interpreters() -> Iterator[str]:
    """The caller's own comes first: our Hypothesis then fits it, and need not be installed twice."""
    yield sys.executable
    yield from filter(None, (shutil.which(f"python3.{minor}") for minor in range(11, 20)))
    if tools := os.environ.get("RUNNER_TOOL_CACHE"):
        for pattern in ("Python/3.*/*/bin/python3", "Python/3.*/*/python.exe"):
            yield from map(str, sorted(Path(tools).glob(pattern), reverse=True))


def succeeds(python: str, *arguments: str, cwd: Path) -> bool:
    try:
        return subprocess.run([python, "-I", *arguments], cwd=cwd, check=False).returncode == 0
    except OSError:
        return False


def install(environment: Path, python: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    cwd = environment.parent
    if not any(
        succeeds(candidate, "-c", IS_NEW_ENOUGH, cwd=cwd)
        and succeeds(candidate, "-m", "venv", "--clear", str(environment), cwd=cwd)
        for candidate in interpreters()
    ):
        return "It needs Python 3.11 or later, with venv, somewhere on this runner. Add actions/setup-python."
    pip = ("-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check")
    if not succeeds(str(python), *pip, str(SOURCE), cwd=cwd):
        return "pip failed, for the reason above. The runner must be able to reach a package index."
    return None


def main() -> int:
    temporary = Path(os.environ["RUNNER_TEMP"])
    environment = temporary / f"verifybot-{hashlib.sha256(bytes(SOURCE)).hexdigest()[:12]}"
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # Spares a second use in one job the install, and tells the sandbox that the project is not in here.
    ready = environment / ".verifybot-action"
    if not ready.exists():
        if problem := install(environment, python):
            print(f"::error title=VerifyBot could not be installed::{problem}")
            return 2
        ready.touch()
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"python={python}\nfolder={tempfile.mkdtemp(prefix='verifybot-run-', dir=temporary)}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
