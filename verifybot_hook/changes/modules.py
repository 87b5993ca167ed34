"""Parsed source files, each read once however many states of the project hold it."""

from __future__ import annotations

import hashlib
import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from ..config import Config
from ..interpreters import find_interpreter
from ..store import Store
from ..worker import outline
from ..worker.outline import FunctionUnit, Outline, Unit

LARGEST_FILE = 2 << 20
SYNTAX_ERROR = "syntax error"
WORTH_STORING = 1 << 10  # Below this, parsing is as quick as loading.


@dataclass(frozen=True, eq=False)
class Module:
    text: str
    functions: list[FunctionUnit]
    others: list[Unit]
    problem: str | None = None  # Why it has no functions, and the cure.
    problem_line: int = 1

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")  # Not `splitlines`, which also breaks at form feeds.

    @cached_property
    def units(self) -> dict[str, list[Unit]]:
        """By each name that they define or alter. A bare call is under "", or under `Class.`."""
        units: dict[str, list[Unit]] = defaultdict(list)
        for unit in (*self.others, *self.functions):
            for name in unit["names"] or ([] if unit["imports"] else [""]):
                units[name].append(unit)
        return dict(units)

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """Each top-level name, with itself and all the names inside it."""
        members = defaultdict(list)
        for name in self.units:
            members[name.partition(".")[0]].append(name)
        return dict(members)

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        imports = defaultdict(list)
        for unit in self.others:
            for name, source in unit["imports"].items():
                imports[name].append(source)
        return dict(imports)

    @cached_property
    def meanings(self) -> dict[str, list[str]]:
        """For each name, something that differs if what it stands for differs."""
        meanings = {name: [unit["hash"] for unit in units] for name, units in self.units.items()}
        for name, sources in self.imports.items():
            meanings[name] = [*meanings.get(name, ()), *sources]
        return meanings

    @cached_property
    def exported(self) -> set[str] | None:
        """The names in its `__all__`, if it has just one and that is a plain list."""
        listed = re.findall(r"^__all__\b[^=\n]*= *([\[(][^\])*]*[\])])$", self.text, re.MULTILINE)
        return set(re.findall(r"\w+", listed[0])) if len(listed) == self.text.count("__all__") == 1 else None

    @cached_property
    def top_level_code(self) -> list[str]:
        return [unit["hash"] for unit in self.others]


NOTHING = Module("", [], [])


class Parser:
    def __init__(self, root: Path, config: Config, store: Store) -> None:
        self._root, self._config, self._store = root, config, store
        self._modules: dict[bytes, Module] = {}

    def parse(self, path: str, data: bytes) -> Module:
        key = hashlib.sha256(data).digest()
        if key not in self._modules:
            try:
                text = _decode(data)
                found = self._outline(path, text, key.hex())
                self._modules[key] = Module(text, found["functions"], found["others"])
            except _Unreadable as problem:
                self._modules[key] = Module("", [], [], str(problem))
            except SyntaxError as error:
                place = f" on line {error.lineno}" if error.lineno else ""
                reason = f"{SYNTAX_ERROR}{place}: {error.msg}. Correct it, so that the file can be tested"
                self._modules[key] = Module("", [], [], reason, error.lineno or 1)
        return self._modules[key]

    def _outline(self, path: str, text: str, digest: str) -> Outline:
        key = f"{digest} {sys.version} {Path(outline.__file__).stat().st_mtime_ns}"
        found: Outline | None = self._store.get("outlines", key) if len(text) > WORTH_STORING else None
        if found is None:
            try:
                found = outline.outline(text)
            except SyntaxError as error:
                return self._outline_elsewhere(path, text, error)
            if len(text) > WORTH_STORING:
                self._store.put("outlines", key, found)
        return found

    def _outline_elsewhere(self, path: str, text: str, ours: SyntaxError) -> Outline:
        """The project's Python may know syntax that ours does not. It only parses, so it is not confined."""
        interpreter = find_interpreter(self._root, self._config.python, path)
        if interpreter.version <= sys.version_info[:2]:
            raise ours
        command = [str(interpreter.path), "-I", "-S", outline.__file__]
        try:
            done = subprocess.run(command, input=json.dumps(text).encode(), capture_output=True, timeout=60)
            answer = json.loads(done.stdout)
        except (OSError, ValueError, subprocess.TimeoutExpired):
            raise ours from None
        if "problem" in answer:
            raise SyntaxError(answer["problem"][0], (path, answer["problem"][1], 0, ""))
        return Outline(functions=answer["functions"], others=answer["others"])


class _Unreadable(Exception):
    pass


def _decode(data: bytes) -> str:
    if len(data) > LARGEST_FILE:
        raise _Unreadable(f"the file is over the limit of {LARGEST_FILE >> 20} MB. Split it, or exclude it")
    if b"\0" in data:
        raise _Unreadable("the file is UTF-16 or binary, which Python cannot run. Save it as UTF-8")
    try:
        return decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        raise _Unreadable(
            "the file is not UTF-8, or its coding line is wrong, so Python cannot run it. Save it as UTF-8"
        ) from error
