"""Old against new: the same call gives something else."""

from __future__ import annotations

import re

from ..evidence import Ground
from ..inputs.subject import Subject
from ..worker.protocol import FILES, OUTPUT, Outcome
from ..worker.values.comparison import alike
from .base import Symptom, Trial

USES_SETS = re.compile(r"\b(frozen)?set\(|\{[^:{}\"']+ for ")
EFFECTS = {OUTPUT: "Prints something else than before.", FILES: "Writes other files than before."}


def same_outcome(left: Outcome, right: Outcome) -> bool:
    if left.fault and right.fault:
        return left.fault.type in right.fault.bases
    return left.ending is right.ending and alike(left.value, right.value)


def changed_result(trial: Trial, subject: Subject) -> Symptom | None:
    new, old = trial.new, trial.old
    if not old or not (new.entered and old.entered) or not new.finished:
        return None
    # A crash that went away is a repair, and a new crash is for crashes.py to report.
    comparable = (old.returned and new.returned) or (old.fault and old.fault.deliberate)
    if not comparable or (new.fault and new.fault.from_input) or same_outcome(old, new):
        return None
    if _from_a_set(old, new, subject):
        return None
    last = trial.recipe.children[-1]
    if last.kind == "var" and last.value not in new.classes:
        return Symptom("changed-effect", Ground.CHANGE, message="Leaves its argument otherwise than before.")
    return Symptom(
        "changed-result",
        Ground.CHANGE,
        frozenset(new.lines or ()),
        message="Gives another result than before.",
    )


def changed_effect(trial: Trial, subject: Subject) -> Symptom | None:
    """Output, files or globals differ. A global that only the new code has is ignored."""
    new, old = trial.new, trial.old
    if (
        not (old and old.returned and new.returned and old.entered and new.entered)
        or old.effects == new.effects
    ):
        return None
    for name in dict.fromkeys([OUTPUT, FILES, *old.effects]):
        before, now = old.effects.get(name), new.effects.get(name)
        if before != now and (name == FILES or not alike(before, now)):
            message = EFFECTS.get(name, f"Leaves {name} otherwise than before.")
            return Symptom("changed-effect", Ground.CHANGE, name, message=message)
    return None


def _from_a_set(old: Outcome, new: Outcome, subject: Subject) -> bool:
    """The same items in another order, where the old order was only that of a set."""
    source = subject.target.old.source if subject.target.old else ""
    if not (
        USES_SETS.search(source)
        and "sort" not in source
        and isinstance(old.value, list)
        and isinstance(new.value, list)
    ):
        return False
    return sorted(map(str, old.value)) == sorted(map(str, new.value))


def changed_variables(trial: Trial) -> list[str]:
    """The arguments and objects that the two versions left in different states."""
    if not trial.old or trial.old.state == trial.new.state:
        return []
    before = trial.old.state
    return [
        name for name, state in trial.new.state.items() if name in before and not alike(before[name], state)
    ]
