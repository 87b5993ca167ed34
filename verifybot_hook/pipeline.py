"""From a change to its verdicts. Yields events and never prints."""

from __future__ import annotations

import time
import zlib
from collections.abc import Iterator, Sequence

from .changes import Change
from .config import Config
from .evidence import MODULE, Evidence, Target
from .gaming import signs
from .judge import judge
from .memory import Memory
from .records import Checked, Event, Finished, Notice, Report, Started, Usage, Verdict
from .store import accepted_ids

ENGINE_SHARE = 0.5  # Of the budget, when a model needs the rest.


def run(change: Change, config: Config) -> Iterator[Event]:
    started = time.monotonic()
    targets = [target for target in change.targets if _in_shard(target.new.path, target.new.qualname, config)]
    reports = [each for each in change.settled if _in_shard(each.path, each.qualname, config)]
    notices = list(signs(change))
    usage: list[Usage] = []
    yield Started(len(reports) + len(targets))

    memory = Memory(change, config)
    recalled = {target: memory.recall(target) for target in targets}
    reports += filter(None, recalled.values())
    yield from map(Checked, reports)

    if pending := [target for target in targets if not recalled[target]]:
        accepted = accepted_ids(change.new)
        for news in _examine(change, config, memory, pending, started):
            match news:
                case (Target() as target, Evidence() as evidence):
                    reports.append(judge(target, evidence, config.fail_on, accepted))
                    memory.keep(target, evidence, reports[-1])
                    yield Checked(reports[-1])
                case Notice():
                    notices.append(news)
                case Usage():
                    usage.append(news)
                case _ if not isinstance(news, tuple):
                    yield news

    # That a file still imports goes without saying.
    worth_telling = [each for each in reports if (each.qualname, each.verdict) != (MODULE, Verdict.PASSED)]
    yield Finished(
        Report(
            functions=tuple(sorted(worth_telling, key=lambda each: (each.path, each.line, each.qualname))),
            notices=tuple(notices),
            usage=tuple(usage),
            seconds=time.monotonic() - started,
            fail_on=config.fail_on,
            shard=config.shard,
        )
    )


def _examine(
    change: Change, config: Config, memory: Memory, targets: Sequence[Target], started: float
) -> Iterator[tuple[Target, Evidence] | Notice | Usage | Event]:
    """The built-in engine, then the agent. Both are imported here, since a cached run needs neither."""
    from .agent import Assistant
    from .engine import Lab, examine_all

    with Lab(change, config, memory.store) as lab:
        steps: list[Event] = []
        assistant = Assistant(lab, steps.append)
        found = examine_all(lab, targets, started + config.budget * (ENGINE_SHARE if assistant.active else 1))
        # A model is given the functions with the least evidence first, so it must see them all.
        for batch in [list(found)] if assistant.active else ([each] for each in found):
            for each in assistant.strengthen(batch, started + config.budget):
                while steps:
                    yield steps.pop(0)
                yield each
        yield from (*steps, *assistant.usage, *assistant.notices)
        if lab.sandbox.weak:
            yield Notice(message=f"Tested code was confined by {lab.sandbox.confinement}.")


def _in_shard(path: str, qualname: str, config: Config) -> bool:
    number, count = config.shard or (1, 1)
    return zlib.crc32(f"{path}::{qualname}".encode(errors="surrogateescape")) % count == number - 1
