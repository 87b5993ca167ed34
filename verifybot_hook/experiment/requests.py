"""The symptoms that only a request or a command can have."""

from __future__ import annotations

import re

from ..evidence import Fact, Ground, Target
from ..worker.protocol import Fault, Observation, StepKind
from .case import Aspect, Symptom, Trial
from .comparison import Difference, Noise, plain

LOG_IN = re.compile(r"log[-_]?in|sign[-_]?in|authenticate", re.IGNORECASE)
HIDDEN_ROWS = {Aspect.OWNER: "rows of another owner", Aspect.PRIVACY: "private rows to a visitor"}
USAGE, USAGE_ERROR = re.compile(r"\s*usage: ", re.IGNORECASE), 2
# As click, typer and argparse put it.
UNKNOWN_WORD = re.compile(
    r"No such (?:command|option)|extra argument|is not one of|unrecognized arguments|invalid choice"
)
MORE_QUERIES = 8  # Of the dozen rows that a variation adds.


def outcome(observation: Observation, step: str) -> str:
    """How one step ended, in words."""
    if observation.stopped_at == step or observation.shown:
        return str(observation)
    if code := observation.status(step):
        return f"status {code}" + (f" to {place}" if (place := _location(observation, step)) else "")
    if (key := f"{step}.exit_code") in observation.seen:
        return f"exit code {observation.seen[key]}"
    return repr(plain(observation.seen[step]))[:200] if step in observation.seen else str(observation)


def is_refusal(observation: Observation, step: str) -> bool:
    status = observation.status(step)
    return status in (401, 403) or (300 <= status < 400 and bool(LOG_IN.search(_location(observation, step))))


def shows_usage(observation: Observation, step: str) -> bool:
    """Whether a command line got no further than its parser."""
    output = str(observation.seen.get(f"{step}.output", ""))
    return observation.seen.get(f"{step}.exit_code") == USAGE_ERROR or bool(USAGE.match(output))


def is_unknown_word(observation: Observation, step: str) -> bool:
    """Whether a command line has a command, an option or a choice that this version lacks."""
    return bool(UNKNOWN_WORD.search(str(observation.seen.get(f"{step}.output"))))


def size(observation: Observation, step: str) -> int:
    return sum(len(str(value)) for key, value in observation.seen.items() if key.partition(".")[0] == step)


