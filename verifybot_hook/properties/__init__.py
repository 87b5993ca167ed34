"""The built-in properties. To add one, write a file beside these and list it here."""

from collections.abc import Callable, Iterator

from ..inputs.subject import Subject
from . import claims, crashes, data_model, differences, examples, purity, return_type, round_trips
from .base import Property, Symptom, Trial

# Every trial is shown to these, and the first that answers decides.
SYMPTOMS: tuple[Callable[[Trial, Subject], Symptom | None], ...] = (
    crashes.undefined_name,
    crashes.failed_assertion,
    crashes.new_crash,
    crashes.unawaited,
    crashes.hang,
    crashes.first_crash,
    differences.changed_result,
    differences.changed_effect,
)

# Each yields the laws of its kind that apply to a function.
PROPERTIES: tuple[Callable[[Subject], Iterator[Property]], ...] = (
    examples.laws,
    return_type.laws,
    claims.laws,
    round_trips.laws,
    purity.laws,
    data_model.laws,
)


def symptom_of(trial: Trial, subject: Subject) -> Symptom | None:
    return next(filter(None, (look(trial, subject) for look in SYMPTOMS)), None)
