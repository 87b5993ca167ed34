"""`check` and `verify`, for Python callers and for the command line."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from . import changes, pipeline, settings
from .config import Config
from .errors import VerifyBotError
from .records import Event, Finished, Report

VERIFY_BUDGET = 60.0  # Nobody is waiting on a commit, and whole files hold more functions than a change.

Listener = Callable[[Event], object]
PathLike = str | os.PathLike[str]


def check(
    files: Iterable[PathLike] = (),
    *,
    base: str | None = None,
    worktree: bool = False,
    cwd: PathLike = ".",
    config: Config | None = None,
    on_event: Listener | None = None,
    only_named: bool = False,
    on_progress: Callable[[str], object] | None = None,
    started: float | None = None,
) -> Report:
    """Check the staged changes, the commits since `base`, or with `worktree` all uncommitted work.

    With no `config`, the settings are those of the environment and of the project's pyproject.toml.
    With `only_named`, no `files` means only what the change deletes, as when pre-commit excludes them all.
    `on_progress` is told what is being run, from any thread. The budget counts from `started`, a reading
    of `time.monotonic`. Raises VerifyBotError if the job cannot be done.
    """
    started, folder = started or time.monotonic(), _folder(cwd)
    config = settings.validated(config) if config else settings.load(folder)
    names = _names(files) or ([] if only_named else None)
    if base is not None and worktree:
        raise VerifyBotError("base and worktree choose different changes. Use one of them.")
    if base is not None:
        change = changes.since(folder, config, base, names)
    elif worktree:
        change = changes.worktree(folder, config, names)
    else:
        change = changes.staged(folder, config, names)
    base = base or os.environ.get("PRE_COMMIT_FROM_REF")
    return run(change, config, on_event, on_progress, base=base, started=started)


def verify(
    targets: PathLike | Iterable[PathLike],
    *,
    cwd: PathLike = ".",
    config: Config | None = None,
    on_event: Listener | None = None,
    on_progress: Callable[[str], object] | None = None,
) -> Report:
    """Check files, folders or single functions (`PATH::NAME`) as they are, with no history."""
    started, folder = time.monotonic(), _folder(cwd)
    config = settings.validated(config) if config else settings.load(folder, budget=VERIFY_BUDGET)
    names = _names(targets)
    if not names:
        raise VerifyBotError("there is nothing to verify. Name a file, a folder or PATH::NAME.")
    return run(changes.named(folder, config, names), config, on_event, on_progress, started=started)


def run(
    change: changes.Change,
    config: Config,
    on_event: Listener | None = None,
    on_progress: Callable[[str], object] | None = None,
    *,
    refactor: bool = False,
    base: str | None = None,
    started: float | None = None,
) -> Report:
    """Drive the pipeline to its end. A declared `refactor` adds changed behaviour to what blocks.

    The budget counts from `started`, if that is given.
    """
    report, used = Report(), replace(config, fail_on="change") if refactor else config
    for event in pipeline.run(change, used, started or time.monotonic(), on_progress or str):
        if isinstance(event, Finished):
            fail_on = event.report.fail_on if config.fail_on == "violation" else config.fail_on
            report = replace(event.report, fail_on=fail_on, base=base)
            event = Finished(report)
        if on_event:
            on_event(event)
    return report


def _folder(cwd: PathLike) -> Path:
    if not os.path.isdir(cwd):
        raise VerifyBotError(f"{os.fspath(cwd)} is not a folder. Check the path.")
    return Path(cwd).resolve()


def _names(paths: PathLike | Iterable[PathLike]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