def server_error(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    case, new, old = trial.case, trial.new, trial.old
    step = next((name for name in case.steps if new.status(name) == 500), new.stopped_at)
    fault = new.fault if step == new.stopped_at else None
    if not step or case.steps[step] is StepKind.CALL or not (fault or new.status(step)):
        return None
    if new.stalled and step == new.stopped_at:  # Its exception is our own time limit.
        return None
    if old and not (old.finished(step) and old.status(step) < 500):
        return None
    if case.steps[step] is StepKind.COMMAND:
        message, check = "The command ends in a traceback", f"not isinstance({step}.exception, Exception)"
    else:
        message, check = "The request ends in a server error", f"{step}.status_code < 500"
    had_a_route = old is not None and (old.status(step) not in (404, 405) or bool(old.lines))
    had_a_route &= not (old and is_unknown_word(old, step))
    if old and case.has_built_in_host and (is_refusal(old, step) or not old.succeeded(step)):
        had_a_route = False  # The old code may never have got as far as what our set-up lacks.
    line = target.new.line_in(fault)
    # In a new route, it is a fault for certain if it depends only on what any client may send, or on nothing.
    works = trial.parent is not None and trial.parent.new.succeeded(case.act)
    is_a_request = case.steps[step] is StepKind.REQUEST
    by_any_client = (
        is_a_request and works and set(case.aspects) == {Aspect.REQUEST} and line and not target.old
    )
    on_any_request = fault and fault.is_slip and (line or not (target.old and target.new.is_function))
    is_certain = had_a_route or by_any_client or on_any_request
    if old is None and target.old and fault and not (is_certain or _arises_in_the_change(fault, target)):
        return None  # The test is new, so the old code may well have done the same.
    # A program may well end in a traceback on an argument that we made up for it.
    is_guess = case.has_built_in_host and case.steps[step] is StepKind.COMMAND
    return Symptom(
        "crash",
        Ground.REQUEST if is_certain else Ground.SUSPICION,
        (fault.type, *map(tuple, fault.trace[-1:])) if fault else 500,
        f"{message}: {fault.type}." if fault else f"{message}.",
        step=step,
        check=f"SET_UP\nSTEP\nassert {check}",
        before=outcome(old, step) if old else None,
        now=outcome(new, step),
        line=line,
        fault=fault,
        facts=frozenset([Fact.WORKS_NEARBY] if works and not is_guess else []),
    )


def _arises_in_the_change(fault: Fault, target: Target) -> bool:
    """Whether a changed statement crashes, or itself refuses."""
    lines = fault.trace[-1:] if fault.deliberate else fault.trace
    return bool(target.statements_among({line for path, line in lines if path == target.new.path}))


def lost_guard(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    case, new, old, parent = trial.case, trial.new, trial.old, trial.parent
    for step in case.steps:
        if not (old and 200 <= new.status(step) < 400) or LOG_IN.search(_location(new, step)):
            continue
        was, is_another = old.status(step), {*case.aspects[-1:]} & {Aspect.USER, *HIDDEN_ROWS}
        was_hidden = was == 404 and is_another and parent and parent.old and parent.old.succeeded(step)
        was_sent_away = Aspect.USER in case.aspects and is_refusal(old, step)
        if was in (401, 403) or was_hidden or was_sent_away:
            refusal = Difference(f"{step}.status_code", was, None)
            if was == new.status(step):
                refusal = Difference(f"{step}.headers.get('Location')", _location(old, step), None)
            return Symptom(
                "lost-guard",
                Ground.REQUEST,
                "refusal",
                "A request that was refused now succeeds.",
                step=step,
                check=f"SET_UP\nSTEP\n{refusal.assertion}",
                before=outcome(old, step),
                now=outcome(new, step),
            )
    return None


def leak(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    """Rows that were given to another owner, or made private, are in the new response, but not in the old."""
    new, old, parent, step = trial.new, trial.old, trial.parent, trial.case.act
    rows = HIDDEN_ROWS.get(trial.case.aspects[-1]) if trial.case.aspects else None
    if not (old and parent and parent.old and rows):
        return None
    found = next((found for found in noise.differences(old, new) if found.step == step), None)
    if (
        not found
        or any(noise.differences(parent.old, parent.new))
        or {old.status(step), new.status(step)} != {200}
    ):
        return None
    left, stayed = size(parent.old, step) - size(old, step), size(new, step) - size(old, step)
    if not 0 < left < 2 * stayed:
        return None
    return Symptom(
        "lost-guard",
        Ground.REQUEST,
        "rows",
        f"The response shows {rows}, which it left out before.",
        step=step,
        check=f"SET_UP\nSTEP\n{found.assertion}",
        before=repr(plain(found.before)),
        now=repr(plain(found.now)),
    )


def more_queries(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    case, old, parent = trial.case, trial.old, trial.parent
    if not (old and parent and parent.old and case.counting and Aspect.GROWTH in case.aspects[-1:]):
        return None
    runs = old, parent.old, trial.new, parent.new
    if not all(case.act in run.queries for run in runs):
        return None
    before, before_few, now, now_few = (run.queries[case.act] for run in runs)
    if now - now_few < MORE_QUERIES or before - before_few >= MORE_QUERIES / 2:
        return None
    return Symptom(
        "slower",
        Ground.CHANGE,
        message="Runs one more query for each row.",
        step=case.act,
        check=f"SET_UP\n{case.counting}\nSTEP\nassert len(queries) < {now - MORE_QUERIES // 2}",
        before=f"{before} queries",
        now=f"{now} queries",
    )


def _location(observation: Observation, step: str) -> str:
    return str(observation.seen.get(f"{step}.headers.get('Location')") or "")
