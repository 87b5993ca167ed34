"""What a model's test may patch: the world outside the project, and what the project's tests patch."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass

from ..changes import Change, is_test_path
from ..syntax import Import, bound_names, syntax

MOST_FILES = 60
LIBRARIES = ("responses", "respx", "requests_mock", "httpretty", "freezegun", "time_machine", "aioresponses")
PATCH = re.compile(r"(?:^|mock\w*\.)patch(?:\.object|\.multiple|\.dict)?$|monkeypatch\.(?:set|del)attr$")
LANGUAGE = {"builtins", "operator", "functools", "itertools", "math", "re", "collections", "sys"}


@dataclass(frozen=True)
class Mocking:
    own: Collection[str] = ()  # The last part of each name that the project's tests patch.
    outside: Collection[str] = ()  # Modules that are not the project's, and names imported from them.
    ours: Collection[str] = ()  # The names of the project's modules and packages.
    edited: Collection[str] = ()
    nearby: Collection[str] = ()  # The words of the edited code.
    libraries: Collection[str] = ()  # For faking the network or the clock, which its tests use.

    @classmethod
    def of(cls, change: Change) -> Mocking:
        tree = change.new
        files = sorted(filter(is_test_path, tree.mentioning(["patch", "monkeypatch", *LIBRARIES], (".py",))))
        nodes = [node for file in files[:MOST_FILES] for node in ast.walk(syntax(tree.text(file)))]
        paths = (patched_path(node) for node in nodes if isinstance(node, ast.Call))
        ours = {
            part.removesuffix(".py")
            for path in tree.paths
            if path.endswith(".py")
            for part in path.split("/")
        }
        sources = dict.fromkeys(
            target.new.path for target in change.targets if target.new.path.endswith(".py")
        )
        imports = [
            node
            for path in list(sources)[:MOST_FILES]
            for node in ast.walk(syntax(tree.text(path)))
            if isinstance(node, Import) and _is_outside(_package(node), ours)
        ]
        outside = {name for node in imports for name in (_package(node), *bound_names(node))}
        edited = [target for target in change.targets if not target.uses]
        return cls(
            own={path[-1] for path in paths if path},
            outside=outside | (sys.stdlib_module_names - LANGUAGE - ours),
            ours=ours,
            edited={name for target in edited for name in (target.new.name, *target.redefined)},
            nearby={word for target in edited for word in re.findall(r"\w+", target.new.source)},
            libraries=sorted({_package(node) for node in nodes if isinstance(node, Import)} & {*LIBRARIES}),
        )

    def allows(self, patch: ast.Call) -> bool:
        if not (path := patched_path(patch)):
            return False
        # Only a path in a string is sure to begin with a package.
        is_foreign = isinstance(patch.args[0], ast.Constant) and _is_outside(path[0], self.ours)
        if len(path) > 1 and (is_foreign or path[-2] in self.outside):
            return True
        return path[-1] not in self.edited and (path[-1] in self.own or path[-1] in self.outside)

    def __str__(self) -> str:
        own = sorted({*self.own} - {*self.edited}, key=lambda name: (name not in self.nearby, name))[:12]
        tools = ", ".join(["mock.patch", *self.libraries])
        return (
            f"You may fake the network, the clock and other programs, in a `with` ({tools}). "
            f"Of the project's own names, patch {'only: ' + ', '.join(own) if own else 'none'}."
        )


def patched_path(call: ast.Call) -> list[str] | None:
    """The parts of the name that a call patches. None if it is no patch, and empty if it does not say."""
    if not PATCH.search(callee := ast.unparse(call.func)):
        return None
    match call.args:
        case [ast.Constant(value=str(dotted)), *_]:
            return dotted.split(".")
        case [holder, *_] if callee.endswith(".dict"):
            return ast.unparse(holder).split(".")
        case [holder, ast.Constant(value=str(name)), *_]:
            return [*ast.unparse(holder).split("."), name]
    return []


def _package(node: Import) -> str:
    """Empty for a relative import."""
    return ast.unparse(node).split()[1].partition(".")[0].rstrip(",")


def _is_outside(package: str, ours: Collection[str]) -> bool:
    return bool(package) and package not in LANGUAGE and package not in ours
