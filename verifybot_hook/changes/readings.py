"""A reading has the hash of each file that a run opened. Its cached passes hold while those match."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from typing import TypedDict

from .change import Change
from .layout import PROJECT_FILES, is_test_path
from .modules import Module
from .project import digest
from .tree import Tree

ANY_FILE = "*"  # As in `worker.imports.opened`, which a cached run does not import.
DOCUMENTS = (".md", ".rst", ".doctest")
Shape = dict[str, str]  # The hash of each plain function by its name, and of all the rest under "".


class Reading(TypedDict):
    listing: str
    new: dict[str, str]  # Path -> hash of its bytes.
    old: dict[str, str]  # Where that differs.
    shapes: dict[str, Shape]  # By the hash of the bytes, for the source files that the change edits.


def take(change: Change, opened: Collection[str]) -> Reading:
    """Tests, documents and settings count though no worker opened them, since they decide what is run."""
    tracked = change.new.paths
    chosen = (
        path
        for path in tracked
        if ANY_FILE in opened
        or is_test_path(path)
        or path.endswith(DOCUMENTS)
        or path.rpartition("/")[2] in PROJECT_FILES
    )
    new = {path: _hash(change.new, path) for path in sorted({*chosen, *opened} - {ANY_FILE})}
    old = {path: _hash(change.old, path) for path in change.changed_paths if path in new}
    edited = {path for path in (*old, *(each.new.path for each in change.targets)) if path.endswith(".py")}
    shapes = {new[path]: _shape(change.module(path)) for path in edited & new.keys()}
    shapes |= {old[path]: _shape(change.module(path, old=True)) for path in edited & old.keys()}
    return Reading(listing=digest(list(tracked)), new=new, old=old, shapes=shapes)


def is_exact(reading: Reading, change: Change) -> bool:
    """Whether every file is the same to the byte, so that line numbers hold too."""
    return (
        reading["listing"] == digest(list(change.new.paths))
        and reading["old"].keys() == reading["new"].keys() & set(change.changed_paths)
        and all(_hash(change.new, path) == saved for path, saved in reading["new"].items())
        and all(_hash(change.old, path) == saved for path, saved in reading["old"].items())
    )


def edits_since(reading: Reading, change: Change) -> set[str] | None:
    """The words in the plain functions that have been edited. None if more than such functions has been.

    A function that no other code names cannot alter what another does, unless it calls that other.
    """
    if reading["listing"] != digest(list(change.new.paths)):
        return None
    words: set[str] = set()
    changed = set(change.changed_paths)
    for path, saved in reading["new"].items():
        now = _hash(change.new, path)
        before = _hash(change.old, path) if path in changed else now
        for was, is_old in ((saved, False), (reading["old"].get(path, saved), True)):
            if was == (before if is_old else now):
                continue
            if not path.endswith(".py"):
                return None
            shape = reading["shapes"].get(was)
            if shape is None and was in (before, now):
                shape = _shape(change.module(path, old=was == before))
            module = change.module(path, old=is_old and path in changed)
            names = {name for name, _ in (shape or {}).items() ^ _shape(module).items()}
            if shape is None or "" in names or (names and is_test_path(path)):
                return None
            if any(_is_named(name, reading, change.new) for name in names):
                return None
            units = (unit for name in names for unit in module.units.get(name, ()))
            words |= {word for unit in units for use in unit["uses"] for word in use.split(".")}
    return words


def _hash(tree: Tree | None, path: str) -> str:
    data = tree.read(path) if tree else None
    return "" if data is None else hashlib.sha256(data).hexdigest()[:20]


def _shape(module: Module) -> Shape:
    """Hashes that ignore formatting and comments."""
    shape, rest = {}, [module.problem or "", *module.top_level_code]
    for function in module.functions:
        name = function["names"][0]
        if "." in name or name.startswith("__") or function["decorators"] or name in shape:
            rest.append(function["full_hash"])
        else:
            shape[name] = function["full_hash"]
    return shape | {"": digest(rest)}


def _is_named(name: str, reading: Reading, tree: Tree) -> bool:
    use = re.compile(rb"(?<!def )\b%b\b" % re.escape(name.encode()))
    sources = (path for path in reading["new"] if not is_test_path(path) and not path.endswith(DOCUMENTS))
    return any(use.search(tree.read(path) or b"") for path in sources)
