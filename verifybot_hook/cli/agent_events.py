"""Reads which files a coding agent has just edited from the event that it sends."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from .. import saved_text
from ..errors import VerifyBotError

CURE = 'Run this after edits only, with an event such as {"tool_input": {"file_path": "app.py"}}.'
PATCH_START = "*** Begin Patch"
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+?)\s*$", re.MULTILINE)


def edited_sources(data: bytes) -> list[Path]:
    """The Python files that exist."""
    try:
        event = json.loads(saved_text.decode(data, "standard input"))
    except (ValueError, RecursionError) as error:
        raise VerifyBotError(f"standard input is not JSON ({error}). {CURE}") from error
    files = [os.path.join(_folder(event), name) for name in _names(event) if name.endswith(".py")]
    return list(dict.fromkeys(Path(file).resolve() for file in files if os.path.isfile(file)))


def _names(event: object) -> list[str]:
    match event:
        # Claude Code and Gemini CLI
        case {"tool_input": {"file_path": str(name)} | {"notebook_path": str(name)}}:
            return [name]
        case {"file_path": str(name)}:  # Cursor
            return [name]
        case {"tool_input": {"command": str(patch) | [*_, str(patch)]}} if PATCH_START in patch:  # Codex
            return PATCHED_FILE.findall(patch)
    raise VerifyBotError(f"the event on standard input names no edited file. {CURE}")


def _folder(event: object) -> str:
    match event:
        case {"cwd": str(folder)} | {"workspace_roots": [str(folder), *_]}:
            return folder
    return ""
