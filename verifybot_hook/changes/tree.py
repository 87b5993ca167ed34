"""One state of the project, held as the working tree plus the few files that differ from it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.util import decode_source
from io import FileIO
from pathlib import Path, PurePosixPath

from ..interpreters import is_environment
from ..saved_text import text_of
from ..worker.confinement.links import link
from .repository import LINK, Entry, Repository

SEARCHED = (".py", ".md", ".rst", ".txt", ".doctest")
SECRET = re.compile(
    r"(?:^|/)(?:\.env(?!\.(?:example|sample|template|dist|defaults)$)(?:\.[^/]*)?|"
    r"\.envrc|\.netrc|\.pypirc|\.npmrc|\.git-credentials|\.secrets|\.ssh|\.aws|\.git)/?$"
)
# Out of reach unless it is committed: a development database, or settings such as prod.env.
LOCAL_DATA = re.compile(r"\.(?:env|(?:db|sqlite3?|duckdb)(?:-wal|-shm|-journal)?)$")
# No bytecode in the working tree has this time stamp, so none is mistaken for a laid-out file's.
LAID_OUT_AT = 1_000_000_000
FEW_FILES = 300  # So many are searched sooner than git starts.

Content = bytes | Entry | None  # Exact bytes, an object in git, or absent.


@dataclass(frozen=True, eq=False)
class Tree:
    root: Path
    tracked: Set[str]
    differing: Mapping[str, Content] = field(default_factory=dict)
    repository: Repository | None = None
    strays: Collection[str] = ()  # In the working tree, and not tracked here. Folders end in a slash.
    on_disk: bool = True  # False if nothing of the working tree belongs to it.

    @cached_property
    def paths(self) -> Sequence[str]:
        return sorted(self.tracked)

    def read(self, path: str) -> bytes | None:
        if path in self.differing:
            content = self.differing[path]
            if isinstance(content, tuple):
                return self._blobs([path])[content[1]]
            return content
        if not self.on_disk or not os.path.isfile(file := os.path.join(self.root, path)):
            return None
        if path not in self.tracked and not self._shows_through(path):
            return None
        try:
            with FileIO(file) as opened:
                return opened.readall()
        except OSError:
            return None

    def text(self, path: str) -> str | None:
        """None if the file is missing, or is Python source that cannot be decoded."""
        data = self.read(path)
        if data is None:
            return None
        try:
            return decode_source(data) if path.endswith((".py", ".pyi")) else text_of(data)
        except (SyntaxError, ValueError, LookupError):
            return None

    def has_folder(self, folder: str) -> bool:
        return folder in self.folders

    def is_link(self, path: str) -> bool:
        content = self.differing.get(path)
        if path not in self.differing:
            return os.path.islink(self.root / path)
        return isinstance(content, tuple) and content[0] == LINK

    def preload(self, paths: Iterable[str]) -> None:
        self._blobs(paths)

    def with_files(self, files: Mapping[str, bytes | None]) -> Tree:
        gone = {path for path, content in files.items() if content is None}
        return replace(self, tracked={*self.tracked, *files} - gone, differing={**self.differing, **files})

    def mentioning(self, words: Iterable[str], suffixes: tuple[str, ...] = SEARCHED) -> list[str]:
        """Source and documentation files that contain one of these whole words."""
        words = sorted(set(filter(None, words)))
        if not words:
            return []
        found: set[str] = set()
        unsearched: Iterable[str] = self.tracked
        if self.repository and len(self._searchable) > FEW_FILES:
            found = {path for path in self.repository.grep(words, suffixes) if path in self.tracked}
            unsearched = {*self.differing, *(self.tracked - self.repository.index.keys())}
        unsearched = [path for path in unsearched if path.endswith(suffixes)]
        self.preload(unsearched)
        # A pattern that starts with a literal is searched for many times faster.
        escaped = (re.escape(word.encode()) for word in words)
        patterns = [re.compile(rb"%b(?<!\w%b)(?!\w)" % (each, each)) for each in escaped]
        found -= set(unsearched)
        return sorted(
            found | {path for path in unsearched if any(p.search(self._searched(path)) for p in patterns)}
        )

    @cached_property
    def _searchable(self) -> Sequence[str]:
        return [path for path in self.tracked if path.endswith(SEARCHED)]

    @cached_property
    def _searched(self) -> Callable[[str], bytes]:
        return cache(lambda path: self.read(path) or b"")

    @cached_property
    def secrets(self) -> Sequence[Path]:
        """What tested code must not read."""
        common = [self.repository.common_folder] if self.repository else []
        return [*common, self.root / ".git", *(self.root / path for path in sorted(self._private))]

    def lay_out(self, folder: Path) -> None:
        """Only the folders above a differing file are real. The rest are links into the working tree."""
        written = {path: content for path, content in self.differing.items() if path not in self._private}
        left_out = {*written, *self._private, ".git"}
        real = {parent.as_posix() for path in left_out for parent in PurePosixPath(path).parents}
        folder.mkdir(parents=True, exist_ok=True)
        if self.on_disk:
            self._link(folder, "", real, left_out)
        blobs = self._blobs(written)
        for path, content in written.items():
            if content is not None:
                data = content if isinstance(content, bytes) else blobs[content[1]]
                _write(folder, path, data, is_link=self.is_link(path))

    def _link(self, folder: Path, prefix: str, real: set[str], left_out: set[str]) -> None:
        """A folder with nothing in it is not made, or a deleted package would still import."""
        for entry in os.scandir(self.root / prefix):
            path, source = prefix + entry.name, Path(entry.path)
            if path in real:
                if entry.is_dir(follow_symlinks=False):
                    self._link(folder, f"{path}/", real, left_out)
                continue
            if path in left_out or (entry.is_dir() and is_environment(source)):
                continue
            if entry.name == "__pycache__" and prefix and not self.has_folder(prefix[:-1]):
                continue
            (folder / prefix).mkdir(parents=True, exist_ok=True)
            if entry.is_symlink() and path in self.tracked:
                with suppress(OSError):  # It is made anew, so that it leads to this state's file.
                    os.symlink(os.readlink(source), folder / path, target_is_directory=entry.is_dir())
                    continue
            link(entry.path, str(folder / path), is_needed=path in self.tracked or self.has_folder(path))

    @cached_property
    def folders(self) -> set[str]:
        lowest = {path.rpartition("/")[0] for path in self.tracked}
        return lowest | {parent.as_posix() for folder in lowest for parent in PurePosixPath(folder).parents}

    @cached_property
    def _private(self) -> set[str]:
        if not self.on_disk:
            return set()
        paths = [*self.tracked, *self.strays, ".env"]
        # git does not list what is in an untracked folder, so look at the top of each.
        for folder in (path for path in self.strays if path.endswith("/") and not SECRET.search(path)):
            with suppress(OSError):
                paths += [folder + name for name in os.listdir(self.root / folder)]
        named = {path.rstrip("/") for path in paths if SECRET.search(path)}
        named |= {path for path in paths if path not in self.tracked and LOCAL_DATA.search(path)}
        return {path for path in named if not is_environment(self.root / path)}

    def _shows_through(self, path: str) -> bool:
        above = [path, *(parent.as_posix() for parent in PurePosixPath(path).parents)]
        return not any(part in self._private or self.differing.get(part, b"") is None for part in above)

    def _blobs(self, paths: Iterable[str]) -> dict[str, bytes]:
        entries = [entry for path in paths if isinstance(entry := self.differing.get(path), tuple)]
        return self.repository.blobs(blob for _, blob in entries) if self.repository else {}


def _write(folder: Path, path: str, data: bytes, *, is_link: bool) -> None:
    file = folder / path
    # A crafted commit could name `..`, or put a file below a link, to write outside the folder.
    if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    if is_link:
        with suppress(OSError):  # Without links, git too writes the target as the file's text.
            os.symlink(os.fsdecode(data), file)
            return
    file.write_bytes(data)
    os.utime(file, (LAID_OUT_AT, LAID_OUT_AT))
