"""Files and texts that some code is likely to read: the project's own samples, or ones in its formats."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from posixpath import basename, splitext

from ..changes import Tree

SAMPLE = re.compile(
    r"(?i)(?:^|/)(?:[\w-]*(?:sample|example|fixture|demo)[^/]*|(?:test_?)?data|tests?)(?:/|$)"
)
# Each kind of file, and the words by which code shows that it reads one.
KINDS = {
    ".csv": r"csv", ".tsv": r"tsv", ".json": r"json\b", ".jsonl": r"jsonl", ".yaml": r"yaml", ".yml": r"yaml",
    ".toml": r"toml", ".ini": r"configparser", ".xml": r"xml", ".md": r"markdown|\.md\b", ".log": r"\.log\b",
    ".txt": r"open\(|read_text",
}  # fmt: skip
READS_FILES = re.compile(
    r"\bopen\(|\.(?:read_text|read_bytes|read_csv|r?glob|iterdir|listdir|scandir|walk)\("
)
READING, WRITING = r"(?<![a-z])(?:load|read|import)(?![a-z])", ("save", "write", "dump", "store", "export")
DATE_PARTS = {"%Y": "2025", "YYYY": "2025", "%m": "03", "MM": "03"}
MOST_FILES, LARGEST, LONGEST_IN_A_RECIPE = 4, 20_000, 1500


def sample_files(tree: Tree, source: str) -> list[str]:
    """Small tracked ones. Those of a kind that `source` names come first."""
    paths = [path for path in tree.paths if splitext(path)[1] in KINDS and SAMPLE.search(path)]
    kinds = sorted(KINDS, key=lambda kind: not re.search(KINDS[kind], source))
    paths.sort(key=lambda path: (kinds.index(splitext(path)[1]), len(path)))
    return [path for path in paths[: 4 * MOST_FILES] if 0 < len(tree.read(path) or b"") <= LARGEST][
        :MOST_FILES
    ]


def files_for(tree: Tree, source: str) -> dict[str, str]:
    """Texts by name, for a function that reads files. A kind with no sample gets a made-up one."""
    if not READS_FILES.search(source):
        return {}
    files = {basename(path): tree.text(path) or "" for path in sample_files(tree, source)}
    kinds = [kind for kind in KINDS if re.search(KINDS[kind], source)] or [".txt"]
    columns = list(dict.fromkeys(re.findall(r"""\w\[["'](\w+)["']\]""", source))) or ["a", "b"]
    for kind in (kind for kind in kinds[:2] if not any(name.endswith(kind) for name in files)):
        files[f"a{kind}"] = _made_up(kind, columns)
    return {name: text for name, text in files.items() if len(text) <= LONGEST_IN_A_RECIPE}


def writer_for(reader: str, names: Collection[str]) -> str | None:
    """Of these functions, the one whose name says that it writes what `reader` reads."""
    options = (re.sub(READING, verb, reader, count=1) for verb in WRITING)
    return next((name for name in options if name != reader and name in names), None)


def texts_in_formats(source: str) -> list[str]:
    """In the forms that its code or docstring spells out, such as 2025-03 and 2025-12 for %Y-%m."""
    forms = re.findall(r"%[Yd][-/.%YmdT:HMS]+|YYYY[-/MD]*|\b20\d\d-[-\d]+", source)
    filled = [
        re.sub(r"%\w|YYYY|MM|DD", lambda part: DATE_PARTS.get(part[0], "01"), form) for form in forms[:2]
    ]
    return list(dict.fromkeys([*filled, *(text.replace("03", "12") for text in filled)]))


def _made_up(kind: str, columns: list[str]) -> str:
    if kind in (".csv", ".tsv"):
        separator = "," if kind == ".csv" else "\t"
        return f"{separator.join(columns)}\n{separator.join('1' * len(columns))}\n"
    if kind in (".json", ".jsonl", ".yaml", ".yml"):
        return json.dumps(dict.fromkeys(columns, 1)) + "\n"
    return "".join(f"{column} = 1\n" for column in columns)
