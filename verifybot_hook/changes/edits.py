"""Compares two states: which functions were written or edited, and on which lines."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from posixpath import dirname

from ..worker.outline import FunctionUnit, Unit
from .modules import Module
from .project import Project

Placed = tuple[str, FunctionUnit]
# A doctest with its output, or a whole line that has the look of an informal example.
EXAMPLE = re.compile(
    r"^[ \t]*>>>.*(?:\n(?![ \t]*>>>)[ \t]*\S.*)*"
    r"|^.*(?:\)[`'\"]? *(?:=|--?>|#|[➞→⇒]|(?:should )?return|gives)|(?:in|out)put *[:=]"
    r"|should be +[-\d\[({'\"]).*",
    re.MULTILINE | re.IGNORECASE,
)
LONGEST_ALIGNED = 1000  # Statements. Aligning takes quadratic time.


@dataclass(frozen=True)
class Selection:
    """A function to test, with its earlier version. With no function, it is a class body or the top level."""

    path: str
    function: FunctionUnit | None
    before: tuple[str, FunctionUnit | None] | None = None
    lines: frozenset[int] = frozenset()
    uses: tuple[str, ...] = ()
    owner: str = ""  # The class.


def identity(function: FunctionUnit) -> tuple[str, str]:
    """A property's getter, setter and deleter share one name."""
    accessors = (name.rpartition(".")[2] for name in function["decorators"])
    return function["names"][0], next((name for name in accessors if name in ("setter", "deleter")), "")


def real_functions(module: Module) -> list[FunctionUnit]:
    return [f for f in module.functions if not any(d.endswith("overload") for d in f["decorators"])]


def all_lines(function: FunctionUnit) -> frozenset[int]:
    return _lines(function["statements"])


def _lines(statements: Sequence[tuple[str, int, int]]) -> frozenset[int]:
    return frozenset(line for _, first, last in statements for line in range(first, last + 1))


def changed_lines(new: FunctionUnit, old: FunctionUnit) -> frozenset[int]:
    after, before = ([statement[0] for statement in function["statements"]] for function in (new, old))
    if max(len(after), len(before)) > LONGEST_ALIGNED:
        known = set(before)
        edited = [statement for statement in new["statements"] if statement[0] not in known]
        return _lines(edited or new["statements"][:1])
    edited = []
    for action, _, _, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if action == "delete":
            edited += new["statements"][min(start, len(after) - 1) :][:1]
        elif action != "equal":
            edited += new["statements"][start:end]
    return _lines(edited or new["statements"][:1])


def _same(new: FunctionUnit, old: FunctionUnit) -> bool:
    def examples(function: FunctionUnit) -> list[list[str]]:
        return [example.split() for example in EXAMPLE.findall(function["docstring"])]

    return new["hash"] == old["hash"] and (
        new["full_hash"] == old["full_hash"] or examples(new) == examples(old)
    )


