"""Requests, forks, deaths and imports, with real workers."""

import os
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from sandbox_kit import Run, run, start

from verifybot_hook.errors import VerifyBotError
from verifybot_hook.execution import WorkerDied, WorkerError, channel
from verifybot_hook.execution import worker as worker_module

__all__ = ["start"]

SET, GET = "import sys; sys.state = {!r}", "import sys; result = getattr(sys, 'state', None)"
FIND_CHANNEL = "import os; channel = max(map(int, os.listdir('/dev/fd')))"


def test_large_requests_can_be_sent_ahead(start):
    worker = start()
    for letter in "abc":
        worker.send(Run(f"result = {letter * 2_000_000!r}"))
    assert [worker.receive(Run(""), 60)[-1] for _ in range(3)] == list("abc")


@pytest.mark.parametrize(("can_fork", "as_on_macos"), [(True, False), (True, True), (False, False)])
def test_a_fork_is_thrown_away(start, monkeypatch, can_fork, as_on_macos):
    monkeypatch.setattr(worker_module, "HOLDS_PASSED_SOCKETS", as_on_macos)
    monkeypatch.setattr(worker_module, "CAN_FORK", can_fork)
    worker = start()
    run(worker, SET.format("parent"), remember=True)
    with worker.forked():
        assert run(worker, GET) == "parent"
        run(worker, SET.format("fork") + "; open('litter', 'w').close()")
        worker.send(Run("while True: pass"))
    with worker.forked():
        assert run(worker, GET) == "parent"
        assert run(worker, "import os; result = os.listdir()") == []


@pytest.mark.parametrize(("in_fork", "as_on_macos"), [(True, False), (True, True), (False, False)])
def test_a_worker_recovers_from_every_death(start, monkeypatch, in_fork, as_on_macos):
    monkeypatch.setattr(worker_module, "HOLDS_PASSED_SOCKETS", as_on_macos)
    deaths = {
        "import os; os._exit(3)": ("status 3", False),
        "import ctypes; ctypes.string_at(0)": ("SIGSEGV", False),
        "import signal; signal.setitimer(signal.ITIMER_PROF, 0.01); sum(range(10**15))": ("in time", True),
        f"{FIND_CHANNEL}; os.write(channel, b'nonsense\\n'); sum(range(10**15))": ("unreadable", False),
        f"{FIND_CHANNEL}\nwhile True: os.write(channel, bytes(1 << 20))": ("too large", False),
    }
    worker = start()
    run(worker, SET.format("parent"), remember=True)

    def die_in_each_way():
        for source, (how, timed_out) in deaths.items():
            with pytest.raises(WorkerDied, match=how) as death:
                run(worker, f"mark(7); {source}")
            assert (death.value.timed_out, death.value.progress) == (timed_out, 7)
            assert run(worker, GET) == "parent"
        with pytest.raises(WorkerDied, match="in time"):
            run(worker, "sum(range(10**15))", timeout=0.05)
        assert run(worker, GET) == "parent"

    if in_fork:
        with worker.forked():
            die_in_each_way()
    else:
        die_in_each_way()


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("raise SystemExit", "SystemExit"),
        ("bytearray(3 << 30)", "MemoryError"),
        ("result = {1}", "TypeError"),
    ],
)
def test_an_exception_is_an_answer(start, source, error):
    with pytest.raises(WorkerError, match=error):
        run(start(), source)


def test_harmless_things_work(start):
    worker = start()
    source = """
        import asyncio, os, pathlib, shutil, sqlite3, sys, tempfile, threading
        print("x" * 5_000_000); print("x" * 5_000_000, file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "a/b").mkdir(parents=True)
            pathlib.Path(folder, "one").write_text("1")
            shutil.copy2(f"{folder}/one", f"{folder}/two")
            os.rename(f"{folder}/two", f"{folder}/a/b/two")
        pathlib.Path.home().joinpath(".config").mkdir(exist_ok=True)
        sqlite3.connect(":memory:").close()
        result = [asyncio.run(asyncio.to_thread(abs, -5)), sys.stdin.read()]
    """
    assert run(worker, source) == [5, ""]
    with worker.forked():
        assert run(worker, source) == [5, ""]


def test_a_broken_interpreter_says_why(start, tmp_path):
    (tmp_path / "env/lib/python3.12/site-packages").mkdir(parents=True)
    (tmp_path / "env/pyvenv.cfg").write_text("version = 3.12.0")
    (tmp_path / "env/bin").mkdir()
    (tmp_path / "env/bin/python").write_text("#!/bin/sh\necho libpython is missing >&2\n")
    with pytest.raises(VerifyBotError, match="cannot start"):
        start(python=tmp_path / "env")
    (tmp_path / "env/bin/python").chmod(0o755)
    with pytest.raises(WorkerDied, match="could not start: libpython is missing"):
        run(start(python=tmp_path / "env"), "")


def test_a_project_may_shadow_the_standard_library_and_us(repo, start):
    clashing = ("random", "statistics", "json", "server", "verifybot_hook", "git")
    repo.stage({f"{name}.py": "THEIRS = True" for name in clashing})
    source = f"result = [__import__(name).THEIRS for name in {clashing}], hasattr(our_random, 'shuffle')"
    assert run(start(), source) == [[True] * 6, True]


def test_code_that_finds_its_way_to_the_working_tree_still_gets_its_own_side(repo, start):
    escape = "import pathlib, sys; sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent / 'lib'))"
    repo.commit({"escape.py": escape, "lib/m.py": "SIDE = 'old'"})
    repo.stage({"lib/m.py": "SIDE = 'new'"})
    assert [run(start(side), "import escape, m; result = m.SIDE") for side in ("old", "new")] == [
        "old",
        "new",
    ]


def test_stale_bytecode_is_not_used(repo, start):
    repo.commit({"m.py": "SIDE = 1", ".gitignore": "__pycache__"})
    repo.stage({"m.py": "SIDE = 2"})
    repo.run(sys.executable, "-m", "compileall", "m.py")
    assert run(start("old"), "import m; result = m.SIDE") == 1


def test_an_old_scratch_folder_is_swept_away(start, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name in ("verifybot-run-old", "verifybot-run-live"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / "verifybot-run-old", (1, 1))
    start()
    start.sandbox.close()
    assert [folder.name for folder in tmp_path.glob("verifybot-run-*")] == ["verifybot-run-live"]


@seed(1)
@settings(deadline=None, database=None)
@given(st.binary() | st.text('{}[]":,0-9eNaN\\result ').map(str.encode))
def test_any_bytes_are_a_message_or_garbled(line):
    try:
        message = channel.decode(line)
    except channel.Garbled:
        return
    assert isinstance(message, dict)
