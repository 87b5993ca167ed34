"""Real workers with one extra operation, which runs whatever source a test gives it."""

import shutil
import textwrap

import pytest

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.sandbox import Sandbox, find_interpreter, process

CORE = ("__init__", "__main__", "confine", "finder", "guard", "server")
OPERATION = """
import fractions, random, statistics
from . import guard, server

def run(source):
    guard.effects.clear()
    names = {"mark": server.mark, "TREE": server.TREE, "our_random": random, "result": None}
    try:
        exec(source, names)
    except PermissionError:
        return {"refused": guard.effects}
    return names["result"]
"""


def worker_package(folder):
    folder.mkdir()
    for name in CORE:
        shutil.copy(process.WORKER / f"{name}.py", folder)
    (folder / "operations.py").write_text('OPERATIONS = {"run": "anything:run"}')
    (folder / "anything.py").write_text(OPERATION)
    return folder


def run(worker, source, timeout=60, **options):
    return worker.request("run", timeout, source=textwrap.dedent(source), **options)


@pytest.fixture
def start(repo, tmp_path, monkeypatch):
    """Starts a worker on the staged state of `repo`, or on the state before it."""
    monkeypatch.setattr(process, "WORKER", worker_package(tmp_path / "worker"))
    with Sandbox(repo.root) as sandbox:

        def start(side="new", roots=("",), python=None):
            tree = getattr(changes.staged(repo.root, Config()), side)
            return sandbox.start(find_interpreter(repo.root, python and str(python)), tree, roots)

        start.sandbox = sandbox
        yield start
