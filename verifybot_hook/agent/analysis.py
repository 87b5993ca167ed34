"""What the model is told of a group of edits: all of them, and as much around them as there is room for."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import basename

from ..changes import Change, Tree, is_test_path
from ..evidence import Definition, Evidence, Target
from ..leads import left_behind
from ..syntax import Function, locals_in, syntax
from . import edits, prompts
from .documents import DOCUMENTS, paragraphs_about
from .loop import BadCall
from .outlines import Defined, binding, outline, resolve, summary
from .reading import readable_text
from .text import as_data, clip, joined, within

# In characters. With the instructions and a reply, a brief and its review fit a minute of Groq's free tier.
ROOM, LEAST_CONTEXT = 10_500, 2500
LONGEST_SOURCE, SHORT_SOURCE = 5500, 700
LINES_AROUND_A_USE = 4
MOST_FILES = 30
MOST_METHODS = 8
ROUTING = r"(?:path|url|add_url_rule|add_api_route|add_route|register)\("
LOCK_FILES = re.compile(r"(?:\.lock|-lock\.json|\.min\.\w+|\.po|\.svg|\.s?css|\.map)$")


def unreached_lines(targets: Iterable[tuple[Target, Evidence]]) -> str:
    """A request for inputs, or nothing if every changed line has run."""
    missed = [
        f"{target.new.name}: {row.strip()}"
        for target, evidence in targets
        if evidence.lines_run  # If nothing ran, any test will help.
        for number, row in enumerate(target.new.source.split("\n"), target.new.first_line)
        if number in evidence.lines_wanted - evidence.lines_run
    ]
    return f"{prompts.REACH}\n{as_data('lines', within(500, missed))}" if missed else ""


class Analysis:
    def __init__(self, change: Change, targets: Sequence[Target]) -> None:
        """The first of the `targets` leads."""
        self._change, self._targets, self._lead = change, targets, targets[0].new
        self._tree: Tree = change.new

    def brief(self, evidence: Evidence, example: str) -> str:
        """`example` shows how the project's tests reach the change."""
        lead = self._lead
        own_import = re.compile(rf"(?m)^from {re.escape(lead.module)} import .*\n")
        seen = [own_import.sub("", call) for call in evidence.seen_calls]
        example = example or as_data("calls from its tests and docs", within(350, _spread(seen)))
        more = ", and the other edits below" if self._targets[1:] else ""
        return joined(
            f"Function `{lead.qualname}` of `{lead.module}`{more}."
            if lead.is_function
            else f"An edit to {lead.path}{more}.",
            prompts.PRIVATE if any(target.new.private for target in self._targets) else "",
            self.told(ROOM - len(example)),
            example,
            unreached_lines([(self._targets[0], evidence)]),
        )

    def told(self, room: int) -> str:
        """The edits are never cut. Each other part gets a share of the room that is left by then."""
        edited = as_data("the edits", edits.of_group(self._change, self._targets))
        description = as_data("description of the change", clip(self._change.description, 800))
        left, parts = max(room - len(edited) - len(description), LEAST_CONTEXT), []
        for title, share, texts in (
            ("templates, schemas and docs that the change edits", 0.4, self._other_files()),
            ("unedited code that relies on the edits", 0.45, self._consumers()),
            ("what they use", 0.55, self._outlines()),
            ("docs", 0.45, self._promises()),
            ("other edits in the change, which are tested apart", 1.0, self._other_edits()),
        ):
            parts.append(as_data(title, within(int(left * share), texts)))
            left -= len(parts[-1])
        return joined(edited, description, *parts)

    def source_of(self, name: str) -> str:
        """The tool `analyze_function`: any function, class or constant of the project."""
        *owners, last = name.strip().removesuffix("()").split(".")
        for path in (self._lead.path, *sorted(self._tree.mentioning([last] if last else []))):
            top = syntax(readable_text(self._tree, path) if path.endswith(".py") else None).body
            classes = sorted(
                (node for node in top if isinstance(node, ast.ClassDef)),
                key=lambda node: node.name not in owners,
            )
            members = [member for node in classes for member in node.body]
            in_class = bool(classes) and classes[0].name in owners
            if node := binding([*members, *top] if in_class else [*top, *members], last):
                return as_data(path, clip(self._text_of(path, node), LONGEST_SOURCE))
        raise BadCall("The project defines nothing by that name.")

    def _text_of(self, path: str, node: ast.stmt) -> str:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        rows = (readable_text(self._tree, path) or "").split("\n")
        return textwrap.dedent("\n".join(rows[first - 1 : node.end_lineno]))

    @cached_property
    def _text(self) -> str:
        return "\n".join(target.new.source for target in self._targets)

    @cached_property
    def _paths(self) -> set[str]:
        return {target.new.path for target in self._targets}

    def _other_files(self) -> list[str]:
        """Those that the edited code names come first, and prose last."""
        paths = [
            path
            for path in self._change.changed_paths
            if not (
                path.endswith(".py") or is_test_path(path) or LOCK_FILES.search(path) or path in self._paths
            )
        ]
        paths.sort(key=lambda path: (basename(path) not in self._text, path.endswith(DOCUMENTS)))
        return list(
            filter(None, (edits.outside_functions(self._change, path) for path in paths[:MOST_FILES]))
        )

    def _consumers(self) -> Iterator[str]:
        change, targets = self._change, self._targets
        names = {name for target in targets for name in (target.new.qualname, *target.redefined)}
        uses: dict[Definition, set[int]] = {
            user.new: set(user.changed_lines) for user in change.targets if names.intersection(user.uses)
        }
        for function in (target.new for target in targets if target.new.is_function):
            for caller in change.sure_callers(function):
                rows = enumerate(caller.source.split("\n"), caller.first_line)
                naming = (line for line, row in rows if re.search(rf"\b{re.escape(function.name)}\b", row))
                uses.setdefault(caller, set()).update(naming)
        edited = {target.new for target in change.targets if target in targets or not target.uses}
        owners = {function.qualname.partition(".")[0] for function in (*(t.new for t in targets), *uses)}
        yield from self._routes(owners)
        for notice in left_behind(change):
            row = (readable_text(self._tree, notice.path or "") or "").split("\n")[(notice.line or 1) - 1 :]
            yield from (f"{notice.path}: {text.strip()}" for text in row[:1])
        yield from (_around(user, lines) for user, lines in uses.items() if lines and user not in edited)

    def _routes(self, names: set[str]) -> Iterator[str]:
        routing = re.compile(rf"(?m)^.*\b{ROUTING}.*\b(?:{'|'.join(map(re.escape, names))})\b.*")
        files = (path for path in sorted(self._tree.mentioning(names, (".py",))) if not is_test_path(path))
        for path in list(files)[:MOST_FILES]:
            rows = routing.findall(readable_text(self._tree, path) or "")
            yield from (f"{path}: {row.strip()}" for row in rows[:3])

    def _outlines(self) -> Iterator[str]:
        """What the changed lines name comes first, and is shown whole if it is short."""
        met = {target.new.qualname for target in self._targets if target.new.is_function}
        on_changed_lines = {word for target in self._targets for word in _words(target.edited_text)}
        waiting = [(target.new.path, name) for target in self._targets for name in _names_used(target.new)]
        waiting.sort(key=lambda pair: pair[1].rpartition(".")[2] not in on_changed_lines)
        yield from self._methods_called()
        for path, name in waiting:
            if name in met or not (found := self._definition(path, name)):
                continue
            met.add(name)
            node, whole = found.node, self._text_of(found.path, found.node)
            origin = f"# from {self._change.module_name(found.path)}\n" if found.path != path else ""
            if name.rpartition(".")[2] in on_changed_lines and len(whole) <= SHORT_SOURCE:
                yield origin + whole
            else:
                yield origin + within(
                    1400 if isinstance(node, ast.ClassDef) else 300, outline(node).split("\n")
                )
            if isinstance(node, ast.ClassDef):  # To build an object takes the types of its fields.
                made = binding(node.body, "__init__")
                fields = [member.annotation for member in node.body if isinstance(member, ast.AnnAssign)]
                parts = [*node.bases, *fields, *([made.args] if isinstance(made, Function) else [])]
                inner = (child for part in parts for child in ast.walk(part))
                waiting += [(found.path, child.id) for child in inner if isinstance(child, ast.Name)]

    def _methods_called(self) -> Iterator[str]:
        """Those that the changed lines call on another object, if the project has only one of that name."""
        edited = "\n".join(target.edited_text for target in self._targets)
        names = list(dict.fromkeys(re.findall(r"(?<!\bself)\.(\w{5,})\(", edited)))[:MOST_METHODS]
        paths = [path for path in self._tree.mentioning(names, (".py",)) if not is_test_path(path)]
        for name in (name for name in names if not any(hasattr(kind, name) for kind in (str, list, dict))):
            homes = [path for path in paths if f"def {name}(" in (readable_text(self._tree, path) or "")]
            module = syntax(readable_text(self._tree, homes[0]) if len(homes) == 1 else None)
            found = [node for node in ast.walk(module) if isinstance(node, Function) and node.name == name]
            if len(found) == 1 and name not in {target.new.name for target in self._targets}:
                whole = self._text_of(homes[0], found[0])
                yield f"# {homes[0]}\n{whole if len(whole) <= 2 * SHORT_SOURCE else outline(found[0])}"

    def _definition(self, path: str, name: str) -> Defined | None:
        owner, _, member = name.partition(".")
        found = resolve(self._change, path, syntax(readable_text(self._tree, path)), owner)
        if not (found and member):
            return found
        node = binding(found.node.body, member) if isinstance(found.node, ast.ClassDef) else None
        return Defined(found.path, found.module, node) if node else None

    def _promises(self) -> Iterator[str]:
        lead = self._lead
        module = syntax(self._tree.text(lead.path) if lead.path.endswith(".py") else "")
        if docstring := ast.get_docstring(module):
            yield f"{lead.path}: {summary(docstring)}"
        yield from paragraphs_about(self._tree, self._targets)
        if len(lead.docstring) <= 200:  # Its class or its public caller may say more.
            owner = binding(module.body, lead.qualname.partition(".")[0])
            docs = [ast.get_docstring(owner) or ""] if isinstance(owner, ast.ClassDef) else []
            docs += [caller.docstring for caller in self._change.callers(lead)[:1]] if lead.private else []
            yield from (clip(text, 1000) for text in docs if "\n\n" in text.strip())

    def _other_edits(self) -> Iterator[str]:
        """Those that are linked to these by a name come first, and tests say what is meant."""
        change, names = self._change, {target.new.name for target in self._targets}
        others = [
            target
            for target in change.targets[: 4 * MOST_FILES]
            if target.new.is_function and not target.uses and target not in self._targets
        ]
        paths = [path for path in change.changed_paths if path.endswith(".py") and path not in self._paths]
        texts = [
            *((target.new.name, edits.of_function(target)) for target in others),
            *(("", edits.outside_functions(change, path)) for path in paths[:MOST_FILES]),
        ]
        used = set(_words(self._text))
        texts.sort(key=lambda pair: pair[0] not in used and names.isdisjoint(_words(pair[1])))
        yield from filter(None, (text for _, text in texts))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _names_used(definition: Definition) -> list[str]:
    """Its class, the members that it reads on `self`, and every other word."""
    owner = definition.qualname.rpartition(".")[0]
    members = re.findall(r"\b(?:self|cls)\.(\w+)", definition.source) if owner else []
    nodes = ast.walk(tree := syntax(textwrap.dedent(definition.source)))
    names = sorted((node for node in nodes if isinstance(node, ast.Name)), key=lambda node: node.lineno)
    local = locals_in(tree) if definition.is_function else set()
    return [
        *filter(None, [owner]),
        *(f"{owner}.{member}" for member in members),
        *(node.id for node in names if node.id not in local),
    ]


def _around(user: Definition, lines: set[int]) -> str:
    rows = textwrap.dedent(user.source).split("\n")
    reach = len(rows) if len(user.source) <= SHORT_SOURCE else LINES_AROUND_A_USE
    kept = {line - user.first_line + step for line in lines for step in range(-reach, reach + 1)}
    shown = edits.excerpt(rows, kept | {user.line - user.first_line})
    return "\n".join([f"# {user.path}::{user.qualname}", *filter(str.strip, shown)])


def _spread(calls: Iterable[str]) -> list[str]:
    """A few short calls, in an order that does not depend on how they were recorded."""
    ordered = sorted({call for call in calls if len(call) < 200}, key=lambda call: (len(call), call))
    return ordered[:: max(1, len(ordered) // 4)][:4]
