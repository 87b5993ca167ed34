"""Reads a text file as people's editors and shells save it."""

from __future__ import annotations

import codecs
from pathlib import Path

from .errors import VerifyBotError


def encoding_of(data: bytes) -> str:
    """The codec that decodes `data`, and writes the same kind of byte-order mark back."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"  # What `>` writes in Windows PowerShell.
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise VerifyBotError(f"cannot read {path}: {error.strerror}. Check the path.") from error


def decode(data: bytes, name: object) -> str:
    """The text with plain newlines and no byte-order mark."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        raise VerifyBotError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise VerifyBotError(f"{name} is binary, or UTF-16 with no byte-order mark. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
