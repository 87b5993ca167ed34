"""Hashes the code that a function may run: what it names, in turn, and the whole of each class."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..evidence import MODULE
from .project import Project, Symbol, digest

REFLECTION = {"globals", "vars", "eval", "exec", "sys.modules"}
DATA_FILES_HASHED = 20


class Closures:
    """A graph of top-level names. The name "" is what a file runs on import, and `*` is all of the file."""

    def __init__(self, project: Project, changed: Collection[str]) -> None:
        self._project = project
        self._data = [path for path in changed if not path.endswith(".py")][:DATA_FILES_HASHED]
        self._hashes: dict[Symbol, str] = {}
        self._plugged: dict[str, dict[str, list[str]]] = {}

    def hash(self, path: str, qualname: str) -> str:
        start = (path, "*" if qualname == MODULE else qualname.partition(".")[0])
        if start not in self._hashes:
            self._visit(start)
        return self._hashes[start]

    def _visit(self, start: Symbol) -> None:
        """Names that reach each other share a hash, so that each is read once however many targets use it.

        This is the path-based search for strongly connected components, without recursion.
        """
        nodes: dict[Symbol, tuple[str, set[Symbol]]] = {}
        places: dict[Symbol, int] = {}  # In `unhashed`.
        unhashed: list[Symbol] = []
        boundaries: list[int] = []

        def enter(symbol: Symbol) -> tuple[Symbol, Iterator[Symbol]]:
            nodes[symbol], places[symbol] = self._read(*symbol), len(unhashed)
            boundaries.append(len(unhashed))
            unhashed.append(symbol)
            return symbol, iter(nodes[symbol][1])

        path = [enter(start)]
        while path:
            symbol, edges = path[-1]
            reached = next((edge for edge in edges if edge not in self._hashes), None)
            if reached is None:
                path.pop()
                if boundaries[-1] == places[symbol]:
                    group = {member: nodes.pop(member) for member in unhashed[boundaries.pop() :]}
                    del unhashed[places[symbol] :]
                    facts = {self._hashes.get(edge, "") for _, out in group.values() for edge in out}
                    facts |= {own for own, _ in group.values()}
                    self._hashes.update(dict.fromkeys(group, digest(sorted(facts))))
            elif reached in places:
                while boundaries[-1] > places[reached]:
                    boundaries.pop()
            else:
                path.append(enter(reached))

    def _read(self, path: str, top: str) -> tuple[str, set[Symbol]]:
        """The hash of one name's own code, and the names that it leads to."""
        project, module = self._project, self._project.module(path)
        if top == "*":
            sources = (source for group in module.imports.values() for source in group)
            imported = {symbol for source in sources for symbol in project.imported(path, source)}
            reached = {(home, name.partition(".")[0]) for home, name in imported}
            return digest([path, *module.top_level_code]), reached | {
                (path, n) for n in ("", *module.members)
            }
        facts = [path, top, *module.imports.get(top, ())]
        reached = {(path, ""), *((path, name) for name in self._plugged_into(path).get(top, ()))}
        if not top:
            mentioned = [file for file in self._data if file.rpartition("/")[2] in module.text]
            facts += [module.problem or "", *(repr(project.tree.read(file)) for file in mentioned)]
        for unit in (unit for name in module.members.get(top, ()) for unit in module.units[name]):
            facts.append(str(unit.get("full_hash", unit["hash"])))
            reached |= {(home, name.partition(".")[0]) for (home, name), _ in project.uses(path, unit)}
            if REFLECTION & unit["uses"].keys():
                reached.add((path, "*"))
        return digest(facts), reached

    def _plugged_into(self, path: str) -> dict[str, list[str]]:
        """`@registry.add` makes a function part of the registry, though nothing calls it by name."""
        if path not in self._plugged:
            module, plugged = self._project.module(path), self._plugged.setdefault(path, {})
            for function in module.functions:
                for host in (decorator.partition(".")[0] for decorator in function["decorators"]):
                    # A decorator function may add it to any global that the decorator names.
                    named = [use for unit in module.units.get(host, ()) for use in unit["uses"]]
                    for name in {host, *(use.partition(".")[0] for use in named)} & module.members.keys():
                        plugged.setdefault(name, []).append(function["names"][0].partition(".")[0])
        return self._plugged[path]
