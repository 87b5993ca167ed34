"""Tells the user, in one line, why the job was not done."""

from __future__ import annotations

import errno
import os
import re
import sys
import tempfile
import traceback
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from .. import __version__, settings
from ..errors import VerifyBotError
from ..records import Report
from ..reports import View, render
from ..reports.escaping import one_line, printable


def explain(error: BaseException, arguments: list[str]) -> None:
    message = _without_secrets(_message(error, arguments))
    try:
        if _wants_json(arguments):
            print(render(Report(error=message), "json", View()))
        sys.stdout.flush()
    except OSError:
        # Python flushes again at exit, and would print a traceback of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        print(f"verifybot: {printable(message)}", file=sys.stderr)


def _message(error: BaseException, arguments: list[str]) -> str:
    if isinstance(error, VerifyBotError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "interrupted."
    if isinstance(error, BrokenPipeError):
        return "the output was closed before the report was written."
    if _is_lack_of_memory(error):
        return "there is not enough memory. Free some, or raise the limit of `ulimit -v` or the container."
    cause = one_line(_without_secrets(f"{type(error).__name__}: {error}"))
    return f"internal error, not a fault in your code ({cause}). {_write_log(error, arguments)}"


def _is_lack_of_memory(error: BaseException) -> bool:
    """Python has no type of its own for a thread or a library that finds no room."""
    is_said = re.search("can't start new thread|failed to map segment", str(error))
    return isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOMEM or bool(is_said)


def _write_log(error: BaseException, arguments: list[str]) -> str:
    heading = f"verifybot {__version__} {arguments}\nPython {sys.version} on {sys.platform}\n\n"
    text = _without_secrets(heading + "".join(traceback.format_exception(error)))
    try:
        descriptor, path = tempfile.mkstemp(prefix="verifybot-crash-", suffix=".log")
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as log:
            log.write(text)
    except OSError as refusal:
        return f"The log could not be written: {refusal.strerror}."
    return f"Please report it with {path}"


def _without_secrets(text: str) -> str:
    """The log is meant to be posted in public, and HTTP libraries quote headers in their errors."""
    for name, value in os.environ.items():
        if re.search(r"KEY$|TOKEN$|SECRET|PASSWORD", name) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "***")
    return re.sub(r"\bgsk_\w{8,}|(?<=Bearer )[\w.-]{8,}", "***", text)


def _wants_json(arguments: list[str]) -> bool:
    """Works from the raw sources, since the error may be that they could not be parsed."""
    words = [part for word in arguments for part in word.split("=", 1)]
    flags = [value for flag, value in pairwise(words) if flag == "--format"]
    chosen: object = flags[-1] if flags else os.environ.get(settings.BY_KEY["format"].variable)
    if not chosen:
        with suppress(VerifyBotError, OSError):
            found = settings.settings_file(Path.cwd())
            chosen = found and found[1].get("format")
    return str(chosen).strip().lower() == "json"
