"""Finds what a change touches: its functions, their users, class bodies, modules and data files."""

from __future__ import annotations

import copy
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..config import Config
from ..errors import VerifyBotError
from ..evidence import MODULE, Definition, StaleUse, Target
from ..records import FunctionReport, Verdict
from ..store import Store
from ..worker.outline import FunctionUnit
from .breaks import Break, breaks_in
from .closure import Closures
from .data_files import data_target, read_by_code, supports_tests
from .edits import Comparison, Selection, all_lines, real_functions
from .layout import is_included, is_wanted
from .modules import LARGEST_FILE, SYNTAX_ERROR, Parser
from .packaging import PACKAGING, scripts_in
from .project import Project, digest
from .stale import stale_uses
from .tree import Tree
from .users import Dependents

MOST_DATA_FILES = 50
DEFINITION = re.compile(rb"^(?:    |\t)?def ", re.MULTILINE)
RUN_ON_IMPORT = re.compile(r"(?:^|/)(?:setup|__main__)\.py$")


@dataclass(frozen=True, kw_only=True)
class ChangeRequest:
    """What to compare. `whole` maps a file to the names in it to test with no history; none means all."""

    config: Config
    new: Tree
    old: Tree | None = None
    other_parents: Sequence[Tree] = ()
    merged: Sequence[Tree] = ()
    changed: Sequence[str] = ()
    only: frozenset[str] | None = None
    whole: Mapping[str, Sequence[str]] = field(default_factory=dict)
    description: str = ""
    leads: Mapping[tuple[str, int], StaleUse] = field(default_factory=dict)  # By a function's path and line.


