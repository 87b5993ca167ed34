"""What blocks, and the verdict that follows. Plain functions of data."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection

from .evidence import Evidence, Failure, Ground, Target, Trust
from .records import Finding, FunctionReport, Verdict


def declares_refactor(title: str) -> bool:
    return re.match(r"\s*(refactor|perf|style)(\([^)\n]*\))?:", title, re.IGNORECASE) is not None


def finding_id(target: Target, kind: str) -> str:
    facts = (target.new.path, target.new.qualname, kind, target.new.ast_hash)
    return hashlib.sha256("\0".join(facts).encode(errors="surrogateescape")).hexdigest()[:12]


def why_advice(failure: Failure, fail_on: str) -> str | None:
    """None if the failure blocks. An empty string where its message already says enough."""
    if failure.shown_under:
        return f"see {failure.shown_under}"
    if failure.inherited:
        return "the old code did this too"
    if failure.excuse:
        return failure.excuse
    if failure.ground is Ground.SUSPICION or (failure.ground is Ground.CHANGE and fail_on != "change"):
        return ""
    if failure.trust is Trust.GUESSED and failure.ground is not Ground.ALWAYS_WRONG:
        return "the input is a guess"
    return None


def judge(target: Target, evidence: Evidence, fail_on: str, accepted: Collection[str]) -> FunctionReport:
    findings = [_finding(target, failure, fail_on, accepted) for failure in evidence.failures]
    findings.sort(key=lambda finding: not finding.blocking)
    reason = None
    if any(finding.blocking for finding in findings):
        verdict = Verdict.FAILED
    elif any(not finding.accepted for finding in findings):
        verdict = Verdict.REVIEW
    else:
        reason = None if findings else _why_unverified(target, evidence)
        verdict = Verdict.UNVERIFIED if reason else Verdict.PASSED
    return FunctionReport(
        path=target.new.path,
        qualname=target.new.qualname,
        line=target.new.line,
        verdict=verdict,
        reason=reason,
        properties=evidence.properties,
        findings=tuple(findings),
        changed_lines=len(evidence.lines_wanted),
        changed_lines_run=len(evidence.lines_wanted & evidence.lines_run),
        confidence=evidence.confidence,
        notes=evidence.notes,
    )


def _finding(target: Target, failure: Failure, fail_on: str, accepted: Collection[str]) -> Finding:
    identity, note = finding_id(target, failure.kind), why_advice(failure, fail_on)
    return Finding(
        id=identity,
        kind=failure.kind,
        blocking=note is None and identity not in accepted,
        call=failure.call,
        reproduce=failure.reproduce,
        message=failure.message,
        before=failure.before,
        now=failure.now,
        line=failure.line,
        note=note or None,
        accepted=identity in accepted,
        test=failure.test,
        shown_under=failure.shown_under,
    )


def _why_unverified(target: Target, evidence: Evidence) -> str | None:
    if evidence.unsettled:
        return "something looked wrong, and there was no time to prove it; raise --budget"
    if evidence.obstacle:
        return evidence.obstacle
    if missed := sorted(evidence.lines_wanted - evidence.lines_run):
        lines = ", ".join(map(str, missed[:5])) + ", ..." * (len(missed) > 5)
        place = f"lines {lines}" if len(missed) > 1 else f"line {lines}"
        if evidence.cut_short:
            return f"no input reached {place}; raise --budget"
        if evidence.tests:
            return f"its tests pass, but none reaches {place}; extend one so that it does"
        return f"no input reached {place}; add a test or a doctest that does"
    if target.new.is_function and not any(each.inputs for each in evidence.properties):
        return "nothing could be checked; add an annotation, a doctest or a test"
    return None
