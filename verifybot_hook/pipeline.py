"""From a change to its verdicts. Yields events and never prints."""

from __future__ import annotations

import time
import zlib
from collections.abc import Generator, Iterator, Sequence

from .changes import Change
from .config import Config
from .evidence import MODULE, Target
from .gaming import signs
from .judge import Causes, judge
from .memory import Memory
from .records import Checked, Event, Finished, FunctionReport, Notice, Report, Started, Verdict
from .store import accepted_ids

ENGINE_SHARE = 0.7  # Of the budget, so that a model can still be asked about what the engine saw.
SECONDS_TO_END = 0.3  # For closing the workers and printing.


def run(change: Change, config: Config, started: float) -> Iterator[Event]:
    targets = [target for target in change.targets if _in_shard(target.new.path, target.new.qualname, config)]
    reports = [each for each in change.settled if _in_shard(each.path, each.qualname, config)]
    yield Started(len(reports) + len(targets))

    memory = Memory(change, config)
    recalled = {target: memory.recall(target) for target in targets}
    reports += filter(None, recalled.values())
    yield from map(Checked, reports)

    pending = [target for target in targets if not recalled[target]]
    fresh = (yield from _examine(change, config, memory, pending, started)) if pending else Report()

    told = _worth_telling([*reports, *fresh.functions], targets)
    yield Finished(
        Report(
            functions=tuple(sorted(told, key=lambda each: (each.path, each.line, each.qualname))),
            notices=(*signs(change), *fresh.notices),
            usage=fresh.usage,
            seconds=time.monotonic() - started,
            fail_on=config.fail_on,
            shard=config.shard,
        )
    )


def _examine(
    change: Change, config: Config, memory: Memory, targets: Sequence[Target], started: float
) -> Generator[Event, None, Report]:
    """The engine and the agent are imported here, since a cached run needs neither."""
    from .agent import Assistant
    from .checks import Checks
    from .checks.imports import ignored_sources
    from .execution import Pool

    reports, accepted, causes = [], accepted_ids(change.new), Causes(config.fail_on)
    with Pool(change, config, memory.store) as pool:
        traced: list[Event] = []
        assistant = Assistant(pool, traced.append, started + config.budget - SECONDS_TO_END)
        found = Checks(pool, targets, started + config.budget * (ENGINE_SHARE if assistant.active else 1))
        for target, evidence in assistant.beside(found):
            while traced:
                yield traced.pop(0)
            reports.append(judge(target, causes.fold(target, evidence), config.fail_on, accepted))
            memory.keep(target, evidence, reports[-1])
            yield Checked(reports[-1])
        opened = pool.sandbox.opened_files()
        if not (uncommitted := list(ignored_sources(change, opened))):  # A cached pass would not say it.
            memory.keep_passes(opened)
        confined = Notice(message=f"Tested code was confined by {pool.sandbox.confinement}.")
        weak = [confined] if pool.sandbox.weak else []
    return Report(
        functions=tuple(reports),
        notices=(*found.notices, *uncommitted, *assistant.notices, *weak),
        usage=assistant.usage,
    )


def _worth_telling(reports: Sequence[FunctionReport], targets: Sequence[Target]) -> list[FunctionReport]:
    """That a file still imports goes without saying. So does an unchanged user of what was checked itself."""
    said = [
        each
        for each in reports
        if each.verdict is not Verdict.PASSED
        or each.findings
        or any(p.name != "imports" for p in each.properties)
    ]
    checked = {each.qualname for each in said if each.verdict is not Verdict.UNVERIFIED}
    covered = {
        (target.new.path, target.new.line)
        for target in targets
        if target.uses
        and not target.stale
        and all({name, name.partition(".")[0], MODULE} & checked for name in target.uses)
    }
    return [
        each
        for each in said
        if each.verdict is not Verdict.UNVERIFIED or (each.path, each.line) not in covered
    ]


def _in_shard(path: str, qualname: str, config: Config) -> bool:
    number, count = config.shard or (1, 1)
    return zlib.crc32(f"{path}::{qualname}".encode(errors="surrogateescape")) % count == number - 1
