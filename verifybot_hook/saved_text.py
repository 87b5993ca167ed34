"""Reads a text file as people's editors and shells save it. Python source is for `decode_source`."""

from __future__ import annotations

import io
from json import detect_encoding  # It tells UTF-8 from the UTF-16 that `>` writes in Windows PowerShell.
from pathlib import Path

from .errors import VerifyBotError


def text_of(data: bytes, errors: str = "replace") -> str:
    """With plain newlines and no byte-order mark."""
    return io.TextIOWrapper(io.BytesIO(data), detect_encoding(data), errors).read()


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise VerifyBotError(f"cannot read {path}: {error.strerror}. Check the path.") from error


def decode(data: bytes, name: object) -> str:
    """For a file in which every character counts."""
    try:
        text = text_of(data, "strict")
    except UnicodeDecodeError as error:
        raise VerifyBotError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise VerifyBotError(f"{name} is binary, not text. Check the path, or save it as UTF-8.")
    return text


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
