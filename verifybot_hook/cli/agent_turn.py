"""Checks all uncommitted work when a coding agent ends its turn."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import changes, settings
from ..adoption.agents import TURN_TIMEOUT
from ..changes.uncommitted import fingerprint
from ..config import Config, DefaultBudget
from ..records import Report, Verdict
from ..reports import wording
from . import agent_replies
from .agent_events import Dialect, TurnEnd
from .agent_holds import Holds

BUDGET = DefaultBudget(25)  # Below the budget from which deeper rounds and mutants run.
LONGEST_BUDGET = TURN_TIMEOUT * 0.75  # An agent discards the reply of a hook that overruns.


def check_turn(event: TurnEnd, flags: Mapping[str, object], started: float) -> None:
    root = changes.find_root(event.folder)
    if root is None:
        return
    holds, tree = Holds(root, event), fingerprint(root)
    if tree == holds.last_checked:
        return
    report = _check(root, _config(event.folder, flags), started) if tree else Report()
    if holds.decide(tree, report):
        print(json.dumps(agent_replies.holding(event, report, _saved_reproducers(root, report))))
    elif message := agent_replies.for_the_user(report):
        if event.dialect is Dialect.CURSOR:  # Its only reply starts another turn. This goes to its log.
            print(message, file=sys.stderr)
        else:
            print(json.dumps({"systemMessage": message}))


def _config(folder: Path, flags: Mapping[str, object]) -> Config:
    """Only a flag lifts the limit, since it stands beside the time-out in the agent's settings."""
    config = settings.load(folder, flags, budget=BUDGET)
    is_too_long = config.budget > LONGEST_BUDGET and flags.get("budget") is None
    return replace(config, budget=LONGEST_BUDGET) if is_too_long else config


def _saved_reproducers(root: Path, report: Report) -> dict[str, Path]:
    """By finding. With its helpers written out, a reproducer is too long for a reply."""
    folder, scripts = changes.store_folder(root) / "reproducers", {}
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for function in wording.having(report, Verdict.FAILED):
            for finding in wording.open_findings(function)[:1]:
                script = folder / f"{finding.id}.py"
                script.write_text(finding.reproduce, "utf-8", "backslashreplace")
                scripts[finding.id] = script
    return scripts


def _check(root: Path, config: Config, started: float) -> Report:
    """The imports are here, since a turn that changed nothing needs neither."""
    from .. import api
    from ..background.process import Background

    if config.fail_on == "never":
        return Report()
    with Background(changes.store_folder(root)).paused():
        return api.run(replace(changes.worktree(root, config), ends_a_turn=True), config, started=started)
