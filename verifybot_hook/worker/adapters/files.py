"""Other states for the files that a test has put in its temporary folders."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..protocol import Offer, OfferKind
from .base import TestScope

MOST_ENTRIES = 12


def other_files(scope: TestScope) -> Iterator[Offer]:
    entries = {entry: (text, folder) for text, folder in _folders(scope) for entry in _entries(folder)}
    for entry, (text, folder) in list(entries.items())[:MOST_ENTRIES]:
        name = entry.relative_to(folder).as_posix()
        path = f"{scope.name('pathlib', 'Path')}(str({text}), {name!r})"
        linking = f"entry = {path}\nentry.symlink_to(entry.rename(entry.with_name('link_target')))"
        yield Offer(OfferKind.LINKED_FILE, f"{entry.name} behind a symbolic link", linking)
        if entry.is_file():
            yield Offer(OfferKind.LOST_CONTENT, f"{entry.name} empty", f"{path}.write_text('')")
            yield Offer(OfferKind.LOST_CONTENT, f"{entry.name} missing", f"{path}.unlink()")


def _folders(scope: TestScope) -> Iterator[tuple[str, Path]]:
    """Only temporary ones: a reproducer runs unconfined, where any other may hold the user's files."""
    temporary = Path(tempfile.gettempdir())
    for text, value in scope.instances((str, os.PathLike)).items():
        if temporary in Path(value).parents and os.path.isdir(value):
            yield text, Path(value)


def _entries(folder: Path) -> Iterator[Path]:
    for home, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(home, name) for name in [*folders, *sorted(files)])
