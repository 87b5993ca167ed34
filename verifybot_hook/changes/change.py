"""A change: two states of the project, and the functions in it to test."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import VerifyBotError
from ..evidence import Definition, StaleUse, Target
from ..records import ABSTRACT, FunctionReport, InterfaceChange, Verdict
from ..worker.outline import FunctionUnit
from . import cycles
from .breaks import Break, BreakKind
from .edits import Comparison, real_functions
from .interface import interface_changes
from .layout import is_test_path
from .modules import Module
from .repository import GitError, git
from .states import refuse_committed_environment
from .targets import ChangeRequest, TargetFinder
from .tree import Tree
from .users import callers, sure_callers

if TYPE_CHECKING:
    from ..worker.protocol import Fault

MOST_TARGETS = 5000
SKIP = re.compile(r"#.*\bverifybot\s*:\s*skip\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Change:
    root: Path
    new: Tree
    old: Tree | None
    targets: tuple[Target, ...]
    settled: tuple[FunctionReport, ...]
    changed_paths: tuple[str, ...]
    store_folder: Path | None
    description: str = ""
    merged: tuple[Tree, ...] = ()  # For a whole merge, the parents that it is not compared with.
    left_out: tuple[str, ...] = ()  # What a cap keeps from being a target, such as `4 users of changed code`.
    is_commit: bool = False  # Someone is waiting to commit it.
    ends_a_turn: bool = False  # A coding agent's.
    _survey: TargetFinder = field(repr=False, compare=False)

    def import_roots(self, path: str) -> list[str]:
        return self._survey.holding(path).layout.import_roots(path)

    def module_name(self, path: str) -> str:
        return self._survey.holding(path).layout.module_name(path)

    def module(self, path: str, *, old: bool = False) -> Module:
        with self._survey.lock:
            return (self._survey.old if old else self._survey.new).module(path)

    def callers(self, definition: Definition) -> list[Definition]:
        """The nearest public callers, nearest first."""
        with self._survey.lock:
            if definition not in self._survey.callers:
                self._survey.callers[definition] = callers(self._survey.new, definition)
            return self._survey.callers[definition]

    def sure_callers(self, definition: Definition) -> list[Definition]:
        with self._survey.lock:
            return sure_callers(self._survey.new, definition)

    def cycle_closed_by(self, path: str) -> Definition | None:
        """The module that this one begins to import, and that imports it back."""
        survey = self._survey
        with survey.lock:
            other = cycles.closed_by(path, survey.new, survey.old) if self.old else None
            return survey.new.module_definition(other) if other in survey.old.tree.tracked and other else None

    def lost_file(self, fault: Fault) -> str | None:
        """The module that was not found, if it is the project's own rather than a package to install."""
        if fault.type != "ModuleNotFoundError" or not fault.name:
            return None
        near = [path for path, _ in fault.trace[-1:]] + [target.new.path for target in self.targets[:1]]
        for root in dict.fromkeys(root for path in near for root in self.import_roots(path)):
            for ending in (".py", "/__init__.py"):
                path = f"{root}/{fault.name.replace('.', '/')}{ending}".lstrip("/")
                was_there = self.old is not None and self.old.read(path) is not None
                if self.new.read(path) is None and (was_there or (self.root / path).is_file()):
                    return path
        return None

    def ignores(self, path: str) -> bool:
        """Whether git would ignore such a file."""
        try:
            return bool(git(self.root, "check-ignore", "--", path))
        except GitError:  # Its status is 1 for a path that is not ignored.
            return False

    def edited_tests(self) -> set[str]:
        """PATH::NAME of each function in a test file that is new or edited, and PATH where other code is."""
        survey = self._survey
        with survey.lock:
            tests = [path for path in self.changed_paths if is_test_path(path)]
            comparison = Comparison(survey.new, survey.old, survey.others, tests)
            picks = [pick for path in comparison.paths for pick in comparison.edited(path)]
            whole = {
                path for path in tests if path not in comparison.paths or comparison.set_up_changed(path)
            }
        return whole | {f"{pick.path}::{pick.function['names'][0]}" for pick in picks if pick.function}

    def interface(self) -> list[InterfaceChange]:
        """The public signatures and the columns that it adds, alters or removes."""
        survey = self._survey
        with survey.lock:
            return interface_changes(survey.old, survey.new, self.changed_paths) if self.old else []

    def removed_attributes(self) -> list[Break]:
        return [broken for broken in self._survey.breaks if broken.owner and broken.kind is BreakKind.REMOVED]

    def function_at(self, path: str, line: int) -> Definition | None:
        with self._survey.lock:
            project = self._survey.new
            around = (
                unit
                for unit in real_functions(project.module(path))
                if unit["line"] <= line <= unit["last_line"]
            )
            return next((project.definition(path, unit) for unit in around), None)

    def with_uses(self, leads: Mapping[tuple[str, int], StaleUse]) -> Change:
        """The same change, with targets for these uses too."""
        aimed = _found_by(self._survey.with_leads(leads))
        return replace(self, targets=aimed.targets, left_out=aimed.left_out, _survey=aimed._survey)

    def with_files(self, files: Mapping[str, bytes | None]) -> Change:
        """The same change, with these files of the new state edited."""
        request = self._survey.request
        extra = [path for path in files if request.old and path not in request.whole]
        edited = replace(
            request,
            new=self.new.with_files(files),
            changed=sorted({*request.changed, *extra}),
            only=None if request.only is None else request.only | set(extra),
            description=self.description,
        )
        return build(edited)


