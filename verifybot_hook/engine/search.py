"""Tries inputs on one function until they stop showing anything new."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..evidence import Ground, Trust
from ..inputs.recipe import Node, steps, var
from ..inputs.sources import Seed
from ..inputs.subject import Subject
from ..inputs.tidying import settled
from ..inputs.trust import key, trust_in
from ..properties import LAWS, symptom_of
from ..properties.base import Symptom, Trial
from ..properties.crashes import line_of
from ..properties.differences import changed_variables
from .corpus import Corpus
from .law_checks import Check, Score, ask
from .pair import SEEN_STEPS, Pair

BATCH = 100
STEPS_AN_INPUT = 500  # What making, sending and describing an input costs, in steps of tested code.
MOST_SUSPECTS = 30
BLOCKING = (Ground.PROMISE, Ground.ALWAYS_WRONG, Ground.NEW_CRASH)


@dataclass(frozen=True)
class Suspect:
    symptom: Symptom
    trial: Trial
    trust: Trust


class Search:
    """Its effort is counted in steps, not seconds, so that it ends in the same place on every run."""

    def __init__(
        self, subject: Subject, pair: Pair, changed_lines: Collection[int], others: Collection[str]
    ) -> None:
        """`others` names the rest of the edited functions, which answer for their own faults."""
        self.others = others
        self.subject, self.pair, self.changed_lines = subject, pair, set(changed_lines)
        self.scores = {law: Score() for laws in LAWS for law in laws(subject)}
        self.corpus = Corpus(subject, changed_lines, [law.inputs for law in self.scores if law.inputs])
        self.suspects: dict[Symptom, Suspect] = {}
        self.seeds: list[tuple[Seed, Trial]] = []
        self.lines_run: set[int] = set()
        self.endings: Counter[str] = Counter()  # Of the calls that entered the function.
        self.obstacles: Counter[str] = Counter()
        self.returning: list[Trial] = []
        self.compared = 0
        self.old_crashes: dict[str, list[Node]] = defaultdict(list)
        self.cut_short = False
        self._sampled = 0
        self._old_lines_run: set[int] = set()
        self._progress_at = 0
        self._follow_ups: list[Node] = []

    @property
    def effort(self) -> int:
        return self.pair.work + STEPS_AN_INPUT * self.pair.count

    def run(self, seeds: Sequence[Seed], allowance: int, deadline: float) -> None:
        self._start(seeds)
        start = self._progress_at = self.effort
        idle = 0
        while (
            self.effort - start < allowance
            and self.effort - self._progress_at < self._patience()
            and idle < 3
        ):
            if time.monotonic() > deadline:
                self.cut_short = True
                return
            batch = self.corpus.untried(self._follow_ups[:60]) + self.corpus.batch(BATCH)
            self._follow_ups.clear()
            idle = idle + 1 if len(batch) < 3 else 0
            self.absorb(self.pair.run(batch))

    def _patience(self) -> int:
        """Intricate code gets longer, and code with a proven fault needs no more."""
        trusted = [each.symptom.ground for each in self.suspects.values() if each.trust]
        promises = [
            score
            for law, score in self.scores.items()
            if law.ground is Ground.PROMISE or score.held_before > 30
        ]
        if set(trusted) & set(BLOCKING) or any(score.broke and not score.broke_before for score in promises):
            return 0
        if self.endings["refused"] > 100 and not self.endings["returned"]:
            return 0
        reached = self.changed_lines <= self.lines_run
        # A crash on a guessed input may yet turn up on a valid one.
        if trusted and reached and not any(symptom.ground in BLOCKING for symptom in self.suspects):
            return 600 * STEPS_AN_INPUT
        if reached and self.suspects and self.pair.old:
            return 1500 * STEPS_AN_INPUT
        intricacy = min(len(self.corpus.everything) + len(self.corpus.by_line), 200)
        return (intricacy**2 // 6 + (500 if reached else 2000)) * STEPS_AN_INPUT

    def _start(self, seeds: Sequence[Seed]) -> None:
        fixed = [Check(law, probe, Trust.SEEN) for law in self.scores for probe in law.probes]
        self.check(fixed, SEEN_STEPS)
        chosen = [(seed, recipe) for seed in seeds for recipe in self.corpus.untried([seed.recipe])]
        trials = self.pair.run([recipe for _, recipe in chosen], SEEN_STEPS)
        self.seeds = [(seed, trial) for (seed, _), trial in zip(chosen, trials, strict=False)]
        catalog = self.subject.catalog
        for seed, trial in self.seeds:
            # A call that a test expects to be refused is no example of what is accepted.
            if seed.seen and (trial.new.returned or (trial.old and trial.old.returned) or _tripped(trial)):
                catalog.seen_recipes.add(key(trial.recipe))
                catalog.learn(trial.recipe, seen=True)
                self.subject.builder.literals.add(
                    node.value for _, node in trial.recipe.walk() if node.kind == "const"
                )
        self.absorb(trials, seeds=True)

    def absorb(self, trials: Sequence[Trial], seeds: bool = False) -> None:
        checks: list[Check] = []
        for trial in trials:
            new, old = trial.new, trial.old
            self._count(trial)
            symptom = symptom_of(trial, self.subject)
            promising = bool(symptom and self._suspect(symptom, trial))
            if old and new.returned and old.returned and new.entered:
                changed = changed_variables(trial)
                self._follow_ups += [
                    steps(*settled(trial.recipe, trial.wrap).children, var(name)) for name in changed[:1]
                ]
                if new.hidden != old.hidden and not symptom:
                    looks = (self.corpus.mutator.observed(trial.recipe, new.classes) for _ in range(3))
                    self._follow_ups += filter(None, looks)
                promising |= (bool(changed) or new.hidden != old.hidden) and len(self.corpus.promising) < 25
            # What happens around the function only matters as a way into it.
            way_in = len(trial.recipe.children) < 3 or not self.changed_lines <= self.lines_run
            novelty = {new.novel, old.novel if old else ""}
            novel = "inside" in novelty or (way_in and "around" in novelty)
            self.subject.builder.literals.add_distant(new.constants)
            if (seeds or novel or promising or self.corpus.is_cheaper(trial)) and new.status in (
                "returned",
                "raised",
            ):
                self._keep(trial, seeds, promising)
            # With no old version to differ from, laws are all that there is to break.
            wanted = seeds or novel or promising or self._sampled < (40 if old else 500) or not new.entered
            if wanted or (symptom and self._sampled < 300):
                checks += self.pose(trial)
        self.check(checks)

    def _count(self, trial: Trial) -> None:
        new, fault = trial.new, trial.new.fault
        if new.effect or not new.entered:
            self.obstacles[new.effect or f"raises {fault.type if fault else ''}"] += bool(new.effect or fault)
        if trial.old and trial.old.fault and len(crashes := self.old_crashes[str(trial.old.fault)]) < 20:
            crashes.append(trial.recipe)
        if not new.entered:
            return
        self.endings["refuses" if fault and fault.deliberate else new.status] += 1
        if new.status not in ("returned", "raised"):
            return
        lines = set(new.lines or ())
        if fault and not fault.deliberate:
            lines -= {line for path, line in fault.trace if path == self.subject.new.path}
        old_lines = set(trial.old.lines or ()) if trial.old else set()
        if not (lines <= self.lines_run and old_lines <= self._old_lines_run):
            self.lines_run |= lines
            self._old_lines_run |= old_lines
            self._progress_at = self.effort
        self.compared += bool(trial.old and trial.old.entered)
        if new.returned and new.novel == "inside" and len(self.returning) < 100:
            self.returning.append(trial)

    def _suspect(self, symptom: Symptom, trial: Trial) -> bool:
        """Keeps the most trusted, then the shortest, input for each symptom. True if this is the one."""
        known = self.suspects.get(symptom)
        shorter = not known or len(trial.recipe.source) < len(known.trial.recipe.source)
        if (
            known
            and known.trust > Trust.GUESSED
            and not (shorter or key(trial.recipe) in self.subject.catalog.seen_recipes)
        ):
            return False
        if symptom.ground is Ground.CHANGE and not self.changed_lines & set(trial.new.lines or ()):
            return False
        if self._belongs_elsewhere(trial):
            return False
        trust = trust_in(trial.recipe, self.subject.catalog)
        if trust is None and symptom.ground is Ground.ALWAYS_WRONG:
            trust = Trust.GUESSED
        if trust is None or (known and (trust, shorter) <= (known.trust, False)):
            return False
        if not known and len(self.suspects) > MOST_SUSPECTS and symptom.ground is Ground.CHANGE:
            return False
        best = max(
            (each.trust for each in self.suspects.values() if each.symptom.kind == symptom.kind), default=-1
        )
        if trust > best:
            self._progress_at = self.effort
        self.suspects[symptom] = Suspect(symptom, trial, trust)
        return True

    def _belongs_elsewhere(self, trial: Trial) -> bool:
        """The recipe ends in a call of another edited function, and nothing points back at this one."""
        if trial.new.fault and line_of(trial.new.fault, self.subject):
            return False
        names = {node.name for _, node in trial.recipe.children[-1].walk() if node.kind in ("attr", "ref")}
        return self.subject.new.name not in names and not names.isdisjoint(self.others)

    def _keep(self, trial: Trial, seed: bool, promising: bool) -> None:
        catalog = self.subject.catalog
        for place in trial.new.classes.values():
            catalog.entry(place)
        trust = trust_in(trial.recipe, catalog)
        if trust is None and not seed:
            return
        self.corpus.add(trial, trust or Trust.GUESSED, promising)
        if trial.new.returned:
            catalog.learn(trial.recipe, seen=False)
            if "result" in trial.new.classes:
                catalog.add_object(trial.new.classes["result"], trial.recipe)

    def pose(self, trial: Trial) -> list[Check]:
        probes = [(law, probe) for law in self.scores if (probe := law.probe_for(trial))]
        trust = trust_in(trial.recipe, self.subject.catalog) if probes else None
        if not trust:
            return []
        self._sampled += 1
        return [Check(law, probe, trust, trial) for law, probe in probes if len(self.scores[law].broke) < 20]

    def check(self, checks: Sequence[Check], *limit: int) -> None:
        answered, trials = ask(self.pair, checks, *limit)
        for check, trial in zip(answered, trials, strict=True):
            self.scores[check.law].add(check)
            if trial.new.returned:
                self.lines_run.update(trial.new.lines or ())


def _tripped(trial: Trial) -> bool:
    fault = trial.new.fault
    return trial.old is None and fault is not None and fault.type == "NameError" and bool(fault.trace)
