"""Turns a target's evidence into its findings and its verdict."""

from __future__ import annotations

import re

from ..evidence import Evidence, Failure, Target
from ..listing import first_few
from ..records import Finding, FunctionReport, Verdict
from .policy import Policy, finding_id
from .questions import Rule, Ruling

LINES_NAMED = 5


def declares_refactor(title: str) -> bool:
    return re.match(r"\s*(refactor|perf|style)(\([^)\n]*\))?:", title, re.IGNORECASE) is not None


def judge(target: Target, evidence: Evidence, policy: Policy) -> FunctionReport:
    ruled = [(failure, policy.rule(target, failure)) for failure in evidence.failures]
    findings = [_finding(target, *pair, policy) for pair in ruled if pair[1].ruling > Ruling.NOT_RUN]
    findings.sort(key=lambda finding: not finding.blocking)
    undecided = (
        rule.reason_for(each) for each, rule in ruled if rule.ruling in (Ruling.NOT_RUN, Ruling.UNSETTLED)
    )
    reason = next(undecided, evidence.undecided)
    # A changed signature comes without a call, and accepting a finding vouches for no other line.
    if all(finding.accepted or finding.kind == "changed-signature" for finding in findings):
        reason = reason or _why_unverified(target, evidence)
    if any(finding.blocking for finding in findings):
        verdict, reason = Verdict.FAILED, None
    elif reason:
        verdict = Verdict.UNVERIFIED
    else:
        verdict = Verdict.PASSED if all(finding.accepted for finding in findings) else Verdict.REVIEW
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
        lines_not_run=tuple(sorted(evidence.lines_wanted - evidence.lines_run)),
        confidence=evidence.confidence,
        notes=evidence.notes,
    )


def _finding(target: Target, failure: Failure, rule: Rule, policy: Policy) -> Finding:
    return Finding(
        id=finding_id(target, failure.kind),
        kind=failure.kind,
        blocking=policy.blocks(target, failure),
        call=failure.call,
        reproduce=failure.reproduce,
        message=failure.message,
        before=failure.before,
        now=failure.now,
        line=failure.line,
        note=rule.reason_for(failure) or None,
        accepted=policy.accepts(target, failure.kind),
        test=failure.test,
        shown_under=failure.shown_under,
        rule=rule.name,
        expected=rule.ruling is Ruling.COUNTED,
        way_in=failure.way_in or _public_caller(target, policy),
    )


def _public_caller(target: Target, policy: Policy) -> str | None:
    """For a private function that has just one."""
    callers = policy.change.callers(target.new) if target.new.is_function and target.new.private else []
    return callers[0].qualname if len(callers) == 1 else None


def _why_unverified(target: Target, evidence: Evidence) -> str | None:
    missed = sorted(evidence.lines_wanted - evidence.lines_run)
    for use in target.stale:
        if use.line not in evidence.lines_run and (missed or evidence.obstacle):
            return f"line {use.line} may still use {use}, and nothing ran it; look at it, or add a test"
    if evidence.obstacle:
        return evidence.obstacle
    if missed:
        lines = first_few(missed, LINES_NAMED)
        place = f"lines {lines}" if len(missed) > 1 else f"line {lines}"
        if evidence.cut_short and (evidence.tests_left or not evidence.tests):
            return f"no input reached {place}; raise --budget"
        if evidence.tests and not evidence.is_untested:
            return f"its tests pass, but none reaches {place}; extend one so that it does"
        return f"no input reached {place}; add a test or a doctest that does"
    if target.new.is_function and not any(each.inputs for each in evidence.properties):
        return "nothing could be checked; add an annotation, a doctest or a test"
    return None
