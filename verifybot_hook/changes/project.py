"""Follows names through the imports of one state of the project, parsing only the files on the way."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from posixpath import dirname, join

from ..evidence import DATA, MODULE, Definition, Scope, is_private
from ..worker.outline import FunctionUnit, Unit
from .layout import Layout
from .modules import NOTHING, Module, Parser
from .tree import Tree

Symbol = tuple[str, str]  # A path, and a dotted name in it. The name `*` is all of the file.


class Project:
    def __init__(
        self, tree: Tree, parser: Parser, changed: Collection[str], newer: Project | None = None
    ) -> None:
        """`changed` paths count as modules even if deleted, so that their users can be found."""
        self.tree, self._parser = tree, parser
        self.layout: Layout = Layout(tree, newer.layout if newer else None)
        self._exists = dict.fromkeys(changed, True)
        self._modules: dict[str, Module] = {}
        self._roots: dict[str, list[str]] = {}
        self._symbols: dict[Symbol, set[Symbol]] = {}

    def module(self, path: str) -> Module:
        if path not in self._modules:
            data = None if self.tree.is_link(path) else self.tree.read(path)
            self._modules[path] = NOTHING if data is None else self._parser.parse(path, data)
        return self._modules[path]

    def definition(self, path: str, function: FunctionUnit) -> Definition:
        return Definition(
            path=path,
            module=self.layout.module_name(path),
            qualname=function["names"][0],
            line=function["line"],
            first_line=function["first_line"],
            last_line=function["last_line"],
            source="\n".join(self.module(path).lines[function["first_line"] - 1 : function["last_line"]])
            + "\n",
            signature=function["signature"],
            docstring=function["docstring"],
            ast_hash=function["full_hash"],
            internal=self._is_internal(path, function["names"][0]),
        )

    def _is_internal(self, path: str, qualname: str) -> bool:
        """Never true of a method: a private module's objects may still be given to users."""
        if "." in qualname:
            return False
        if not (is_private(self.layout.module_name(path)) or _withholds(self.module(path), qualname)):
            return False
        packages = [self.module(f"{folder}/__init__.py") for folder in PurePosixPath(path).parents]
        naming = (package for package in packages if re.search(rf"\b{qualname}\b|import \*", package.text))
        return all(_withholds(package, qualname) for package in naming)

    def module_definition(self, path: str) -> Definition:
        module = self.module(path)
        return Definition(
            path=path,
            module=self.layout.module_name(path),
            qualname=MODULE,
            line=1,
            first_line=1,
            last_line=len(module.lines),
            source=module.text,
            signature="",
            docstring="",
            ast_hash=digest(module.top_level_code),
            scope=Scope.MODULE,
        )

    def class_definition(self, path: str, name: str) -> Definition:
        module = self.module(path)
        header = re.compile(rf"\s*class {name}\b")
        line = next((number for number, text in enumerate(module.lines, 1) if header.match(text)), 1)
        code = [unit["hash"] for member in module.members.get(name, ()) for unit in module.units[member]]
        return replace(
            self.module_definition(path),
            qualname=name,
            line=line,
            first_line=line,
            ast_hash=digest(code),
            scope=Scope.CLASS,
        )

    def data_definition(self, path: str) -> Definition:
        return Definition(
            path=path,
            module="",
            qualname=DATA,
            line=1,
            first_line=1,
            last_line=1,
            source="",
            signature="",
            docstring="",
            ast_hash=hashlib.sha256(self.tree.read(path) or b"").hexdigest()[:32],
            scope=Scope.DATA,
        )

    def uses(self, path: str, unit: Unit) -> Iterator[tuple[Symbol, list[int]]]:
        """All that a unit may refer to, with the lines that do. A symbol need not exist."""
        owner = unit["names"][0].rpartition(".")[0] if unit["names"] else ""
        for dotted, lines in unit["uses"].items():
            first, _, rest = dotted.partition(".")
            if first in ("self", "cls") and owner:
                found = self._attribute(path, owner, rest) if rest else set()
            elif first in unit["imports"] or any(name.startswith(f"{first}.") for name in unit["imports"]):
                found = self._through(path, {name: [to] for name, to in unit["imports"].items()}, dotted)
            else:
                found = self.resolve(path, dotted) if first else set()
                if owner and f"{owner}.{first}" in self.module(path).units and unit["kind"] != "function":
                    found = {*found, (path, f"{owner}.{dotted}")}
            yield from ((symbol, lines) for symbol in found)

    def _attribute(self, path: str, owner: str, name: str, depth: int = 0) -> set[Symbol]:
        found = {(path, f"{owner}.{name}")}
        module = self.module(path)
        if depth < 8 and f"{owner}.{name.partition('.')[0]}" not in module.units:
            for header in (unit for unit in module.units.get(owner, ()) if unit["kind"] == "class"):
                for home, base in {symbol for used in header["uses"] for symbol in self.resolve(path, used)}:
                    found |= self._attribute(home, base, name, depth + 1)
        return found

    def resolve(self, path: str, dotted: str) -> set[Symbol]:
        """The name in this file, and in each file that it is imported through."""
        if (path, dotted) not in self._symbols:
            self._symbols[path, dotted] = {(path, dotted)}  # Imports can be circular.
            module = self.module(path)
            found = self._through(path, module.imports, dotted)
            if not found and dotted.partition(".")[0] not in module.members:
                stars = [sources[0] for name, sources in module.imports.items() if name.startswith("*")]
                found = {symbol for star in stars for symbol in self.imported(path, star[:-1] + dotted)}
            self._symbols[path, dotted] = {(path, dotted), *found}
        return self._symbols[path, dotted]

    def _through(self, path: str, imports: dict[str, list[str]], dotted: str) -> set[Symbol]:
        first, dot, rest = dotted.partition(".")
        sources = [source + dot + rest for source in imports.get(first, ())]
        if any(name.startswith(f"{first}.") for name in imports):  # As after `import a.b`.
            sources.append(dotted)
        return {symbol for source in sources for symbol in self.imported(path, source)}

    def imported(self, path: str, source: str) -> set[Symbol]:
        """What `source`, as an import in `path` spells it, leads to in the project."""
        parts = source.lstrip(".").split(".")
        if level := len(source) - len(source.lstrip(".")):
            roots = ["/".join(path.split("/")[:-level])]
        else:
            roots = self._roots.get(dirname(path)) or self.layout.search_roots(path)
            self._roots[dirname(path)] = roots
        for root in roots:
            for count in range(len(parts), -1 if level else 0, -1):
                stem = join(root, *parts[:count])
                for file in (join(stem, "__init__.py"), f"{stem}.py"):
                    if self._has(file):
                        rest = ".".join(parts[count:])
                        return self._within(file, rest)
        return set()

    def _has(self, file: str) -> bool:
        """Generated files and those of a submodule are not tracked, yet they are code that we depend on."""
        if file not in self._exists:
            self._exists[file] = file in self.tree.tracked or self.tree.read(file) is not None
        return self._exists[file]

    def _within(self, file: str, name: str) -> set[Symbol]:
        if name.count(".") > 16:  # `from . import a` in a package whose `a` is missing grows for ever.
            return set()
        found = self.resolve(file, name) if name and name != "*" else {(file, "*")}
        # A package may export a function under the name of the module that holds it.
        stem = file.removesuffix(".py").rpartition("/")[2]
        if not name and stem in self.module(join(dirname(file), "__init__.py")).imports:
            return {*found, (file, stem)}
        return found


def digest(facts: list[str]) -> str:
    return hashlib.sha256("\0".join(facts).encode("utf-8", "surrogatepass")).hexdigest()[:32]


def _withholds(module: Module, name: str) -> bool:
    return module.exported is not None and name not in module.exported
