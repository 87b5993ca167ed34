"""Runs edits of one scenario as cases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...evidence import Fact, Trust
from ...experiment import Aspect, Case, Trial
from ...experiment.hosted import HostedRunner
from ...inputs.variations import Edit, Script
from ...worker.protocol import Observed, bare_name

LEAST_LIMIT, LIMIT_FACTOR = 1.0, 10


@dataclass
class VariationTrial(Trial):
    new: Observed
    old: Observed | None
    edits: tuple[Edit, ...]

    def __str__(self) -> str:
        def ending(run: Observed | None) -> object:
            return (
                "not run"
                if run is None
                else run.fault or run.status(self.case.act) or run.result.status.value
            )

        edits = " and ".join(f"{edit.label} (weight {edit.weight:.1f})" for edit in self.edits)
        return f"with {edits or 'no edit'}: {ending(self.old)} -> {ending(self.new)}"


def play(
    runner: HostedRunner, script: Script, variations: Sequence[tuple[Edit, ...]], patience: float
) -> list[VariationTrial]:
    """Fewer trials than variations, if they are slow. Raises WorkerDied when time is up."""
    cases = [_case(script, edits, runner.limit) for edits in variations]
    runs = runner.run(cases, patience)
    return [
        VariationTrial(case, *run, edits) for case, run, edits in zip(cases, runs, variations, strict=False)
    ]


def _case(script: Script, edits: Sequence[Edit], limit: float) -> Case:
    scenario, labels = script.scenario, [edit.label for edit in edits if edit.label]
    name, aspects = bare_name(scenario.test), [edit.aspect for edit in edits if edit.label]
    facts = [Fact.MADE_UP] if script.is_call and Aspect.VALUE in aspects else []
    guesses = [edit for edit in edits if not edit.legitimate]
    facts += [Fact.ONE_FLAG_GUESSED] if [edit.is_flag for edit in guesses] == [True] else []
    facts += [Fact.ALTERED_ROWS] if any(edit.alters_rows for edit in edits) else []
    case = Case(
        script.render(edits),
        scenario.test,
        trust=Trust.GUESSED if guesses else Trust.VALID if labels else Trust.SEEN,
        facts=frozenset(facts),
        limit=limit + 0.5,
        label=f"{name} with {' and '.join(labels)}" if labels else f"the set-up of {name}",
        steps=scenario.steps,
        act=scenario.act,
        aspects=aspects,
        views=scenario.views,
        imports=scenario.imports,
        fixtures=[*scenario.fixtures, "tmp_path"],
        counting=scenario.counting,
    )
    return _without_a_test_to_name(case, labels) if case.has_built_in_host else case


def _without_a_test_to_name(case: Case, labels: Sequence[str]) -> Case:
    """The user has never seen our own test, so only its request is shown."""
    request = case.source.partition(f"{case.act} = self.")[2].partition("\n")[0]
    shown = f"{request} with {' and '.join(labels)}" if labels else request
    return replace(case, shown=shown, label="", facts=case.facts | {Fact.MADE_UP_STATE})
