"""Reads the rest of a change for what it says about a function: its docstring, documents and tests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..changes import Change, is_test_path
from ..evidence import Fact, Target
from .tests.selection import test_bodies

DOCUMENTS = (".md", ".rst", ".txt")
# Texts, numbers, None, and containers with nothing in them.
LITERAL = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?\b|None\b|\[\]|\{\}|\(\))""")


def facts_about(change: Change, target: Target) -> Iterator[Fact]:
    if target.old and _words(target.new.docstring) - _words(target.old.docstring):
        yield Fact.DOCSTRING_EDITED
    named = {word for word in _words(target.new.qualname.replace("_", " ")) if len(word) > 3}
    for now, before in _versions(change, (path for path in change.changed_paths if path.endswith(DOCUMENTS))):
        edited = set(now.lower().split("\n")) ^ set(before.lower().split("\n"))
        if any(word in line for line in edited for word in named):
            yield Fact.DOCS_EDITED


def removes_a_test(change: Change) -> bool:
    return any(test_bodies(before).keys() - test_bodies(now).keys() for now, before in _tests(change))


def rewrites(change: Change, test: str) -> bool:
    """Whether a line of the test is gone, and so it expects something else. `test` is `path::name`."""
    path, name = test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]
    [(now, before)] = _versions(change, [path])
    return bool(_lines(test_bodies(before).get(name, "")) - _lines(now))


def is_retired(change: Change, target: Target, call: str) -> bool:
    """Whether the call has a value that the function's tests or examples had, and no longer have."""
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, target.new.qualname.split('.')))})\b")
    texts = [(target.new.docstring, target.old.docstring if target.old else "")]
    for versions in (each for each in _tests(change) if target.new.package in "".join(each)):
        now, before = (" ".join(filter(names.search, _definitions(text))) for text in versions)
        texts.append((now, before))
    kept, had = (_literals(" ".join(side)) for side in zip(*texts, strict=True))
    return not _literals(call).isdisjoint(had - kept)


def _tests(change: Change) -> list[tuple[str, str]]:
    return _versions(change, (p for p in change.changed_paths if is_test_path(p) and p.endswith(".py")))


def _versions(change: Change, paths: Iterable[str]) -> list[tuple[str, str]]:
    """Each file's text now, and before."""
    return [(change.new.text(path) or "", (change.old and change.old.text(path)) or "") for path in paths]


def _definitions(text: str) -> list[str]:
    """Each function with its decorators, roughly."""
    return re.split(r"\n\s*\n(?=\s*(?:@|def |async def |class ))", text)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text.lower()))


def _lines(text: str) -> set[str]:
    return {"".join(line.replace("'", '"').split()) for line in text.split("\n")[1:]}


def _literals(text: str) -> set[str]:
    """An empty pair of brackets after a name or a bracket is a call, and no value."""
    return {each.replace('"', "'") for each in LITERAL.findall(text.replace(")()", ")"))}
