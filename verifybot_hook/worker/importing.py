"""Imports the module under test, once, in the process that every trial is forked from."""

from __future__ import annotations

import gc
import importlib
import os
import sys
import warnings
from types import ModuleType
from typing import Any

from . import guard, helpers, loading, pins, running, server, signatures, survey
from .faults import explain

PRELOADED = (running, signatures, survey)


def load(module: str, path: str, alias: str | None = None) -> dict[str, Any] | None:
    """Imports a module and returns None, or says why it cannot be tested."""
    sys.modules[loading.HELPERS] = helpers
    warnings.simplefilter("ignore")
    pins.watch_environment()
    pins.reset()
    guard.effects.clear()
    gc.disable()  # Importing and parsing make many objects and little garbage.
    try:
        loaded = importlib.import_module(module)
    except BaseException as error:
        return explain(error)
    finally:
        gc.freeze()  # Or every fork would copy all of them in its first collection.
        gc.enable()
    file = getattr(loaded, "__file__", None) or "the interpreter"
    if os.path.realpath(file) != os.path.realpath(os.path.join(server.TREE, path)):
        return {"type": "ImportError", "effect": f"has the name of another module, from {file}; rename it"}
    loading.syntax(file)  # Parsed once here, not in every fork.
    if alias:
        _answer_to(alias, loaded)
    return None


def _answer_to(alias: str, loaded: ModuleType) -> None:
    """A function that has moved is called by its new address on both sides."""
    try:
        home = importlib.import_module(alias)
    except Exception:
        sys.modules[alias] = loaded
    else:
        for name, value in vars(loaded).items():
            vars(home).setdefault(name, value)
