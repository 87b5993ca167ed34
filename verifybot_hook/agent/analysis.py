"""What a model is shown of a function: the function, what it leans on, and what is said about it."""

from __future__ import annotations

import ast
import difflib
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ..checks.given.given_source import Function, bound_names
from ..evidence import Evidence, Target
from . import prompts
from .loop import BadCall
from .reading import readable_text
from .text import as_data, clip

if TYPE_CHECKING:
    from ..changes import Change, Tree

LONGEST_SOURCE = 5000


def parse(text: str | None) -> ast.Module:
    """An empty module where the text is missing, or its syntax is newer than ours."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text or "")
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def difference(old: str, new: str, context: int = 1) -> str:
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=context)
    return "\n".join("..." if line.startswith("@@") else line for line in islice(lines, 3, None))


def unreached_lines(target: Target, evidence: Evidence) -> str:
    """A request for inputs, or nothing if every changed line has run."""
    rows = dict(enumerate(target.new.source.split("\n"), target.new.first_line))
    missed = sorted((evidence.lines_wanted - evidence.lines_run) & rows.keys())
    if not missed or not evidence.lines_run:  # If nothing ran, any test will help.
        return ""
    shown = as_data("lines", _within(400, (f"{number}: {rows[number].strip()}" for number in missed)))
    return f"{prompts.REACH}\n{shown}"


class Analysis:
    def __init__(self, change: Change, target: Target) -> None:
        self._change = change
        self._tree: Tree = change.new
        self._target = target
        self._function = target.new
        self._module = parse(self._tree.text(target.new.path))

    def brief(self, evidence: Evidence) -> str:
        function = self._function
        own_import = re.compile(rf"(?m)^from {re.escape(function.module)} import .*\n")
        seen = [own_import.sub("", call) for call in evidence.seen_calls]
        parts = [
            f"Function `{function.qualname}` of module `{function.module}`.",
            prompts.PRIVATE * function.private,
            self.setting(),
            as_data("calls from its tests and docs", _within(350, _spread(seen))),
            self.source(),
            unreached_lines(self._target, evidence),
        ]
        return "\n".join(filter(None, parts))

    def setting(self) -> str:
        parts = [
            as_data("docs of its class or public caller", self._borrowed_docs()),
            as_data("what it uses", _within(1500, self._outlines())),
            as_data("also in its module", _within(300, self._siblings())),
            as_data("callers", _within(400, self._callers())),
            as_data("docs", _within(300, self._mentions())),
        ]
        return "\n".join(filter(None, parts))

    def source(self) -> str:
        old, new = self._target.old, self._function
        edit = difference(old.source, new.source) if old else ""
        parts = [
            as_data("source", clip(new.source, LONGEST_SOURCE)),
            as_data("this change", clip(edit, 1000)),
            f"It is unchanged, but uses what changed: {', '.join(self._target.uses)}."
            * bool(self._target.uses),
        ]
        return "\n".join(filter(None, parts))

    def source_of(self, name: str) -> str:
        """The tool `analyze_function`: any function, class or constant of the project."""
        *owners, last = name.strip().removesuffix("()").split(".")
        for path in (self._function.path, *sorted(self._tree.mentioning([last] if last else []))):
            text = readable_text(self._tree, path) if path.endswith(".py") else None
            top = parse(text).body
            classes = sorted(
                (n for n in top if isinstance(n, ast.ClassDef)), key=lambda n: n.name not in owners
            )
            members = [member for node in classes for member in node.body]
            in_class = bool(classes) and classes[0].name in owners
            if node := _binding([*members, *top] if in_class else [*top, *members], last):
                rows = (text or "").split("\n")[node.lineno - 1 : node.end_lineno]
                return as_data(path, clip("\n".join(rows), LONGEST_SOURCE))
        raise BadCall("The project defines nothing by that name.")

    def _borrowed_docs(self) -> str:
        """Where a function says little itself, its promises are in the docs of what it serves."""
        if len(self._function.docstring) > 200:
            return ""
        owner = _binding(self._module.body, self._function.qualname.partition(".")[0])
        docs = [ast.get_docstring(owner) or ""] if isinstance(owner, ast.ClassDef) else []
        if self._function.private:
            docs += [caller.docstring for caller in self._change.callers(self._function)[:1]]
        return clip("\n".join(text for text in docs if "\n\n" in text.strip()), 1000)

    def _used(self) -> dict[str, None]:
        """The names in the function, those of its signature first."""
        found = (
            n for n in ast.walk(self._module) if isinstance(n, Function) and n.lineno == self._function.line
        )
        names = [n for node in found for n in ast.walk(node) if isinstance(n, ast.Name)]
        owner = self._function.qualname.split(".")[:-1]
        ordered = sorted(names, key=lambda name: (name.lineno, name.col_offset))
        return dict.fromkeys([*owner[:1], *(name.id for name in ordered)])

    def _outlines(self) -> Iterator[str]:
        if summary := ast.get_docstring(self._module):
            yield f'"""{_summary(summary)}"""'
        waiting = [(self._function.path, self._module, name) for name in self._used()]
        met = {self._function.qualname}
        for path, module, name in waiting:
            if name not in met and (found := self._resolve(path, module, name)):
                met.add(name)
                home, home_module, node = found
                origin = f"# from {self._change.module_name(home)}\n" * (home != self._function.path)
                yield origin + clip(_outline(node), 800 if isinstance(node, ast.ClassDef) else 300)
                if isinstance(node, ast.ClassDef):  # To build one takes the types of its fields.
                    fields = [m.annotation for m in node.body if isinstance(m, ast.AnnAssign)]
                    inner = (n for part in (*node.bases, *fields) for n in ast.walk(part))
                    waiting += [(home, home_module, n.id) for n in inner if isinstance(n, ast.Name)]

    def _resolve(self, path: str, module: ast.Module, name: str) -> tuple[str, ast.Module, ast.stmt] | None:
        if node := _binding(module.body, name):
            return path, module, node
        for statement in ast.walk(module):
            if isinstance(statement, ast.ImportFrom) and name in bound_names(statement):
                for home in self._files_of(path, statement):
                    home_module = parse(readable_text(self._tree, home))
                    if node := _binding(home_module.body, name):
                        return home, home_module, node
        return None

    def _files_of(self, importer: str, statement: ast.ImportFrom) -> Iterator[str]:
        relative = posixpath.join(importer, *[".."] * statement.level)
        for folder in [relative] if statement.level else self._change.import_roots(importer):
            stem = posixpath.normpath(posixpath.join(folder, *(statement.module or "").split(".")))
            yield from (path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self._tree.tracked)

    def _siblings(self) -> Iterator[str]:
        """The nearest public functions: a round trip's other half is usually among them."""
        shown = {*self._used(), self._function.qualname}
        others = [n for n in self._module.body if isinstance(n, Function) and n.name not in shown]
        for node in sorted(others, key=lambda node: abs(node.lineno - self._function.line)):
            if not node.name.startswith("_"):
                yield _outline(node)

    def _callers(self) -> Iterator[str]:
        for caller in self._change.callers(self._function)[:3]:
            calls = [row.strip() for row in caller.source.split("\n") if f"{self._function.name}(" in row]
            rows = [f"{caller.module}: {caller.qualname}", _summary(caller.docstring), *calls[:1]]
            if calls or self._function.private:
                yield "\n  ".join(filter(None, rows))

    def _mentions(self) -> Iterator[str]:
        name = self._function.name
        as_code = re.compile(rf"[`.]{re.escape(name)}\b|\b{re.escape(name)}\(")
        for path in sorted(self._tree.mentioning([name])):
            if not path.endswith(".py"):
                paragraphs = (readable_text(self._tree, path) or "").split("\n\n")
                yield from (f"{path}: {text.strip()}" for text in paragraphs if as_code.search(text))


