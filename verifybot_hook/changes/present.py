"""The files as they are now, for commands that compare nothing."""

from __future__ import annotations

from pathlib import Path

from . import states
from .repository import Repository, find_root
from .tree import Tree


def working_tree(cwd: Path) -> Tree:
    """The repository around `cwd` with its untracked files, or else just that folder."""
    root = find_root(cwd)
    return states.working(Repository(root)) if root else states.loose_folder(cwd.resolve())
