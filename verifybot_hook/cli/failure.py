"""Tells the user, in one line, why the job was not done."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from .. import settings
from ..config import Config
from ..errors import VerifyBotError
from ..evidence import MODULE
from ..own_faults import describe, is_lack_of_memory, logged, without_secrets
from ..records import FunctionReport, Report, Verdict
from ..reports import View, render
from ..reports.escaping import printable


def explain(error: BaseException, arguments: list[str]) -> None:
    message = without_secrets(_message(error))
    try:
        if _wants_json(arguments):
            print(render(Report(error=message), "json", View()))
        sys.stdout.flush()
    except OSError:
        # Python flushes again at exit, and would print a traceback of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        print(f"verifybot: {printable(message)}", file=sys.stderr)


def or_not_run(check: Callable[[], Report], config: Config) -> Report:
    """A fault of our own never stops a commit. Raises any other error."""
    try:
        return check()
    except Exception as error:
        whole = FunctionReport(
            path=".", qualname=MODULE, line=1, verdict=Verdict.UNVERIFIED, reason=logged(error)
        )
        return Report(functions=(whole,), unchecked=("the whole change",), fail_on=config.fail_on)


def _message(error: BaseException) -> str:
    if isinstance(error, VerifyBotError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "interrupted."
    if isinstance(error, BrokenPipeError):
        return "the output was closed before the report was written."
    if is_lack_of_memory(error):
        return "there is not enough memory. Free some, or raise the limit of `ulimit -v` or the container."
    return describe(error)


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
