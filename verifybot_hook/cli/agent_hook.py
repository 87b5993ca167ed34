"""For a coding agent's after-edit hook. Reads the event as JSON on standard input, checks the edited
file's uncommitted changes, and on a violation says what is wrong on standard error and exits 2."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import api, changes, gaming, saved_text, settings
from ..errors import VerifyBotError
from ..records import Report, Verdict
from ..reports import wording
from ..reports.escaping import one_line
from .options import add_settings

EXAMPLES = """\
echo '{"tool_input": {"file_path": "shop/pricing.py"}}' | verifybot agent-hook"""
ERROR_STATUS = 1  # To the agent, 2 means that its edit is wrong.
VIOLATION = 2
BUDGET = 4.0
MOST_FUNCTIONS = 3
ADVICE = (
    "Repair the cause in the code. Do not edit tests, examples or annotations, or special-case the input."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "python", "budget", "fail-on", "include", "exclude", "cache", "model", "base-url")


def run(args: argparse.Namespace) -> int:
    file = _edited_file(sys.stdin.buffer.read() if sys.stdin else b"")
    if file is None:
        return 0
    # The agent is a model already, and is waiting.
    config = settings.load(file.parent, vars(args), budget=BUDGET, model="off")
    root = changes.find_root(file.parent)
    path = file.relative_to(root).as_posix() if root else file.name
    if root is None:
        lines = [] if changes.is_test_path(path) else list(_faults(api.verify(file, config=config)))
    elif changes.is_test_path(path):
        signs = gaming.signs(changes.worktree(root, config))
        lines = [f"{wording.place_of(sign)}: {sign.message}" for sign in signs if sign.path == path]
    else:
        change = changes.worktree(root, config, [path])
        report = api.run(change, config) if path in change.changed_paths else Report()
        lines = list(_faults(report))
        lines += [f"{wording.place_of(sign)}: {sign.message}" for sign in report.notices if sign.path == path]
    if not lines or config.fail_on == "never":
        return 0
    print(*(one_line(line, 400) for line in lines), ADVICE, sep="\n", file=sys.stderr)
    return VIOLATION


def _edited_file(data: bytes) -> Path | None:
    """None if the event is not about a Python file that exists."""
    shape = 'Send an event such as {"tool_input": {"file_path": "app.py"}}.'
    try:
        event = json.loads(saved_text.decode(data, "standard input"))
    except (ValueError, RecursionError) as error:
        raise VerifyBotError(f"standard input is not JSON ({error}). {shape}") from error
    if not isinstance(event, dict):
        raise VerifyBotError(f"standard input is not a JSON object. {shape}")
    match event:
        case {"tool_input": {"file_path": str(name)}} if name.endswith(".py"):
            file = os.path.join(event["cwd"] if isinstance(event.get("cwd"), str) else "", name)
            return Path(file).resolve() if os.path.isfile(file) else None
    return None


def _faults(report: Report) -> Iterator[str]:
    for function in wording.having(report, Verdict.UNVERIFIED):
        if report.fail_on == "unverified" or (function.reason or "").startswith("syntax error"):
            yield f"{function.path}:{function.line}: {function.reason}"
    failed = wording.having(report, Verdict.FAILED)
    for function in failed[:MOST_FUNCTIONS]:
        finding = wording.open_findings(function)[0]
        place = f"{function.path}:{finding.line or function.line}"
        yield f"{place} {function.qualname}: {wording.message_of(finding)}"
        yield from wording.session(finding)[-8:]
    if others := failed[MOST_FUNCTIONS:]:
        yield f"These fail too: {', '.join(function.qualname for function in others)}"
