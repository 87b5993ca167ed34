"""Real workers with one extra operation, which runs whatever source a test gives it."""

import inspect
import shutil
import textwrap

import pytest

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.execution import Sandbox, spawning
from verifybot_hook.interpreters import find_interpreter
from verifybot_hook.worker import protocol

OPERATION = """
import fractions, random, statistics
from .serving import server
from .confinement import guard

def run(source):
    guard.needs.clear()
    names = {"mark": server.mark, "TREE": server.TREE, "our_random": random, "result": None}
    try:
        exec(source, names)
    except PermissionError:
        return {"refused": [need.effect.name for need in guard.needs]}
    return names["result"]
"""


class Run(protocol.Request):
    source: str


def worker_package(folder):
    shutil.copytree(spawning.WORKER, folder)
    with (folder / "protocol.py").open("a") as file:
        file.write(f"\n\n{inspect.getsource(Run).replace('protocol.', '')}")
    (folder / "serving/operations.py").write_text(
        'from ..protocol import Run\nOPERATIONS = {Run: "anything:run"}'
    )
    (folder / "anything.py").write_text(OPERATION)
    return folder


def run(worker, source, timeout=60, remember=False):
    worker.send(request := Run(textwrap.dedent(source)), remember=remember)
    return worker.receive(request, timeout)


@pytest.fixture
def start(repo, tmp_path, monkeypatch):
    """Starts a worker on the staged state of `repo`, or on the state before it."""
    monkeypatch.setattr(spawning, "WORKER", worker_package(tmp_path / "worker"))
    with Sandbox(repo.root) as sandbox:

        def start(side="new", roots=("",), python=None, tests=None):
            tree = getattr(changes.staged(repo.root, Config()), side)
            return sandbox.start(
                find_interpreter(repo.root, python and str(python)), tree, roots, tests=tests
            )

        start.sandbox = sandbox
        yield start
