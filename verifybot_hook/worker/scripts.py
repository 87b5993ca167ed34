"""Runs a reproducer as its reader would: with the real clock, and nothing of ours around it."""

from __future__ import annotations

import random
import sys
from typing import Any

from . import guard, loading, pins
from .faults import RECIPE, explain


def replay(script: str, module: str, first_line: int, last_line: int) -> dict[str, Any]:
    file = getattr(sys.modules.get(module), "__file__", None)
    entered = []

    def watch(frame: Any, event: str, argument: Any) -> None:
        if frame.f_code.co_filename == file and first_line <= frame.f_code.co_firstlineno <= last_line:
            entered.append(True)
            sys.settrace(None)

    guard.effects.clear()
    pins.missing_variables.clear()
    random.seed()
    sys.modules.pop(loading.HELPERS, None)
    fault = None
    sys.settrace(watch)
    try:
        exec(compile(script, RECIPE, "exec"), {"__name__": "__main__"})
    except SystemExit as stop:
        fault = explain(stop) if stop.code else None
    except BaseException as error:
        fault = explain(error)
    finally:
        sys.settrace(None)
    return {"entered": bool(entered), "fault": fault}
