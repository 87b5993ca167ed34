"""One report on all the commits that are not pushed."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from .. import changes
from ..changes import history
from ..config import Config
from ..records import FunctionReport, Notice, Report, TestCount, Verdict
from ..reports.causes import BUDGET_ADVICE
from ..reports.wording import plural
from . import findings
from .jobs import Queue
from .process import Background

SERVICE_ADVICE = re.compile(r"name [a-z ]+ in `allow-connect`")


def status(root: Path, config: Config, queue: Queue) -> Report:
    commits = history.unpushed(root)
    related = findings.jobs_for(commits, queue.jobs())
    by_commit = {job.commit: job for job in related}
    jobs = [by_commit[commit.id] for commit in commits if commit.id in by_commit]
    reports = [findings.report_of(job) for job in jobs]

    # The newest commit that touches a function speaks for it, unless an older finding still stands.
    functions: dict[tuple[str, str], FunctionReport] = {}
    for function in (function for report in reports for function in report.functions):
        shown = _without_findings(_with_cure(function, config))
        functions.setdefault((function.path, function.qualname), shown)
    for _, function in findings.standing(root, config, related, "HEAD"):
        functions[function.path, function.qualname] = function

    waiting, unqueued = sum(not job.is_done for job in jobs), len(commits) - len(jobs)
    failed = {job.commit: report.error for job, report in zip(jobs, reports, strict=True) if report.error}
    left = waiting + unqueued + len(failed)
    notices = [
        _progress(
            len(commits), waiting, unqueued, bool(Background(changes.store_folder(root)).owner.process)
        ),
        *(f"Commit {commit[:7]} could not be checked: {error}" for commit, error in failed.items()),
    ]
    return Report(
        functions=tuple(function for _, function in sorted(functions.items())),
        notices=tuple(Notice(message=message) for message in notices),
        seconds=sum(job.seconds_spent for job in jobs),
        fail_on="never" if config.fail_on == "never" else "violation",
        tests=TestCount(
            run=sum(report.tests.run for report in reports), left=sum(report.tests.left for report in reports)
        ),
        unchecked=(
            *([plural(left, "commit")] if left else []),
            *dict.fromkeys(part for report in reports for part in report.unchecked),
        ),
    )


def _with_cure(function: FunctionReport, config: Config) -> FunctionReport:
    """The background check has a budget of its own, and gets no service even if it is named."""
    reason = function.reason and function.reason.replace(BUDGET_ADVICE, "raise deep-budget")
    if reason and config.allow_connect:
        reason = SERVICE_ADVICE.sub("services are reached only at the commit and the push", reason)
    return replace(function, reason=reason)


def _without_findings(function: FunctionReport) -> FunctionReport:
    """For one whose findings no longer stand. What stopped a failing function's checks is not known."""
    if function.verdict is Verdict.FAILED:
        reason = "what was found in it has been repaired or accepted"
        return replace(function, verdict=Verdict.SKIPPED, reason=reason, findings=())
    verdict = Verdict.PASSED if function.verdict is Verdict.REVIEW else function.verdict
    return replace(function, verdict=verdict, findings=())


def _progress(commits: int, waiting: int, unqueued: int, is_running: bool) -> str:
    if not commits:
        return "Every commit is pushed."
    sentences = [f"{commits - waiting - unqueued} of {plural(commits, 'unpushed commit')} checked."]
    if waiting and is_running:
        sentences.append(f"The background check is at work on {waiting}.")
    elif waiting:
        sentences.append(f"The background check is stopped; `verifybot status --wait` finishes {waiting}.")
    if unqueued:
        sentences.append(f"{unqueued} came without the post-commit hook; the push will check them.")
    return " ".join(sentences)
