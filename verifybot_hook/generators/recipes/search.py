"""Tries inputs on one function until they stop showing anything new."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial

from ...evidence import Trust
from ...experiment.plain import SEEN_STEPS, STEPS
from ...inputs.recipe import Node, steps, var
from ...inputs.sources import Seed
from ...inputs.subject import Subject
from ...inputs.tidying import settled
from ...inputs.trust import key, trust_in
from ...judge import Policy
from ...properties import PROPERTIES
from ...properties.base import RecipeTrial
from ...worker.protocol import Survey
from ...worker.values.comparison import alike
from .corpus import Corpus
from .failing import BLOCKING, FailingInputs
from .moments import pinned
from .pair import Pair
from .property_checks import PropertyCheck, PropertyRecord, ask
from .statistics import SearchStatistics

BATCH = 100
PINNED_INPUTS = 6
MOST_WAITS = 4
STEPS_AN_INPUT = 500  # What making, sending and describing an input costs, in steps of tested code.


class Search:
    """Its effort is counted in steps, not seconds, so that it ends in the same place on every run."""

    def __init__(
        self,
        subject: Subject,
        pair: Pair,
        other_edits: Collection[str],
        old_survey: Survey | None,
        is_tested: bool,
        policy: Policy,
    ) -> None:
        self.subject, self.pair, self.statistics = subject, pair, SearchStatistics(subject, old_survey)
        self.scores = {prop: PropertyRecord() for laws in PROPERTIES for prop in laws(subject)}
        self.corpus = Corpus(
            subject, self.statistics.changed_lines, [prop.inputs for prop in self.scores if prop.inputs]
        )
        self.failing = FailingInputs(subject, self.statistics.changed_lines, other_edits, policy)
        self._is_tested = is_tested
        self._is_accepted = partial(policy.accepts, subject.target)
        self.seeds: list[tuple[Seed, RecipeTrial]] = []
        self.cut_short = False
        self.patience = 1  # A factor.
        self.is_called_off: Callable[[], bool] = bool
        self._by_chance: list[RecipeTrial] = []  # They read the clock, or drew a random number.
        self._sampled = 0  # Inputs that the laws were tried on.
        self._progress_at = 0
        self._follow_ups: list[Node] = []
        self._suggests = any(prop.inputs_from for prop in self.scores)

    @property
    def effort(self) -> int:
        return self.pair.work + STEPS_AN_INPUT * self.pair.count

    @property
    def _tried(self) -> int:
        """Inputs, of which a slow one counts for several. Until something shows, slow code gets longer."""
        return self.pair.count + self.pair.work // (STEPS_AN_INPUT * (1 if self.failing else 3))

    def run(self, seeds: Sequence[Seed], allowance: int, deadline: float) -> None:
        self._start(seeds)
        self._progress_at, limit, fruitless = self._tried, self.effort + allowance, 0
        while (
            fruitless < 3
            and self.effort < limit
            and self._tried - self._progress_at < self.patience * self._patience()
        ):
            if time.monotonic() > deadline or self.is_called_off():
                self.cut_short = True
                return
            batch = self.corpus.untried(self._follow_ups[:60]) + self.corpus.batch(BATCH)
            self._follow_ups.clear()
            fruitless = fruitless + 1 if len(batch) < 3 else 0
            self._absorb(self.pair.run(batch, until=deadline))
            self.cut_short |= time.monotonic() > deadline
        self._try_other_moments()

    def _try_other_moments(self) -> None:
        """The clock and the seed are pinned, which would hide what fails only on some days or draws."""
        catalog = self.subject.catalog
        trusted = sorted(
            self._by_chance,
            key=lambda trial: (-(trust_in(trial.recipe, catalog) or 0), len(trial.recipe.source)),
        )
        recipes = [recipe for trial in trusted[:PINNED_INPUTS] for recipe in pinned(trial)]
        for trial in self.pair.run(recipes):
            self.statistics.add(trial)
            if symptom := self.failing.symptom_of(trial):
                self.failing.offer(symptom, trial)

    def _patience(self) -> int:
        """How many inputs to try after the last that showed something new."""
        statistics = self.statistics
        # An accepted failure will not stop the commit, so it is no reason to stop looking.
        failing = [each for each in self.failing if not self._is_accepted(each.symptom.kind)]
        trusted = {each.symptom.ground for each in failing if each.trust and not each.may_improve}
        binding = [
            score
            for prop, score in self.scores.items()
            if (prop.is_stated or score.held_before > 30) and not self._is_accepted(prop.kind)
        ]
        proven = not trusted.isdisjoint(BLOCKING) or any(s.broke and not s.broke_before for s in binding)
        if proven or (statistics.endings["refused"] > 100 and not statistics.endings["returned"]):
            return 0
        if statistics.endings["waited"] >= MOST_WAITS and not statistics.endings["returned"]:
            return 0  # It serves for ever, and each input costs a wait.
        # It needs surroundings that no recipe builds, and its tests have them.
        if self._is_tested and not (statistics.endings["returned"] or (statistics.compared and self.failing)):
            return 0 if self.pair.count > BATCH / 2 else BATCH
        # A crash on a guessed input may yet turn up on a valid one.
        if statistics.reached and trusted and not any(each.symptom.ground in BLOCKING for each in failing):
            return 600
        if statistics.reached and self.failing and self.pair.old:
            return 1500
        intricacy = min(self.corpus.size + len(self.corpus.by_line), 200)
        if not statistics.reached or statistics.deleted_unreached or self.corpus.walks.promising:
            return intricacy**2 // 6 + 2000
        return intricacy**2 // 6 + (1000 if self.pair.old and not self.subject.target.uses else 500)

    def _start(self, seeds: Sequence[Seed]) -> None:
        self._check(
            [PropertyCheck(prop, probe, Trust.SEEN) for prop in self.scores for probe in prop.probes],
            SEEN_STEPS,
        )
        chosen = [(seed, recipe) for seed in seeds for recipe in self.corpus.untried([seed.recipe])]
        trials = self.pair.run([recipe for _, recipe in chosen], SEEN_STEPS)
        self.seeds = [(seed, trial) for (seed, _), trial in zip(chosen, trials, strict=False)]
        catalog, literals = self.subject.catalog, self.subject.builder.literals
        for seed, trial in self.seeds:
            # A call that a test expects to be refused is no example of what is accepted.
            worked = trial.new.returned or (trial.old and trial.old.returned and not seed.must_return)
            if seed.seen and worked:
                catalog.seen_recipes.add(key(trial.recipe))
                catalog.learn(trial.recipe, seen=True)
                literals.add(node.value for _, node in trial.recipe.walk() if node.kind == "const")
        self._absorb(trials, seeds=True)

    def _absorb(self, trials: Sequence[RecipeTrial], seeds: bool = False) -> None:
        checks: list[PropertyCheck] = []
        differing: list[Node] = []
        trust_before = self.failing.trust_by_kind()
        for trial in trials:
            if self.statistics.add(trial):
                self._progress_at = self._tried
            self.subject.builder.literals.add_distant(trial.new.constants)
            symptom = self.failing.symptom_of(trial)
            promising = bool(symptom and self.failing.offer(symptom, trial))
            differing += [trial.recipe] if promising and self._suggests else []
            self.corpus.walks.add(trial)
            if trial.new.used and trial.new.entered and len(self._by_chance) < 10 * PINNED_INPUTS:
                self._by_chance.append(trial)
            promising |= self._follow_up(trial) and len(self.corpus.promising) < 25
            notable = seeds or promising or self._is_novel(trial)
            if trial.new.ended and (notable or self.corpus.is_cheaper(trial)):
                self._keep(trial, seeds, promising)
            # With no old version to compare with, only properties can fail.
            sample = 500 if trial.old is None else 300 if symptom else 40
            if notable or self._sampled < sample or not trial.new.entered:
                checks += self._checks_for(trial)
        if self.failing.trust_by_kind() != trust_before:
            self._progress_at = self._tried
        self._check(checks, 2 * STEPS)
        for trial in self.pair.run(differing[:10], detail=True):
            made = (prop.inputs_from(trial) for prop in self.scores if prop.inputs_from)
            self._follow_ups[:0] = filter(None, made)

    def _is_novel(self, trial: RecipeTrial) -> bool:
        novelty = {trial.new.novel, trial.old.novel if trial.old else ""}
        # What happens around the function only matters as a way into it.
        way_in = len(trial.recipe.children) < 3 or not self.statistics.reached
        return "inside" in novelty or (way_in and "around" in novelty)

    def _follow_up(self, trial: RecipeTrial) -> bool:
        """Where the versions leave an object in different states, plans calls that would show it."""
        new, old = trial.new, trial.old
        if not (old and new.returned and old.returned and new.entered):
            return False
        changed = [name for name, state in new.state.items() if not alike(old.state.get(name, state), state)]
        if changed:
            self._follow_ups.append(steps(*settled(trial.recipe, trial.wrap).children, var(changed[0])))
        if new.hidden != old.hidden and new.value == old.value:
            looks = (self.corpus.mutator.observed(trial.recipe, new.classes) for _ in range(3))
            self._follow_ups += filter(None, looks)
        return bool(changed) or new.hidden != old.hidden

    def _keep(self, trial: RecipeTrial, seed: bool, promising: bool) -> None:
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

    def _checks_for(self, trial: RecipeTrial) -> list[PropertyCheck]:
        probes = [(prop, probe) for prop in self.scores if (probe := prop.probe_for(trial))]
        trust = trust_in(trial.recipe, self.subject.catalog) if probes else None
        if not trust:
            return []
        self._sampled += 1
        return [
            PropertyCheck(prop, probe, trust, trial)
            for prop, probe in probes
            if len(self.scores[prop].broke) < 20
        ]

    def _check(self, checks: Sequence[PropertyCheck], limit: int) -> None:
        for check, trial in zip(*ask(self.pair, checks, limit), strict=True):
            self.scores[check.prop].add(check)
            if trial.new.returned:
                self.statistics.cover(trial.new)
