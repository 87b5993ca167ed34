"""From a change to its verdicts. Yields events and never prints."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator, Sequence

from . import leads
from .caching import Cache
from .changes import Change
from .config import Config
from .evidence import MODULE, Evidence, Target
from .gaming import signs
from .own_faults import logged
from .records import Checked, Event, Finished, FunctionReport, Notice, Report, Started, Verdict
from .reports.wording import plural, unfinished_functions
from .shards import in_shard
from .store import Store

Stop = Callable[[], None]
ENDING_TO_STARTING = 0.8  # Closing the workers and printing takes about this share of our own start-up time.


def run(
    change: Change,
    config: Config,
    started: float,
    announce: Callable[[str], object],
    on_start: Callable[[Stop], object] = id,
) -> Iterator[Event]:
    """A shard also runs its test files for the other shards' targets, and tells of those only a failure.

    `on_start` is given functions that together end the checks early, as if their time were up.
    """
    found_leads = leads.find(change, config, Store(change.store_folder, config.cache))
    change = leads.aimed_at(change, found_leads)
    targets = [target for target in change.targets if in_shard(target.address, config)]
    reports = [each for each in change.settled if in_shard(f"{each.path}::{each.qualname}", config)]
    yield Started(len(reports) + len(targets))

    cache = Cache(change, config)
    # A shard's pass held for the test files that it had then, and the division changes with the test map.
    recalled = {target: None if config.shard else cache.recall(target) for target in change.targets}
    reports += filter(None, map(recalled.get, targets))
    yield from map(Checked, reports)

    # Before the checks, which may take all the time that is left.
    notices = [*leads.left_behind(change), *signs(change)]
    declared = change.interface()
    pending = [target for target in change.targets if not recalled[target]]
    fresh = (
        (yield from _examine(cache, pending, found_leads, started, announce, on_start))
        if pending
        else Report()
    )

    told = _worth_reporting([*reports, *fresh.functions], targets)
    yield Finished(
        Report(
            functions=tuple(sorted(told, key=lambda each: (each.path, each.line, each.qualname))),
            notices=(*notices, *fresh.notices),
            usage=fresh.usage,
            seconds=time.monotonic() - started,
            fail_on=config.fail_on,
            shard=config.shard,
            tests=fresh.tests,
            unchecked=(*change.left_out, *fresh.unchecked),
            interface=(*cache.routes_and_commands(fresh.interface), *declared),
            left_to_other_shards=fresh.left_to_other_shards,
        )
    )


def _examine(
    cache: Cache,
    targets: Sequence[Target],
    found_leads: Sequence[leads.Lead],
    started: float,
    announce: Callable[[str], object],
    on_start: Callable[[Stop], object],
) -> Generator[Event, None, Report]:
    """The engine and the agent are imported here, since a cached run needs neither."""
    from .execution import Pool

    change, config, ledger = cache.change, cache.config, cache.ledger()
    reports, unfinished = list[FunctionReport](), list[str]()
    lines_run: dict[Target, frozenset[int]] = {}
    traced: list[Event] = []
    with Pool(change, config, cache.store, announce=announce, emit=traced.append) as pool:
        pool.masker.learn(cache.opened_earlier)  # The ledger has what they showed.
        seconds = config.budget - min(ENDING_TO_STARTING * (time.monotonic() - started), config.budget / 10)
        # By now another process is importing the project's packages.
        from .agent import Assistant
        from .experiment.replaying import with_merged_history
        from .generators.imports import ignored_sources
        from .judge import Causes, judge
        from .schedule import Checks

        assistant = Assistant(pool, traced.append, started + seconds)
        pool.settle_by = started + seconds + config.longest_run - config.budget
        causes = Causes(pool.policy)
        found = Checks(pool, targets, started + seconds, ledger)
        on_start(found.scheduler.stop)
        on_start(assistant.cancel)
        for target, evidence in _surviving_own_faults(lambda: assistant.beside(found), found.targets).items():
            steps = tuple(traced)  # Masked at once, since a long run has thousands.
            del traced[: len(steps)]
            yield from pool.masker.record(steps)
            evidence = with_merged_history(pool, target, evidence)
            report = pool.masker.record(judge(target, causes.fold(target, evidence), pool.policy))
            cache.keep(target, evidence, report, pool.policy)
            if report.findings or in_shard(target.address, config):
                reports.append(report)
                lines_run |= {} if report.findings or target.stale else {target: evidence.lines_run}
                unfinished += [report.qualname] if _is_unfinished(target, evidence, report.verdict) else []
                yield Checked(report)
        opened = pool.sandbox.opened_files()
        uncommitted = list(ignored_sources(change, opened))  # A cached pass would omit these notices.
        failure = pool.sandbox.failure()
        failed = [Notice(message=f"Some checks may not have run: {failure}.")] if failure else []
        unloaded = (
            0 if any(report.verdict is Verdict.FAILED for report in reports) else found.unloaded_test_files
        )
        if not (uncommitted or failed or unloaded):
            cache.finish(opened, ledger)
        confined = Notice(message=f"Tested code was confined by {pool.sandbox.confinement}.")
        weak = [confined] if pool.sandbox.weak else []
        unchecked = [
            *([unfinished_functions(unfinished)] if unfinished else []),
            *([plural(unloaded, "test file") + " that did not load"] if unloaded else []),
            *(["generated tests that need a service"] if pool.sandbox.refusals() else []),
            *(["checks that a worker could not run"] if failed else []),
        ]
    advice = leads.advice(found_leads, lines_run)
    notices = [*found.notices, *advice, *uncommitted, *failed, *assistant.notices, *weak]
    return Report(
        functions=tuple(reports),
        tests=found.tests,
        unchecked=tuple(unchecked),
        interface=tuple(map(pool.masker.record, dict.fromkeys(found.interface))),
        left_to_other_shards=found.left_to_other_shards,
        notices=tuple(map(pool.masker.record, notices)),
        usage=assistant.usage,
    )


def _is_unfinished(target: Target, evidence: Evidence, verdict: Verdict) -> bool:
    """An edit that only the project's tests have run is unfinished too, as nothing has compared it."""
    from .generators.tests.summary import PROPERTY

    if verdict is Verdict.UNVERIFIED and (evidence.undecided or evidence.cut_short):
        return True
    is_only_tested = verdict is Verdict.PASSED and all(each.name == PROPERTY for each in evidence.properties)
    return evidence.unsettled_advice or (is_only_tested and target.comes_first and evidence.cut_short)


def _surviving_own_faults(
    examine: Callable[[], dict[Target, Evidence]], targets: Sequence[Target]
) -> dict[Target, Evidence]:
    """An error of ours outside any one task leaves every target NOT RUN."""
    try:
        return examine()
    except Exception as error:
        return dict.fromkeys(targets, Evidence(undecided=logged(error), cut_short=True))


def _worth_reporting(reports: Sequence[FunctionReport], targets: Sequence[Target]) -> list[FunctionReport]:
    """Drops reports that only say a file imports, and unrun users of a name that was checked."""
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
