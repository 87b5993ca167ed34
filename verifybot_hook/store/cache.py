"""A cache of JSON values, one file each. Whatever goes wrong with it, the result is a miss."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

VERSION = 1
KEPT_SECONDS = 30 * 24 * 3600
SWEPT_EVERY_SECONDS = 24 * 3600


class Store:
    """Safe to share between threads and between runs."""

    def __init__(self, folder: Path | None, enabled: bool = True) -> None:
        self._folder = folder
        self._entries = folder / f"v{VERSION}" if folder and enabled else None
        self._swept = False

    @property
    def worker_folder(self) -> Path | None:
        """Where workers keep bytecode and migrated databases. We never read it ourselves."""
        return self._folder / "workers" if self._folder and self._entries else None

    def get(self, section: str, key: str) -> Any | None:
        if self._entries is None:
            return None
        file = self._entries / section / _digest(key)
        try:
            checksum, _, text = file.read_text("ascii").partition("\n")
            if checksum != _digest(section, key, text):
                return None
            with suppress(OSError):
                os.utime(file)  # In use, so not to be swept.
            return json.loads(text)
        except (OSError, ValueError):
            return None

    def put(self, section: str, key: str, value: object) -> None:
        if self._entries is None:
            return
        text = json.dumps(value, separators=(",", ":"))
        file = self._entries / section / _digest(key)
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, f"{_digest(section, key, text)}\n{text}".encode())
            self._sweep(self._entries)

    def clear(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _sweep(self, entries: Path) -> None:
        """Once a day, drops what has gone unused for a month."""
        if self._swept:
            return
        self._swept, stamp, now = True, entries / "swept", time.time()
        if stamp.exists() and now - stamp.stat().st_mtime < SWEPT_EVERY_SECONDS:
            return
        stamp.touch()
        for file in [*entries.parent.glob("v*/*/*"), *entries.parent.glob("workers/*/*/*")]:
            with suppress(OSError):
                if now - file.stat().st_mtime > KEPT_SECONDS:
                    file.unlink()


def write_atomically(file: Path, data: bytes) -> None:
    partial = file.with_name(f"{file.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:40]
