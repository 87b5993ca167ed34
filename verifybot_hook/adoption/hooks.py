"""VerifyBot's hooks, as an entry in a configuration of pre-commit or prek."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .source import Source

STAGES = {
    "verifybot": ("pre-commit", "pre-merge-commit", "pre-push"),
    "verifybot-commit-msg": ("commit-msg",),
    "verifybot-post-commit": ("post-commit", "post-merge"),
}
ALL_STAGES = [stage for stages in STAGES.values() for stage in stages]
# As in .pre-commit-hooks.yaml, for a `verifybot` that is on PATH.
LOCAL_HOOKS: dict[str, dict[str, Any]] = {
    "verifybot": {"name": "verifybot", "entry": "verifybot check --only-named", "verbose": True},
    "verifybot-commit-msg": {
        "name": "verifybot (declared refactor)",
        "entry": "verifybot commit-msg",
        "verbose": True,
    },
    "verifybot-post-commit": {"name": "verifybot (background check)", "entry": "verifybot post-commit"},
}


def install_arguments() -> list[str]:
    """The arguments with which pre-commit activates the hooks."""
    return ["install", *(word for stage in ALL_STAGES for word in ("-t", stage))]


def entry_for(source: Source | None, hooks: Iterable[str] = STAGES) -> dict[str, Any]:
    """With no repository to name, the hooks run the `verifybot` that is on PATH."""
    if source:
        return {"repo": source.url, "rev": source.rev, "hooks": [{"id": hook} for hook in hooks]}
    return {"repo": "local", "hooks": [_local(hook) for hook in hooks]}


def _local(hook: str) -> dict[str, Any]:
    stages = [*STAGES[hook], *(["manual"] if hook == "verifybot" else [])]
    shared = {"language": "system", "always_run": True, "require_serial": True}
    return {"id": hook, **LOCAL_HOOKS[hook], "stages": stages, **shared}
