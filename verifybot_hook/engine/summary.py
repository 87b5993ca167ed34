"""Sums a finished search up as evidence."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from ..evidence import Evidence, Failure
from ..inputs.recipe import standalone
from ..inputs.tidying import inlined, settled
from ..inputs.trust import trust_in
from ..records import PropertyResult
from . import reproducers
from .search import Search


def statement_lines(survey: dict[str, Any], changed: Collection[int]) -> dict[int, int]:
    """For each line of a changed statement that can run, the line on which the statement starts."""
    spans = [range(first, last + 1) for first, last, _ in survey["statements"]]
    touched = [span for span in spans if any(line in changed for line in span)] or spans[:1]
    return {line: span.start for span in touched for line in span}


def summarise(search: Search, failures: Sequence[Failure], late: bool) -> Evidence:
    subject = search.subject
    starts = statement_lines(subject.survey, subject.target.changed_lines)
    seen = [trial for seed, trial in search.seeds if seed.seen and trial.new.returned and trial.new.entered]
    checks = [
        reproducers.asserting(check.probe)
        for score in search.scores.values()
        if not score.broke
        for check in score.held
    ]
    working = [trial for trial in search.returning if trust_in(trial.recipe, subject.catalog)]
    return Evidence(
        failures=tuple(failures),
        properties=tuple(_properties(search, {failure.kind for failure in failures})),
        lines_wanted=frozenset(starts.values()),
        lines_run=frozenset(starts.get(line, line) for line in search.lines_run),
        obstacle=_obstacle(search),
        cut_short=search.cut_short or late,
        seen_calls=tuple(standalone(inlined(trial.recipe)) for trial in seen[:30]),
        examples=tuple(
            reproducers.asserting(check.probe)
            for law, score in search.scores.items()
            if law.probes and not law.excuse
            for check in (*score.broke, *score.held)
        ),
        checks=(
            *checks,
            *(reproducers.calling(settled(trial.recipe, trial.new.wrap)) for trial in working[:15]),
        ),
    )


def _properties(search: Search, broken: Collection[str]) -> list[PropertyResult]:
    calls = search.endings["returned"] + search.endings["refuses"] + search.endings["raised"]
    # A suspicion that was not followed up, since something graver was found, is still no success.
    unsettled = {symptom.kind for symptom in search.suspects} - set(broken) if broken else set()
    results = {
        "uses no undefined name": PropertyResult(
            name="uses no undefined name", held="undefined-name" not in broken, inputs=calls
        )
    }
    if search.compared:
        for name, kinds in (
            ("no new crash or hang", {"crash", "hang"}),
            ("same results as before", {"changed-result", "new-exception"}),
        ):
            if kinds & set(broken) or not kinds & unsettled:
                results[name] = PropertyResult(
                    name=name, held=kinds.isdisjoint(broken), inputs=search.compared
                )
    for law, score in search.scores.items():
        # A law that the function never kept is not one of its properties.
        if score.inputs and (not score.broke or law.kind in broken):
            earlier = results.get(law.name, PropertyResult(name=law.name, held=True, inputs=0))
            results[law.name] = PropertyResult(
                name=law.name, held=earlier.held and not score.broke, inputs=earlier.inputs + score.inputs
            )
    return [result for result in results.values() if result.inputs or not result.held]


def _obstacle(search: Search) -> str | None:
    endings, raising = search.endings, search.subject.survey["statements"][-1:]
    always_raises = bool(raising and raising[0][2]) and endings["refuses"]
    effects = [text for text, _ in search.obstacles.most_common() if not text.startswith("raises ")]
    starts = statement_lines(search.subject.survey, search.subject.target.changed_lines)
    missed = set(starts.values()) - {starts.get(line) for line in search.lines_run}
    if endings["returned"] or always_raises:
        return (
            f"it {effects[0]}" if missed and effects and endings["refused"] * 10 > endings.total() else None
        )
    if effects:
        return f"it {effects[0]}"
    if search.cut_short:
        return "the budget ran out before a call returned; raise --budget"
    if endings["timeout"] + endings["waited"] > endings["raised"] + endings["refuses"]:
        return "no call returned in time; add a test or a doctest with a quick one"
    if endings:
        return "it raised for every input that was tried; add a test or a doctest that calls it"
    return "no way to call it was found; add a test or a doctest that does"
