"""Checks all uncommitted work when a coding agent ends its turn."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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


class _Work(NamedTuple):
    """What is uncommitted in one repository."""

    root: Path
    folder: Path
    holds: Holds
    fingerprint: str | None


def check_turn(event: TurnEnd, flags: Mapping[str, object], started: float) -> None:
    """The first repository with a failure holds the turn. The rest are checked when it ends again."""
    folders = {root: folder for folder in event.folders if (root := changes.find_root(folder))}
    everywhere = (
        _Work(root, folder, Holds(root, event), fingerprint(root)) for root, folder in folders.items()
    )
    unchecked = [work for work in everywhere if work.fingerprint != work.holds.last_checked]
    messages = []
    for work in unchecked:
        config = _config(work.folder, flags, parts=len(unchecked))
        report = _check(work.root, config, started) if work.fingerprint else Report()
        place = work.root if len(folders) > 1 else None
        if work.holds.decide(work.fingerprint, report):
            print(
                json.dumps(agent_replies.holding(event, report, _saved_reproducers(work.root, report), place))
            )
            return
        messages.append(agent_replies.for_the_user(report, place))
        started = time.monotonic()
    if message := "\n".join(filter(None, messages)):
        if event.dialect is Dialect.CURSOR:  # Its only reply starts another turn. This goes to its log.
            print(message, file=sys.stderr)
        else:
            print(json.dumps({"systemMessage": message}))


def _config(folder: Path, flags: Mapping[str, object], parts: int) -> Config:
    """Only a flag lifts the limit, since it stands beside the time-out in the agent's settings."""
    config = settings.load(folder, flags, budget=BUDGET)
    is_too_long = config.budget > LONGEST_BUDGET and flags.get("budget") is None
    budget = LONGEST_BUDGET if is_too_long else config.budget
    return replace(config, budget=type(budget)(budget / parts))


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
