"""Notes whether a call looks at or changes its working folder or its home folder.

In a worker both are empty. Wherever a user runs the same call, they hold that user's files.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

FILE_EVENTS = ("open", "os.", "shutil.", "glob.", "pathlib.", "sqlite3.connect")
WITHOUT_A_PATH = ("os.putenv", "os.unsetenv", "os.system")


class FolderWatch:
    """It cannot be stopped, so it is only for a process that runs one script."""

    def __init__(self) -> None:
        self._working = os.getcwd()
        self._folders = tuple(os.path.join(path, "") for path in (self._working, os.path.expanduser("~")))
        self._temporary = os.path.join(tempfile.gettempdir(), "")
        self._present = os.listdir(self._working)
        self._has_seen = False
        sys.addaudithook(self._hear)
        # Code often deletes a file only if it exists, and asking that raises no audit event.
        vars(os).update(stat=self._watched(os.stat), lstat=self._watched(os.lstat))

    @property
    def is_used(self) -> bool:
        """Native code raises no events, but what it writes shows."""
        return self._has_seen or os.listdir(self._working) != self._present

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if arguments and event.startswith(FILE_EVENTS) and event not in WITHOUT_A_PATH:
            is_by_descriptor = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
            self._note(None if is_by_descriptor else "." if arguments[0] is None else arguments[0])

    def _watched(self, function: Callable[..., object]) -> Callable[..., object]:
        def watched(path: Any, *arguments: Any, **options: Any) -> object:
            # `realpath` asks about every folder above a path, a temporary one's too.
            if sys._getframe(1).f_globals.get("__name__") != os.path.__name__:
                self._note(path)
            return function(path, *arguments, **options)

        return watched

    def _note(self, path: object) -> None:
        if not isinstance(path, str | bytes | os.PathLike) or os.fsdecode(path).startswith(("<", ":memory:")):
            return
        whole = os.path.join(os.path.abspath(os.fsdecode(path)), "")
        self._has_seen |= whole.startswith(self._folders) and not whole.startswith(self._temporary)
