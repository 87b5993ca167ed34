"""Chooses which of a search's failing inputs to prove, the most serious first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...evidence import Failure, Ground, Kind, Trust
from ...execution import WorkerDied
from ...execution.pool import Pool
from ...inputs.shrinking import size
from ...judge import blocks
from .. import stale_uses
from .failing import BLOCKING, FailingInput
from .growth import GrowthProof
from .property_proofs import PropertyProof
from .search import Search
from .symptom_proofs import SymptomProof

MOST_SHOWN = 3
MOST_ATTEMPTS = 12


class PendingProof(NamedTuple):
    kind: Kind
    guessed: bool
    prove: Callable[[], Failure | None]


def prove(pool: Pool, search: Search) -> list[Failure]:
    """After a failure that blocks, at most one more is proved."""
    found: dict[str, Failure] = {}
    edited = not search.subject.target.uses
    for attempt, candidate in enumerate(_candidates(pool, search)):
        grave = sum(map(blocks, found.values()))
        full = len(found) >= (grave + 1 if grave or not edited else MOST_SHOWN)
        if attempt > MOST_ATTEMPTS or (full and grave) or (attempt and search.pair.late):
            break
        try:
            failure = None if _adds_little(candidate, list(found.values()), full) else candidate.prove()
        except WorkerDied:
            if not search.pair.late:
                raise
            break
        if not failure:
            continue
        failure = stale_uses.recognised(search.subject.target, failure)
        # Old faults of an unchanged function are not reported.
        if (not full or blocks(failure)) and (edited or not failure.inherited):
            # Two calls with the same long results are reported once.
            results = f"{failure.before} {failure.now}"
            gist = results if len(results) > 30 else failure.call
            found.setdefault(failure.message if failure.kind == "undefined-name" else gist, failure)
    return sorted(found.values(), key=lambda failure: not blocks(failure))[:MOST_SHOWN]


def _adds_little(candidate: PendingProof, found: list[Failure], full: bool) -> bool:
    if candidate.guessed and found:
        return candidate.kind != "undefined-name"
    if any(failure.kind == candidate.kind for failure in found):
        several = candidate.kind == "crash" or (candidate.kind == "changed-result" and not full)
        return not several or any(map(blocks, found))
    return full and candidate.kind == "changed-result"


def _candidates(pool: Pool, search: Search) -> Iterator[PendingProof]:
    def symptom(suspect: FailingInput) -> PendingProof:
        return PendingProof(
            suspect.symptom.kind, not suspect.trust, partial(SymptomProof(pool, search).prove, suspect)
        )

    failing = sorted(search.failing, key=_rank)
    urgent = [each for each in failing if each.is_urgent]
    yield from map(symptom, urgent)
    hangs = any(each.symptom.kind == "hang" for each in urgent)  # Each proof of one takes seconds.
    for prop, score in search.scores.items():
        if score.broke and not (hangs and prop.probes):
            yield PendingProof(prop.kind, False, partial(PropertyProof(pool, search).prove, prop))
    for suspect in failing:
        if not suspect.is_urgent and (suspect.trust or suspect.symptom.ground is not Ground.SUSPICION):
            yield symptom(suspect)
    yield PendingProof("slower", False, GrowthProof(pool, search).prove)


def _rank(suspect: FailingInput) -> tuple[object, ...]:
    symptom, old = suspect.symptom, suspect.trial.old
    return (
        symptom.ground is not Ground.ALWAYS_WRONG,
        suspect.trust is Trust.GUESSED,
        symptom.ground not in BLOCKING,
        symptom.kind == "hang",
        not (old and old.returned),
        symptom.detail == "TypeError",  # Often only a value of the wrong type.
        -suspect.trust,
        size(suspect.trial.recipe),
    )
