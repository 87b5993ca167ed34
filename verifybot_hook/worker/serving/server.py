"""Confines this process, then answers requests in it or in a throw-away fork of it."""

from __future__ import annotations

import contextlib
import gc
import json
import mmap
import os
import sys
from collections.abc import Callable
from importlib import import_module
from os import _exit, getpid  # Bound now, because tested code may patch the module.
from typing import Any, NoReturn

from ..confinement import guard, kernel, namespaces, seatbelt
from ..confinement.scratch_copy import copy_project
from ..imports import bytecode, finder, opened
from .operations import OPERATIONS
from .wire import Wire

TREE = ""  # Where this worker's version of the project is.
KEPT = ""  # A folder that outlives the run.
SHARES_SERVICES = False  # Its tests may write to a service that outlives the run.

_SIGKILL = 9

_progress = memoryview(bytearray(8)).cast("q")
_functions: dict[type, Callable[..., object]] = {}
_asked: list[tuple[Wire, dict[str, Any]]] = []  # The request that is being answered.
_for_tests = False


def mark(position: int) -> None:
    """Records how far the current request has come, where it can be read after this process dies."""
    _progress[0] = position


def main(settings_file: str, customize: Callable[[], None], descriptor: int | None = None) -> NoReturn:
    global TREE, KEPT, SHARES_SERVICES, _progress, _for_tests
    with open(settings_file, "rb") as file:
        settings = json.load(file)
    with open(settings["progress"], "r+b") as shared:
        _progress = memoryview(mmap.mmap(shared.fileno(), 8)).cast("q")
    TREE, KEPT, _for_tests = settings["tree"], settings["kept"], settings["copy"] is not None
    SHARES_SERVICES = bool(settings["services"]) and not settings["generated"]
    wire = Wire(settings["channel"] if descriptor is None else descriptor)
    log, started = opened.open_log(settings["opened"]), os.open(settings["started"], os.O_WRONLY | os.O_CREAT)

    policy = guard.Policy(
        [settings["home"], KEPT], settings["readable"], settings["secrets"], _for_tests, settings["services"]
    )
    confined = _confine(policy, settings)
    wire.write({"confined": [confined, policy.supervised]})
    if _for_tests:
        copy_project(TREE, settings["git"], settings["copy"], set(settings["tracked"]))
        TREE = settings["copy"]
        os.chdir(TREE)
    if _for_tests and not kernel.has_local_sockets(policy):
        _avoid_the_fork_server()
    os.write(started, b".")
    os.close(started)
    opened.watch(log, [TREE, settings["tree"], settings["root"]])
    os.dup2(1, 2)  # Standard error was kept only to explain a failure to start.
    bytecode.install(KEPT)
    finder.install(settings["root"], TREE, settings["import_roots"], settings["extra_path"])
    customize()
    _serve(wire)


def _confine(policy: guard.Policy, settings: dict[str, Any]) -> bool:
    """True if the kernel guards both files and the network."""
    profile = settings["seatbelt"]
    by_seatbelt = bool(profile) and seatbelt.enter(profile)
    if _for_tests:
        namespaces.enter(policy)
    if _for_tests and not profile:
        kernel.seek_supervision(policy, settings["folder"])
    if settings["generated"] and not policy.supervised:  # It would reach the real services.
        policy.ports, policy.sockets = [], []
    by_landlock = kernel.enter(policy, settings["root"])
    guard.install(policy)
    return by_seatbelt if profile else by_landlock


def _avoid_the_fork_server() -> None:
    """That of multiprocessing, the default from Python 3.14, needs a socket. Spawning is closest."""
    if sys.version_info >= (3, 14):
        import multiprocessing.context

        default: Any = vars(multiprocessing.context)["_default_context"]
        default._default_context = default.get_context("spawn")


def answer_and_serve(result: object) -> NoReturn:
    """Answers the current request without returning, so that later ones run inside a test runner's loop."""
    wire, message = _asked.pop()
    if not message.get("quiet"):
        wire.write({"result": result})
    _serve(wire)


def reseed() -> None:
    """Python reseeds `random` in a fork. Without this, a test that is flaky by numpy's would seem steady."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def _serve(wire: Wire) -> NoReturn:
    fork = 0
    while True:
        message = wire.read()
        if "fork" in message:
            fork = _fork(wire, message["fork"])
        elif "reap" in message:
            status, fork = _reap(fork), 0
            if message["reap"]:
                wire.write({"result": status})
        else:
            _answer(wire, message)


def _answer(wire: Wire, message: dict[str, Any]) -> None:
    process, request = getpid(), message["request"]
    _asked[:] = [(wire, message)]
    try:
        try:
            result = _function(type(request))(**vars(request))
        finally:
            if getpid() != process:
                _exit(0)  # Tested code has forked, and only one process may answer.
            mark(-1)
        if not message.get("quiet"):
            wire.write({"result": result})
    except BaseException:  # Tested code may raise anything, SystemExit included.
        with finder.standard_library_first():
            import traceback

            if not message.get("quiet"):
                wire.write({"error": traceback.format_exc()})


def _function(kind: type) -> Callable[..., object]:
    if kind not in _functions:
        module, _, name = OPERATIONS[kind].partition(":")
        with finder.standard_library_first():
            _functions[kind] = getattr(import_module(f"..{module}", __package__), name)
    return _functions[kind]


def _fork(wire: Wire, folder: str) -> int:
    descriptor = wire.descriptors.pop(0)
    with contextlib.suppress(OSError):
        os.write(descriptor, b" ")  # Says that the socket has arrived.
    gc.freeze()  # Or the fork's first collection would copy every page that holds an object.
    with guard.lifted():
        process = os.fork()
    if process:
        os.close(descriptor)
        return process
    try:
        wire.socket.close()
        if _for_tests:
            reseed()
        else:
            os.makedirs(folder)
            os.chdir(folder)
            kernel.enter_fork()
        with guard.lifted():
            wire = Wire(descriptor)
        _serve(wire)
    finally:
        _exit(1)


def _reap(process: int) -> int | None:
    """Ends a fork and returns its exit code, or None if tested code has had it collected already."""
    try:
        with guard.lifted():
            os.kill(process, _SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    except (ProcessLookupError, ChildProcessError):
        return None
