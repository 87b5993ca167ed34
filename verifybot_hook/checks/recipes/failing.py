"""The best input so far for each thing that looks wrong."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ...evidence import Ground, Trust
from ...inputs.recipe import program
from ...inputs.subject import Subject
from ...inputs.trust import key, trust_in
from ...properties.base import Symptom, Trial
from ...properties.crashes import line_of

MOST_DIFFERENCES = 30
BLOCKING = (Ground.PROMISE, Ground.ALWAYS_WRONG, Ground.NEW_CRASH)


@dataclass(frozen=True)
class FailingInput:
    symptom: Symptom
    trial: Trial
    trust: Trust

    @property
    def is_urgent(self) -> bool:
        ground = self.symptom.ground
        return ground is Ground.ALWAYS_WRONG or (ground in BLOCKING and self.trust > Trust.GUESSED)

    @property
    def may_improve(self) -> bool:
        """An undefined name is better shown on an input that the old code handled."""
        old = self.trial.old
        return self.symptom.ground is Ground.ALWAYS_WRONG and old is not None and not old.returned


class FailingInputs:
    def __init__(self, subject: Subject, changed_lines: frozenset[int], others: Collection[str]) -> None:
        """`others` names the rest of the edited functions, which answer for their own faults."""
        self.subject, self.changed_lines, self.others = subject, changed_lines, others
        self._best: dict[Symptom, FailingInput] = {}

    def __iter__(self) -> Iterator[FailingInput]:
        return iter(self._best.values())

    def __len__(self) -> int:
        return len(self._best)

    def trust_by_kind(self) -> dict[str, Trust]:
        return {each.symptom.kind: each.trust for each in sorted(self, key=lambda each: each.trust)}

    def offer(self, symptom: Symptom, trial: Trial) -> bool:
        """Keeps the most trusted, then the shortest, input for each symptom. True if this is the one."""
        known, catalog = self._best.get(symptom), self.subject.catalog
        shorter = not known or len(trial.recipe.source) < len(known.trial.recipe.source)
        if known and known.trust and not (shorter or key(trial.recipe) in catalog.seen_recipes):
            return False
        if symptom.ground is Ground.CHANGE:
            crowded = not known and len(self) > MOST_DIFFERENCES
            if crowded or (self.changed_lines and self.changed_lines.isdisjoint(trial.new.lines or ())):
                return False
        if self._belongs_elsewhere(trial):
            return False
        trust = trust_in(trial.recipe, catalog)
        if trust is None and symptom.ground is Ground.ALWAYS_WRONG:
            trust = Trust.GUESSED
        if trust is None or (known and (trust, shorter) <= (known.trust, False)):
            return False
        self._best[symptom] = FailingInput(symptom, trial, trust)
        return True

    def _belongs_elsewhere(self, trial: Trial) -> bool:
        """Whether it is another edited function's: the step that raised, or else the last, calls that one."""
        fault, last = trial.new.fault, trial.recipe.children[-1]
        if fault and line_of(fault, self.subject):
            return False
        raising = (
            program(trial.recipe).split("\n")[fault.recipe_line - 1 : fault.recipe_line] if fault else []
        )
        step = next((each for each in trial.recipe.children if [each.source] == raising), last)
        names = {node.name for _, node in step.walk() if node.kind in ("attr", "ref")}
        return self.subject.new.name not in names and not names.isdisjoint(self.others)
