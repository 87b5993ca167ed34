"""Sums up what the tests showed of a target as evidence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ...evidence import Evidence, Failure, Target, unsettled
from ...records import Notice, PropertyResult
from ...reports.wording import NO_TIME_FOR_TESTS
from ...worker.protocol import TestResult, TestStatus
from .check import TestCheck

PROPERTY = "the project's tests"


def summarise(check: TestCheck, target: Target) -> Evidence:
    with check.lock:  # Tests may still be running.
        return _evidence(check, target)


def _evidence(check: TestCheck, target: Target) -> Evidence:
    tested = check.tested[target]
    failures, properties = tested.failures or _shared(check, target), []
    if tested.passed or tested.failures:
        properties.append(
            PropertyResult(
                name=PROPERTY, held=not tested.failures, inputs=len(tested.passed) + len(tested.failures)
            )
        )
    tests_left = check.has_tests_left(target)
    failing = (result.reach.lines.get(target.new.path, ()) for result in tested.failed if tested.failures)
    return Evidence(
        failures=tuple(failures),
        properties=tuple(properties),
        lines_wanted=target.wanted,
        lines_run=target.statements_among(tested.lines.union(*failing)),
        obstacle=_obstacle(check, target),
        cut_short=tests_left or bool(check.settler.too_slow),
        tests_left=tests_left and check.may_run_missed_lines(target),
        imported_by_tests=tested.is_imported,
        undecided=unsettled(f"the test {tested.unsettled[0]}") if tested.unsettled else None,
        tests=len(tested.passed),
    )


def _shared(check: TestCheck, target: Target) -> list[Failure]:
    """An edited function that a broken test ran is a suspect too, though another is blamed."""
    tested = check.tested[target]
    if target.uses or not check.has_missed_lines(target):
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
    for name, need in list(tested.lacking.items()):
        return f"in {name} it {need}"
    if tested.passed:
        return None
    for result in tested.failed:
        if result.name in check.settler.flaky:
            return f"its test {result.name} failed, but not when it was run again alone"
        if result.status is TestStatus.FAILED and result.name not in check.settler.failed_before:
            return f"its test {result.name} fails; repair that first"
        return f"its test {result.name} {_why(result)}"
    if not target.new.is_function:
        return None
    for file, result in check.unloaded.items():
        if _names(check, file, target):
            return f"loading {file} {_why(result)}"
    for result in check.unstarted:
        if _names(check, result.name.partition("::")[0], target):
            return f"{result.name} {_why(result)}"
    return None


def _names(check: TestCheck, file: str, target: Target) -> bool:
    """Whether a test file that failed early may be the target's. If no test passes, any may be."""
    words = set(re.findall(r"\w+", check.change.new.text(file) or ""))
    return not check.passed or target.new.qualname.partition(".")[0] in words


def _why(result: TestResult) -> str:
    if result.status is TestStatus.TIMED_OUT or result.fault is None:
        return "did not finish in time; raise --budget"
    if need := result.fault.need or next(iter(result.needs), None):
        return str(need)
    error = " ".join(str(result.fault).split())[:120]
    return f"fails, and not because of this change ({error}); repair that first"


def notices(check: TestCheck) -> Iterator[Notice]:
    if (left := check.tests_left()) and not check.found_broken:
        count, files = sum(left.values()), f"{len(left):,} files" if len(left) > 1 else min(left)
        tests = f"{count:,} tests" if count > 1 else "1 test"
        yield Notice(
            message=f"{NO_TIME_FOR_TESTS} {tests} in {files}; run again to go on, or raise --budget."
        )