class Comparison:
    """`others` are the further parents of a merge: what one of them has already is not this commit's work."""

    def __init__(self, new: Project, old: Project, others: Sequence[Project], paths: Sequence[str]) -> None:
        self.new, self.old, self.others = new, old, others
        self.paths = [path for path in paths if path.endswith(".py") and not new.module(path).problem]
        self._compared = set(self.paths)
        self._pairs: dict[tuple[str, int], Placed] = {}
        self.origins: dict[str, str] = {}  # Of renamed files.
        self._pair()

    def before(self, path: str, function: FunctionUnit) -> Placed | None:
        if path in self._compared:
            return self._pairs.get((path, function["line"]))
        # The file is unchanged, or a merge brought it.
        namesakes = [
            old for old in real_functions(self.old.module(path)) if identity(old) == identity(function)
        ]
        return (path, max(namesakes, key=lambda old: _likeness(function, old))) if namesakes else None

    def _pair(self) -> None:
        """Within each file first. What is left over may have moved from one file to another."""
        removed: dict[tuple[str, str], list[Placed]] = defaultdict(list)
        added: list[Placed] = []
        for path in self.paths:
            here: dict[tuple[str, str], list[Placed]] = defaultdict(list)
            for function in real_functions(self.old.module(path)):
                here[identity(function)].append((path, function))
            waiting = [(path, function) for function in real_functions(self.new.module(path))]
            added += self._match(self._match(waiting, here, 1.0), here, 0.0)
            for key, functions in here.items():
                removed[key] += functions
        self._match(self._match(added, removed, 1.0), removed, 0.3)
        gone = [path for path in self.paths if path not in self.new.tree.tracked]
        by_code = {tuple(self.old.module(path).top_level_code): path for path in gone}
        for path in self.paths:
            if (
                path not in self.old.tree.tracked
                and (code := tuple(self.new.module(path).top_level_code)) in by_code
            ):
                self.origins[path] = by_code[code]
        for (path, _), (origin, _) in self._pairs.items():
            if path not in self.old.tree.tracked and origin not in self.new.tree.tracked:
                self.origins[path] = origin

    def _match(
        self, waiting: list[Placed], candidates: dict[tuple[str, str], list[Placed]], least: float
    ) -> list[Placed]:
        """Pairs functions of one name that are at least so alike, and returns the rest."""
        unmatched = []
        for path, function in waiting:
            options = candidates.get(identity(function), [])
            best = max(options, key=lambda option: _likeness(function, option[1]), default=None)
            if best and _likeness(function, best[1]) >= least:
                options.remove(best)
                self._pairs[path, function["line"]] = best
            else:
                unmatched.append((path, function))
        return unmatched

    def edited(self, path: str) -> Iterator[Selection]:
        for function in real_functions(self.new.module(path)):
            theirs = (
                f for other in self.others for f in other.module(path).units.get(function["names"][0], ())
            )
            if any(unit["hash"] == function["hash"] for unit in theirs):
                continue
            before = self.before(path, function)
            if before is None:
                yield Selection(path, function, None, all_lines(function))
            elif not _same(function, before[1]):
                yield Selection(path, function, before, changed_lines(function, before[1]))
            elif before[0] != path and (lost := self._left_behind(path, before)):
                lines = frozenset(line for name in lost for line in function["uses"][name])
                yield Selection(path, function, before, lines, tuple(lost))

    def _left_behind(self, path: str, before: Placed) -> list[str]:
        """The names that a moved function needs, and that its new file lacks or defines otherwise."""
        here, there = self.new.module(path), self.old.module(before[0])

        def differs(name: str) -> bool:
            if name in there.units and name in here.units:
                return there.meanings[name] != here.meanings[name]
            return name in there.meanings and name not in here.meanings

        return sorted(dotted for dotted in before[1]["uses"] if differs(dotted.partition(".")[0]))

    def top_level_changed(self, path: str) -> bool:
        code, origin = self.new.module(path).top_level_code, self.origins.get(path, path)
        if dirname(origin) != dirname(path):
            sources = self.new.module(path).imports.values()
            if any(source.startswith(".") for group in sources for source in group):
                return True
        earlier = [self.old.module(origin), *(other.module(path) for other in self.others)]
        return all(code != module.top_level_code for module in earlier)

    def redefined(self, path: str) -> set[str]:
        """The names that the file had before, and that are gone or stand for something else now."""
        now = self.new.module(path).meanings
        theirs = [other.module(path).meanings for other in self.others]
        return {
            name
            for name, meaning in self.old.module(path).meanings.items()
            if name and not name.endswith(".") and not name.startswith("*")
            if now.get(name) != meaning and all(now.get(name) != other.get(name) for other in theirs)
        }

    def lost_functions(self, path: str) -> bool:
        now = self.new.module(path).meanings
        return any(name not in now and "." not in name for name in self.redefined(path))

    def set_up_changed(self, path: str) -> bool:
        """Whether a test file's constants, class attributes or top-level calls are not as they were."""
        units = self.new.module(path).others
        before = set(self.old.module(path).top_level_code)
        calls = any(unit["hash"] not in before and not (unit["names"] or unit["imports"]) for unit in units)
        values = {name for unit in units for name in unit["names"]}
        return bool(before) and (calls or not values.isdisjoint(self.redefined(path)))

    def changed_statements(self, path: str, owner: str) -> list[Unit]:
        """Those of a class body, with its header, or of the top level, that are new."""
        before = set(self.old.module(self.origins.get(path, path)).top_level_code)
        return [
            unit
            for unit in self.new.module(path).others
            if owner_of(unit).partition(".")[0] == owner.partition(".")[0] and unit["hash"] not in before
        ]

    def changed_classes(self, path: str) -> list[str]:
        """Those that the file had before, with another header or attribute now, or a member less."""
        old, new = (
            {unit["names"][0] for unit in project.module(path).others if unit["kind"] == "class"}
            for project in (self.old, self.new)
        )
        lost = {
            name.rpartition(".")[0]
            for name in self.redefined(path)
            if name not in self.new.module(path).meanings
        }
        edited = {name for name in new if name in lost or self.changed_statements(path, name)}
        # An edit of a nested class, such as Meta, counts as an edit of the outer class.
        return sorted({name.partition(".")[0] for name in edited} & old & new)


def owner_of(unit: Unit) -> str:
    """The class whose body or header it is part of, or "" for the top level."""
    name = unit["names"][0] if unit["names"] else ""
    return name if unit["kind"] == "class" else name.rpartition(".")[0]


def _likeness(one: FunctionUnit, other: FunctionUnit) -> float:
    if one["hash"] == other["hash"]:
        return 1.0
    left, right = ({f["head_hash"], *(statement[0] for statement in f["statements"])} for f in (one, other))
    return 0.99 * len(left & right) / max(len(left), len(right))
