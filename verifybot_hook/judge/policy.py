"""The one answer to "does this block?"."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..changes import Change
from ..evidence import Failure, Ground, Target, Trust
from .questions import BLOCKING, RULES, Hearing, Rule, Ruling

# A finding that was accepted under one of these kinds is still accepted under its more exact one.
EARLIER_KINDS = {
    "stale-use": ("crash", "undefined-name", "new-exception"),
    "undefined-name": ("crash",),
    "assertion": ("crash", "new-exception"),
    "changed-effect": ("changed-result",),
    "broken-test": ("crash", "new-exception", "changed-result", "hang"),
}


def finding_id(target: Target, kind: str) -> str:
    facts = (target.new.path, target.new.qualname, kind, target.new.ast_hash)
    return hashlib.sha256("\0".join(facts).encode(errors="surrogateescape")).hexdigest()[:12]


@dataclass(frozen=True)
class Policy:
    change: Change
    fail_on: str = "violation"
    accepted: Collection[str] = ()
    tests: str = "block"

    def rule(self, target: Target, failure: Failure) -> Rule:
        """What decides, if nobody has accepted the finding."""
        hearing = self._hearing(target, failure)
        return next((rule for rule in RULES if rule.applies(hearing)), None) or BLOCKING[failure.ground]

    def blocks(self, target: Target, failure: Failure) -> bool:
        return self.rule(target, failure).blocks and not self.accepts(target, failure.kind)

    def ruling(self, target: Target, failure: Failure) -> Ruling:
        """What would block is only advice once it is accepted."""
        ruling = self.rule(target, failure).ruling
        return Ruling.ADVICE if ruling is Ruling.BLOCKS and self.accepts(target, failure.kind) else ruling

    def reports(self, target: Target, failure: Failure) -> bool:
        """A search asks this of each failing input, to spend no time on what would be dropped."""
        hearing = self._hearing(target, failure)
        return not any(rule.applies(hearing) for rule in RULES if rule.ruling is Ruling.DROPPED)

    def is_fault(self, target: Target, failure: Failure) -> bool:
        """Whether it is worth repairing, though it may be too old or too unsure to block a commit."""
        rule = self.rule(target, replace(failure, inherited=False, shown_under=None))
        is_unsure = rule.name in ("suspicion", "prose") and failure.trust is not Trust.GUESSED
        return is_unsure or (rule.blocks and failure.ground is not Ground.CHANGE)

    def refuses_patch(self, target: Target, failure: Failure) -> bool:
        """No intent excuses a crash that our own repair adds."""
        is_crash = failure.ground in (Ground.NEW_CRASH, Ground.REQUEST) and failure.trust is not Trust.GUESSED
        rule = replace(self, fail_on="violation").rule(target, failure)
        return rule.blocks or (is_crash and rule.ruling is Ruling.ADVICE and not failure.inherited)

    def accepts(self, target: Target, kind: str) -> bool:
        kinds = (kind, *EARLIER_KINDS.get(kind, ()))
        return any(finding_id(target, name) in self.accepted for name in kinds)

    def _hearing(self, target: Target, failure: Failure) -> Hearing:
        return Hearing(self.change, target, failure, self.fail_on == "change", self.tests == "advise")
