"""A verified repair as suggestions, which GitHub lets the author commit with a click."""

from __future__ import annotations

from itertools import pairwise

from ..changes import Tree
from ..changes.fetching import Checkout
from ..fix import patches
from ..reports.markup import fenced
from .github import Suggestion


def suggestions_for(texts: patches.Texts, tree: Tree, checkout: Checkout, head: str) -> list[Suggestion]:
    """All of the repair or none, since only the whole was verified. Its lines are those of `head`."""
    found: list[Suggestion] = []
    for path, text in texts.items():
        old, new = patches.lines_of(tree.text(path) or ""), patches.lines_of(text)
        at_head, move = checkout.lines(path, head), checkout.line_map(path, "HEAD", head)
        tested = checkout.lines(path, "HEAD")
        for start, end, first, last in patches.hunks(old, new):
            if start == end and start:  # A suggestion must replace a line, so it takes a neighbour along.
                start, first = start - 1, first - 1
            elif start == end:
                end, last = end + 1, last + 1
            lines, replacement = range(move(start + 1), move(end) + 1), "".join(new[first:last])
            body = fenced(replacement, "suggestion") if last > first else "```suggestion\n```\n"
            is_at_head = at_head[lines.start - 1 : lines.stop - 1] == tested[start:end] != []
            is_exact = last == first or f"suggestion\n{replacement}`" in body  # Nothing had to be escaped.
            if not (is_at_head and is_exact):
                return []
            found.append(Suggestion(path=path, first_line=lines.start, last_line=lines[-1], body=body))
    overlap = any(a["path"] == b["path"] and a["last_line"] >= b["first_line"] for a, b in pairwise(found))
    return [] if overlap else found
