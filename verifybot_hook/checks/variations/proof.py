"""Shrinks a variation, rules out chance, and replays it as a test of its own."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...inputs.variations import Edit
from ..tests.broken import Prover
from . import writing
from .comparison import unsteady
from .exploration import Exploration
from .symptoms import VariationRun, VariationSymptom, symptom_of

SECONDS_TO_SHRINK = 0.6
MOST_DROPPED = 10


@dataclass(frozen=True)
class Proven:
    run: VariationRun
    symptom: VariationSymptom
    test: str
    reproduce: str


class VariationProof:
    """Raises WorkerDied when time is up."""

    def __init__(self, exploration: Exploration, prover: Prover, symptom: VariationSymptom) -> None:
        self._runner, self._prover, self._symptom = exploration.runner, prover, symptom
        self._noise = exploration.noise

    def prove(self, run: VariationRun, spare_seconds: float) -> Proven | None:
        if self._symptom.kind == "hang":
            return self._replayed(run, self._symptom)
        again = self._play(run, run.edits)
        self._noise |= unsteady(run.new, again.new)
        self._noise |= unsteady(run.old, again.old) if run.old and again.old else set()
        if (whole := symptom_of(again, self._noise)) != self._symptom:
            return None
        shrunk = self._shrunk(again, time.monotonic() + min(SECONDS_TO_SHRINK, spare_seconds))
        proven = self._replayed(shrunk, symptom_of(shrunk, self._noise))
        # Shrinking may drop what made the result the same in every process.
        return proven or (None if shrunk is again else self._replayed(again, whole))

    def _replayed(self, run: VariationRun, symptom: VariationSymptom | None) -> Proven | None:
        assert symptom
        test = writing.as_test(run, symptom)
        limit = self._runner.limit if symptom.kind == "hang" else None
        script = writing.as_script(self._runner.harness, self._runner.test, test, limit)
        replays = self._prover.replays(script, self._runner.test, passes_before=run.old is not None)
        return Proven(run, symptom, writing.titled(test, run, symptom), script) if replays else None

    def _play(self, like: VariationRun, edits: Sequence[Edit]) -> VariationRun:
        return replace(self._runner.play([tuple(edits)], 0)[0], parent=like.parent)

    def _shrunk(self, run: VariationRun, until: float) -> VariationRun:
        """Edits go first, then statements. A symptom that compares with the parent keeps both as they are."""
        script = run.script
        if self._symptom.kind in ("slower", "lost-guard"):
            return run
        step = script.steps.get(self._symptom.step, script.act)
        idle = [each for each in script.function.body if (each.end_lineno or 0) < step.lineno]
        cuts = [Edit("", (script.replacing(each, "pass"),)) for each in reversed(idle[-MOST_DROPPED:])]
        for edit in [*(run.edits if len(run.edits) > 1 else ()), *cuts]:
            if time.monotonic() > until:
                break
            if edit in cuts and any(
                edit.splices[0].start < s.end <= edit.splices[0].end for e in run.edits for s in e.splices
            ):
                continue
            edits = [edit, *run.edits] if edit in cuts else [each for each in run.edits if each != edit]
            smaller = self._play(run, edits)
            if symptom_of(smaller, self._noise) == self._symptom:
                run = smaller
        return run
