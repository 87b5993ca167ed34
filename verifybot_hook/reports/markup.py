"""Text from code, file names and models, as Markdown that shows just that text."""

from __future__ import annotations

import re

from .escaping import one_line, printable

BREAK = "&#8203;"  # A zero-width space, which stops GitHub from seeing a mention, reference or link.


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit).strip() or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    body = printable(text).rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}\n"


def prose(text: str, limit: int = 500) -> str:
    """Shows as it is written, except that `a name` between backticks is set as code."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", one_line(text, limit).strip())
    return "".join(code(piece, limit) if i % 2 else _escaped(piece) for i, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?i)@|#(?=\d)|\bGH-(?=\d)|:(?=//)|www(?=\.)", rf"\g<0>{BREAK}", text)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def row(*cells: str) -> str:
    """A table is split into cells before code is recognised, so a bar is escaped there too."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n</details>\n"
