"""Works out from paths what a file is, and under which name it is imported."""

from __future__ import annotations

import re
import sys
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, dirname, join

from ..config import Config
from .tree import Tree

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_TEST_PATH = re.compile(r"(?:^|/)(?:tests?/|(?:test_[^/]*|[^/]*_test|tests?|conftest)\.py$)")


def is_test_path(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def is_wanted(path: str, config: Config) -> bool:
    return path.endswith(".py") and is_included(path, config)


def is_included(path: str, config: Config) -> bool:
    if is_test_path(path) or _matches(path, config.exclude):
        return False
    return not config.include or _matches(path, config.include)


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    """A pattern names a file or a folder. `*` crosses slashes; one with no slash matches at any depth."""
    for pattern in (pattern.replace("\\", "/").removeprefix("./").rstrip("/") for pattern in patterns):
        forms = {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}
        if "/" not in pattern:
            forms.add(f"*/{pattern}")
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False


def distance(one: str, other: str) -> int:
    """Steps through folders from one file to the other."""
    left, right = one.split("/"), other.split("/")
    shared = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), len(left))
    return len(left) + len(right) - 2 * shared


class Layout:
    def __init__(self, tree: Tree, newer: Layout | None = None) -> None:
        """An earlier state uses the `newer` one's import roots, so that both agree on module names."""
        self._tree, self._newer = tree, newer
        self._bases: dict[str, str] = {}
        self._imported: dict[str, bool] = {}

    def module_name(self, path: str) -> str:
        parts = path.removeprefix(join(self._base(path), "")).removesuffix(".py").split("/")
        return ".".join(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)

    def import_roots(self, path: str) -> list[str]:
        roots = [self._base(path)]
        if not (self._is_package(dirname(path)) or dirname(path) in self._hiding_the_standard_library):
            roots.append(dirname(path))  # A script imports its neighbours by their bare names.
        return list(dict.fromkeys([*roots, *self._roots_of(self._project(dirname(path)))]))

    def search_roots(self, path: str) -> list[str]:
        """Also the other projects of a monorepo, which an editable install may make importable."""
        others = (root for folder in self._projects for root in (join(folder, "src"), folder))
        return list(dict.fromkeys([*self.import_roots(path), *others]))

    def own_roots(self, folder: str) -> list[str]:
        """In a monorepo, those of this folder's project. Another may have modules of the same names."""
        project = self._project(folder)
        is_one_of_several = len(self._projects) > 1 and project in self._projects
        return self._roots_of(project)[:-1] if is_one_of_several else []

    @cached_property
    def _projects(self) -> list[str]:
        return sorted({dirname(file) for file in self._tree.tracked if basename(file) in PROJECT_FILES})

    @cached_property
    def _hiding_the_standard_library(self) -> set[str]:
        """Folders with a file such as `types.py`, which is safe only under a dotted name."""
        modules = (file for file in self._tree.tracked if file.endswith(".py"))
        return {dirname(file) for file in modules if basename(file)[:-3] in sys.stdlib_module_names}

    def _roots_of(self, project: str) -> list[str]:
        sources = [join(project, "src")] if self._tree.has_folder(join(project, "src")) else []
        return [*sources, project, ""]

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and join(folder, "__init__.py") in self._tree.tracked

    def _project(self, folder: str) -> str:
        tracked = self._tree.tracked
        while folder and (
            self._is_package(folder) or all(join(folder, n) not in tracked for n in PROJECT_FILES)
        ):
            folder = dirname(folder)
        return folder

    def _base(self, path: str) -> str:
        if path not in self._bases:
            self._bases[path] = self._find_base(path)
        return self._bases[path]

    def _find_base(self, path: str) -> str:
        """A folder with no `__init__.py` is a namespace package or just a folder: imports tell which."""
        folder, project = dirname(path), self._project(dirname(path))
        lowest = inner = folder
        while inner != project:
            if self._is_package(inner):
                lowest = dirname(inner)
            inner = dirname(inner)
        bases = [lowest]
        while bases[0] != project and basename(bases[0]).isidentifier():
            bases.insert(0, dirname(bases[0]))
        if len(bases) == 1:
            if self._is_package(join(project, "src")) and path.startswith(join(project, "src/")):
                return project if self._is_imported("src") else join(project, "src")
            return lowest
        tops = {base: path.removeprefix(join(base, "")).split("/")[0].removesuffix(".py") for base in bases}
        bases = [base for base in bases if base == lowest or tops[base] not in sys.stdlib_module_names]
        if lowest == join(project, "src") and lowest != folder:
            return project if self._is_imported("src") and not self._is_imported(tops[lowest]) else lowest
        for base in bases:
            if self._is_imported(tops[base]):
                return base
        if lowest != folder or (not is_test_path(path) and self._imports_neighbour(path)):
            return lowest
        return join(project, "src") if join(project, "src") in bases else bases[0]

    def _is_imported(self, name: str) -> bool:
        if self._newer:
            return self._newer._is_imported(name)
        if name not in self._imported:
            phrases = [f"from {name}", f"import {name}"]
            pattern = re.compile(rf"^\s*(?:from|import) {re.escape(name)}\b", re.MULTILINE)
            files = self._tree.mentioning(phrases, (".py",))
            self._imported[name] = any(pattern.search(self._tree.text(file) or "") for file in files)
        return self._imported[name]

    def _imports_neighbour(self, path: str) -> bool:
        names = re.findall(r"^\s*(?:from|import) (\w+)", self._tree.text(path) or "", re.MULTILINE)
        return any(join(dirname(path), f"{name}.py") in self._tree.tracked for name in names)
