"""Finds templates that still read an attribute which the change removes. They render it as nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..changes import Change, is_test_path
from ..records import Notice

TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".txt", ".xml")
TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")


def left_behind(change: Change) -> Iterator[Notice]:
    """Only for a name that no code spells any more, so that nothing else can provide it."""
    tree = change.new
    if not (change.old and any(path.endswith(TEMPLATES) for path in tree.tracked)):
        return
    for broken in change.removed_attributes():
        code = (path for path in tree.mentioning([broken.word], (".py",)) if not is_test_path(path))
        spelt = re.compile(rf"[.'\"]{broken.word}\b|\b{broken.word}\s*[=:(]")
        if any(spelt.search(tree.text(path) or "") for path in code if "migrations/" not in path):
            continue
        read = re.compile(rf"\b\w*(?:{re.escape(broken.noun)}|object)\.{broken.word}\b")
        for path in tree.mentioning([broken.word], TEMPLATES):
            rows = enumerate((tree.text(path) or "").split("\n"), 1)
            if line := next((line for line, row in rows if any(map(read.search, TAG.findall(row)))), None):
                message = f"This template still reads {broken.name}, which the change removes."
                yield Notice(message=message, path=path, line=line)
