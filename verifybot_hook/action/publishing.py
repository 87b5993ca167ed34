"""Shows a verdict on GitHub: outputs, annotations and summary always, then what the token allows."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from ..errors import VerifyBotError
from ..records import Report, Verdict
from ..reports import Origin, View, markdown, render, review, wording
from ..reports.escaping import one_line
from ..reports.github import split
from . import job
from .github import BODY_BYTES, ApiError, GitHub, Suggestion
from .trigger import read_trigger

VIEW = View(origin=Origin.ELSEWHERE)
SUGGESTED = "VerifyBot ran this repair, and the failure went away. Commit all of its suggestions together."
OUTSIDE_THE_DIFF = " GitHub takes suggestions only near changed lines, so use the patch in the summary."


def publish_report(report: Report, patch: str, suggestions: Sequence[Suggestion], json_file: Path) -> None:
    counts = {verdict.value: len(wording.having(report, verdict)) for verdict in Verdict}
    job.set_outputs(result=_result(report), functions=len(report.functions), **counts, report=json_file)
    print(render(report, "github", VIEW))
    job.add_summary(markdown.fitted(report, VIEW, markdown.SUMMARY_BYTES, patch))
    # Shards would overwrite each other's comment. The job that merges them posts it.
    if job.given("github-token") and not job.given("shard") and not report.shard:
        with suppress(VerifyBotError):  # A bad event or input is already this report's error.
            _post(report, markdown.fitted(report, VIEW, BODY_BYTES, patch), suggestions)


def _result(report: Report) -> str:
    if report.error is not None:
        return "error"
    if report.blocks:
        return Verdict.FAILED
    worst_first = (Verdict.FAILED, Verdict.REVIEW, Verdict.UNVERIFIED)
    return next((verdict for verdict in worst_first if wording.having(report, verdict)), Verdict.PASSED)


def _post(report: Report, summary: str, suggestions: Sequence[Suggestion]) -> None:
    trigger = read_trigger()
    api_url, repository = os.environ.get("GITHUB_API_URL", ""), os.environ.get("GITHUB_REPOSITORY", "")
    github = GitHub(api_url, repository, job.given("github-token"))
    # Each project of a monorepo gets a check and a comment of its own.
    folder = posixpath.normpath(job.given("working-directory") or ".")
    name = "VerifyBot" if folder == "." else f"VerifyBot ({one_line(folder, 80)})"
    if trigger.head:
        conclusion = "success" if review.is_green(report) else "neutral"
        if report.blocks or report.error:
            conclusion = "failure"
        _, not_yet_shown = split(report)  # The others would appear twice on their lines.
        with _optional("check run", "checks: write"):
            github.post_check_run(
                name, trigger.head, conclusion, review.headline(report), summary, not_yet_shown
            )
    if trigger.number and job.switched_on("comment"):
        with _optional("comment", "pull-requests: write"):
            marker, is_wanted = f"<!-- {quote(name)} -->", review.is_worth_a_comment(report)
            github.put_comment(trigger.number, marker, summary, create=is_wanted)
        if suggestions and trigger.head:
            with _optional("suggestion", "pull-requests: write"):
                github.suggest(trigger.number, trigger.head, SUGGESTED, suggestions)


@contextmanager
def _optional(what: str, permission: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        cure = f" It needs `{permission}`, which a fork never has." if error.status in {403, 404} else ""
        if what == "suggestion" and error.status == 422:
            cure = OUTSIDE_THE_DIFF
        print(f"The {what} was not posted: {error}.{cure} The verdict stands.")
