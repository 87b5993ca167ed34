"""Makes imports of project code come from the laid-out tree, however they would reach the working tree."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_roots: list[str] = []
# Names that both the project and the standard library have, and the modules of whichever is out of turn.
_shadowed: set[str] = set()
_set_aside: dict[str, ModuleType] = {}

OURS = os.path.dirname(os.path.dirname(__file__))


def install(root: str, tree: str, import_roots: list[str], extra_path: list[str]) -> None:
    redirect = _Redirect(root, tree)
    sys.path_hooks.insert(0, redirect.path_hook)
    sys.path_importer_cache.clear()
    sys.meta_path.insert(sys.meta_path.index(PathFinder) + 1, redirect)

    _roots[:] = [os.path.normpath(os.path.join(tree, folder)) for folder in import_roots]
    sys.path[:0] = [*_roots, *extra_path]
    for folder in filter(os.path.isdir, _roots):
        for entry in os.listdir(folder):
            name = entry.removesuffix(".py")
            if name not in sys.stdlib_module_names or _always_standard(name):
                continue
            if entry != name or os.path.exists(os.path.join(folder, entry, "__init__.py")):
                _shadowed.add(name)
    _swap_shadowed()


def _always_standard(name: str) -> bool:
    return name == "encodings" or bool(BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name))


def _swap_shadowed() -> None:
    leaving = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in _shadowed}
    sys.modules.update(_set_aside)
    _set_aside.clear()
    _set_aside.update(leaving)


class standard_library_first:
    """For our own imports, so that a project's `random.py` or `queue.py` does not replace the real one."""

    def __enter__(self) -> None:
        if _shadowed:
            self._path = sys.path[:]
            sys.path.sort(key=lambda folder: folder in _roots)
            _swap_shadowed()

    def __exit__(self, *_: object) -> None:
        if _shadowed:
            sys.path[:] = self._path
            _swap_shadowed()


class _Redirect:
    """Catches editable installs, and code that puts its own resolved folder on `sys.path`."""

    def __init__(self, root: str, tree: str) -> None:
        self._root, self._tree = os.path.join(root, ""), tree
        prefixes = (os.path.join(os.path.realpath(prefix), "") for prefix in (sys.prefix, sys.base_prefix))
        self._environments = tuple(prefix for prefix in prefixes if not self._root.startswith(prefix))

    def _relocate(self, path: str) -> str | None:
        if (absolute := os.path.abspath(path)).startswith(self._tree):
            # Files are known by their paths, so `tests/../app.py` would not count as `app.py`.
            return absolute if path and path != os.path.normpath(path) else None
        real = os.path.join(os.path.realpath(path), "")
        if not real.startswith(self._root) or real.startswith(self._environments):
            return None
        if f"{os.sep}site-packages{os.sep}" in real[len(self._root) - 1 :]:
            return None
        return os.path.normpath(os.path.join(self._tree, real[len(self._root) :]))

    def path_hook(self, entry: str) -> Any:
        moved = self._relocate(entry)
        # Our own folder lies in the project when VerifyBot checks itself.
        if moved is None or os.path.isfile(entry) or entry.startswith(OURS):
            raise ImportError(entry)
        for hook in sys.path_hooks:
            try:
                return hook(moved if os.path.isdir(moved) else os.path.join(OURS, "no modules"))
            except ImportError:
                continue
        raise ImportError(entry)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Editable installs may add finders of their own, which answer with working-tree files."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            moved = self._relocate(spec.origin) if spec.origin and spec.has_location else None
            if moved is None:
                return spec
            if not os.path.exists(moved):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, moved)
        return None
