"""Joins reports, such as the shards of one run, into one verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import saved_text
from ..errors import VerifyBotError
from ..records import FunctionReport, Notice, Report, TestCount, Usage, Verdict
from .json import parse
from .wording import plural

WORST_FIRST = (Verdict.FAILED, Verdict.REVIEW, Verdict.UNVERIFIED, Verdict.PASSED, Verdict.SKIPPED)
STRICTEST_FIRST = ("unverified", "change", "violation", "never")
DIVIDED_DIFFERENTLY = (
    "No shard took {}, such as {}: the shards had different test maps. "
    "Run them all again, from copies of one cache or with --no-cache."
)


def merge_files(paths: Iterable[Path], fail_on: str | None = None) -> Report:
    reports: dict[str, Report] = {}
    for path in paths:
        files = sorted(path.rglob("*.json")) if path.is_dir() else [path]
        if not files:
            raise VerifyBotError(
                f"{path} holds no JSON report. Check that the runs before this one finished."
            )
        reports |= {str(file): parse(saved_text.read_text(file), file) for file in files}
    return merge(reports, fail_on)


def merge(named: Mapping[str, Report], fail_on: str | None = None) -> Report:
    for name, report in named.items():
        if report.error is not None:
            raise VerifyBotError(f"{name} is from a run that did not finish: {report.error}")
    _require_every_shard(named)
    reports = named.values()
    settings = {report.fail_on for report in reports}
    bases = {report.base for report in reports}
    if len(bases) > 1 and any(report.shard for report in reports):
        raise VerifyBotError("these shards were compared with different commits. Run them all again.")
    notices = [notice for report in reports for notice in report.notices]
    unchecked = [part for report in reports for part in report.unchecked]
    if missed := _in_no_shard(reports):
        notices.insert(
            0, Notice(message=DIVIDED_DIFFERENTLY.format(plural(len(missed), "test file"), min(missed)))
        )
        unchecked.append(f"{plural(len(missed), 'test file')} that no shard took")
    return Report(
        base=bases.pop() if len(bases) == 1 else None,
        functions=worst_of_each(function for report in reports for function in report.functions),
        notices=tuple(dict.fromkeys(notices)),
        usage=_summed(usage for report in reports for usage in report.usage),
        tests=TestCount(
            run=sum(report.tests.run for report in reports), left=sum(report.tests.left for report in reports)
        ),
        unchecked=tuple(dict.fromkeys(unchecked)),
        interface=tuple(dict.fromkeys(change for report in reports for change in report.interface)),
        seconds=max(report.seconds for report in reports),  # Shards run side by side.
        fail_on=fail_on or next((value for value in STRICTEST_FIRST if value in settings), "violation"),
    )


def _in_no_shard(reports: Iterable[Report]) -> set[str]:
    """Each shard divides the test files by the durations in its own map, so the divisions may disagree."""
    left = [set(report.left_to_other_shards) for report in reports if report.shard]
    return set.intersection(*left) if left else set()


def _require_every_shard(named: Mapping[str, Report]) -> None:
    shards = Counter(report.shard for report in named.values() if report.shard)
    if not shards:
        return
    counts = {count for _, count in shards}
    count = max(counts)
    if len(counts) > 1 or shards.total() < len(named) or not all(1 <= i <= n <= 1000 for i, n in shards):
        raise VerifyBotError("these reports were not split in the same way. Give the shards of one run.")
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in shards]:
        raise VerifyBotError(f"missing shard {', '.join(missing[:20])}. Run it, and give its report too.")
    (index, _), times = shards.most_common(1)[0]
    if times > 1:
        raise VerifyBotError(f"shard {index}/{count} was given {times} times. Give the shards of one run.")


def worst_of_each(functions: Iterable[FunctionReport]) -> tuple[FunctionReport, ...]:
    worst: dict[tuple[str, int, str], FunctionReport] = {}
    for function in sorted(functions, key=lambda function: WORST_FIRST.index(function.verdict)):
        worst.setdefault((function.path, function.line, function.qualname), function)
    return tuple(worst[key] for key in sorted(worst))


def _summed(usages: Iterable[Usage]) -> tuple[Usage, ...]:
    requests: Counter[tuple[str, str]] = Counter()
    tokens: Counter[tuple[str, str]] = Counter()
    for usage in usages:
        requests[usage.phase, usage.model] += usage.requests
        tokens[usage.phase, usage.model] += usage.tokens
    return tuple(Usage(phase=k[0], model=k[1], requests=requests[k], tokens=tokens[k]) for k in requests)
