"""What reaches tested code from outside the project and its installed packages."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from . import Interpreter, is_environment

PASSED_ON = (
    "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONUTF8",
    "DYLD_FALLBACK_LIBRARY_PATH", "DJANGO_SETTINGS_MODULE",
)  # fmt: skip
NOT_IMPORTED = ("__pycache__", "node_modules")


def fingerprint(interpreter: Interpreter, root: Path, python_path: str) -> str:
    """Changes with the variables that workers inherit, the time zone, and any editable package's files."""
    listed = (Path(entry) for entry in python_path.split(os.pathsep) if entry)
    folders = {folder.resolve() for folder in (*_editable_folders(interpreter), *listed)}
    root, prefix = root.resolve(), interpreter.path.parent.parent.resolve()
    # `pip install -e git+URL` clones into the environment, which may lie in the project.
    outside = (path for path in folders if not path.is_relative_to(root) or path.is_relative_to(prefix))
    installed = {folder.resolve() for folder in interpreter.site_packages}
    facts = (
        [os.environ.get(name) for name in PASSED_ON],
        (time.tzname, time.timezone, os.path.realpath("/etc/localtime")),
        python_path,
        sorted(_stamps(outside, skipped={root, *installed})),
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def stamp(file: str | os.PathLike[str]) -> str:
    """Changes when the file is written, and costs no reading. Empty if it is missing."""
    try:
        status = os.stat(file)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"


def _editable_folders(interpreter: Interpreter) -> Iterator[Path]:
    """A `.pth` file names a folder. An install that uses an import hook is known by its record (PEP 610)."""
    for packages in interpreter.site_packages:
        for name in os.listdir(packages):
            with suppress(OSError, ValueError):
                if name.endswith(".pth"):
                    lines = os.fsdecode((packages / name).read_bytes()).splitlines()
                    yield from (packages / line for line in lines if line and os.path.isdir(packages / line))
                elif name.endswith(".dist-info"):
                    match json.loads((packages / name / "direct_url.json").read_bytes()):
                        case {"url": str(url), "dir_info": {"editable": True}}:
                            path = unquote(urlsplit(url).path)
                            yield Path(path.lstrip("/") if os.name == "nt" else path)


def _stamps(folders: Iterable[Path], skipped: set[Path]) -> Iterator[tuple[str, str]]:
    waiting, seen = list(folders), set(skipped)
    while waiting:
        if (folder := waiting.pop()) in seen or is_environment(folder):
            continue
        seen.add(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in NOT_IMPORTED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry.path))
                else:
                    yield entry.path, stamp(entry)
