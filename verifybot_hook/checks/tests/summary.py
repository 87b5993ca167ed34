"""Sums up what the tests showed of a target as evidence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...evidence import Evidence, Failure, Target
from ...records import Notice, PropertyResult
from ...worker.protocol import TestResult, TestStatus
from .check import TestCheck
from .selection import Tier

PROPERTY = "the project's tests"


def summarise(check: TestCheck, target: Target) -> Evidence:
    tested = check.tested[target]
    failures, properties = tested.failures or _shared(check, target), []
    if tested.passed or tested.failures:
        properties.append(
            PropertyResult(
                name=PROPERTY, held=not tested.failures, inputs=len(tested.passed) + len(tested.failures)
            )
        )
    tests_left = check.has_tests_left(target)
    return Evidence(
        failures=tuple(failures),
        properties=tuple(properties),
        lines_wanted=target.wanted,
        lines_run=frozenset(span.start for span in target.statements if not tested.lines.isdisjoint(span)),
        obstacle=_obstacle(check, target),
        cut_short=tests_left,
        tests_left=tests_left,
        unsettled=check.is_unsettled(target) and not tested.failures,
        tests=len(tested.passed),
    )


def _shared(check: TestCheck, target: Target) -> list[Failure]:
    """An edited function that a broken test ran is a suspect too, though another is blamed."""
    tested = check.tested[target]
    if target.uses or (
        tested.passed and all(not tested.lines.isdisjoint(span) for span in target.statements)
    ):
        return []
    reached = {result.name for result in tested.failed}
    others = [(other, failure) for other, each in check.tested.items() for failure in each.failures]
    return [
        replace(failure, shown_under=other.address, line=None)
        for other, failure in others
        if failure.test in reached
    ][:1]


def _obstacle(check: TestCheck, target: Target) -> str | None:
    """Why no test gave evidence about the target."""
    tested = check.tested[target]
    for name, need in tested.lacking.items():
        return f"in {name} it {need}"
    if tested.passed:
        return None
    for result in tested.failed:
        if result.name in check.newly_failing:
            return f"its test {result.name} fails; repair that first"
        return f"its test {result.name} {_why(result)}"
    for file, result in check.unloaded.items() if target.new.is_function else ():
        return f"loading {file} {_why(result)}"
    for result in check.unstarted if target.new.is_function else ():
        return f"{result.name} {_why(result)}"
    return None


def _why(result: TestResult) -> str:
    if result.status is TestStatus.TIMED_OUT or result.fault is None:
        return "did not finish in time; raise --budget"
    if need := result.fault.need or next(iter(result.needs), None):
        return str(need)
    error = " ".join(str(result.fault).split())[:120]
    return f"fails, and not because of this change ({error}); repair that first"


def notices(check: TestCheck) -> Iterator[Notice]:
    files = {batch.file for batch in check.left_over if batch.tier is not Tier.OTHER}
    if files and not check.found_broken:
        count = f"{len(files)} files" if len(files) > 1 else min(files)
        yield Notice(
            message=f"There was no time for tests in {count} that may reach this change; raise --budget."
        )
