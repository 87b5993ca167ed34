"""Turns what the search suspects into failures: shrunk, and replayed in a fresh process."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..evidence import Failure, Ground, Trust
from ..inputs.recipe import Node, attr, standalone, steps
from ..inputs.shrinking import shrink, size
from ..inputs.tidying import inlined, settled
from ..inputs.trust import trust_in
from ..judge import why_advice
from ..properties import symptom_of
from ..properties.base import Law, Trial
from ..properties.differences import USES_SETS, same_outcome
from ..worker.helpers import alike
from . import reproducers
from .excuses import Excuses
from .lab import Lab
from .law_checks import Answer, Check, Score, ask
from .pair import SEEN_STEPS
from .search import BLOCKING, Search, Suspect

MOST_ADVICE = 3
TRIES = 400
ENOUGH_HISTORY = 5  # Inputs on which a law must have held before it counts as one.


class Prover:
    def __init__(self, lab: Lab, search: Search, in_time: Callable[[], bool]) -> None:
        self.lab, self.search, self.in_time = lab, search, in_time
        self.subject, self.pair, self.target = search.subject, search.pair, search.subject.target
        self.excuses = Excuses(lab.change, search)

    def failures(self) -> list[Failure]:
        """The gravest first. One that blocks leaves room for only one more."""
        found: dict[str, Failure] = {}
        for attempt, (kind, trust, prove) in enumerate(self._candidates()):
            grave = [each for each in found.values() if _grave(each)]
            full = len(found) >= (len(grave) + 1 if grave else MOST_ADVICE) or len(found) >= MOST_ADVICE
            if (found or attempt > 2) and (not self.in_time() or attempt > 12 or (full and grave)):
                break
            repeats = any(each.kind == kind for each in found.values()) and (
                kind not in ("changed-result", "crash") or grave
            )
            if (
                repeats
                or (full and kind == "changed-result")
                or (trust is Trust.GUESSED and found and kind != "undefined-name")
            ):
                continue
            # Nobody asked about the old faults of a function that they did not touch.
            if (
                (failure := prove())
                and (not full or _grave(failure))
                and not (failure.inherited and self.target.uses)
            ):
                found.setdefault(failure.call, failure)
        return sorted(found.values(), key=lambda failure: not _grave(failure))[:MOST_ADVICE]

    def _candidates(self) -> Iterator[tuple[str, Trust, Callable[[], Failure | None]]]:
        def rank(suspect: Suspect) -> tuple[object, ...]:
            symptom, old = suspect.symptom, suspect.trial.old
            return (
                symptom.ground is not Ground.ALWAYS_WRONG,
                suspect.trust is Trust.GUESSED,
                symptom.ground not in BLOCKING,
                symptom.kind == "hang",
                not (old and old.returned),
                -suspect.trust,
                size(suspect.trial.recipe),
            )

        suspects = sorted(self.search.suspects.values(), key=rank)
        urgent = [
            each
            for each in suspects
            if each.symptom.ground is Ground.ALWAYS_WRONG or (each.symptom.ground in BLOCKING and each.trust)
        ]
        for suspect in urgent:
            yield suspect.symptom.kind, suspect.trust, partial(self._prove_symptom, suspect)
        for law, score in self.search.scores.items():
            if score.broke and not (
                law.kind == "example" and any(each.symptom.kind == "hang" for each in urgent)
            ):
                yield law.kind, Trust.VALID, partial(self._prove_law, law, score)
        for suspect in suspects:
            if suspect not in urgent and (suspect.trust or suspect.symptom.ground is not Ground.SUSPICION):
                yield suspect.symptom.kind, suspect.trust, partial(self._prove_symptom, suspect)

    def _trusted(self, recipes: Sequence[Node], least: Trust) -> list[Node]:
        """Shrinking may turn a seen input into a valid one, but no further."""
        floor = min(least, Trust.VALID)
        return [
            each
            for each in recipes
            if (trust := trust_in(each, self.subject.catalog)) is not None and trust >= floor
        ]

    def _prove_symptom(self, suspect: Suspect) -> Failure | None:
        symptom, hangs = suspect.symptom, suspect.symptom.kind == "hang"

        def first_failing(recipes: Sequence[Node]) -> Node | None:
            trials = (
                self.pair.run(self._trusted(recipes, suspect.trust)[: 6 if hangs else None])
                if self.in_time()
                else []
            )
            return next(
                (trial.recipe for trial in trials if symptom_of(trial, self.subject) == symptom), None
            )

        small = shrink(suspect.trial.recipe, first_failing, 40 if hangs else TRIES)
        for recipe in {
            each.source: each for each in (*self._pointed(small), small, suspect.trial.recipe)
        }.values():
            for trial in self.pair.run([recipe], SEEN_STEPS // (10 if hangs else 1), detail=True):
                if (
                    symptom_of(trial, self.subject) == symptom
                    and (hangs or self._steady(trial))
                    and (failure := self._confirmed(suspect, trial))
                ):
                    return self.excuses.weigh(failure, suspect, trial)
            if hangs and symptom.ground is Ground.SUSPICION:
                break
        return None

    def _pointed(self, recipe: Node) -> Iterator[Node]:
        """Where two objects differ, the recipe that reads the very attribute in which they do."""
        for trial in self.pair.run([recipe], SEEN_STEPS // 10):
            match trial.old and trial.old.value, trial.new.value:
                case [kind, dict(before)], [also, dict(now)] if kind == also:
                    names = [name for name in before if name in now and not alike(before[name], now[name])]
                    for name in filter(str.isidentifier, names[:1]):
                        yield steps(
                            *recipe.children[:-1], attr(settled(recipe, trial.wrap).children[-1], name)
                        )

    def _steady(self, trial: Trial) -> bool:
        """What differs between two runs of the same code is no difference."""
        chancy = trial.new.used or (trial.old and trial.old.used)
        for variation in range(1, 8 if chancy else 2):
            for again in self.pair.run([trial.recipe], SEEN_STEPS, variation):
                if trial.new.fault and trial.old and trial.old.returned:
                    steady = same_outcome(trial.new, again.new) and bool(again.old and again.old.returned)
                else:
                    steady = same_outcome(trial.new, again.new) and not (
                        trial.old and again.old and not same_outcome(trial.old, again.old)
                    )
                if not steady:
                    return False
        return True

    def _confirmed(self, suspect: Suspect, trial: Trial) -> Failure | None:
        symptom, old = suspect.symptom, trial.old
        recipe = settled(trial.recipe, trial.wrap)
        compares = symptom.kind == "changed-result" or (
            symptom.ground is Ground.PROMISE and symptom.kind == "crash"
        )
        scripts = (
            reproducers.expecting_old(trial)
            if compares
            else [reproducers.calling(recipe, symptom.kind == "hang")]
        )
        script = next(
            (
                each
                for each in scripts
                if self._replays(each, bool(old and (old.returned or compares)), symptom.kind == "hang")
            ),
            None,
        )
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
            inherited=bool(
                old
                and old.fault
                and trial.new.fault
                and not compares
                and str(old.fault) == str(trial.new.fault)
            ),
            recipe=standalone(inlined(trial.recipe)),
        )

    def _replays(self, script: str, passes_before: bool, hangs: bool = False) -> bool:
        sources = f"{self.target.new.source}\n{self.target.old.source if self.target.old else ''}"
        # Two items of a set come out in the same order under every other hash seed.
        uses_sets = not hangs and USES_SETS.search(sources) and re.search("['\"]", script)
        for hash_seed in range(1, 5 if uses_sets else 2):
            with self.lab.workers(self.target, ["new", "old"] if passes_before else ["new"], hash_seed):
                pass  # Both sides import at once.
            now = self.lab.replay(self.target, script, "new", hash_seed)
            if (
                not (now.failed and now.entered)
                or now.timed_out
                or (hangs and "ended the process" not in str(now.error))
            ):
                return False
            if passes_before and self.lab.replay(self.target, script, "old", hash_seed).failed:
                return False
        return True

    def _prove_law(self, law: Law, score: Score) -> Failure | None:
        ground: Ground | None = law.ground
        if law.ground is Ground.BROKEN_LAW and self.pair.old is None:
            ground = law.without_history
        if ground is None or (ground is Ground.BROKEN_LAW and score.broke_before):
            return None
        for found in sorted(
            score.broke, key=lambda each: (each.old is Answer.BROKE, each.hung, size(each.probe.recipe))
        )[:2]:
            check = self._shrunk(found)
            if ground is Ground.BROKEN_LAW and not self._held_throughout(check, score):
                return None
            script = reproducers.asserting(check.probe, check.hung)
            if self._replays(script, check.old is Answer.HELD, check.hung):
                return self.excuses.weigh_law(self._law_failure(check, ground, script), check, score)
        return None

    def _shrunk(self, check: Check) -> Check:
        best = [check]

        def first_failing(recipes: Sequence[Node]) -> Node | None:
            trials = self.pair.run(self._trusted(recipes, check.trust)) if self.in_time() else []
            posed = [
                replace(check, probe=probe, origin=t) for t in trials if (probe := check.law.probe_for(t))
            ]
            for each in ask(self.pair, posed)[0]:
                if each.new is Answer.BROKE and each.old is check.old and each.origin:
                    best.append(each)
                    return each.origin.recipe
            return None

        if check.origin:
            shrink(check.origin.recipe, first_failing, TRIES // 2)
        return best[-1]

    def _held_throughout(self, check: Check, score: Score) -> bool:
        """Looks once more for a case that the old code got wrong, where one is likeliest: close by."""
        if check.origin:
            corpus = self.search.corpus
            nearby = corpus.untried(
                list(filter(None, (corpus.mutator.mutate(check.origin.recipe, {}) for _ in range(120))))
            )
            trials = self.pair.run(self._trusted(nearby, Trust.VALID))
            posed = [
                replace(check, probe=probe, origin=trial)
                for trial in trials
                if (probe := check.law.probe_for(trial))
            ]
            for each in ask(self.pair, posed)[0]:
                score.add(each)
        return not score.broke_before and score.held_before >= ENOUGH_HISTORY

    def _law_failure(self, check: Check, ground: Ground, script: str) -> Failure:
        law, shown = check.law, check.probe.shown or check.probe.recipe
        trials = [] if check.hung else self.pair.run([shown], SEEN_STEPS, detail=True)
        old = trials[0].old if trials else None
        broken_elsewhere = check.origin is not None and self.search.scores[law].broke_before > 0
        inherited = check.old is Answer.BROKE or (check.old is Answer.UNKNOWN and broken_elsewhere)
        return Failure(
            kind=law.kind,
            ground=ground,
            trust=check.trust,
            message=f"{law.message} Expected: {check.probe.written}" if check.probe.written else law.message,
            call=reproducers.display(shown),
            reproduce=script,
            before=str(old) if old and check.old is Answer.HELD else None,
            now=str(trials[0].new) if trials else "never returns" if check.hung else None,
            inherited=inherited and not law.stated_now,
            excuse=law.excuse,
            recipe=standalone(inlined(check.origin.recipe)) if check.origin else "",
        )


def _grave(failure: Failure) -> bool:
    return why_advice(failure, "violation") is None