def build(request: ChangeRequest) -> Change:
    if request.new.repository and not request.config.python:
        refuse_committed_environment(request.new.repository)
    survey = TargetFinder(request)
    _check_limit(survey.functions_added())  # Refuses a vendored library before it is parsed.
    return _found_by(survey)


def _found_by(survey: TargetFinder) -> Change:
    request = survey.request
    targets, settled = [], list(survey.unreadable())
    picks = list(survey.picks())
    _check_limit(len(picks))
    for pick in picks:
        if pick.function and (reason := _reason_to_skip(survey.new.module(pick.path), pick.function)):
            name, line = pick.function["names"][0], pick.function["line"]
            if not pick.uses:
                settled.append(
                    FunctionReport(
                        path=pick.path, qualname=name, line=line, verdict=Verdict.SKIPPED, reason=reason
                    )
                )
        else:
            targets.append(survey.target(pick))
    targets += survey.file_targets()
    targets = targets or survey.fixture_targets()
    return Change(
        root=request.new.root,
        new=request.new,
        old=request.old,
        targets=tuple(targets),
        settled=tuple(settled),
        changed_paths=tuple(request.changed),
        store_folder=survey.store_folder,
        description=request.description,
        merged=tuple(request.merged),
        left_out=tuple(f"{count:,} {what}" for what, count in survey.capped.items() if count),
        _survey=survey,
    )


def _check_limit(functions: int) -> None:
    if functions > MOST_TARGETS:
        raise VerifyBotError(
            f"{functions:,} functions are over the limit of {MOST_TARGETS:,} for one run. "
            "Name fewer files, or exclude generated and vendored code in [tool.verifybot]."
        )


def _reason_to_skip(module: Module, function: FunctionUnit) -> str | None:
    if any(SKIP.search(line) for line in module.lines[function["first_line"] - 1 : function["head_end"]]):
        return "marked `# verifybot: skip`"
    if function["hollow"]:
        headers = module.units.get(function["names"][0].rpartition(".")[0], ())
        around = [*function["decorators"], *(name for header in headers for name in header["uses"])]
        if any(name.endswith(("abstractmethod", "Protocol")) for name in around):
            return ABSTRACT
    return None
