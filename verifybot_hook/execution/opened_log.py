"""Reads the log that `worker.imports.opened` writes."""

import os
import threading
from pathlib import Path


class OpenedLog:
    """Thread-safe. Reads only what was appended, since every piece of output is masked against it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._offset = 0
        self._files: set[str] = set()

    def files(self) -> set[str]:
        with self._lock:
            if self._path.exists():
                with self._path.open("rb") as log:
                    log.seek(self._offset)
                    *entries, unfinished = log.read().split(b"\0")
                    self._offset = log.tell() - len(unfinished)
                self._files.update(map(os.fsdecode, entries))
            return set(self._files)
