"""Finds the base commit to compare with, and the commit that line numbers refer to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..changes.fetching import Checkout
from ..errors import VerifyBotError
from ..records import FunctionReport, Report
from .trigger import PULL_REQUESTS, Trigger


def find_base(trigger: Trigger, checkout: Checkout) -> str | None:
    """Fetches the base, and returns it. None means that everything in the checkout is new."""
    head = checkout.commit("HEAD")
    if head is None:
        raise VerifyBotError("the repository has no commit. Add actions/checkout before this step.")
    if trigger.deleted:
        return head
    if trigger.name in {"push", "workflow_dispatch"}:
        return _base_of_push(trigger, checkout, head)
    if not (trigger.base and trigger.head):
        raise VerifyBotError(
            f"the {trigger.name} event names no base and head commits. Check the event file."
        )
    if trigger.name == "merge_group":
        return checkout.fetch(trigger.base)
    parents = checkout.parents(head)
    if parents[1:] == [trigger.head]:
        # GitHub's trial merge. The event's base can be older than the commit that it really merged into.
        with suppress(VerifyBotError):  # The head is needed only to place annotations.
            checkout.fetch(trigger.head)
        return checkout.fetch(parents[0])
    if head != trigger.head and checkout.merge_base(head, checkout.fetch(trigger.head)) != trigger.head:
        raise VerifyBotError(
            "the checkout does not hold this pull request's commits. Use the pull_request event, "
            "and actions/checkout with no `ref`."
        )
    return checkout.merge_base(head, checkout.fetch(trigger.base))


def _base_of_push(trigger: Trigger, checkout: Checkout, head: str) -> str | None:
    if trigger.base and not trigger.forced:
        return checkout.fetch(trigger.base)
    # A new or rebased branch is compared with where it left the default branch.
    if trigger.default_branch and not trigger.on_default_branch:
        return checkout.merge_base(head, checkout.fetch(f"refs/heads/{trigger.default_branch}"))
    if trigger.base:
        with suppress(VerifyBotError):  # After a forced push, the earlier commit may no longer exist.
            return checkout.fetch(trigger.base)
    parents = checkout.parents(head)
    return checkout.fetch(parents[0]) if parents else None


def on_head_lines(report: Report, trigger: Trigger, checkout: Checkout) -> Report:
    """We test the trial merge, but GitHub draws annotations on the pull request's own files."""
    head = trigger.head
    if trigger.name not in PULL_REQUESTS or head is None or head == checkout.commit("HEAD"):
        return report
    line_map = cache(lambda path: checkout.line_map(path, "HEAD", head))

    def moved(function: FunctionReport) -> FunctionReport:
        move = line_map(function.path)
        findings = tuple(replace(f, line=f.line and move(f.line)) for f in function.findings)
        lines_not_run = tuple(map(move, function.lines_not_run))
        return replace(function, line=move(function.line), findings=findings, lines_not_run=lines_not_run)

    notices = tuple(
        replace(n, line=line_map(n.path)(n.line)) if n.path and n.line else n for n in report.notices
    )
    return replace(report, functions=tuple(map(moved, report.functions)), notices=notices)
