"""Crashes and hangs: new ones, and those that are wrong whatever came before."""

from __future__ import annotations

import re

from ..evidence import Ground
from ..inputs.subject import Subject
from ..worker.protocol import Effect, Ending, Fault
from .base import Symptom, Trial

QUICK_STEPS = 4000
# Exceptions that are a method's ordinary answer.
EXPECTED_OF = {
    "__getitem__": "LookupError", "__setitem__": "LookupError", "__delitem__": "LookupError",
    "pop": "LookupError", "__next__": "StopIteration", "__getattr__": "AttributeError",
}  # fmt: skip


def line_of(fault: Fault, subject: Subject) -> int | None:
    new = subject.new
    lines = [
        line for path, line in fault.trace if path == new.path and new.first_line <= line <= new.last_line
    ]
    return lines[-1] if lines else None


def documented(fault: Fault, docstring: str) -> bool:
    names = [name for name in fault.bases if name not in ("Exception", "BaseException")]
    return any(re.search(rf"\b{name}\b", docstring) for name in names)


def undefined_name(trial: Trial, subject: Subject) -> Symptom | None:
    fault = trial.new.fault
    if not fault or fault.type != "NameError" or fault.from_input or fault.deliberate or not fault.trace:
        return None
    line = line_of(fault, subject)
    set_later = fault.name in subject.survey["late_globals"]
    from_text = re.search(r"\b(?:eval|exec)\(", subject.new.source)
    if line != fault.trace[-1][1] or set_later or from_text or "free variable" in fault.message:
        return None
    detail = fault.name, bool(trial.old and trial.old.returned)
    return Symptom(
        "undefined-name", Ground.ALWAYS_WRONG, detail, line, f"Uses the undefined name {fault.name}."
    )


def failed_assertion(trial: Trial, subject: Subject) -> Symptom | None:
    fault = trial.new.fault
    if fault and fault.type == "AssertionError" and fault.trace:
        line, refused = line_of(fault, subject), trial.old and trial.old.entered and trial.old.fault
        if refused and refused.type != fault.type:
            return None  # The old code rejected this input too, with another exception.
        if line == fault.trace[-1][1] and line in subject.survey["result_assertions"]:
            return Symptom(
                "assertion", Ground.PROMISE, None, line, "Fails its own assertion about the result."
            )
    return None


def new_crash(trial: Trial, subject: Subject) -> Symptom | None:
    new, old = trial.new, trial.old
    if not old or not old.entered:
        return None
    if new.ending is Ending.DIED and old.returned:
        return Symptom("crash", Ground.NEW_CRASH, "death", None, f"It {new.need}. It returned before.")
    if new.need and new.need.effect is Effect.MEMORY and new.entered and old.returned:
        # A larger machine than our limit allows for may have enough.
        return Symptom(
            "crash", Ground.SUSPICION, Effect.MEMORY, None, "Runs out of memory. It returned before."
        )
    if not new.fault or not new.entered or new.fault.from_input or new.unawaited:
        return None
    if new.fault.name in subject.survey["late_globals"] and new.fault.type == "NameError":
        return None
    name, line = new.fault.type, line_of(new.fault, subject)
    if old.returned and new.fault.deliberate:
        return Symptom("new-exception", Ground.CHANGE, name, line, f"Raises {name} where it returned before.")
    if (
        old.returned
        and re.search(r"\d{10}", trial.recipe.source)
        and re.search("too large|maxsize|overflow", new.fault.message)
    ):
        return None  # An overflow of a C integer is expected.
    if old.returned:
        return Symptom("crash", Ground.NEW_CRASH, name, line, f"Raises {name}. It returned before.")
    if old.fault and old.fault.deliberate and not new.fault.deliberate:
        docstring = subject.new.docstring
        if documented(old.fault, docstring) and not documented(new.fault, docstring):
            message = f"Raises {name} where its docstring promises {old.fault.type}, as it did before."
            return Symptom("crash", Ground.PROMISE, name, line, message)
    return None


def unawaited(trial: Trial, subject: Subject) -> Symptom | None:
    new, old = trial.new, trial.old
    if not (new.unawaited and new.entered and old and old.returned) or old.unawaited:
        return None
    if "event loop" in str(new.fault):
        return None  # It wanted to make a task of it, and the recipe has no loop.
    path, line = new.unawaited[0]
    message = f"Drops a coroutine without awaiting it, at {path}:{line}."
    return Symptom(
        "unawaited", Ground.ALWAYS_WRONG, None, line if path == subject.new.path else None, message
    )


def hang(trial: Trial, subject: Subject) -> Symptom | None:
    new, old = trial.new, trial.old
    if not new.stalled or not new.entered:
        return None
    if old is None:
        endless = any(module == "itertools" for module, _ in trial.recipe.imports)
        return None if endless else Symptom("hang", Ground.SUSPICION, message="Does not return.")
    if old.returned and old.entered and old.steps < QUICK_STEPS:
        ground = Ground.NEW_CRASH if new.ending is Ending.TIMEOUT else Ground.SUSPICION
        return Symptom("hang", ground, message="Does not return. It did before.")
    return None


def first_crash(trial: Trial, subject: Subject) -> Symptom | None:
    """With no old version, a crash may only mean that the input was never meant to work."""
    fault, old = trial.new.fault, trial.old
    if old is None and trial.new.ending is Ending.DIED:
        return Symptom("crash", Ground.SUSPICION, "death", None, f"It {trial.new.need}.")
    # The old code may lack a part of the input, such as a new member of an enum.
    is_new = old is None or (not old.entered and old.fault and old.fault.type == "AttributeError")
    if (
        not is_new
        or not fault
        or fault.deliberate
        or fault.from_input
        or not (line := line_of(fault, subject))
    ):
        return None
    if documented(fault, subject.new.docstring) or EXPECTED_OF.get(subject.new.name) in fault.bases:
        return None
    if fault.type == "NameError":
        return None  # `undefined_name` has already excused it.
    # Values that do not go together, in a function whose types leave room for that.
    if (
        fault.type == "TypeError"
        and not subject.signature.exact
        and not re.search("NoneType|offset-", fault.message)
    ):
        return None
    if "date value out of range" in fault.message or "string formatting" in fault.message:
        return None
    # Text that does not parse and a key that is not there are refused this way on purpose.
    refusal = {"ValueError", "KeyError", "DecimalException", "error"} & set(fault.bases)
    if (
        refusal
        and old is None
        and not re.search("math domain|expected a|empty|to unpack .*got 0", fault.message)
    ):
        return None
    return Symptom(
        "crash", Ground.SUSPICION, fault.type, line, f"Raises {fault.type}, which its docs do not mention."
    )
