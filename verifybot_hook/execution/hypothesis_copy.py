"""Gets Hypothesis to a project's interpreter: its own copy, else ours where it fits, else one we install."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from ..errors import VerifyBotError
from ..interpreters import Interpreter
from ..interpreters.managers import user_cache

REQUIREMENT = "hypothesis>=6.150"
SECONDS_TO_INSTALL = 120
ABI_QUESTION = "import importlib.machinery as m; print(m.EXTENSION_SUFFIXES[0])"
IMPORT_QUESTION = "import sys; sys.path.append(sys.argv[1]); import hypothesis.strategies"


def provide(interpreter: Interpreter, folder: Path) -> list[str]:
    """Fills `folder`, which workers may read, unless the project has a copy."""
    if interpreter.has("hypothesis"):
        return []
    try:
        abi = _extension_suffix(interpreter)
        fits = abi == EXTENSION_SUFFIXES[0] and interpreter.version == sys.version_info[:2]
        _fill(folder, list(_ours() if fits else _cached(interpreter, abi).iterdir()))
    except (OSError, subprocess.SubprocessError) as error:
        raise VerifyBotError(
            f"Hypothesis could not be installed for {interpreter.path}. Add it to the project's environment."
        ) from error
    return [str(folder)]


def _fill(folder: Path, sources: Iterable[Path]) -> None:
    folder.mkdir()
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, folder / source.name, copy_function=_link_or_copy)
        else:
            _link_or_copy(str(source), str(folder / source.name))


def _extension_suffix(interpreter: Interpreter) -> str:
    """It names the version, the build and the machine that compiled modules must match."""
    if interpreter.path.resolve() == Path(sys.executable).resolve():
        return EXTENSION_SUFFIXES[0]
    return _run([str(interpreter.path), "-I", "-S", "-c", ABI_QUESTION]).strip()


def _ours() -> Iterable[Path]:
    for name in ("hypothesis", "sortedcontainers"):
        spec = find_spec(name)
        if spec is None or spec.origin is None:
            raise FileNotFoundError(name)
        package = Path(spec.origin).parent
        yield package
        yield from package.parent.glob(f"_{name}_*.py")


def _cached(interpreter: Interpreter, abi: str) -> Path:
    """A copy that has this interpreter's bytecode."""
    home = user_cache() / "verifybot"
    target = home / "hypothesis-{}.{}{}".format(*interpreter.version, os.path.splitext(abi)[0])
    if not target.is_dir():
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as staging:
            _fill(packages := Path(staging, "ours"), _ours())
            if not _imports(str(interpreter.path), packages):
                _install(str(interpreter.path), packages := Path(staging, "installed"))
            with suppress(OSError):  # Another run got there first.
                packages.rename(target)
    return target


def _imports(python: str, packages: Path) -> bool:
    """Hypothesis's compiled part uses the stable ABI, so most other versions of Python can load ours."""
    try:
        _run([python, "-I", "-S", "-c", IMPORT_QUESTION, str(packages)])
    except subprocess.CalledProcessError:
        return False
    return True


def _install(python: str, target: Path) -> None:
    wanted = ["--target", str(target), "--only-binary", ":all:", REQUIREMENT]
    commands = [
        ["uv", "pip", "install", "--compile-bytecode", "--python", python, *wanted],
        [sys.executable, "-I", "-m", "pip", "--python", python, "install", "--retries", "1", *wanted],
        [python, "-I", "-m", "pip", "install", "--retries", "1", *wanted],
    ]
    for command in commands[:-1]:
        with suppress(OSError, subprocess.CalledProcessError):
            _run(command, target.parent)
            return
    _run(commands[-1], target.parent)


def _run(command: list[str], folder: Path | None = None) -> str:
    """Installers run outside the project, whose own settings could point them at another index."""
    return subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=True,
        timeout=SECONDS_TO_INSTALL,
    ).stdout


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
