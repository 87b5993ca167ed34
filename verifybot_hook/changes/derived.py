"""Changes as repairs and exports need them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ..config import Config
from ..evidence import MODULE
from .change import Change, build
from .selections import named, since, worktree
from .targets import ChangeRequest
from .tree import Tree


def named_with_history(cwd: Path, config: Config, specs: Iterable[str], base: str | None = None) -> Change:
    """Named functions, each with its old version if it is edited: in the working tree, or since `base`."""
    wanted = named(cwd, config, specs)
    if wanted.new.repository is None and base is None:
        return wanted
    change = worktree(wanted.root, config) if base is None else since(wanted.root, config, base)
    paths = {target.new.path for target in wanted.targets}
    edited = {target.address: target for target in change.targets if target.new.path in paths}
    imports = [target for target in edited.values() if target.new.qualname == MODULE]
    if base is not None:
        chosen = [edited[target.address] for target in wanted.targets if target.address in edited]
    elif any(target.old for target in edited.values()):
        chosen = [edited.get(target.address, target) for target in wanted.targets]
    else:
        return wanted
    return replace(change, targets=tuple(dict.fromkeys([*imports, *chosen])))


def whole_files(tree: Tree, config: Config, paths: Iterable[str]) -> Change:
    """Every function in these files, with no history."""
    return build(ChangeRequest(config=config, new=tree, whole=dict.fromkeys(paths, ())))


def edit_of(tree: Tree, config: Config, files: Mapping[str, bytes]) -> Change:
    """The edit that gives these files their new content, with `tree` as the old state."""
    return build(ChangeRequest(config=config, new=tree.with_files(files), old=tree, changed=sorted(files)))
