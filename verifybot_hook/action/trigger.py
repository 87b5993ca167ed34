"""The event that started the workflow."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .. import saved_text
from ..errors import VerifyBotError

PULL_REQUESTS = ("pull_request", "pull_request_target")
EVENTS = (*PULL_REQUESTS, "merge_group", "push", "workflow_dispatch")


@dataclass(frozen=True, kw_only=True)
class Trigger:
    name: str
    base: str | None  # A pull request's or merge group's base, or the commit before a push.
    head: str | None
    number: int | None = None
    title: str = ""
    description: str = ""
    from_fork: bool = False
    forced: bool = False
    deleted: bool = False
    default_branch: str = ""
    on_default_branch: bool = False

    def require_safe(self) -> None:
        if self.name not in EVENTS:
            raise VerifyBotError(
                f"the {self.name} event names no change to check. Use pull_request, merge_group or push."
            )
        if self.name == "pull_request_target" and self.from_fork:
            raise VerifyBotError(
                "refusing to run a fork's code under pull_request_target, where it would run beside this "
                "repository's secrets and a token that can write. Use the pull_request event."
            )


def read_trigger() -> Trigger:
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not name or not path:
        raise VerifyBotError("this is not a GitHub Actions job. Elsewhere, use `verifybot check --base REF`.")
    try:
        payload = json.loads(saved_text.read_text(Path(path)))
    except ValueError as error:
        raise VerifyBotError(f"the event in {path} is not JSON ({error}). Run the job again.") from error

    def get(dotted: str) -> object:
        value = payload
        for key in dotted.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(dotted: str) -> str:
        return str(get(dotted) or "")

    if name in PULL_REQUESTS:
        number = get("pull_request.number")
        source = text("pull_request.head.repo.full_name")  # Empty once a fork is deleted.
        return Trigger(
            name=name,
            base=_commit(text("pull_request.base.sha")),
            head=_commit(text("pull_request.head.sha")),
            number=number if isinstance(number, int) else None,
            title=text("pull_request.title"),
            description=f"{text('pull_request.title')}\n\n{text('pull_request.body')}".strip(),
            from_fork=not source or source != os.environ.get("GITHUB_REPOSITORY"),
        )
    if name == "merge_group":
        return Trigger(
            name=name,
            base=_commit(text("merge_group.base_sha")),
            head=_commit(text("merge_group.head_sha")),
            description=text("merge_group.head_commit.message"),
        )
    default_branch = text("repository.default_branch")
    return Trigger(
        name=name,
        base=_commit(text("before")),
        head=_commit(os.environ.get("GITHUB_SHA", "")),  # `after` is not a commit for an annotated tag.
        description=text("head_commit.message"),
        forced=bool(get("forced")),
        deleted=bool(get("deleted")),
        default_branch=default_branch,
        on_default_branch=(text("ref") or os.environ.get("GITHUB_REF")) == f"refs/heads/{default_branch}",
    )


def _commit(sha: str) -> str | None:
    """None for all zeros, which means no commit, and for anything that git might read as a flag."""
    return sha if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", sha) and sha.strip("0") else None
