"""Finds the interpreter that has the project's dependencies."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import VerifyBotError
from .managers import MANAGERS, tox_and_nox

OLDEST = (3, 10)
LOCAL_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
# Left by pre-commit, prek, pipx, uv and our Action in an environment that they made for us alone.
TOOL_MARKERS = (
    ".install_state_v2",
    ".prek-hook.json",
    "pipx_metadata.json",
    "uv-receipt.toml",
    ".verifybot-action",
)
QUESTION = (
    "import json, site, sys; print(json.dumps([sys.executable, sys.version_info[:2], "
    "site.getsitepackages() + [site.getusersitepackages()]]))"
)


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: tuple[int, int]
    site_packages: tuple[Path, ...]
    fingerprint: str  # Changes with the interpreter and with what is installed in it.

    def has(self, package: str) -> bool:
        return any((folder / package).is_dir() for folder in self.site_packages)


def find_interpreter(root: Path, explicit: str | None, near: str = "") -> Interpreter:
    """`near` is a path in the project: in a monorepo, the environment closest to it wins."""
    if explicit:
        return _supported(_describe(_named(root, explicit)))
    for prefix in _environments(root, near):
        if python := _python_in(prefix):
            return _supported(_describe(python))
    if any(Path(sys.prefix, marker).exists() for marker in TOOL_MARKERS):
        for python in _on_path():
            try:
                return _supported(_describe(python))
            except VerifyBotError:
                continue  # Nothing says that the project uses this one.
    return _describe(Path(sys.executable))


def _named(root: Path, name: str) -> Path:
    for place in (Path(name).expanduser().absolute(), root / name):
        if python := place if place.is_file() else _python_in(place):
            return python
    if found := shutil.which(name):
        return Path(found).absolute()
    raise VerifyBotError(f"there is no Python at {name}. Give --python an interpreter or an environment.")


def _supported(interpreter: Interpreter) -> Interpreter:
    if interpreter.version < OLDEST:
        raise VerifyBotError(
            "{} is Python {}.{}, and the project needs to run on {}.{} or newer. ".format(
                interpreter.path, *interpreter.version, *OLDEST
            )
            + "Choose another with --python."
        )
    return interpreter


def _environments(root: Path, near: str) -> Iterator[Path]:
    """Likeliest first. pre-commit overwrites VIRTUAL_ENV with ours, but leaves the user's on PATH."""
    if (active := os.environ.get("VIRTUAL_ENV")) and not _is_ours(Path(active)):
        yield Path(active)
    conda = os.environ.get("CONDA_PREFIX")
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(conda)
    names = [name for name in (os.environ.get("UV_PROJECT_ENVIRONMENT"), *LOCAL_NAMES) if name]
    folders = root / near, *(root / parent for parent in Path(near).parents)
    for folder in folders:
        yield from (folder / name for name in names if is_environment(folder / name))
        # A commit can write `.venv` or `.pdm-python`, so no environment that it may have supplied is taken.
        managed = (prefix for manager in MANAGERS for prefix in manager(folder) if is_environment(prefix))
        yield from (prefix for prefix in managed if not prefix.resolve().is_relative_to(root.resolve()))
    for python in _on_path():
        prefix = python.parent.parent
        if (prefix / "pyvenv.cfg").is_file():
            yield prefix
    for folder in folders:
        yield from filter(is_environment, tox_and_nox(folder))


def _is_ours(prefix: Path) -> bool:
    return os.path.realpath(prefix) == os.path.realpath(sys.prefix)


def is_environment(prefix: Path) -> bool:
    return os.path.isfile(prefix / "pyvenv.cfg") or os.path.isdir(prefix / "conda-meta")


def _python_in(prefix: Path) -> Path | None:
    places = (prefix.absolute() / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((place for place in places if os.path.isfile(place)), None)


def _on_path() -> Iterator[Path]:
    """Stops at our own environment if the user put it there, for then it is the one they work in."""
    for folder in map(Path, os.get_exec_path()):
        if _is_ours(folder.parent):
            if not any((folder.parent / marker).exists() for marker in TOOL_MARKERS):
                return
        elif folder.is_absolute():
            found = shutil.which("python3", path=folder) or shutil.which("python", path=folder)
            if found:
                yield Path(found)


def _describe(python: Path) -> Interpreter:
    python, version, folders = _read_environment(python) or _ask(python)
    binary = python.resolve()
    installed = [sorted(set(os.listdir(folder)) - {"__pycache__"}) for folder in folders]
    facts = repr((str(binary), binary.stat().st_mtime_ns, version, installed))
    return Interpreter(python, version, tuple(folders), hashlib.sha256(facts.encode()).hexdigest()[:32])


def _read_environment(python: Path) -> tuple[Path, tuple[int, int], list[Path]] | None:
    """A self-contained virtual environment says all that we need, with no process started."""
    prefix = python.parent.parent
    try:
        settings = (prefix / "pyvenv.cfg").read_text("utf-8", "replace")
    except OSError:
        return None
    version = re.search(r"^version(?:_info)?\s*=\s*(\d+)\.(\d+)", settings, re.MULTILINE)
    folders = [*prefix.glob("lib/*/site-packages"), *prefix.glob("Lib/site-packages")]
    if not version or not folders or re.search(r"include-system-site-packages\s*=\s*true", settings):
        return None
    return python, (int(version[1]), int(version[2])), folders


def _ask(python: Path) -> tuple[Path, tuple[int, int], list[Path]]:
    """Also sees through a shim, such as pyenv's, which would not work in a worker's bare environment."""
    # Without -S a `sitecustomize` of the project's would run; a virtual environment needs `site`, though.
    flags = ["-I"] if (python.parent.parent / "pyvenv.cfg").exists() else ["-I", "-S"]
    try:
        answer = subprocess.run(
            [python, *flags, "-c", QUESTION], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
        executable, (major, minor), folders = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, TypeError, subprocess.TimeoutExpired) as error:
        raise VerifyBotError(f"{python} does not run as Python. Choose another with --python.") from error
    return Path(executable), (major, minor), [Path(folder) for folder in folders if os.path.isdir(folder)]
