"""Finds the files and words by which tests and docs would lead to a function."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..changes import Tree
from ..evidence import Definition

MOST_READ = 200
MOST_HINTS = 60
# What tests call the special methods whose own names they never spell.
SPOKEN = {
    "eq": "equal equality equals", "ne": "unequal inequality", "lt": "comparison ordering sorted",
    "le": "comparison ordering", "gt": "comparison ordering", "ge": "comparison ordering",
    "getitem": "index indexing slice", "contains": "membership", "len": "length", "iter": "iteration",
    "add": "addition", "sub": "subtraction subtract", "mul": "multiply", "truediv": "div divide",
}  # fmt: skip


def name_groups(function: Definition, names: Sequence[str]) -> list[list[str]]:
    """The words that mark a test of it, the most telling first. `names` include its callers'."""
    own = [part.lower().strip("_") for part in reversed(function.qualname.split("."))]
    groups = [[function.name.lower(), own[0]], own[1:], *([name.lower()] for name in names)]
    if own[1:] and function.name.endswith("__"):
        groups[0] += SPOKEN.get(own[0], "").split()
        groups.insert(0, own[1:])
    return groups


def hints(function: Definition) -> list[str]:
    """The parts of its name, and the words in its strings."""
    parts = re.findall(r"[A-Z]?[a-z]{3,}", f"{function.module.partition('.')[2]} {function.qualname}")
    pairs = [f"{first}_{second}" for first, second in itertools.pairwise(parts)]
    body = re.sub(r"(?s)\"\"\".*?\"\"\"|#[^\n]*", "", function.source)
    texts = [text for _, text in re.findall(r"(['\"])([^'\"\n]{2,30})\1", body)]
    words = [*parts, *pairs, *re.findall(r"[^\W\d]\w+", " ".join(texts))]
    return list(dict.fromkeys(word.lower() for word in words))[:MOST_HINTS]


def by_name(tree: Tree, paths: Sequence[str], names: Sequence[str], function: Definition) -> list[str]:
    """Files that use the function's own name come before those that use a caller's."""
    stem = function.module.rpartition(".")[2].strip("_")

    def score(path: str) -> tuple[float, ...]:
        text = tree.text(path) or ""
        counts = [len(re.findall(rf"{re.escape(name)}\b", text)) for name in names[:8]]
        return (
            bool(counts[0]),
            stem in path and any(counts),
            sum(min(c, 30) / (1 + rank) for rank, c in enumerate(counts)),
        )

    paths = sorted(paths, key=lambda path: stem not in path)[:MOST_READ]
    tree.preload(paths)
    scores = {path: score(path) for path in paths}
    return sorted((path for path in scores if any(scores[path])), key=scores.__getitem__, reverse=True)


def by_likeness(tree: Tree, paths: Sequence[str], words: Collection[str]) -> list[str]:
    """Files that share rare words with the function come first."""
    paths = sorted(paths, key=lambda path: not any(word in path for word in words))[:MOST_READ]
    tree.preload(paths)
    texts = {path: f"{path} {tree.text(path) or ''}".lower() for path in paths}
    shared = {path: [word for word in words if word in text] for path, text in texts.items()}
    spread = Counter(word for each in shared.values() for word in each)
    scores = {path: sum((1 + (word in path)) / spread[word] for word in shared[path]) for path in paths}
    return sorted(paths, key=scores.__getitem__, reverse=True)
