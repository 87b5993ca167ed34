"""What is wrong, or changed, in one variation's runs on the two versions."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from ...evidence import Ground, Kind
from ...inputs.variations import Aspect, Edit, Script
from ...worker.protocol import Observed, StepKind, TestStatus
from .comparison import Difference, differences, size

LOG_IN = re.compile(r"log[-_]?in|sign[-_]?in|authenticate", re.IGNORECASE)
MORE_QUERIES = 8  # Of the dozen rows that a variation adds.


@dataclass(frozen=True)
class VariationRun:
    script: Script
    edits: tuple[Edit, ...]
    new: Observed
    old: Observed | None
    parent: VariationRun | None = None  # The same, without the last edit.

    @property
    def unvaried(self) -> VariationRun:
        return self.parent.unvaried if self.parent else self

    def has(self, *aspects: Aspect) -> bool:
        return any(edit.aspect in aspects for edit in self.edits)

    def ends_with(self, *aspects: Aspect) -> bool:
        return any(edit.aspect in aspects for edit in self.edits[-1:])

    def kind_of(self, step: str) -> StepKind:
        return self.script.scenario.steps[step]

    def __str__(self) -> str:
        def ending(observed: Observed | None) -> object:
            if observed is None:
                return "not run"
            return (
                observed.result.fault
                or status(observed, self.script.scenario.act)
                or observed.result.status.value
            )

        edits = " and ".join(f"{edit.label} (weight {edit.weight:.1f})" for edit in self.edits)
        return f"with {edits or 'no edit'}: {ending(self.old)} -> {ending(self.new)}"


@dataclass(frozen=True)
class VariationSymptom:
    """Equal symptoms are one finding. `ending` holds the statements that fail only on the new code."""

    kind: Kind
    ground: Ground
    detail: object
    step: str = field(compare=False)
    message: str = field(compare=False)
    before: str | None = field(compare=False)
    now: str = field(compare=False)
    ending: str = field(default="", compare=False)


def status(observed: Observed | None, step: str) -> int:
    """0 where there was no response."""
    seen: Mapping[str, object] = observed.seen.get(step, {}) if observed else {}
    return code if isinstance(code := seen.get(f"{step}.status_code"), int) else 0


def _outcome(observed: Observed, step: str) -> str:
    if observed.stopped_at == step and observed.result.fault:
        return f"raises {observed.result.fault}"
    if code := status(observed, step):
        return f"status {code}" + (f" to {place}" if (place := _location(observed, step)) else "")
    seen = observed.seen.get(step, {})
    return (
        f"exit code {seen[key]}"
        if (key := f"{step}.exit_code") in seen
        else repr(seen[step])[:200]
        if step in seen
        else "returns"
    )


def _location(observed: Observed, step: str) -> str:
    return str(observed.seen.get(step, {}).get(f"{step}.headers.get('Location')") or "")


def unawaited(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    new, old = run.new, run.old
    if not new.result.unawaited or old is None or old.result.unawaited:
        return None
    path, line = new.result.unawaited[0]
    step = new.stopped_at or run.script.scenario.act
    message = f"Drops a coroutine without awaiting it, at {path}:{line}."
    return VariationSymptom(
        "unawaited", Ground.ALWAYS_WRONG, (path, line), step, message, "it is awaited", "it is never awaited"
    )


def hang(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    step, old = run.new.stopped_at, run.old
    if run.new.result.status is not TestStatus.TIMED_OUT or not (step and old and step in old.seen):
        return None
    message = "Does not return. It did before."
    return VariationSymptom(
        "hang", Ground.NEW_CRASH, None, step, message, _outcome(old, step), "never returns"
    )


def crash(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    new, old, fault = run.new, run.old, run.new.result.fault
    step = next((name for name in new.seen if status(new, name) == 500), new.stopped_at)
    if not step or (old and (step not in old.seen or status(old, step) >= 500)):
        return None
    kind, raised = run.kind_of(step), step == new.stopped_at
    before = _outcome(old, step) if old else None
    detail = (fault.type, *map(tuple, fault.trace[-1:])) if fault and raised else 500
    if raised and fault is None:
        return None
    if kind is StepKind.CALL:
        if fault is None or old is None:
            return None
        name: Kind
        name, ground = ("new-exception", Ground.CHANGE) if fault.deliberate else ("crash", Ground.NEW_CRASH)
        message = f"Raises {fault.type} where it returned before."
        return VariationSymptom(name, ground, detail, step, message, before, _outcome(new, step))
    if kind is StepKind.COMMAND:
        message = "The command ends in a traceback."
        ending = f"assert not isinstance({step}.exception, Exception)"
    else:
        message, ending = "The request ends in a server error.", f"assert {step}.status_code < 500"
    return VariationSymptom(
        "crash", Ground.REQUEST, detail, step, message, before, _outcome(new, step), ending
    )


def lost_guard(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    new, old, parent = run.new, run.old, run.parent
    for step in new.seen if old else ():
        assert old
        was, code = status(old, step), status(new, step)
        hidden = was == 404 and parent is not None and run.ends_with(Aspect.OWNER, Aspect.USER)
        hidden = hidden and parent is not None and 0 < status(parent.old, step) < 400
        sent_away = 300 <= was < 400 and LOG_IN.search(_location(old, step)) and run.has(Aspect.USER)
        if (
            (was in (401, 403) or hidden or sent_away)
            and 200 <= code < 400
            and not LOG_IN.search(_location(new, step))
        ):
            refusal = Difference(step, f"{step}.status_code", was, code)
            if was == code:
                refusal = Difference(step, f"{step}.headers.get('Location')", _location(old, step), None)
            message = "A request that was refused now succeeds."
            outcomes = _outcome(old, step), _outcome(new, step)
            return VariationSymptom(
                "lost-guard", Ground.REQUEST, "refusal", step, message, *outcomes, refusal.assertion
            )
    return None


def leak(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    """Rows that were given to another owner are in the new response, but not in the old."""
    new, old, parent, step = run.new, run.old, run.parent, run.script.scenario.act
    if not (old and parent and parent.old and run.ends_with(Aspect.OWNER)):
        return None
    found = next((each for each in differences(old, new, noise) if each.step == step), None)
    if (
        not found
        or any(differences(parent.old, parent.new, noise))
        or {status(old, step), status(new, step)} != {200}
    ):
        return None
    left, stayed = size(parent.old, step) - size(old, step), size(new, step) - size(old, step)
    if not 0 < left < 2 * stayed:
        return None
    message = "The response shows rows of another owner, which it left out before."
    outcomes = repr(found.before), repr(found.now)
    return VariationSymptom("lost-guard", Ground.REQUEST, "rows", step, message, *outcomes, found.assertion)


def changed(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    new, old = run.new, run.old
    if old is None:
        return None
    if found := next(differences(old, new, noise), None):
        kind: Kind
        kind, what = (
            ("changed-result", "Gives another result")
            if found.step
            else ("changed-effect", "Has another effect")
        )
        outcomes = repr(found.before), repr(found.now)
        return VariationSymptom(
            kind, Ground.CHANGE, found.pattern, found.step, f"{what} than before.", *outcomes, found.assertion
        )
    step, refusal, fault = old.stopped_at, old.result.fault, new.result.fault
    if not (step and refusal and refusal.deliberate and run.kind_of(step) is StepKind.CALL):
        return None  # A crash that went away is a repair.
    if step not in new.seen and not (new.stopped_at == step and fault and refusal.type not in fault.bases):
        return None
    message, outcomes = "Gives another result than before.", (_outcome(old, step), _outcome(new, step))
    return VariationSymptom("changed-result", Ground.CHANGE, Refusal(refusal.type), step, message, *outcomes)


@dataclass(frozen=True)
class Refusal:
    """The old code raised this on purpose."""

    type: str


def more_queries(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    old, parent, step = run.old, run.parent, run.script.scenario.act
    if not (old and parent and parent.old and run.ends_with(Aspect.GROWTH)):
        return None
    counts = [each.queries.get(step) for each in (old, parent.old, run.new, parent.new)]
    if None in counts or not run.script.scenario.counting:
        return None
    before, before_few, now, now_few = (count or 0 for count in counts)
    if now - now_few < MORE_QUERIES or before - before_few >= MORE_QUERIES / 2:
        return None
    message, ending = "Runs one more query for each row.", f"assert len(queries) < {now - MORE_QUERIES // 2}"
    return VariationSymptom(
        "slower", Ground.CHANGE, None, step, message, f"{before} queries", f"{now} queries", ending
    )


# The first that answers decides.
SYMPTOMS: tuple[Callable[[VariationRun, Collection[str]], VariationSymptom | None], ...] = (
    unawaited,
    hang,
    crash,
    lost_guard,
    leak,
    more_queries,
    changed,
)


def symptom_of(run: VariationRun, noise: Collection[str]) -> VariationSymptom | None:
    """None if the sandbox, or the variation's own statements, may have caused it."""
    new, fault = run.new.result, run.new.result.fault
    known = run.old.result if run.old else run.parent.new.result if run.parent else None
    refused = [need for need in new.needs if not run.old or need not in run.old.result.needs]
    unset = set(fault.unset if fault else ()) - set(known.unset if known else ())
    if new.status is TestStatus.SKIPPED or refused or unset or (fault and fault.need):
        return None
    return next(filter(None, (look(run, noise) for look in SYMPTOMS)), None)