def _binding(statements: Iterable[ast.stmt], name: str) -> ast.stmt | None:
    kinds = Function | ast.ClassDef | ast.Assign | ast.AnnAssign
    return next((node for node in statements if isinstance(node, kinds) and name in bound_names(node)), None)


def _outline(node: ast.stmt, *, with_docs: bool = True) -> str:
    """A definition without its bodies."""
    if not isinstance(node, Function | ast.ClassDef):
        return ast.unparse(node)
    rows = ast.unparse(node).strip().split("\n")[: len(node.decorator_list) + 1]
    if with_docs and (summary := ast.get_docstring(node)):
        rows[-1] += f' "{_summary(summary)}"'
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            name = getattr(member, "name", "")
            if not isinstance(member, ast.Expr) and (not name.startswith("_") or name.endswith("__")):
                rows.append("  " + _outline(member, with_docs=len(node.body) < 10).replace("\n", " ")[:200])
    return "\n".join(rows)


def _summary(docstring: str) -> str:
    return " ".join(docstring.strip().partition("\n\n")[0].split())[:160]


def _spread(calls: Iterable[str]) -> list[str]:
    """A few short ones, in an order that does not depend on how they were recorded."""
    ordered = sorted({call for call in calls if len(call) < 200}, key=lambda call: (len(call), call))
    return ordered[:: max(1, len(ordered) // 4)][:4]


def _within(limit: int, parts: Iterable[str]) -> str:
    """As many of `parts` as fit in `limit` characters."""
    kept = []
    for part in islice(parts, 40):
        if len(part) <= limit:
            kept.append(part)
            limit -= len(part) + 1
    return "\n".join(kept)
