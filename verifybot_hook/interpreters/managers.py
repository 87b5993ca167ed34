"""Where each tool keeps a project's environments. Asking it takes a second, and may run the project."""

from __future__ import annotations

import base64
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SESSION_FOLDERS = (".tox", ".nox")


def redirect(project: Path) -> Iterator[Path]:
    """A `.venv` that is a file holds the path of the environment (PEP 832)."""
    if prefix := _path_in(project / ".venv"):
        yield project / prefix


def poetry(project: Path) -> Iterator[Path]:
    if not os.path.isfile(project / "poetry.lock"):
        return
    import tomllib

    tag = _tag(os.path.normcase(os.path.realpath(project)))
    default = user_cache() / ("pypoetry/Cache" if sys.platform == "win32" else "pypoetry")
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or default)
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    try:
        chosen = tomllib.loads((home / "envs.toml").read_text("utf-8"))
    except (OSError, ValueError):
        chosen = {}
    yield from (home / f"{name}-py{use.get('minor')}" for name, use in chosen.items() if name.endswith(tag))
    yield from sorted(home.glob(f"*-{tag}-py*"), reverse=True)


def hatch(project: Path) -> Iterator[Path]:
    path = os.path.realpath(project)
    tag = _tag(path.casefold() if sys.platform in ("win32", "darwin") else path)
    home = Path(os.environ.get("HATCH_DATA_DIR") or _user_data() / "hatch")
    found = list(home.glob(f"env/virtual/*/{tag}/*"))
    yield from _with_pytest(found)
    yield from (prefix for prefix in found if prefix.name == prefix.parent.parent.name)  # The default one.


def pipenv(project: Path) -> Iterator[Path]:
    if not any(os.path.isfile(project / name) for name in ("Pipfile", "pyproject.toml")):
        return
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    default = "~/.virtualenvs" if sys.platform == "win32" else data / "virtualenvs"
    for link in sorted(Path(os.path.expanduser(os.environ.get("WORKON_HOME") or default)).glob("*/.project")):
        if os.path.realpath(_path_in(link)) == os.path.realpath(project):
            yield link.parent


def pdm(project: Path) -> Iterator[Path]:
    if python := _path_in(project / ".pdm-python"):
        yield (project / python).parent.parent


def tox_and_nox(project: Path) -> Iterator[Path]:
    """The others are for linters, docs or packaging."""
    found = [prefix for name in SESSION_FOLDERS for prefix in sorted(project.glob(f"{name}/*"), reverse=True)]
    yield from _with_pytest(found)
    yield from (prefix for prefix in found if prefix.name.startswith(("py3", "test")) or prefix.name == "py")


# These keep their environments outside the project.
MANAGERS: tuple[Callable[[Path], Iterator[Path]], ...] = (redirect, poetry, pdm, pipenv, hatch)


def user_cache() -> Path:
    return _user_folder("XDG_CACHE_HOME", "~/.cache", on_macos="~/Library/Caches")


def _user_data() -> Path:
    return _user_folder("XDG_DATA_HOME", "~/.local/share", on_macos="~/Library/Application Support")


def _user_folder(variable: str, default: str, *, on_macos: str) -> Path:
    if chosen := os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else variable):
        return Path(chosen)
    return Path(os.path.expanduser(on_macos if sys.platform == "darwin" else default))


def _tag(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _path_in(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()).strip().replace("\0", "")
    return ""


def _with_pytest(environments: Iterable[Path]) -> Iterator[Path]:
    programs = ("bin/pytest", "Scripts/pytest.exe")
    return (prefix for prefix in environments if any(os.path.exists(prefix / name) for name in programs))
