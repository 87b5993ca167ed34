"""Reads a coding agent's event: it has edited files, it is ending its turn, or neither."""

from __future__ import annotations

import json
import os
import re
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from .. import saved_text
from ..errors import VerifyBotError

CURE = 'Give it an agent\'s event, such as {"tool_input": {"file_path": "app.py"}}.'
AFTER_TOOL = ("PostToolUse", "postToolUse", "AfterTool", "afterFileEdit")
TURN_ENDS = ("Stop", "SubagentStop", "stop", "subagentStop", "AfterAgent")
EDITING_TOOL = re.compile("edit|write|create|replace|patch", re.IGNORECASE)
PATCH_START = "*** Begin Patch"
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+?)\s*$", re.MULTILINE)

Json = dict[str, Any]


class Dialect(Enum):
    """The form of reply that an agent reads."""

    CLAUDE = auto()  # Codex's too.
    COPILOT = auto()
    CURSOR = auto()
    GEMINI = auto()


class Edited(NamedTuple):
    files: list[Path]  # Python files that exist.


class TurnEnd(NamedTuple):
    name: str
    dialect: Dialect
    folders: list[Path]  # A workspace may have several.
    conversation: str
    times_held: int  # At least so often, by any hook. Most agents say only whether it was held at all.

    @property
    def is_subagent(self) -> bool:
        return self.name.lower() == "subagentstop"


def read_event(data: bytes) -> Edited | TurnEnd | None:
    """None if there is nothing to check."""
    try:
        event = json.loads(saved_text.decode(data, "standard input"))
    except (ValueError, RecursionError) as error:
        raise VerifyBotError(f"standard input is not JSON ({error}). {CURE}") from error
    if not isinstance(event, dict):
        raise VerifyBotError(f"standard input is not a JSON object. {CURE}")
    name = event.get("hook_event_name") or event.get("hookEventName")
    if name in TURN_ENDS:
        return _turn_end(name, event)
    if name and name not in AFTER_TOOL:
        return None
    named = [os.path.join(_folders(event)[0], path) for path in _edited_paths(event) if path.endswith(".py")]
    files = list(dict.fromkeys(Path(file).resolve() for file in named if os.path.isfile(file)))
    return Edited(files) if files else None


def _turn_end(name: str, event: Json) -> TurnEnd | None:
    was_interrupted = event.get("status") in ("aborted", "error")
    cannot_edit = event.get("permission_mode") == "plan"
    folders = [Path(folder).resolve() for folder in _folders(event) if os.path.isdir(folder)]
    if was_interrupted or cannot_edit or not folders:
        return None
    ids = (event.get(key) for key in ("session_id", "sessionId", "conversation_id", "agent_id"))
    loops = event.get("loop_count")
    return TurnEnd(
        name=name,
        dialect=_dialect(name, event),
        folders=folders,
        conversation=" ".join(str(part) for part in ids if part),
        times_held=loops if isinstance(loops, int) else int(bool(event.get("stop_hook_active"))),
    )


def _dialect(name: str, event: Json) -> Dialect:
    """The event decides, not a flag, because Copilot also runs the hooks in Claude Code's settings."""
    if name == "AfterAgent":
        return Dialect.GEMINI
    if name in ("stop", "subagentStop"):
        return Dialect.CURSOR
    return Dialect.COPILOT if "timestamp" in event or "hookEventName" in event else Dialect.CLAUDE


def _edited_paths(event: Json) -> list[str]:
    tool_input = event.get("tool_input", event)  # Cursor's `afterFileEdit` has the path at the top.
    match tool_input:
        case {"command": str(patch) | [*_, str(patch)]} | {"input": str(patch)} if PATCH_START in patch:
            return PATCHED_FILE.findall(patch)
    # Copilot ignores matchers, and a tool that only reads names its file in the same way.
    if "tool_name" in event and not EDITING_TOOL.search(str(event["tool_name"])):
        return []
    return _paths_in(tool_input)


def _paths_in(value: object) -> list[str]:
    match value:
        case {"file_path": str(path)} | {"filePath": str(path)} | str(path):
            return [path]
        case {"files": list(entries)} | {"replacements": list(entries)}:
            return [path for entry in entries for path in _paths_in(entry)]
    return []


def _folders(event: Json) -> list[str]:
    match event:
        case {"cwd": str(folder)} if folder:
            return [folder]
        case {"workspace_roots": [str(), *_] as folders}:
            return list(map(str, folders))
    return ["."]
