"""Proves a crash, a hang or a difference: shrinks it, rules out chance, and replays it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...evidence import Failure, Ground, Trust
from ...inputs.recipe import Node, attr, standalone, steps
from ...inputs.shrinking import shrink
from ...inputs.tidying import inlined, settled
from ...inputs.trust import trust_in
from ...properties import symptom_of
from ...properties.base import Symptom, Trial
from ...properties.differences import same_outcome
from ...worker.protocol import FILES, OUTPUT, Effect
from ...worker.values.comparison import alike
from . import reproducers
from .failing import FailingInput
from .pair import SEEN_STEPS, STEPS
from .proof import RecipeProof

COMPARED = ("changed-result", "changed-effect")


class SymptomProof(RecipeProof):
    def prove(self, suspect: FailingInput) -> Failure | None:
        symptom, hangs = suspect.symptom, suspect.symptom.kind == "hang"

        def shows(trial: Trial) -> bool:
            return symptom_of(trial, self.subject) == symptom

        def first_failing(recipes: Sequence[Node]) -> Node | None:
            trials = self.run_trusted(recipes, suspect.trust, 6 if hangs else None)
            return next((trial.recipe for trial in trials if shows(trial)), None)

        small = shrink(suspect.trial.recipe, first_failing, 40 if hangs else 400)
        if symptom.kind in COMPARED and self._differs_anyway(small):
            return None
        # The smallest may fail only because of what earlier inputs left behind, or be merely slow.
        fallback = [] if hangs and symptom.ground is Ground.SUSPICION else [suspect.trial.recipe]
        forms = {each.source: each for each in (*self._showing_the_difference(small), small, *fallback)}
        for recipe in forms.values():
            for trial in filter(shows, self.pair.run([recipe], STEPS if hangs else SEEN_STEPS, detail=True)):
                if (hangs or self._steady(trial, _effect(symptom))) and (
                    failure := self._confirmed(suspect, trial)
                ):
                    return self.circumstances.of_symptom(failure, suspect, trial)
        return None

    def _differs_anyway(self, recipe: Node) -> bool:
        """The same difference shows without a call of this function, so another change is behind it."""
        shorter = [recipe.put((index,)) for index in range(len(recipe.children) - 1)]
        trials = self.pair.run([recipe, *shorter])
        return any(
            same_outcome(each.new, whole.new)
            and same_outcome(each.old, whole.old)
            and each.new.effects == whole.new.effects
            for whole in trials[:1]
            for each in trials[1:]
            if whole.old and each.old and not (each.new.entered or each.old.entered)
        )

    def _showing_the_difference(self, recipe: Node) -> Iterator[Node]:
        """Where two objects differ, the recipe that reads the very attribute in which they do."""
        for trial in self.pair.run([recipe]):
            match trial.old and trial.old.value, trial.new.value:
                case [kind, dict(before)], [also, dict(now)] if kind == also:
                    result = settled(recipe, trial.wrap).children[-1]
                    names = [name for name in before if name in now and not alike(before[name], now[name])]
                    for name in filter(str.isidentifier, names[:1]):
                        yield steps(*recipe.children[:-1], attr(result, name))

    def _steady(self, trial: Trial, effect: str | None) -> bool:
        """Whether each version gives the same outcome when it is run again."""
        new, old = trial.new, trial.old
        uses_chance = new.used or (old and old.used)
        for variation in range(1, 8 if uses_chance else 2):
            repeated = self.pair.run([trial.recipe], SEEN_STEPS, variation)
            if not repeated or not same_outcome(new, repeated[0].new):
                return False
            again = repeated[0].old
            runs = [(new, repeated[0].new), *([(old, again)] if old and again else [])]
            if effect and any(
                first.effects.get(effect) != second.effects.get(effect) for first, second in runs
            ):
                return False
            # Beside a crash, it only matters that the old code returns.
            if (
                old
                and again
                and not (same_outcome(old, again) or (new.fault and old.returned and again.returned))
            ):
                return False
        return True

    def _confirmed(self, suspect: FailingInput, trial: Trial) -> Failure | None:
        symptom, old, hangs = suspect.symptom, trial.old, suspect.symptom.kind == "hang"
        recipe = settled(trial.recipe, trial.wrap)
        compares = symptom.kind in COMPARED or (symptom.ground, symptom.kind) == (
            Ground.PROMISE,
            "crash",
        )
        scripts = reproducers.expecting_old(trial) if compares else [reproducers.calling(recipe, hangs)]
        passes_before = old is not None and (old.returned or compares)
        if symptom.kind == "undefined-name" and not passes_before:
            scripts = [reproducers.finding_names(recipe)]
        before, now = str(old) if old and old.entered else None, str(trial.new)
        if symptom.kind == "unawaited":
            scripts, before, now = [reproducers.awaiting(recipe)], "it is awaited", "it is never awaited"
        if symptom.detail is Effect.MEMORY:
            scripts, now = (
                [reproducers.after(reproducers.MEMORY_LIMIT, each) for each in scripts],
                "runs out of memory",
            )
        if old and (effect := _effect(symptom)):
            module = self.subject.new.module
            scripts = [reproducers.expecting_effect(recipe, effect, old.effects.get(effect), module)]
            before, now = (_told(effect, each.effects.get(effect)) for each in (old, trial.new))
        script = next((each for each in scripts if self.replays(each, passes_before, hangs)), None)
        if script is None:
            return None
        return Failure(
            kind=symptom.kind,
            ground=symptom.ground,
            trust=max(suspect.trust, trust_in(trial.recipe, self.subject.catalog) or Trust.GUESSED),
            message=symptom.message,
            call=reproducers.display(recipe),
            reproduce=script,
            before=before,
            now=now,
            line=symptom.line,
            fault=trial.new.fault,
            inherited=old is not None and not passes_before and str(old) == str(trial.new),
            recipe=standalone(inlined(trial.recipe)),
        )


def _effect(symptom: Symptom) -> str | None:
    return str(symptom.detail) if symptom.kind == "changed-effect" and symptom.detail else None


def _told(effect: str, described: object) -> str:
    if effect in (OUTPUT, FILES):
        return f"{'prints' if effect == OUTPUT else 'writes'} {repr(described) if described else 'nothing'}"
    return f"leaves {effect} alone" if described is None else f"{effect} is {_plain(described)!r}"


def _plain(described: Any) -> object:
    match described:
        case ["dict", *pairs] if all(isinstance(pair, list) for pair in pairs):
            return {str(_plain(key)): _plain(value) for key, value in pairs}
        case ["list" | "tuple" | "set", int(), *items]:
            return list(map(_plain, items))
    return described
