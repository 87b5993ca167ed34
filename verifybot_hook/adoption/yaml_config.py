"""Adds an entry to a YAML configuration of hooks as new lines, so that every existing line stays as it is."""

from __future__ import annotations

from textwrap import indent
from typing import Any

import yaml

from ..errors import VerifyBotError


def with_entry(file: str, text: str, entry: dict[str, Any]) -> str:
    before = load(file, text)
    edited = _inserted(text, entry)
    try:
        intact = yaml.safe_load(edited) == before | {"repos": [*(before.get("repos") or []), entry]}
    except yaml.YAMLError:
        intact = False
    if not intact:
        raise VerifyBotError(
            f"cannot edit {file} safely. Add this under `repos:` yourself:\n{_block(entry, 2)}"
        )
    return edited


def load(file: str, text: str) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        where = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
        line = f" at line {where.line + 1}" if where else ""
        raise VerifyBotError(f"{file} is not valid YAML{line}. Correct it and run again.") from error
    if not isinstance(config, dict) or not isinstance(config.get("repos") or [], list):
        raise VerifyBotError(f"{file} has no list under `repos:`. Try `pre-commit migrate-config`.")
    return config


def _inserted(text: str, entry: dict[str, Any]) -> str:
    top = yaml.compose(text, yaml.SafeLoader)
    pairs = top.value if isinstance(top, yaml.MappingNode) else []
    repos = next((value for key, value in pairs if key.value == "repos"), None)
    if repos is None:
        return f"{text}repos:\n{_block(entry, 2)}"
    start, end = repos.start_mark.index, repos.end_mark.index
    if not isinstance(repos, yaml.SequenceNode) or not repos.value:
        comment, _, rest = text[end:].partition("\n")
        return f"{text[:start].rstrip(' ')}{comment}\n{_block(entry, 2)}{rest}"
    if repos.flow_style:
        last = repos.value[-1].end_mark.index
        flow = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=10_000).strip()
        return f"{text[:last]}, {flow}{text[last:]}"
    # The list ends where the next key begins. Comments just above that key belong to it.
    lines = text[:end].splitlines(keepends=True)
    while lines[-1].startswith("#") or not lines[-1].strip():
        lines.pop()
    head = "".join(lines)
    return head + _block(entry, repos.start_mark.column) + text[len(head) :]


class _IndentedLists(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _block(entry: dict[str, Any], column: int) -> str:
    return indent(yaml.dump([entry], Dumper=_IndentedLists, sort_keys=False), " " * column)
