"""Runs VerifyBot from a fresh clone with only Python and git. It keeps what it installs in .venv.

python dev.py demo      or any other verifybot command
python dev.py test      further arguments go to pytest
python dev.py lint
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PARALLEL = ("--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup")
LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])


def run(program: str, *arguments: str, cwd: Path = ROOT) -> int:
    return subprocess.call([str(SCRIPTS / program), *arguments], cwd=cwd)


def install(extra: str = "") -> None:
    """Does nothing if this extra is already installed from this pyproject.toml."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    stamp = VENV / f"installed-{wanted}-{extra}"
    if stamp.exists():
        return
    print(f"Installing into {VENV} ...", file=sys.stderr)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    project = f".[{extra}]" if extra else "."
    if run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", project):
        sys.exit("pip failed, for the reason above. It needs to reach a package index.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2
    if arguments[0] == "test":
        install("test")
        return run("python", "-m", "pytest", "-q", *PARALLEL, *arguments[1:])
    if arguments[0] == "lint":
        install("lint")
        return max(run(*linter) for linter in LINTERS)
    install()
    return run("verifybot", *arguments, cwd=Path.cwd())


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this is what an older Python gets to say.
        sys.exit("VerifyBot needs Python 3.11 or later. Run this script with one.")
    sys.exit(main(sys.argv[1:]))
