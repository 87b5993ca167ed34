"""Says where an exception came from, whether someone meant to raise it, and if the sandbox is its cause."""

from __future__ import annotations

import dis
import errno
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..confinement import guard
from ..imports.loading import in_project, is_test_file, relative
from ..protocol import Effect, Fault, Need
from ..serving import server
from . import environment, surroundings
from .doubles import is_caused_by_a_double
from .slips import is_slip

RECIPE = "<recipe>"
RAISE = dis.opmap["RAISE_VARARGS"]
# From a library, these exceptions mean a crash and not a deliberate refusal.
PROGRAMMING_ERRORS = (AttributeError, LookupError, TypeError, ArithmeticError, StopIteration, RecursionError)
# So does an error about empty input from these modules, as from `mean([])`.
STANDARD = tuple(os.path.join(os.path.dirname(os.__file__), name) for name in ("statistics", "random"))
NO_DATA = re.compile(r"empty|at least (?:one|two)")
# Database drivers connect in C, unseen by the audit hook, and say so only in words.
NO_SERVER = re.compile(r"Connection refused|Is the server running|Can't connect to")
STRICT_ZIP = "zip() argument "  # `strict=True` counts as a deliberate raise.
LONGEST_MESSAGE = 200


def explain(error: BaseException, longest: int = LONGEST_MESSAGE, *, in_variation: bool = False) -> Fault:
    while isinstance(inner := getattr(error, "exceptions", None), tuple) and len(inner) == 1:
        error = inner[0]  # A task group wraps even a single error.
    frames = []
    trace = error.__traceback__
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        frames, trace = _frames(trace), error.__cause__.__traceback__
    frames += _frames(trace)
    ours = [(file, line) for file, line, _ in frames if in_project(file)]
    last_file, _, raised = frames[-1] if frames else ("", 0, False)
    if isinstance(error, SyntaxError) and in_project(error.filename):
        ours.append((str(error.filename), error.lineno or 1))
    message = _text(error)[:longest]
    is_crash = isinstance(error, PROGRAMMING_ERRORS) or (
        last_file.startswith(STANDARD) and bool(NO_DATA.search(message))
    )
    name = error.name if isinstance(error, NameError | ImportError | AttributeError) else None
    need = _need(error, message, ours)
    # The project's own test is broken if its double no longer fits. A variation only shows nothing.
    if in_variation and not need and is_caused_by_a_double(error, raised):
        need, raised = Need(Effect.DOUBLE), False  # Its assertion is no refusal by the project.
    return Fault(
        type=type(error).__name__,
        bases=[base.__name__ for base in type(error).__mro__[:-1]],
        message=message,
        name=name if isinstance(name, str) else None,
        deliberate=isinstance(error, SystemExit)
        or message.startswith(STRICT_ZIP)
        or (raised and (in_project(last_file) or not is_crash)),
        is_slip=not is_test_file(last_file) and is_slip(error, message, ours, last_file),
        from_input=last_file == RECIPE,
        recipe_line=next((line for file, line, _ in frames if file == RECIPE), 0),
        trace=[(relative(file), line) for file, line in ours[:20] + ours[20:][-10:]],
        need=need,
        unset=list(environment.unset) if raised or environment.suggests_no_value(message) else [],
    )


def _text(error: BaseException) -> str:
    try:
        return str(error).replace(server.TREE + os.sep, "")
    except Exception:
        return ""


def _frames(trace: Any) -> list[tuple[str, int, bool]]:
    frames = []
    while trace:
        code = trace.tb_frame.f_code
        frames.append((code.co_filename, trace.tb_lineno or 0, code.co_code[trace.tb_lasti] == RAISE))
        trace = trace.tb_next
    return frames


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _need(error: BaseException, message: str, trace: list[tuple[str, int]]) -> Need | None:
    """What the code needs from outside the sandbox, if that is why it failed."""
    if isinstance(error, ModuleNotFoundError):
        return None if _is_ours(error.name or "") else Need(Effect.PACKAGE, error.name or message)
    for cause in _causes(error):
        if isinstance(cause, guard.Refused):
            return cause.need
        if NO_SERVER.search(said := _text(cause)):
            port = re.search(r"port[ =](\d+)", said)
            where = f" to port {port[1]}; name that port" if port else "; name its port or socket"
            return Need(Effect.NETWORK, f"{where} in `allow-connect`")
        if isinstance(cause, ModuleNotFoundError) and isinstance(error, ImportError):
            return _need(cause, message, trace)
    # Code that swallows a refusal may go on with None in place of what it wanted.
    if guard.needs and environment.suggests_no_value(message):
        return guard.needs[-1]
    if variable := environment.blamed(message, trace):
        return Need(Effect.VARIABLE, variable)
    if need := surroundings.lacking(error, message):
        return need
    if isinstance(error, EOFError):
        return Need(Effect.INPUT)
    if isinstance(error, MemoryError):
        return Need(Effect.MEMORY)
    if isinstance(error, OSError) and error.errno and not _is_about_the_projects_file(error):
        return Need(Effect.FILE, str(error.strerror))
    return None


def _is_about_the_projects_file(error: OSError) -> bool:
    """Whether the error names a file that tests can reach, so that the sandbox is not its cause."""
    if not guard.in_tests() or error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return False
    file = error.filename
    is_path = isinstance(file, str) and os.sep in file  # A bare name may be a program that is not on PATH.
    return is_path and os.path.abspath(file).startswith(os.path.dirname(server.TREE))


def _is_ours(module: str) -> bool:
    package = sys.modules.get(module.partition(".")[0])
    return any(in_project(folder) for folder in getattr(package, "__path__", ()))
