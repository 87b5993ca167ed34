"""Imports installed packages once, and forks every worker from that.

It is not confined, so it never imports the project. Each worker confines itself before it does.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from . import server
from .wire import Wire

OUR_MODULES = ("recipes.importing", "scripts", "variations.studying")


def main(settings_file: str, customize: Callable[[], None]) -> NoReturn:
    with open(settings_file, "rb") as file:
        settings = json.load(file)

    def start_again() -> NoReturn:
        with open(settings_file, "w") as file:
            json.dump(settings | {"preload": []}, file)
        os.execv(sys.executable, [sys.executable, "-S", sys.argv[0], "fork_server", settings_file])

    gc.disable()
    for name in OUR_MODULES:
        importlib.import_module(f"..{name}", __package__)
    sys.meta_path.insert(0, tripwire := _Tripwire(settings["root"], settings["own_names"], start_again))
    for name in settings["preload"]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    sys.meta_path.remove(tripwire)
    gc.freeze()  # Or every fork would copy all these objects in its first collection.
    gc.enable()

    wire = Wire(settings["channel"])
    while True:
        message = wire.read()
        if "wait" in message:
            wire.write({"result": os.waitstatus_to_exitcode(os.waitpid(message["wait"], 0)[1])})
        elif process := os.fork():
            os.close(wire.descriptors.pop(0))
            wire.write({"result": process})
        else:
            wire.socket.close()
            try:
                _become_worker(message["start"], wire.descriptors[0], customize)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)


def _become_worker(start: dict[str, Any], descriptor: int, customize: Callable[[], None]) -> NoReturn:
    os.setsid()
    os.dup2(errors := os.open(start["errors"], os.O_WRONLY | os.O_CREAT), 2)
    os.close(errors)
    os.environ.clear()
    os.environ.update(start["environment"])
    os.chdir(start["folder"])
    tempfile.tempdir = None
    server.reseed()
    server.main(start["settings"], customize, descriptor)


class _Tripwire:
    """Restarts with no preloading if a package imports the project, or an installed copy of it."""

    def __init__(self, root: str, own_names: list[str], trip: Callable[[], NoReturn]) -> None:
        self._root, self._trip = os.path.join(root, ""), trip
        self._own_names = set(own_names) - sys.stdlib_module_names

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None:
            return None
        specs = (finder.find_spec(name, None, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and (name in self._own_names or self._is_in_project(spec)):
            self._trip()
        return spec

    def _is_in_project(self, spec: ModuleSpec) -> bool:
        places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
        environments = tuple(os.path.join(os.path.realpath(p), "") for p in (sys.prefix, sys.base_prefix))
        inner = tuple(each for each in environments if not self._root.startswith(each))
        real = [os.path.realpath(place) for place in places if place]
        return any(each.startswith(self._root) and not each.startswith(inner) for each in real)
