"""Runs a reproducer as a user would: with the real clock, and without our helpers."""

from __future__ import annotations

import functools
import os
import random
import sys
from types import CodeType
from typing import Any

from . import adapters
from .causes import environment
from .causes.faults import RECIPE, explain
from .confinement import guard
from .folders import FolderWatch
from .protocol import HELPERS, PYTEST_OPTIONS, Place, Replayed
from .timer import time_limit
from .tracer import Tracer


@functools.lru_cache(maxsize=256)
def _compiled(script: str) -> CodeType:
    return compile(script, RECIPE, "exec", dont_inherit=True)


def execute(script: str, names: dict[str, Any] | None = None) -> None:
    """Raises if a process that ran it would exit with a status other than 0."""
    try:
        exec(_compiled(script), names or {"__name__": "__main__"})
    except SystemExit as stop:
        if stop.code:
            raise


def replay(script: str, place: Place | None, role: str) -> Replayed:
    tracer = Tracer(place)
    guard.needs.clear()
    environment.watch()
    random.seed()
    sys.modules.pop(HELPERS, None)
    watch = FolderWatch() if place else None
    if place:
        tracer.start(in_threads=True)
    else:
        adapters.install(role)
        os.environ["PYTEST_ADDOPTS"] = " ".join(PYTEST_OPTIONS)
    try:
        execute(script)
    except BaseException as error:
        tracer.stop()
        uses_folders = bool(watch and watch.is_used)
        return Replayed(tracer.entered, explain(error), uses_folders)
    tracer.stop()
    return Replayed(tracer.entered, None, bool(watch and watch.is_used))


def passes(script: str, seconds: float) -> bool:
    try:
        with time_limit(seconds):
            execute(script)
    except BaseException:
        return False
    return True
