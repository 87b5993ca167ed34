"""Proves a crash, a hang or a difference: shrinks it, rules out chance, and replays it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...evidence import Failure, Ground, Trust
from ...inputs.recipe import Node, attr, standalone, steps
from ...inputs.shrinking import shrink
from ...inputs.tidying import inlined, settled
from ...inputs.trust import trust_in
from ...properties import symptom_of
from ...properties.base import Trial
from ...properties.differences import same_outcome
from ...worker.helpers import alike
from . import reproducers
from .pair import SEEN_STEPS, STEPS
from .proof import Proof
from .suspects import Suspect


class SymptomProof(Proof):
    def prove(self, suspect: Suspect) -> Failure | None:
        symptom, hangs = suspect.symptom, suspect.symptom.kind == "hang"

        def shows(trial: Trial) -> bool:
            return symptom_of(trial, self.subject) == symptom

        def first_failing(recipes: Sequence[Node]) -> Node | None:
            trials = self.run_trusted(recipes, suspect.trust, 6 if hangs else None)
            return next((trial.recipe for trial in trials if shows(trial)), None)

        small = shrink(suspect.trial.recipe, first_failing, 40 if hangs else 400)
        if symptom.kind == "changed-result" and self._differs_anyway(small):
            return None
        # The smallest may fail only because of what earlier inputs left behind, or be merely slow.
        fallback = [] if hangs and symptom.ground is Ground.SUSPICION else [suspect.trial.recipe]
        forms = {each.source: each for each in (*self._pointed(small), small, *fallback)}
        for recipe in forms.values():
            for trial in filter(shows, self.pair.run([recipe], STEPS if hangs else SEEN_STEPS, detail=True)):
                if (hangs or self._steady(trial)) and (failure := self._confirmed(suspect, trial)):
                    return self.circumstances.of_symptom(failure, suspect, trial)
        return None

    def _differs_anyway(self, recipe: Node) -> bool:
        """The same difference shows without a call of this function, so another change is behind it."""
        shorter = [recipe.put((index,)) for index in range(len(recipe.children) - 1)]
        trials = self.pair.run([recipe, *shorter])
        return any(
            same_outcome(each.new, whole.new) and same_outcome(each.old, whole.old)
            for whole in trials[:1]
            for each in trials[1:]
            if whole.old and each.old and not (each.new.entered or each.old.entered)
        )

    def _pointed(self, recipe: Node) -> Iterator[Node]:
        """Where two objects differ, the recipe that reads the very attribute in which they do."""
        for trial in self.pair.run([recipe]):
            match trial.old and trial.old.value, trial.new.value:
                case [kind, dict(before)], [also, dict(now)] if kind == also:
                    result = settled(recipe, trial.wrap).children[-1]
                    names = [name for name in before if name in now and not alike(before[name], now[name])]
                    for name in filter(str.isidentifier, names[:1]):
                        yield steps(*recipe.children[:-1], attr(result, name))

    def _steady(self, trial: Trial) -> bool:
        """What differs between two runs of the same code is no difference."""
        new, old = trial.new, trial.old
        chancy = new.used or (old and old.used)
        for variation in range(1, 8 if chancy else 2):
            repeated = self.pair.run([trial.recipe], SEEN_STEPS, variation)
            if not repeated or not same_outcome(new, repeated[0].new):
                return False
            again = repeated[0].old
            # Beside a crash, it only matters that the old code returns.
            if (
                old
                and again
                and not (same_outcome(old, again) or (new.fault and old.returned and again.returned))
            ):
                return False
        return True

    def _confirmed(self, suspect: Suspect, trial: Trial) -> Failure | None:
        symptom, old, hangs = suspect.symptom, trial.old, suspect.symptom.kind == "hang"
        recipe = settled(trial.recipe, trial.wrap)
        compares = symptom.kind == "changed-result" or (symptom.ground, symptom.kind) == (
            Ground.PROMISE,
            "crash",
        )
        scripts = reproducers.expecting_old(trial) if compares else [reproducers.calling(recipe, hangs)]
        passes_before = old is not None and (old.returned or compares)
        if symptom.kind == "undefined-name" and not passes_before:
            scripts = [reproducers.finding_names(recipe)]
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
            before=str(old) if old and old.entered else None,
            now=str(trial.new),
            line=symptom.line,
            fault=trial.new.fault,
            inherited=old is not None and not passes_before and str(old) == str(trial.new),
            recipe=standalone(inlined(trial.recipe)),
        )
