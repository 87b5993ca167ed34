"""Finds the diagnostics that a change adds, and turns them into targets or into advice."""

from __future__ import annotations

import ast
import builtins
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..changes import Change
from ..changes.layout import is_wanted
from ..changes.signatures import CallShape
from ..changes.stale import binding_of
from ..config import Config
from ..evidence import StaleUse, Target
from ..interpreters import find_interpreter
from ..records import Notice
from ..store import Store
from ..syntax import last_name, syntax
from .checker import CheckerFailed, Diagnostic, diagnostics

Lead = Diagnostic
# Correct commits in real histories add none of these, so one that nothing ran is worth a line.
WRONG_CALLS = {"missing-argument", "unknown-argument", "too-many-positional-arguments"}
WORTH_ADVICE = {*WRONG_CALLS, "parameter-already-assigned", "unused-awaitable"}
# These say that a line may raise, but correct commits add them too, in code that is partly typed.
WORTH_AIMING_AT = {
    *WORTH_ADVICE, "call-non-callable", "invalid-argument-type", "invalid-await", "invalid-key",
    "missing-attribute", "not-iterable", "not-subscriptable", "possibly-missing-attribute",
    "unresolved-attribute", "unsupported-operator",
}  # fmt: skip
MOST_FILES, MOST_LEADS, MOST_ADVICE = 200, 20, 3
SHARE_OF_THE_BUDGET = 0.15  # For each side.


def find(change: Change, config: Config, store: Store) -> list[Lead]:
    """None are found if the checker fails, or takes too long."""
    edited = [target for target in change.targets if not target.uses and target.new.path.endswith(".py")]
    if not (edited and change.old):
        return []
    home = edited[0].new.path
    near = change.new.mentioning(_names(filter(_changes_its_types, edited)), (".py",))
    paths = dict.fromkeys([*(target.new.path for target in edited), *near])
    files = [path for path in paths if is_wanted(path, config) and path in change.new.tracked][:MOST_FILES]
    interpreter = find_interpreter(change.root, config.python, home.rpartition("/")[0])
    facts = [
        interpreter.fingerprint,
        *(target.closure_hash for target in edited),
        *map(change.new.read, files),
    ]
    key = hashlib.sha256(ascii(facts).encode()).hexdigest()
    if (saved := store.get("leads", key)) is not None:
        return [Lead(*fields) for fields in saved]
    run = change.import_roots(home), interpreter, max(config.budget * SHARE_OF_THE_BUDGET, 1)
    try:
        now = (
            [found for found in diagnostics(change.new, files, *run) if found.rule in WORTH_AIMING_AT]
            if files
            else []
        )
        older = sorted({found.path for found in now} & change.old.tracked)
        leads = _added(change, now, diagnostics(change.old, older, *run) if older else [])[:MOST_LEADS]
    except CheckerFailed:
        return []
    store.put("leads", key, leads)
    return leads


def aimed_at(change: Change, leads: Sequence[Lead]) -> Change:
    """With a target for each function in which a lead is about something that the change edits."""
    names, uses = _names(target for target in change.targets if target.old and not target.uses), {}
    for lead in leads:
        function = change.function_at(lead.path, lead.line)
        words = _project_words(f"{lead.message} {function.source}") if function else set()
        if function and (used := sorted(names & words - {function.name})):
            name = next((name for name in used if name in _line(change, lead) + lead.message), used[0])
            uses[lead.path, function.line] = _use(change, lead, name)
    return change.with_uses(uses) if uses else change


def advice(leads: Sequence[Lead], lines_run: Mapping[Target, frozenset[int]]) -> Iterator[Notice]:
    """`lines_run` has the targets that were examined and whose reports do not speak of it already."""
    unrun = (
        lead
        for lead in leads
        for target, lines in lines_run.items()
        if lead.rule in WORTH_ADVICE and target.new.path == lead.path
        if any(lead.line in span and span.start not in lines for span in target.statements)
    )
    for lead in list(dict.fromkeys(unrun))[:MOST_ADVICE]:
        message = f"Nothing ran this line, and a type checker says: {lead.message}."
        yield Notice(message=message, path=lead.path, line=lead.line)


def _changes_its_types(target: Target) -> bool:
    """Other files can have new diagnostics only then."""
    new, old = target.new, target.old
    return bool(old and (not new.is_function or new.signature != old.signature or target.redefined))


def _names(targets: Iterable[Target]) -> set[str]:
    """Those by which other code would use them."""
    names = (name for target in targets for name in (*target.new.qualname.split("."), *target.redefined))
    return {name for name in names if name.isidentifier() and not name.endswith("__")}


def _project_words(text: str) -> set[str]:
    """A bare `list` is the built-in, and `shelf.list` may be an edited method."""
    return {*re.findall(r"\w+", text)} - vars(builtins).keys() | {*re.findall(r"\.(\w+)", text)}


def _added(change: Change, now: Sequence[Diagnostic], before: Sequence[Diagnostic]) -> list[Lead]:
    """Of several that are alike, those on a line that the old file lacks are taken for the new ones."""
    known, added = Counter(found._replace(line=0) for found in before), []

    def is_on_a_new_line(found: Diagnostic) -> bool:
        return _line(change, found) not in ((change.old and change.old.text(found.path)) or "")

    for found in sorted(now, key=is_on_a_new_line):
        known[found._replace(line=0)] -= 1
        if known[found._replace(line=0)] < 0:
            added.append(found)
    return sorted(added, key=lambda lead: lead.rule not in WORTH_ADVICE)


def _line(change: Change, found: Diagnostic) -> str:
    return "".join((change.new.text(found.path) or "").split("\n")[found.line - 1 : found.line]).strip()


def _use(change: Change, lead: Lead, name: str) -> StaleUse:
    """A call that passes its arguments on, as `to_thread` does, can be tried without running it."""
    nodes = ast.walk(syntax(change.new.text(lead.path))) if lead.rule in WRONG_CALLS else ()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if call.lineno <= lead.line <= (call.end_lineno or 0) and f"{last_name(call)}`" in lead.message:
            for position, argument in enumerate(call.args):
                passed_on = ast.Call(argument, call.args[position + 1 :], call.keywords)
                if last_name(passed_on) == name and (shape := CallShape.of(passed_on)):
                    lookup = binding_of(ast.unparse(argument), shape)
                    return StaleUse(name, "gives other parameters", call.lineno, ast.unparse(call), lookup)
    return StaleUse(
        name, f"alters (a type checker says: {lead.message})", lead.line, _line(change, lead), is_lead=True
    )
