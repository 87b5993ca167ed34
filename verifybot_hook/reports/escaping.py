"""Keeps text from code, file names and models as text, wherever it is shown.

Any of our output may end up in a GitHub Actions log, where `::` at the start of a line and `##[`
anywhere are commands. The escapes used are Python's, so a call still means what it did.
"""

from __future__ import annotations


def printable(text: str) -> str:
    """Keeps newlines and tabs. Escapes control, invisible and direction-changing characters."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    lines = text.replace("##[", r"#\x23[").split("\n")
    return "\n".join(line.replace(":", r"\x3a", 1) if line.lstrip()[:2] == "::" else line for line in lines)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(text: str, limit: int = 300) -> str:
    return clipped(printable(" ".join(line.strip() for line in text[: limit + 1].split("\n"))), limit)


def inert_json(value: object) -> str:
    import json

    return json.dumps(value, indent=1).replace("##[", r"#\u0023[")
