"""Changes made from a state that is already in hand, for repairs and exports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..config import Config
from .change import Change, Request, build
from .tree import Tree


def whole_files(tree: Tree, config: Config, paths: Iterable[str]) -> Change:
    """Every function in these files, with no history."""
    return build(Request(config=config, new=tree, whole=dict.fromkeys(paths, ())))


def edit_of(tree: Tree, config: Config, files: Mapping[str, bytes]) -> Change:
    """The edit that gives these files their new content, with `tree` as the old state."""
    return build(Request(config=config, new=tree.with_files(files), old=tree, changed=sorted(files)))
