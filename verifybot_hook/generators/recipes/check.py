"""Takes one function from its import to its evidence: gather, search, prove, sum up."""

from __future__ import annotations

import copy
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

from ...evidence import Definition, Evidence, Target, unsettled
from ...execution import Worker, WorkerDied, WorkerError
from ...execution.pool import Pool, Side
from ...inputs import draws
from ...inputs.building import Builder
from ...inputs.catalog import Catalog
from ...inputs.samples import files_for, texts_in_formats, writer_for
from ...inputs.sources import SeedSources, recorded, seeds
from ...inputs.subject import Subject, owner_of
from ...worker.protocol import Describe, Effect, Fault, Need, Survey, TakeSurvey
from .. import imports
from ..hypothesis import project_tests
from ..imports import LEAST_SECONDS, OUT_OF_TIME
from .pair import Pair
from .proving import prove
from .recordings import stands_alone
from .search import Search
from .seed_collector import SeedCollector
from .summary import summarise
from .writing import display

SECONDS_FOR_PROOFS = 1.5  # Kept back at the end of the run.
PLAIN_TYPES = re.compile(
    r"(?:(?:\w+\.)?(?:int|float|str|bytes|bool|None|Decimal|date|datetime|time|timedelta|Path|Optional|"
    r"list|dict|set|tuple|Sequence|Iterable|Mapping|DataFrame|Series|ndarray)(?: \| )?)+"
)


@dataclass(frozen=True)
class Allowance:
    deadline: float  # Of the whole run.
    seconds: float  # This function's share of what is left.
    steps: int
    round: int = 0  # Each has another seed, and more patience.
    is_called_off: Callable[[], bool] = bool

    @property
    def left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)


class RecipeCheck:
    def __init__(self, pool: Pool, collector: SeedCollector, target: Target, allowance: Allowance) -> None:
        self.pool, self.collector, self.target, self.allowance = pool, collector, target, allowance
        self.sides: list[Side] = ["new", "old"] if target.old else ["new"]

    def run(self, extra_inputs: Sequence[str] = ()) -> Evidence:
        if self.allowance.left < LEAST_SECONDS:
            return self._stopped(OUT_OF_TIME, cut_short=True)
        try:
            return self._examine(extra_inputs)
        except WorkerDied as death:
            return self._stopped(OUT_OF_TIME if death.timed_out else f"it {death}", cut_short=True)
        except WorkerError as error:
            return self._stopped(f"it broke the worker that ran it ({error.last_line})")

    def _stopped(self, obstacle: str, cut_short: bool = False) -> Evidence:
        return Evidence(obstacle=obstacle, cut_short=cut_short, lines_wanted=self.target.wanted)

    def _examine(self, extra_inputs: Sequence[str]) -> Evidence:
        pool, target, allowance = self.pool, self.target, self.allowance
        if self._needs_database():
            return Evidence(lines_wanted=target.wanted, obstacle=f"it {Need(Effect.DATABASE)}")
        if _is_a_click_command(target.new, pool.change.new.text(target.new.path) or ""):
            return self._stopped("no command line reached it; add a test that invokes it")
        pool.announce(f"inputs for {target.new.qualname}")
        # The functions of a file share one recording, and each gives it half of its time.
        for_recording = min(allowance.seconds * self.collector.paths[target.new.path], allowance.left) / 2
        material = self.collector.material(target, extra_inputs, for_recording)
        with pool.workers(target, self.sides, seconds=allowance.left + LEAST_SECONDS) as (new, *old):
            if isinstance(new, Fault):
                return imports.explain(pool, target, new, imported_before=False)
            before = old[0] if old and isinstance(old[0], Worker) else None
            evidence = self._search(Pair(target, new, before, allowance.deadline), material)
        if allowance.round:
            return evidence
        given = project_tests.check(self.collector.recordings.harness, target, allowance.deadline)
        return replace(evidence + given, obstacle=None if given.lines_run else evidence.obstacle)

    def _needs_database(self) -> bool:
        """Recipes get none, so they are not tried on what the tests cover only with one."""
        tests, target = self.collector.recordings.tests, self.target
        if stands_alone(target):
            return False
        if not (self.pool.sandbox.preload.has_database and (target.uses or _takes_objects(target.new))):
            return False
        reaching = tests.reaching(target)
        return bool(reaching) and all(result.reach.queries for result in reaching)

    def _search(self, pair: Pair, material: SeedSources) -> Evidence:
        target, allowance = self.target, self.allowance
        survey = self._survey(pair.new.worker, target.new)
        if survey is None:
            return self._stopped("its definition was not found in the imported module")
        catalog = Catalog(partial(self._describe, pair.new.worker))
        catalog.internal.update([target.new.name] if target.new.internal else [])
        builder = Builder(catalog, Random(target.address + "+" * allowance.round))
        builder.files = files_for(self.pool.change.new, target.new.source)
        if writer := writer_for(target.new.name, survey["names"]):
            builder.writer = survey["names"][writer], writer
        builder.literals.add(texts_in_formats(target.new.source), weight=3)
        subject = Subject(target, survey, catalog, builder, self.collector.callers(target))
        old_survey = self._survey(pair.old.worker, target.old) if pair.old and target.old else None
        _prime(subject, old_survey or survey, material)

        search = Search(
            subject,
            pair,
            self.collector.edited[target.new.package] - {target.new.name},
            old_survey,
            is_tested=self.collector.recordings.tests.has_tests(target),
            policy=self.pool.policy,
        )
        seconds = max(min(allowance.seconds, allowance.left - SECONDS_FOR_PROOFS), LEAST_SECONDS / 2)
        search.patience, search.is_called_off = 1 + allowance.round, allowance.is_called_off
        search.run(seeds(subject, material), allowance.steps, time.monotonic() + seconds)
        if allowance.is_called_off():
            return self._stopped(OUT_OF_TIME, cut_short=True)
        failures, unproved = prove(self.collector.recordings.harness, search)
        evidence = summarise(
            search, failures, late=pair.late or target in self.collector.recordings.incomplete
        )
        if not unproved and (failures or not pair.late):
            return evidence
        undecided = unsettled(display(unproved[0])) if unproved else None
        return replace(evidence, undecided=undecided, unsettled_advice=bool(search.failing))

    def _describe(self, worker: Worker, module: str, name: str) -> dict[str, Any]:
        """The functions of one module share the answer, which for a large class takes a while."""
        known, key = self.collector.descriptions, (self.target.new.module, module, name)
        if key not in known:
            known[key] = worker.request(Describe(module, name), self.allowance.left + LEAST_SECONDS)
        return copy.deepcopy(known[key])

    def _survey(self, worker: Worker, function: Definition) -> Survey | None:
        return worker.request(
            TakeSurvey(function.module, function.qualname, function.line), self.allowance.left + LEAST_SECONDS
        )


