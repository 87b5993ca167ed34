"""Findings that were accepted as intended, in a file that the team commits."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Protocol

from .. import saved_text
from ..errors import VerifyBotError
from .cache import write_atomically

NAME = ".verifybot-accepted"
VERSION = 1
HEADER = f"# Findings accepted with `verifybot accept` (format {VERSION}). Delete a line to take it back."
LONGEST_CALL = 200
_FORMAT = re.compile(r"^#.*verifybot accept.*\(format (\d{1,9})\)", re.MULTILINE)
_ID = re.compile(r"^[ \t]*([0-9a-fA-F]{12})(?!\S)", re.MULTILINE)


class ReadableTree(Protocol):
    """What we need of a `changes.Tree`."""

    @property
    def root(self) -> Path: ...

    def read(self, path: str) -> bytes | None: ...


def accepted_ids(tree: ReadableTree) -> frozenset[str]:
    """The working tree's file counts too, so that accepting takes effect before it is staged."""
    texts = (_text(tree.read(NAME) or b""), _on_disk(tree.root / NAME))
    return frozenset(found.lower() for text in texts for found in _ID.findall(text))


def accept(root: Path, finding_id: str, path: str, qualname: str, kind: str, call: str) -> Path:
    file = root / NAME
    text = _on_disk(file)
    if finding_id in _ID.findall(text):
        return file
    lines = text.rstrip("\n").split("\n") if text.strip() else [HEADER]
    entry = " ".join(f"{finding_id} {path}::{qualname} {kind} {call[:LONGEST_CALL]}".split())
    # In the order of their random ids, so that two branches seldom add at the same place.
    later = (number for number, line in enumerate(lines) if _ID.match(line) and line.strip() > entry)
    lines.insert(next(later, len(lines)), "".join(c if c.isprintable() else "?" for c in entry))
    try:
        write_atomically(file, "\n".join([*lines, ""]).encode())
    except OSError as error:
        raise VerifyBotError(
            f"cannot write {file}: {error.strerror}. Check its folder and the disk."
        ) from error
    return file


def _on_disk(file: Path) -> str:
    return _text(saved_text.read_bytes(file)) if file.is_file() and not file.is_symlink() else ""


def _text(data: bytes) -> str:
    text = saved_text.decode(data, NAME)
    if any(int(version) > VERSION for version in _FORMAT.findall(text)):
        raise VerifyBotError(
            f"{NAME} was written by a newer VerifyBot. Upgrade with `pre-commit autoupdate`."
        )
    return text
