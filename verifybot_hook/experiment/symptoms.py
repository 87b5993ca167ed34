"""The one list of what can be wrong, or changed, in a trial. Whether it matters is for the judge to say."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from ..evidence import Fact, Ground, Target
from ..syntax import definition_of, names_in, parameters_in
from ..worker.protocol import FILES, OUTPUT, RESULT, Effect, Ending, Fault, StepKind
from . import requests
from .case import Aspect, Symptom, Trial
from .comparison import Noise, plain

QUICK_STEPS = 4000
NEVER_ENDS = re.compile(r"itertools|Queue\(|Event\(")  # Such an input may be endless, or waited for.
UNAWAITED = """\
import contextlib, gc, warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    with contextlib.suppress(Exception):
        SET_UP
        STEP
    gc.collect()
assert not [warning for warning in caught if 'never awaited' in str(warning.message)]"""
# The input may be refused once the name is mended.
NO_NAME_ERROR = "SET_UP\ntry:\n    STEP\nexcept NameError:\n    raise\nexcept Exception:\n    pass"
REFUSED = """\
SET_UP
try:
    STEP
except BaseException as error:
    assert {name!r} in [kind.__name__ for kind in type(error).__mro__], repr(error)
else:
    raise AssertionError('it raised {name} before')"""
WITHIN_MEMORY = """\
import contextlib
with contextlib.suppress(ImportError, OSError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
SET_UP
STEP"""
ASSERTING = "SET_UP\nSTEP\n{}"
# Its names must not be ones that a test or a fixture would have, such as `io` or `output`.
PRINTING = """\
from contextlib import redirect_stdout
from io import StringIO
with redirect_stdout(StringIO()) as printed_text:
    SET_UP
    STEP
{}"""
# How to watch an effect that no expression shows by itself, and what to say of it.
EFFECTS = {
    OUTPUT: (PRINTING, "Prints something else than before."),
    FILES: (ASSERTING, "Writes other files than before."),
}


def broken_test(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    new, old, fault = trial.new, trial.old, trial.new.fault
    if new.returned or not new.entered or (old and not old.returned):
        return None
    now = "never returns" if new.stalled or fault is None else f"raises {fault}"
    if fault and fault.type == "AssertionError":
        now = " ".join(filter(None, map(str.strip, fault.message.splitlines()))) or "fails"
    return Symptom(
        "broken-test",
        Ground.PROMISE,
        before="passes" if old else None,
        now=now,
        line=target.new.line_in(fault),
        fault=fault,
    )


def unawaited(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    new, old = trial.new, trial.old
    if not new.unawaited or (old and (old.unawaited or not old.finished(trial.case.act))):
        return None
    path, line = new.unawaited[0]
    if old is None and (target.old or path != target.new.path or not _is_a_bare_call(target, line)):
        return None
    return Symptom(
        "unawaited",
        Ground.ALWAYS_WRONG,
        (path, line),
        f"Drops a coroutine without awaiting it, at {path}:{line}.",
        step=new.stopped_at or trial.case.act,
        check=UNAWAITED,
        before="it is awaited" if old else None,
        now="it is never awaited",
        line=line if path == target.new.path else None,
        fault=new.fault,
        facts=frozenset([Fact.NOT_STARTED] if "event loop" in str(new.fault) else []),
    )


def undefined_name(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    fault = _raised_by(trial, target)
    if not fault or fault.type != "NameError" or fault.deliberate or "free variable" in fault.message:
        return None
    function = definition_of(target.new.source, target.new.first_line)
    own_names = names_in(function, context=ast.Store) | parameters_in(function)
    if fault.name not in names_in(function) - own_names:
        return None  # It is in a text that the function evaluates.
    worked = bool(trial.old and trial.old.finished(trial.new.stopped_at))
    message = f"Uses the undefined name {fault.name}."
    check = "SET_UP\nSTEP" if worked else NO_NAME_ERROR
    return _stop(
        trial,
        target,
        Symptom("undefined-name", Ground.ALWAYS_WRONG, (fault.name, worked), message, check=check),
    )


def failed_assertion(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    fault, refusal = _raised_by(trial, target), trial.old and trial.old.entered and trial.old.fault
    if not fault or fault.type != "AssertionError" or (refusal and refusal.type != fault.type):
        return None
    if not _asserts_its_result(target, fault.trace[-1][1]):
        return None
    message = "Fails its own assertion about the result."
    return _stop(trial, target, Symptom("assertion", Ground.PROMISE, fault.trace[-1][1], message))


def hang(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    """Code that used to refuse its arguments promised nothing: a command may now start to serve."""
    new, old, step = trial.new, trial.old, trial.new.stopped_at
    if not (new.stalled and step):
        return None
    if old is None:
        if trial.case.host or NEVER_ENDS.search(trial.case.source):
            return None
        return _stop(trial, target, Symptom("hang", Ground.SUSPICION, None, "Does not return."))
    if not (old.entered and old.succeeded(step) and old.steps < QUICK_STEPS):
        return None
    ground = Ground.NEW_CRASH if new.ending is Ending.TIMEOUT else Ground.SUSPICION
    return _stop(trial, target, Symptom("hang", ground, None, "Does not return. It did before."))


def death(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    new, old = trial.new, trial.old
    if old and not (old.entered and old.returned):
        return None
    if new.ending is Ending.DIED:
        message = f"It {new.need}.{' It returned before.' if old else ''}"
        return _stop(
            trial, target, Symptom("crash", Ground.NEW_CRASH if old else Ground.SUSPICION, "death", message)
        )
    if old and new.need and new.need.effect is Effect.MEMORY:  # A larger machine may have enough.
        message = "Runs out of memory. It returned before."
        return _stop(
            trial, target, Symptom("crash", Ground.SUSPICION, "memory", message, check=WITHIN_MEMORY)
        )
    return None


def crash(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    old, step, fault = trial.old, trial.new.stopped_at, trial.new.fault
    if not (step and fault) or fault.from_input or trial.case.steps[step] is not StepKind.CALL:
        return None
    if trial.new.stalled:  # Its exception is our own time limit.
        return None
    name, line = fault.type, target.new.line_in(fault)
    if old and old.entered and old.finished(step):
        symptom = Symptom("crash", Ground.NEW_CRASH, (name, line), f"Raises {name}. It returned before.")
        if fault.deliberate:
            symptom = Symptom(
                "new-exception", Ground.CHANGE, (name, line), f"Raises {name} where it returned before."
            )
        return _stop(trial, target, symptom)
    if fault.deliberate:
        return None
    refusal, docstring = old.fault if old and old.entered else None, target.new.docstring
    if refusal and refusal.deliberate and refusal.is_named_in(docstring) and not fault.is_named_in(docstring):
        message = f"Raises {name} where its docstring promises {refusal.type}, as it did before."
        check = REFUSED.format(name=refusal.type)
        return _stop(trial, target, Symptom("crash", Ground.PROMISE, (name, line), message, check=check))
    # The old code may lack a part of the input, such as a new member of an enum.
    is_new_input = old and not old.entered and old.fault and old.fault.type == "AttributeError"
    if line and (is_new_input or (old is None and not (trial.case.host and target.old))):
        message = f"Raises {name}, which its docs do not mention."
        facts = frozenset([Fact.NEW_KIND_OF_INPUT] if is_new_input else [])
        return _stop(trial, target, Symptom("crash", Ground.SUSPICION, (name, line), message, facts=facts))
    return None


def changed_refusal(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    """The old code raised on purpose. A crash that went away is a repair, and no symptom."""
    new, old = trial.new, trial.old
    refusal, step = (old.fault, old.stopped_at) if old and old.entered else (None, "")
    if not (step and refusal and refusal.deliberate and trial.case.steps[step] is StepKind.CALL):
        return None
    fault = new.fault if new.stopped_at == step else None
    if not (new.finished(step) or (fault and not fault.from_input and refusal.type not in fault.bases)):
        return None
    message, check = "Gives another result than before.", REFUSED.format(name=refusal.type)
    symptom = Symptom("changed-result", Ground.CHANGE, _way(trial, refusal.type), message, check=check)
    return _stop(trial, target, symptom, step)


def changed_value(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    new, old = trial.new, trial.old
    if not (old and old.entered) or any(requests.is_unknown_word(old, step) for step in trial.case.steps):
        return None
    # A usage text changes with every new command or option.
    usages = [
        step for step in trial.case.steps if all(requests.shows_usage(side, step) for side in (old, new))
    ]
    found = next((found for found in noise.differences(old, new) if found.step not in usages), None)
    if not found:
        return None
    before, now = repr(plain(found.before)), repr(plain(found.now))
    if found.counted:
        before, now = (f"{_having(count)} {found.counted!r}" for count in (found.before, found.now))
    if not found.step:
        watched = (pair for effect, pair in EFFECTS.items() if found.expression.startswith(effect))
        check, message = next(watched, (ASSERTING, "Has another effect than before."))
        check = check.replace("{}", found.assertion)
        return Symptom(
            "changed-effect", Ground.CHANGE, found.place, message, check=check, before=before, now=now
        )
    values = old.seen.get(RESULT), new.seen.get(RESULT)
    is_reordered = (
        all(isinstance(value, list) for value in values)
        and len({str(sorted(map(str, value or ()))) for value in values}) == 1
    )
    if old.shown != new.shown:  # They are cut short, and may end before the part that differs.
        before, now = old.shown or before, new.shown or now
    is_argument = Fact.SHOWS_AN_ARGUMENT in trial.case.facts
    return Symptom(
        "changed-effect" if is_argument else "changed-result",
        Ground.CHANGE,
        None if is_argument else _way(trial, found.place),
        "Leaves its argument otherwise than before." if is_argument else "Gives another result than before.",
        step=found.step,
        check=ASSERTING.format(found.assertion),
        before=before,
        now=now,
        facts=frozenset([Fact.ONLY_REORDERED] if is_reordered else []),
    )


# The first that answers decides.
SYMPTOMS: tuple[Callable[[Trial, Target, Noise], Symptom | None], ...] = (
    unawaited,
    undefined_name,
    failed_assertion,
    hang,
    death,
    requests.server_error,
    crash,
    requests.lost_guard,
    requests.leak,
    requests.more_queries,
    changed_refusal,
    changed_value,
)


def symptom_of(trial: Trial, target: Target, noise: Noise) -> Symptom | None:
    if trial.case.is_own_test:
        return broken_test(trial, target, noise)
    new, old = trial.new, trial.old
    is_same = old and new.returned and old.returned and new.seen == old.seen and new.effects == old.effects
    if not new.entered or (is_same and not new.unawaited and Aspect.GROWTH not in trial.case.aspects):
        return None
    return next(filter(None, (look(trial, target, noise) for look in SYMPTOMS)), None)


def _stop(trial: Trial, target: Target, symptom: Symptom, step: str = "") -> Symptom:
    """Fills in how each side ended at a step, by default the one at which the new code stopped."""
    new, old, step = trial.new, trial.old, step or trial.new.stopped_at
    before = requests.outcome(old, step) if old and old.entered else None
    fault = new.fault if new.stopped_at == step else None
    line, now = target.new.line_in(fault), requests.outcome(new, step)
    return replace(symptom, step=step, before=before, now=now, line=line, fault=fault)


def _raised_by(trial: Trial, target: Target) -> Fault | None:
    """The exception, if one of the function's own lines raised it."""
    fault = trial.new.fault
    if not (trial.new.stopped_at and fault and fault.trace) or fault.from_input:
        return None
    return fault if tuple(fault.trace[-1]) == (target.new.path, target.new.line_in(fault)) else None


def _way(trial: Trial, place: str) -> object:
    """A bare call has one result, and so its differences are told apart by the lines that it ran."""
    return place if trial.case.host else frozenset(trial.new.lines or ())


def _is_a_bare_call(target: Target, line: int) -> bool:
    """Whether the statement there drops what it calls, whatever the input was."""
    nodes = ast.walk(definition_of(target.new.source, target.new.first_line))
    return any(
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and node.lineno == line
        for node in nodes
    )


def _asserts_its_result(target: Target, line: int) -> bool:
    """Whether the assertion is about a local that is returned. One about a parameter is a precondition."""
    function = definition_of(target.new.source, target.new.first_line)
    returned, asserted = set[str](), set[str]()
    for node in ast.walk(function):
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Name):
            returned.add(node.value.id)
        elif isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
            asserted |= names_in(node.test)
    return bool((returned & asserted) - parameters_in(function))


def _having(count: int) -> str:
    """Begins a phrase about a part of a long text."""
    return {0: "text without", 1: "text with"}.get(count, f"text with {count} of")