def _is_a_click_command(function: Definition, module: str) -> bool:
    """Its name then stands for an object that parses a command line, and not for the function."""
    decorators = function.source.partition("def ")[0]
    return bool(
        re.search(r"@[\w.]*\b(?:command|group)\b", decorators)
        and re.search(r"(?:import|from) click\b", module)
    )


def _takes_objects(function: Definition) -> bool:
    """False if its annotations name nothing but plain values, which recipes can build."""
    parameters = function.signature.partition("(")[2].rpartition(")")[0]
    types = re.findall(r"(?:^|, )\**\w+(?:: ([^=,]+))?", re.sub(r"\[[^=]*\]", "", parameters))
    return not all(each and PLAIN_TYPES.fullmatch(each.strip()) for each in types)


def _prime(subject: Subject, before: Survey, material: SeedSources) -> None:
    """Gives the builder the constants of both versions, above all those that only one of them has."""
    literals, after = subject.builder.literals, subject.survey
    subject.builder.keys = before["keys"] | after["keys"]
    constants: list[tuple[Sequence[object], Sequence[object]]] = [
        (after["numbers"], before["numbers"]),
        (after["texts"], before["texts"]),
    ]
    for now, earlier in constants:
        both = [*now, *earlier]
        literals.add(both)
        literals.add([each for each in both if (each in now) != (each in earlier)][:20], weight=3)
    for pattern in dict.fromkeys([*after["patterns"], *before["patterns"]]):
        if len(pattern) < 200:
            literals.add(draws.drawn({"type": "str", "pattern": pattern})[:10])
    if owner := owner_of(subject.new):
        subject.catalog.entry(owner)
        for recipe in filter(None, map(recorded, material.objects)):
            subject.catalog.add_object(owner, recipe)