class TargetFinder:
    def __init__(self, request: ChangeRequest) -> None:
        self.request, self.lock = request, threading.RLock()
        root, config, repository = request.new.root, request.config, request.new.repository
        self.store_folder = repository.common_folder / "verifybot" if repository else None
        parser = Parser(root, config, Store(self.store_folder, config.cache))
        self._sources = [path for path in request.changed if is_wanted(path, config)]
        earlier = [request.old or Tree(root, set(), on_disk=False), *request.other_parents]
        if repository:
            contents = (
                tree.differing.get(path) for tree in (request.new, *earlier) for path in self._sources
            )
            repository.blobs(content[1] for content in contents if isinstance(content, tuple))
        self.new = Project(request.new, parser, request.changed)
        self.old, *self.others = (Project(tree, parser, request.changed, self.new) for tree in earlier)
        self._now, self._before = Closures(self.new, request.changed), Closures(self.old, request.changed)
        self._left_out = set() if request.only is None else set(self._sources) - request.only
        self._left_out &= request.new.tracked  # pre-commit never names a deleted file.
        self._seeds = [path for path in self._sources if path not in self._left_out]
        self._edited_methods: dict[str, list[str]] = {}
        self._stale: dict[tuple[str, int], list[StaleUse]] = {}
        self.breaks: list[Break] = []
        self.capped: dict[str, int] = {}
        self.callers: dict[Definition, list[Definition]] = {}
        self.comparison = Comparison(self.new, self.old, self.others, self._sources)

    def with_leads(self, leads: Mapping[tuple[str, int], StaleUse]) -> TargetFinder:
        """It shares the files that this one has read, and the names that it has resolved."""
        finder = copy.copy(self)
        finder.request, finder._edited_methods, finder.capped = replace(self.request, leads=leads), {}, {}
        return finder

    def holding(self, path: str) -> Project:
        return self.old if path not in self.new.tree.tracked and path in self.old.tree.tracked else self.new

    def functions_added(self) -> int:
        def count(tree: Tree, paths: Sequence[str]) -> int:
            sources = (tree.read(path) or b"" for path in paths)
            return sum(len(DEFINITION.findall(source)) for source in sources if len(source) <= LARGEST_FILE)

        whole = [path for path, names in self.request.whole.items() if not names]
        return count(self.new.tree, [*self._seeds, *whole]) - count(self.old.tree, self._seeds)

    def unreadable(self) -> Iterator[FunctionReport]:
        for path in (*self._seeds, *self.request.whole):
            module = self.new.module(path)
            if module.problem and not self._stopped_parsing(path):
                line, reason = module.problem_line, module.problem
                yield FunctionReport(
                    path=path, qualname=MODULE, line=line, verdict=Verdict.UNVERIFIED, reason=reason
                )

    def _stopped_parsing(self, path: str) -> bool:
        """A new file that does not parse may be a template or a sample, which nothing imports."""
        was_code = bool(self.old.module(path).text) and not RUN_ON_IMPORT.search(path)
        return was_code and (self.new.module(path).problem or "").startswith(SYNTAX_ERROR)

    def picks(self) -> Iterator[Selection]:
        whole = [pick for path, names in self.request.whole.items() for pick in self._whole(path, names)]
        comparison = self.comparison
        seeds = [path for path in self._seeds if not self.new.module(path).problem]
        edited = [pick for path in seeds for pick in comparison.edited(path)]
        for function in filter(None, (pick.function for pick in edited)):
            if "." in function["names"][0]:
                self._edited_methods.setdefault(function["names"][0].rpartition(".")[2], []).append(
                    function["hash"]
                )
        yield from (*edited, *whole)

        taken = {(pick.path, pick.function["line"]) for pick in (*edited, *whole) if pick.function}
        self.breaks = [broken for path in seeds for broken in breaks_in(comparison, path)]
        self._stale = stale_uses(comparison, self.breaks, self._is_open)
        for place, lead in self.request.leads.items():
            if self._is_open(place[0]) and all(use.line != lead.line for use in self._stale.get(place, ())):
                self._stale.setdefault(place, []).append(lead)
        for (path, line), uses in self._stale.items():
            if (path, line) not in taken:
                function = next(
                    function for function in self.new.module(path).functions if function["line"] == line
                )
                names, lines = sorted({use.name for use in uses}), frozenset(use.line for use in uses)
                yield Selection(path, function, comparison.before(path, function), lines, tuple(names))

        reach = Dependents(comparison, seeds, self._is_open, self.request.config.is_roomy)
        yield from reach.users(taken | self._stale.keys())
        self.capped["of the changed code's users"] = reach.users_left
        self.capped["of the files that name changed code"] = len(reach.files_left)

        # The functions of a new file show whether it imports.
        covered = {pick.path for pick in edited if pick.path not in self.old.tree.tracked}
        files = [path for path in seeds if path not in covered and comparison.top_level_changed(path)]
        files += [path for path in seeds if comparison.lost_functions(path)]
        for path in dict.fromkeys([*files, *reach.broken_importers()]):
            origin = comparison.origins.get(path, path)
            if self.new.module(path).text and not RUN_ON_IMPORT.search(path):
                yield Selection(path, None, (origin, None) if origin in self.old.tree.tracked else None)
        for path in seeds:
            yield from (
                Selection(path, None, (path, None), owner=name) for name in comparison.changed_classes(path)
            )

    def file_targets(self) -> Iterator[Target]:
        """Data files, and modules that are gone, empty or no longer Python."""
        request = self.request
        for path in filter(self._stopped_parsing, self._seeds):
            text = self.new.data_definition(path).ast_hash
            now = replace(
                self.new.module_definition(path), ast_hash=text, line=self.new.module(path).problem_line
            )
            yield Target(
                new=now, old=self.old.module_definition(path), changed_lines=frozenset(), closure_hash=text
            )
        paths = [path for path in self._edited_files() if is_included(path, request.config)]
        data = read_by_code(request.new, [path for path in paths if not path.endswith(".py")])
        data += [path for path in paths if path not in data and self._has_other_scripts(path)]
        self.capped["of the changed data files"] = len(data[MOST_DATA_FILES:])
        yield from (data_target(self.new, self.old, path) for path in data[:MOST_DATA_FILES])
        for path in paths:
            if (
                path.endswith(".py")
                and self.old.module(path).text
                and not (self.new.module(path).text or self.new.module(path).problem)
            ):
                gone = replace(self.new.data_definition(path), qualname=MODULE)
                names = tuple(sorted(self.old.module(path).members.keys() - {""}))
                yield Target(
                    new=gone,
                    old=gone,
                    changed_lines=frozenset(),
                    closure_hash=digest(list(names)),
                    redefined=names,
                )

    def _has_other_scripts(self, path: str) -> bool:
        is_packaging = path.rpartition("/")[2] in PACKAGING
        return is_packaging and bool(
            {*scripts_in(self.new.tree.text(path))} - {*scripts_in(self.old.tree.text(path))}
        )

    def fixture_targets(self) -> list[Target]:
        """What the tests rest on. Beside a change to the program, that change has the tests run."""
        paths = list(filter(supports_tests, self._edited_files()))
        return [data_target(self.new, self.old, path) for path in paths[:MOST_DATA_FILES]]

    def _edited_files(self) -> list[str]:
        request = self.request
        return [
            path
            for path in request.changed
            if path in self.old.tree.tracked
            and (request.only is None or path in request.only or path not in request.new.tracked)
        ]

    def _is_open(self, path: str) -> bool:
        return is_wanted(path, self.request.config) and path not in self._left_out

    def _whole(self, path: str, names: Sequence[str]) -> Iterator[Selection]:
        module = self.new.module(path)
        functions = real_functions(module)
        for name in () if module.problem else names:
            if not any(_is_within(function, name) for function in functions):
                raise VerifyBotError(f"{path} has no function {name!r}. {_suggestion(name, functions)}")
        for function in functions:
            if not names or any(_is_within(function, name) for name in names):
                yield Selection(path, function, None, all_lines(function))
        if not functions and module.others and not RUN_ON_IMPORT.search(path):
            yield Selection(path, None)

    def target(self, pick: Selection) -> Target:
        new = _define(self.new, pick.path, pick.function, pick.owner)
        old = _define(self.old, *pick.before, pick.owner) if pick.before else None
        facts = [new.ast_hash, new.qualname, self._now.hash(new.path, new.qualname), *pick.uses]
        if old:
            facts += [old.ast_hash, self._before.hash(old.path, old.qualname)]
        # An argument's class is unknown, but its method may be one that this change edits.
        for dotted in sorted(pick.function["uses"]) if pick.function else ():
            facts += [hash_ for name in dotted.split(".")[1:] for hash_ in self._edited_methods.get(name, ())]
        return Target(
            new=new,
            old=old,
            changed_lines=pick.lines,
            closure_hash=digest(facts),
            uses=pick.uses,
            statements=tuple(self._statements(pick)),
            redefined=tuple(sorted(self._redefined(pick))) if self.request.old else (),
            stale=tuple(self._stale.get((pick.path, new.line), ())) if pick.function else (),
        )

    def _statements(self, pick: Selection) -> list[range]:
        if pick.function is None:
            units = self.comparison.changed_statements(pick.path, pick.owner) if pick.before else []
            return [range(first, last + 1) for unit in units for first, last in unit["lambdas"]]
        silent = set(pick.function["silent"])
        spans = [
            range(first, last + 1) for _, first, last in pick.function["statements"] if first not in silent
        ]
        return [span for span in spans if not pick.lines.isdisjoint(span)] or spans[:1]

    def _redefined(self, pick: Selection) -> set[str]:
        function, before = pick.function, pick.before and pick.before[1]
        if function and before:
            return {name.rpartition(".")[2] for name in set(before["head_uses"]) - set(function["head_uses"])}
        if function:  # A new method may override one, and a new route or receiver is called by no name.
            if owner := function["names"][0].rpartition(".")[0]:
                return {owner}
            return {function["names"][0]} if function["decorators"] else set()
        if pick.owner:
            return {pick.owner}
        comparison, module = self.comparison, self.new.module(pick.path)
        kept = {
            unit["names"][0] for unit in (*module.functions, *module.others) if unit["kind"] != "statement"
        }
        names = {name for name in comparison.redefined(pick.path) - kept if "." not in name} - {"__version__"}
        calls = any(
            not (unit["names"] or unit["imports"]) for unit in comparison.changed_statements(pick.path, "")
        )
        return names | {MODULE} if calls and pick.before else names


def _define(project: Project, path: str, function: FunctionUnit | None, owner: str) -> Definition:
    if function:
        return project.definition(path, function)
    return project.class_definition(path, owner) if owner else project.module_definition(path)


def _is_within(function: FunctionUnit, name: str) -> bool:
    return f"{function['names'][0]}.".startswith(f"{name}.")


def _suggestion(name: str, functions: Sequence[FunctionUnit]) -> str:
    from difflib import get_close_matches

    known = [function["names"][0] for function in functions]
    close = [candidate for candidate in known if candidate.endswith(f".{name}")] or get_close_matches(
        name, known, 1
    )
    return f"Did you mean {close[0]}?" if close else "Name a function, a class or Class.method."
