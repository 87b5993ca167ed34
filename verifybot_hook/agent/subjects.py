"""Groups the edits of a change, so that the model is asked once about those that work together."""

from __future__ import annotations

import ast
import functools
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..changes import Change
from ..evidence import Definition, Scope, Target
from ..syntax import Function, syntax, without_docstring
from .edits import of_function

MOST_IN_A_GROUP = 14
LONGEST_GROUP = 7000  # Characters of its edits, which are never cut.
FEW = 2  # Groups. A commit's tokens pay for no more requests than this.
REMEMBERED = 1024  # Targets. Each is compared with every other, so it is read only once.
LOGGING = re.compile(r"(?:^|\.)(?:_?log(?:ger|ging)?\.\w+|warnings\.warn)$", re.IGNORECASE)
PLACEHOLDER = re.compile(r"%[^ ]|\{[^{}]*\}")


@dataclass(frozen=True)
class TargetGroup:
    """One conversation is about these. Its tests are stored under `lead`."""

    lead: Target
    others: tuple[Target, ...] = ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.lead, *self.others


def choose(change: Change, *, is_application: bool, has_tests: bool = False) -> list[TargetGroup]:
    """The largest edit of existing code comes first. With tests, a file's many edits go together."""
    targets = change.targets
    functions = [target for target in targets if target.new.is_function]
    edited = sorted((target for target in functions if not target.uses and _code_changed(target)), key=_rank)
    groups: list[list[Target]] = []
    for target in edited:
        near = (g for g in groups if any(_belong(target, member, is_application) for member in g))
        if group := next((group for group in near if _fits([*group, target])), None):
            group.append(target)
        else:
            groups.append([target])
    for group in groups if not is_application else ():
        group.sort(key=lambda member: member.new.private)  # A library is tested through what is public.
    if has_tests and len(groups) > FEW:
        groups = _batched(groups)
    # A constant or a class body is tested through a function that uses it.
    for target in (target for target in targets if not target.new.is_function and target.old):
        names = {*target.redefined, target.new.qualname}
        is_data = target.new.scope is Scope.DATA
        users = [user for user in functions if user.uses and _mentions(user.new, names)]
        # A template goes with an edited function that it names.
        text = change.new.text(target.new.path) if is_data and is_application else None
        words = set(re.findall(r"\.(\w+)", text or ""))
        linked = (
            g for g in groups if any(_mentions(each.new, names) or each.new.name in words for each in g)
        )
        if group := next(linked, None):
            group.append(target)
        elif users and (target.redefined or target.statements):
            groups.append([min(users, key=lambda user: user.new.private), target])
        elif beside := [group for group in groups if group[0].new.path == target.new.path]:
            beside[0].append(target)
        elif is_application and (target.redefined or target.statements or is_data) and len(groups) < FEW:
            groups.append([target])
    return [TargetGroup(lead, tuple(others)) for lead, *others in groups]


def also_run(change: Change, group: TargetGroup, lines: Mapping[str, Collection[int]]) -> list[Target]:
    """The edits of other groups whose changed lines are among these, as many as make one more group."""
    found: list[Target] = []
    for target in sorted(change.targets, key=_rank):
        is_other_edit = target.new.is_function and not target.uses and target not in group.targets
        has_run = not target.changed_lines.isdisjoint(lines.get(target.new.path, ()))
        if is_other_edit and has_run and (not found or _fits([*found, target])):
            found.append(target)
    return found


def _fits(group: Sequence[Target]) -> bool:
    functions = (target for target in group if target.new.is_function)
    return len(group) <= MOST_IN_A_GROUP and sum(map(_length, functions)) <= LONGEST_GROUP


@functools.lru_cache(maxsize=REMEMBERED)
def _length(target: Target) -> int:
    return len(of_function(target))


def _batched(groups: Sequence[list[Target]]) -> list[list[Target]]:
    batches: list[list[Target]] = []
    for group in groups:
        beside = (batch for batch in batches if batch[0].new.path == group[0].new.path)
        if batch := next((batch for batch in beside if _fits([*batch, *group])), None):
            batch += group
        else:
            batches.append(list(group))
    return batches


def _rank(target: Target) -> tuple[bool, int]:
    return target.old is None, -len(target.changed_lines)


def _code_changed(target: Target) -> bool:
    return target.old is None or not (old := _code(target.old)) or old != _code(target.new)


def _code(function: Definition) -> str:
    """Empty if it cannot be parsed."""
    nodes = [node for node in syntax(textwrap.dedent(function.source)).body if isinstance(node, Function)]
    for node in nodes:
        node.body = without_docstring(node)
        _drop_log_wording(node)
    return "".join(map(ast.dump, nodes))


def _drop_log_wording(function: Function) -> None:
    """Its placeholders stay, since a wrong number of them is a bug."""
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    messages = (
        argument for call in calls if LOGGING.search(ast.unparse(call.func)) for argument in call.args[:1]
    )
    for part in (part for message in messages for part in (message, *getattr(message, "values", ()))):
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            part.value = "".join(PLACEHOLDER.findall(part.value))


def _belong(one: Target, other: Target, is_application: bool) -> bool:
    """Whether two edits are tested together. A library's public functions are tested apart."""
    pairs = (one, other), (other, one)
    helpers = [callee for caller, callee in pairs if _mentions(caller.new, {callee.new.name})]
    if not (one.old or other.old):
        return bool(helpers) or one.new.path == other.new.path
    is_helper = any(is_application or helper.new.private or helper.old is None for helper in helpers)
    return is_helper or not _edited_state(one).isdisjoint(_edited_state(other))


def _mentions(function: Definition, names: set[str]) -> bool:
    return not _words(function).isdisjoint(name.rpartition(".")[2] for name in names)


@functools.lru_cache(maxsize=REMEMBERED)
def _words(function: Definition) -> set[str]:
    return set(re.findall(r"\w+", function.source.partition(f"def {function.name}")[2] or function.source))


@functools.lru_cache(maxsize=REMEMBERED)
def _edited_state(target: Target) -> set[tuple[str, str]]:
    """The attributes of its own object that its changed lines name."""
    owner = target.address.rpartition(".")[0]
    return {(owner, name) for name in re.findall(r"self\.(\w+)", target.edited_text)}
