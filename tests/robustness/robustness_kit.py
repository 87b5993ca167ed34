"""Small functions with a known verdict, and ways to see what a run leaves behind."""

import hashlib
import os
import time
from pathlib import Path


def double(body, name="double"):
    return f'def {name}(x: int) -> int:\n    """\n    >>> {name}(4)\n    8\n    """\n    return {body}\n'


OLD, GOOD, BAD = double("x + x"), double("2 * x"), double("3 * x")


def fingerprint(root):
    """Every file of the working tree and of git's own folder, but for our cache."""
    files = (file for file in root.rglob("*") if file.is_file() and ".git/verifybot" not in file.as_posix())
    return {file.relative_to(root): hashlib.sha256(file.read_bytes()).digest() for file in files}


def processes_in(folder):
    """Workers and the janitor all name the scratch folder on their command lines. Linux only."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(folder) in entry.read_bytes():
                found.append(int(entry.parent.name))
        except OSError:
            continue
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
