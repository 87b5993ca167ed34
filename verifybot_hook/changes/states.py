"""Makes a Tree of the index, of a commit, of the working tree, or of a folder with no repository."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import VerifyBotError
from ..interpreters import LOCAL_NAMES, is_environment
from ..interpreters.managers import SESSION_FOLDERS
from .repository import SUBMODULE, Entry, Repository
from .tree import SECRET, Content, Tree

MOST_LOOSE_FILES = 50_000
NOT_SOURCE = ("__pycache__", "node_modules", "site-packages")


def recorded(repository: Repository, entries: Mapping[str, Entry], changed: Iterable[str] = ()) -> Tree:
    """The index or a commit. Source files in `changed` are taken from git even if the disk has them."""
    status, index = repository.status, repository.index
    unsure = status.modified | status.unmerged | {path for path in changed if path.endswith(".py")}
    unsure |= {path for path in repository.unwatched if path.endswith(".py")}
    differing: dict[str, Content] = {
        **{path.rstrip("/"): None for path in status.untracked if path.endswith((".py", "/"))},
        **{path: None for path in (*index, *status.intended) if path not in entries},
    }
    for path, entry in entries.items():
        if entry[0] == SUBMODULE:
            differing.pop(path, None)  # As it is checked out: its commits are in another repository.
        elif path in unsure or index.get(path) != entry:
            differing[path] = entry
    return Tree(repository.root, entries.keys(), differing, repository, _strays(repository, entries))


def working(repository: Repository, extra: Iterable[str] = ()) -> Tree:
    """With untracked files, and the ignored ones in `extra`."""
    root, status = repository.root, repository.status
    untracked = repository.untracked_files()
    environments = tuple(
        path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg")
    )
    loose = {path for path in untracked if not path.startswith(environments) and not path.endswith("/")}
    gone = {path for path in status.modified | status.unmerged if not os.path.lexists(root / path)}
    paths = {*repository.index, *status.intended, *loose, *extra} - gone
    sparse: dict[str, Content] = {
        path: repository.index[path]
        for path in repository.unwatched & repository.index.keys() - gone
        if path.endswith(".py") and not os.path.lexists(root / path)
    }
    return Tree(root, paths, sparse, repository, _strays(repository, repository.index))


def _strays(repository: Repository, entries: Mapping[str, Entry]) -> list[str]:
    status = repository.status
    submodules = [f"{path}/" for path, (mode, _) in entries.items() if mode == SUBMODULE]
    return [*status.untracked, *status.ignored, *(repository.index.keys() - entries.keys()), *submodules]


def loose_folder(root: Path, extra: Iterable[str] = ()) -> Tree:
    """Only so much of a vast folder is listed. The rest can still be imported."""
    paths, strays = set(extra), []
    for folder, subfolders, names in os.walk(root):
        prefix = "" if folder == str(root) else f"{Path(folder).relative_to(root).as_posix()}/"
        strays += [prefix + name for name in (*subfolders, *names) if SECRET.search(name)]
        subfolders[:] = sorted(name for name in subfolders if is_source_folder(Path(folder, name)))
        paths.update(prefix + name for name in names)
        if len(paths) > MOST_LOOSE_FILES:
            break
    return Tree(root, paths, strays=strays)


def is_source_folder(folder: Path) -> bool:
    return not folder.name.startswith(".") and folder.name not in NOT_SOURCE and not is_environment(folder)


def refuse_committed_environment(repository: Repository) -> None:
    """An interpreter starts before it can be confined, so we never pick one that a commit supplied."""
    root = repository.root
    for path in repository.index:
        for folder in _environments_marked_by(root, path):
            if is_environment(root / folder) and (root / folder).resolve().is_relative_to(root):
                raise VerifyBotError(
                    f"the environment {folder} is tracked by git, and its Python would start unconfined. "
                    f"Run `git rm -r --cached {folder}`, or choose an interpreter with --python."
                )


def _environments_marked_by(root: Path, path: str) -> list[str]:
    """The folders that this tracked file or link may make into an environment that we would find."""
    for name in SESSION_FOLDERS:
        if name in path and (at := f"/{path}/".rfind(f"/{name}/")) >= 0:
            sessions = path[:at] + name
            return [f"{sessions}/{each.name}" for each in (root / sessions).glob("*")]
    if not (path.endswith(("/pyvenv.cfg", *LOCAL_NAMES)) or "/conda-meta/" in path):
        return []
    folder = path.removesuffix("/pyvenv.cfg").partition("/conda-meta/")[0]
    return [folder] if f"/{folder}".endswith(tuple(f"/{name}" for name in LOCAL_NAMES)) else []
