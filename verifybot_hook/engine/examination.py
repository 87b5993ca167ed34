"""Examines one function from its first input to its evidence, and many on every core."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from typing import Any

from ..evidence import MODULE, Evidence, Target
from ..inputs import draws
from ..inputs.building import Builder
from ..inputs.catalog import Catalog
from ..inputs.sources import Material, recorded, seeds
from ..inputs.subject import Subject, owner_of
from ..properties.base import Fault
from ..records import PropertyResult
from ..sandbox import Worker, WorkerDied, WorkerError
from . import imports, project_tests
from .lab import THREADS, Lab, Side
from .material import Gatherer
from .pair import Pair
from .proving import Prover
from .search import Search
from .summary import statement_lines, summarise

STEPS_A_SECOND = 600_000  # Roughly, on one slow core. It turns the budget into a repeatable allowance.
MOST_STEPS = 5_000_000
LEAST_SECONDS = 0.3
OUT_OF_TIME = "the budget ran out first; raise --budget"


def examine_all(lab: Lab, targets: Sequence[Target], deadline: float) -> Iterator[tuple[Target, Evidence]]:
    gatherer = Gatherer(lab, targets)
    weights = {target: _weight(target) for target in targets}
    waiting = dict(weights)

    def one(target: Target) -> Evidence:
        share = min(1.0, 1.5 * THREADS * weights[target] / sum([*waiting.values()]))
        del waiting[target]
        return _examine(lab, gatherer, target, deadline, share, _allowance(lab, target), ())

    threading.Thread(target=draws.prepare, daemon=True).start()
    pool = ThreadPoolExecutor(THREADS)
    try:
        broken: set[str] = set()
        for target, evidence in zip(targets, pool.map(one, targets), strict=True):
            for failure in evidence.failures:
                if failure.kind == "import" and failure.message in broken:
                    evidence = replace(evidence, failures=(), obstacle="its module fails to import")
                broken.add(failure.message)
            gc.collect(1)  # The lab has turned automatic collection off.
            yield target, evidence
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def examine(lab: Lab, target: Target, deadline: float, extra_inputs: Sequence[str] = ()) -> Evidence:
    return _examine(
        lab, Gatherer(lab, [target]), target, deadline, 1.0, _allowance(lab, target), extra_inputs
    )


def _weight(target: Target) -> int:
    """A function that only uses what changed gets less of the effort than one that was edited."""
    return 1 if target.uses or target.new.qualname == MODULE else 12


def _allowance(lab: Lab, target: Target) -> int:
    part = _weight(target) / max(sum(map(_weight, lab.change.targets)), _weight(target))
    most = MOST_STEPS if part > 0.2 or not target.uses else MOST_STEPS // 12
    return int(min(most, STEPS_A_SECOND * lab.config.budget * part))


def _examine(
    lab: Lab,
    gatherer: Gatherer,
    target: Target,
    deadline: float,
    share: float,
    allowance: int,
    extra: Sequence[str],
) -> Evidence:
    """`share` is the part of the remaining time that this function's search may take."""
    if deadline - time.monotonic() < LEAST_SECONDS:
        return Evidence(obstacle=OUT_OF_TIME, cut_short=True, lines_wanted=target.changed_lines)
    sides: list[Side] = ["new", "old"] if target.old else ["new"]
    try:
        # An import that never ends must leave time for the other files.
        alone = all(each.new.path == target.new.path for each in lab.change.targets)
        with lab.workers(target, sides, seconds=(deadline - time.monotonic()) * (1 if alone else 0.6)) as (
            new,
            *old,
        ):
            if isinstance(new, Fault):
                return imports.explain(lab, target, new, bool(old) and isinstance(old[0], Worker))
        if target.new.qualname == MODULE:
            return Evidence(properties=(PropertyResult(name="imports", held=True, inputs=1),))
        material = gatherer.material(target, extra, 0.35 * (deadline - time.monotonic()))
        with lab.workers(target, sides, seconds=deadline - time.monotonic()) as (new, *old):
            if isinstance(new, Fault):
                return imports.explain(lab, target, new, False)
            pair = Pair(target, new, old[0] if old and isinstance(old[0], Worker) else None, deadline)
            evidence = _search(lab, gatherer, target, pair, material, deadline, share, allowance)
        return _with(evidence, project_tests.check(lab, target, deadline))
    except WorkerDied as death:
        return Evidence(
            obstacle=OUT_OF_TIME if death.timed_out else f"it {death.how}",
            cut_short=True,
            lines_wanted=target.changed_lines,
        )
    except WorkerError as error:
        return Evidence(
            obstacle=f"it broke the worker that ran it ({str(error).splitlines()[-1]})",
            lines_wanted=target.changed_lines,
        )


def _search(
    lab: Lab,
    gatherer: Gatherer,
    target: Target,
    pair: Pair,
    material: Material,
    deadline: float,
    share: float,
    allowance: int,
) -> Evidence:
    def ask(worker: Worker, operation: str, **arguments: Any) -> Any:
        return worker.request(operation, max(deadline - time.monotonic(), 0) + 1, **arguments)

    new, old = target.new, target.old
    survey = ask(pair.new.worker, "survey", module=new.module, qualname=new.qualname, line=new.line)
    if survey is None:
        return Evidence(
            obstacle="its definition was not found in the imported module", lines_wanted=target.changed_lines
        )
    before = (
        old
        and pair.old
        and ask(pair.old.worker, "survey", module=old.module, qualname=old.qualname, line=old.line)
    )
    catalog = Catalog(
        lambda module, qualname: ask(pair.new.worker, "describe", module=module, qualname=qualname)
    )
    subject = Subject(
        target, survey, catalog, Builder(catalog, Random(target.address)), gatherer.callers(target)
    )
    _prime(subject, before or survey, material)

    statements = statement_lines(survey, target.changed_lines)
    others = [each.new for each in lab.change.targets if not each.uses and each.new.name != new.name]
    search = Search(subject, pair, statements, others)
    now = time.monotonic()
    search.run(
        seeds(subject, material), allowance, now + max((deadline - now) * share * 0.75, LEAST_SECONDS / 2)
    )
    failures = Prover(lab, search, lambda: time.monotonic() < deadline - LEAST_SECONDS).failures()
    return summarise(search, failures, late=time.monotonic() > deadline)


def _prime(subject: Subject, before: dict[str, Any], material: Material) -> None:
    """Gives the builder the constants of both versions, above all those that only one of them has."""
    literals, after = subject.builder.literals, subject.survey
    for kind in ("numbers", "texts"):
        literals.add([*after[kind], *before[kind]])
        literals.add(
            [
                each
                for each in [*after[kind], *before[kind]]
                if (each in after[kind]) != (each in before[kind])
            ][:20],
            3,
        )
    for pattern in dict.fromkeys([*after["patterns"], *before["patterns"]]):
        if len(pattern) < 200:
            literals.add(draws.drawn({"type": "str", "pattern": pattern})[:10])
    if owner := owner_of(subject.new):
        subject.catalog.entry(owner)
        for recipe in filter(None, map(recorded, material.objects)):
            subject.catalog.add_object(owner, recipe)


def _with(evidence: Evidence, more: Evidence) -> Evidence:
    return replace(
        evidence,
        failures=evidence.failures + more.failures,
        properties=evidence.properties + more.properties,
        lines_run=evidence.lines_run | more.lines_run,
        obstacle=None if more.lines_run else evidence.obstacle,
        cut_short=evidence.cut_short or more.cut_short,
        checks=evidence.checks + more.checks,
        notes=evidence.notes + more.notes,
    )
