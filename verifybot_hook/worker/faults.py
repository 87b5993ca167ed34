"""Says where an exception came from, and whether someone meant to raise it."""

from __future__ import annotations

import dis
import os
import re
import sys
from typing import Any

from . import guard, pins, server
from .loading import in_project

RECIPE = "<recipe>"
RAISE = dis.opmap["RAISE_VARARGS"]
# A library that raises one of these has tripped, rather than refused its input.
SLIPS = (AttributeError, LookupError, TypeError, ArithmeticError, StopIteration, RecursionError)
# So has code that hands nothing to `mean` or `randrange`, just as if it were `max`.
STANDARD = tuple(os.path.join(os.path.dirname(os.__file__), name) for name in ("statistics", "random"))
NO_DATA = re.compile(r"empty|at least (?:one|two)")


def explain(error: BaseException) -> dict[str, Any]:
    frames = []
    trace = error.__traceback__
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        frames, trace = _frames(trace), error.__cause__.__traceback__
    frames += _frames(trace)
    ours = [(os.path.relpath(file, server.TREE), line) for file, line, _ in frames if in_project(file)]
    last_file, _, raised = frames[-1] if frames else ("", 0, False)
    try:
        message = str(error)[:200].replace(server.TREE + os.sep, "")
    except Exception:
        message = ""
    slip = isinstance(error, SLIPS) or (last_file.startswith(STANDARD) and bool(NO_DATA.search(message)))
    return {
        "type": type(error).__name__,
        "bases": [base.__name__ for base in type(error).__mro__[:-1]],
        "message": message,
        "name": error.name if isinstance(error, NameError | ImportError) else None,
        "deliberate": isinstance(error, SystemExit) or (raised and (in_project(last_file) or not slip)),
        "from_input": last_file == RECIPE,
        "recipe_line": next((line for file, line, _ in frames if file == RECIPE), 0),
        "trace": [(path.replace(os.sep, "/"), line) for path, line in ours[:20] + ours[20:][-10:]],
        "effect": _effect(error, message),
    }


def _frames(trace: Any) -> list[tuple[str, int, bool]]:
    frames = []
    while trace:
        code = trace.tb_frame.f_code
        frames.append((code.co_filename, trace.tb_lineno or 0, code.co_code[trace.tb_lasti] == RAISE))
        trace = trace.tb_next
    return frames


def _effect(error: BaseException, message: str) -> str | None:
    """What the code needs from outside the sandbox, if that is why it failed."""
    if guard.effects and not isinstance(error, ImportError):
        return guard.effects[0]
    for name in reversed(pins.missing_variables):
        if name in message or "None" in message or "''" in message:
            return f"needs the environment variable {name}"
    if isinstance(error, ModuleNotFoundError) and not _is_ours(error.name or ""):
        return f"needs the package {error.name}; install it, or name the project's interpreter with --python"
    if isinstance(error, EOFError):
        return "asks for input"
    if isinstance(error, OSError) and error.errno:
        return f"needs a file or device that the sandbox lacks ({error.strerror})"
    if isinstance(error, MemoryError):
        return "runs out of memory"
    return None


def _is_ours(module: str) -> bool:
    package = sys.modules.get(module.partition(".")[0])
    return any(in_project(folder) for folder in getattr(package, "__path__", ()))
