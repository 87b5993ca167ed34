"""The Action's steps. They share a folder, and only `publish` decides the exit status."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import api, changes, saved_text, settings
from ..changes.fetching import Checkout, git_settings
from ..config import Config
from ..errors import VerifyBotError
from ..interpreters import find_interpreter
from ..judge import declares_refactor
from ..records import Notice, Report, Verdict
from ..reports import View, render
from ..reports.json import parse
from ..reports.merging import merge_files
from ..reports.wording import having
from . import job, map_cache
from .base import find_base, on_head_lines
from .publishing import publish_report
from .trigger import read_trigger

REPORT, PATCH, SUGGESTIONS = "report.json", "repair.patch", "suggestions.json"
SETTING_INPUTS = ("model", "python", "fail-on", "budget", "shard", "pass-env", "allow-connect")


def prepare(folder: Path) -> int:
    """Has the token, and runs none of the project's code."""
    with _error_as_report(folder):
        trigger = read_trigger()
        trigger.require_safe()
        checkout = Checkout(_root(), os.environ.get("GITHUB_SERVER_URL", ""), job.given("github-token"))
        job.set_outputs(base=find_base(trigger, checkout) or "")
        job.set_outputs(**map_cache.outputs(trigger, _root()))
    return 0


def test(folder: Path) -> int:
    """Runs the project's code, and has no token."""
    if (folder / REPORT).exists():
        return 0
    with _error_as_report(folder):
        for name in ("comment", "suggest-fixes"):
            job.switched_on(name)  # A typo should be reported now, not after the whole budget.
        flags = _flags()
        if job.given("reports"):
            _save(merge_files([Path(job.given("reports"))], flags.get("fail_on")), folder)
        else:
            _test_change(_config(flags), folder)
    return 0


def publish(folder: Path) -> int:
    if not (folder / REPORT).exists():
        _save(Report(error="an earlier step of the Action failed. Its log says why."), folder)
    report = parse(saved_text.read_text(folder / REPORT), REPORT)
    patch = (folder / PATCH).read_text("utf-8") if (folder / PATCH).exists() else ""
    suggestions = json.loads((folder / SUGGESTIONS).read_bytes()) if (folder / SUGGESTIONS).exists() else []
    # Each shard's file has its own name, so that they can be downloaded into one folder.
    name = "verifybot-{}-of-{}.json".format(*report.shard) if report.shard else "verifybot.json"
    publish_report(report, patch, suggestions, (folder / REPORT).replace(folder / name))
    return 2 if report.error is not None else int(report.blocks)


def warm(folder: Path) -> int:
    """Completes the test map, with the interpreter, variables and services that the check had."""
    root, config = _root(), _config(_flags())
    python = config.python
    if python is None and "python" in settings.find_values(Path.cwd()):
        # Without a flag, the command would take the one in pyproject.toml.
        python = str(find_interpreter(root, None, Path.cwd().relative_to(root).as_posix()).path)
    arguments = [
        f"--budget={config.budget}",
        f"--pass-env={','.join(config.pass_env)}",
        f"--allow-connect={','.join(config.allow_connect)}",
        *([f"--python={python}"] if python else []),
    ]
    command = [sys.executable, "-I", "-m", "verifybot_hook", "warm", *arguments]
    return subprocess.run(command, check=False).returncode if config.cache else 0


def _flags() -> dict[str, Any]:
    return {
        settings.BY_KEY[name].field: settings.BY_KEY[name].read(job.given(name), f"the input {name}")
        for name in SETTING_INPUTS
        if job.given(name)
    }


def _config(flags: dict[str, Any]) -> Config:
    config = settings.load(Path.cwd(), flags)
    if "python" not in flags and not os.environ.get(settings.BY_KEY["python"].variable):
        # An interpreter starts unconfined, so a pull request's pyproject.toml may not choose it.
        config = replace(config, python=None)
    # It may not choose the job's secrets and services for its code either.
    return replace(config, pass_env=flags.get("pass_env", ()), allow_connect=flags.get("allow_connect", ()))


def _test_change(config: Config, folder: Path) -> None:
    trigger = read_trigger()
    trigger.require_safe()
    if key := job.given("groq-api-key"):
        os.environ["GROQ_API_KEY"] = key
    root = _root()
    base, refactor = job.given("base") or None, declares_refactor(trigger.title)
    change = changes.between(Path.cwd(), config, base, "HEAD")
    change = replace(_inside(change, Path.cwd().relative_to(root)), description=trigger.description)
    report = api.run(change, config, refactor=refactor, base=base)
    report = replace(report, notices=(*report.notices, *_changed_settings(change)))
    report = on_head_lines(report, trigger, Checkout(root))
    _save(report, folder)  # Now, so that no trouble in the repair can lose the verdict.
    if job.switched_on("suggest-fixes"):
        _suggest_fixes(change, replace(config, fail_on="change") if refactor else config, report, folder)


def _suggest_fixes(change: changes.Change, config: Config, report: Report, folder: Path) -> None:
    failed = {(function.path, function.qualname) for function in having(report, Verdict.FAILED)}
    targets = tuple(target for target in change.targets if (target.new.path, target.new.qualname) in failed)
    if not targets:
        return
    from ..fix import repair
    from .suggestions import suggestions_for

    try:
        outcome = repair(replace(change, targets=targets), config)
    except VerifyBotError as error:
        problem = f"the search for a repair failed: {error}"
    else:
        (folder / PATCH).write_bytes(outcome.patch.encode(errors="replace"))
        if head := read_trigger().head:
            suggestions = suggestions_for(outcome.texts, change.new, Checkout(change.root), head)
            (folder / SUGGESTIONS).write_text(json.dumps(suggestions))
        report = replace(report, usage=(*report.usage, *outcome.usage))
        problem = "" if outcome.patch else "no verified repair was found"
    if problem:
        report = replace(report, notices=(*report.notices, Notice(message=problem)))
    _save(report, folder)


def _root() -> Path:
    root = changes.find_root(Path.cwd())
    if root is None:
        raise VerifyBotError("there is no git repository here. Add actions/checkout before this step.")
    # In a `container:` job the checkout has another owner, and git refuses it unless told.
    os.environ.update(git_settings("safe.directory", root.as_posix()))
    return root


def _inside(change: changes.Change, folder: Path) -> changes.Change:
    return replace(
        change,
        targets=tuple(target for target in change.targets if Path(target.new.path).is_relative_to(folder)),
        settled=tuple(function for function in change.settled if Path(function.path).is_relative_to(folder)),
    )


def _changed_settings(change: changes.Change) -> Iterator[Notice]:
    """A pull request is checked with its own settings, so a reviewer must hear when it edits them."""

    def table(tree: changes.Tree, path: str) -> object:
        try:
            return tomllib.loads(saved_text.decode(tree.read(path) or b"", path))["tool"]["verifybot"]
        except (VerifyBotError, ValueError, LookupError, TypeError):
            return None

    for path in change.changed_paths:
        if (
            change.old
            and Path(path).name == "pyproject.toml"
            and table(change.old, path) != table(change.new, path)
        ):
            yield Notice(
                message="this change edits [tool.verifybot], and was checked as it now says", path=path
            )


def _save(report: Report, folder: Path) -> None:
    (folder / REPORT).write_text(render(report, "json", View()), encoding="utf-8")


@contextmanager
def _error_as_report(folder: Path) -> Iterator[None]:
    """An error is published like a verdict, or an earlier run's comment would stand."""
    try:
        yield
    except VerifyBotError as error:
        _save(Report(error=str(error)), folder)
