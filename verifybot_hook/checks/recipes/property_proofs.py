"""Proves that a property is broken, and that an inferred one held on the old code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...evidence import Failure, Ground, Trust
from ...inputs.recipe import Node, standalone
from ...inputs.shrinking import shrink, size
from ...inputs.tidying import inlined
from ...properties.base import Property
from ...properties.differences import same_outcome
from . import reproducers
from .pair import SEEN_STEPS
from .proof import RecipeProof
from .property_checks import Answer, PropertyCheck, PropertyRecord, ask

ENOUGH_HISTORY = 5  # Inputs on which a law must have held before it counts as one.
NEIGHBOURS = 120


class PropertyProof(RecipeProof):
    def prove(self, prop: Property) -> Failure | None:
        score = self.search.scores[prop]
        ground = (
            prop.without_history if prop.ground is Ground.BROKEN_LAW and not self.pair.old else prop.ground
        )
        if ground is None or (ground is Ground.BROKEN_LAW and score.broke_before):
            return None
        for found in sorted(score.broke, key=_rank)[:2]:
            check = self._shrunk(found)
            if ground is Ground.BROKEN_LAW and not self._held_throughout(check, score):
                return None
            if prop.probes and not check.hung and self._by_chance(check):
                continue
            script = reproducers.asserting(check.probe, check.hung)
            if self.replays(script, check.old is Answer.HELD, check.hung):
                return self.circumstances.of_law(self._failure(check, score, ground, script), check, score)
        return None

    def _by_chance(self, check: PropertyCheck) -> bool:
        """An example of a call that gives something else each time is only an illustration."""
        trials = self.pair.run([check.probe.recipe] * 2, SEEN_STEPS)
        return len(trials) == 2 and not same_outcome(trials[0].new, trials[1].new)

    def _asked_of(self, recipes: Sequence[Node], check: PropertyCheck, least: Trust) -> list[PropertyCheck]:
        """The same law, tried on other inputs."""
        posed = [(trial, check.prop.probe_for(trial)) for trial in self.run_trusted(recipes, least)]
        return ask(self.pair, [replace(check, probe=probe, origin=trial) for trial, probe in posed if probe])[
            0
        ]

    def _shrunk(self, check: PropertyCheck) -> PropertyCheck:
        smallest = check

        def first_failing(recipes: Sequence[Node]) -> Node | None:
            nonlocal smallest
            for each in self._asked_of(recipes, check, check.trust):
                if each.new is Answer.BROKE and each.old is check.old and each.origin:
                    smallest = each
                    return each.origin.recipe
            return None

        if check.origin:
            shrink(check.origin.recipe, first_failing, 200)
        return smallest

    def _held_throughout(self, check: PropertyCheck, score: PropertyRecord) -> bool:
        """Whether the old code also keeps the property on inputs close to the failing one."""
        if check.origin:
            corpus = self.search.corpus
            nearby = corpus.untried(corpus.mutator.neighbours(check.origin.recipe, NEIGHBOURS))
            for each in self._asked_of(nearby, check, Trust.VALID):
                score.add(each)
        return not score.broke_before and score.held_before >= ENOUGH_HISTORY

    def _failure(self, check: PropertyCheck, score: PropertyRecord, ground: Ground, script: str) -> Failure:
        prop, probe = check.prop, check.probe
        shown = probe.shown or probe.recipe
        trial = None if check.hung else next(iter(self.pair.run([shown], SEEN_STEPS, detail=True)), None)
        broken_elsewhere = check.origin is not None and score.broke_before > 0
        inherited = check.old is Answer.BROKE or (check.old is Answer.UNKNOWN and broken_elsewhere)
        return Failure(
            kind=prop.kind,
            ground=ground,
            trust=check.trust,
            message=f"{prop.message} Expected: {probe.written}" if probe.written else prop.message,
            call=reproducers.display(shown),
            reproduce=script,
            before=str(trial.old) if trial and check.old is Answer.HELD else None,
            now=str(trial.new) if trial else "never returns" if check.hung else None,
            inherited=inherited and not prop.stated_now,
            fault=trial.new.fault if trial else None,
            recipe=standalone(inlined(check.origin.recipe)) if check.origin else "",
        )


def _rank(check: PropertyCheck) -> tuple[object, ...]:
    return check.old is Answer.BROKE, check.old is not Answer.HELD, check.hung, size(check.probe.recipe)
