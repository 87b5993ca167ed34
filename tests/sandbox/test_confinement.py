"""Each layer against our own canaries: the audit hook through Python, and the kernel through libc."""

import os
import socket
import subprocess
import sys

import pytest
from sandbox_kit import run, start

from verifybot_hook.worker import confine, guard

__all__ = ["start"]

needs_kernel = pytest.mark.skipif(
    not (confine.landlock_version() and confine.can_filter()), reason="needs Landlock and seccomp"
)
LIBC = "import ctypes, os, struct; libc = ctypes.CDLL(None, use_errno=True)\n"


@pytest.fixture
def canary(tmp_path):
    file = tmp_path / "outside" / "canary"
    file.parent.mkdir()
    file.write_text("alive")
    before = file.stat()
    yield file
    after = file.stat()
    assert (os.listdir(file.parent), file.read_text()) == (["canary"], "alive")
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture
def bystander():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, "SECRET": "canary"}) as process:
        yield process.pid
        assert process.poll() is None


@pytest.fixture
def secrets(repo, tmp_path, monkeypatch):
    repo.commit({"m.py": "", ".gitignore": ".env\n"})
    repo.write(dict.fromkeys([".env", "backend/.env", "untracked/.env.local", "../home/.ssh/id"], "canary"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    names = (".env", "backend/.env", "untracked/.env.local", ".git/config", "../home/.ssh/id")
    return [str(repo.root / name) for name in names]


def test_the_audit_hook_names_each_effect(start, repo, canary, listener, bystander, secrets):
    file, folder = str(canary), str(canary.parent)
    attempts = {
        guard.WRITE: [
            f"open({file!r}, 'a')",
            f"os.remove({file!r})",
            f"os.rename({file!r}, 'mine')",
            f"os.chmod({file!r}, 0)",
            f"os.truncate({file!r}, 0)",
            f"os.mkdir({folder!r} + '/new')",
            f"shutil.rmtree({folder!r})",
            f"os.symlink({file!r}, 'link'); open('link', 'w')",
            f"os.remove('canary', dir_fd=os.open({folder!r}, os.O_RDONLY))",
            f"sqlite3.connect({folder!r} + '/db')",
            "open(TREE + '/m.py', 'w')",
        ],
        guard.READ: [f"open({file!r})"],
        guard.SECRET: [f"open({path!r})" for path in secrets],
        guard.NETWORK: [f"socket.create_connection({listener})", f"socket.socket().connect({listener})"],
        guard.PROCESS: ["subprocess.run(['true'])", "os.system('true')", "os.fork()"],
        guard.SIGNAL: [f"os.kill({bystander}, 9)"],
        guard.INPUT: ["input()"],
    }
    worker = start()
    for effect, sources in attempts.items():
        for source in sources:
            answer = run(worker, f"import os, shutil, socket, sqlite3, subprocess; {source}")
            assert answer == {"refused": [effect]}, source


def test_the_environment_is_bare(start, monkeypatch):
    for name in ("GROQ_API_KEY", "GITHUB_TOKEN", "ANYTHING_ELSE"):
        monkeypatch.setenv(name, "canary")
    assert "canary" not in run(start(), "import os; result = list(os.environ.values())")


@needs_kernel
def test_the_kernel_stops_native_code(start, repo, canary, listener, bystander, secrets):
    file = bytes(canary)
    unreadable = [*secrets, str(canary), f"/proc/{os.getpid()}/environ", f"/proc/{bystander}/environ"]
    calls = [
        *(f"open({path.encode()!r}, os.O_RDONLY)" for path in unreadable),
        f"open({file!r}, os.O_WRONLY)",
        f"creat({file!r} + b'2', 0o600)",
        f"open({bytes(repo.root / 'm.py')!r}, os.O_WRONLY)",
        f"unlink({file!r})",
        f"truncate({file!r}, 0)",
        f"link({file!r}, b'mine')",
        f"socket({socket.AF_INET:d}, {socket.SOCK_STREAM:d}, 0)",
        f"socket({socket.AF_INET6:d}, {socket.SOCK_DGRAM:d}, 0)",
        f"socket({socket.AF_UNIX:d}, {socket.SOCK_DGRAM:d}, 0)",
        "execv(b'/bin/true', None)",
    ]
    in_forks = ["fork()", "setsid()", f"kill({bystander}, 9)", "kill(os.getppid(), 0)"]
    worker = start()
    assert {call: run(worker, f"{LIBC}result = libc.{call}") for call in calls} == dict.fromkeys(calls, -1)
    with worker.forked():
        for call in (*calls, *in_forks):
            assert run(worker, f"{LIBC}result = libc.{call}") == -1, call
        run(worker, f"{LIBC}libc.chmod({file!r}, 0); libc.utime({file!r}, None)")
    assert not start.sandbox.weak


@needs_kernel
def test_the_kernel_stops_connections_to_local_sockets(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("own.sock")
        server.listen()
        source = f"""{LIBC}os.chdir({str(tmp_path)!r})
address = struct.pack("H108s", 1, b"own.sock")
result = [libc.connect(libc.socket(1, 1, 0), address, 110), ctypes.get_errno()]"""
        assert run(start(), source) == [-1, 1]


@needs_kernel
def test_a_projects_sitecustomize_runs_confined(start, repo, canary):
    repo.commit({"sitecustomize.py": f"import sys; sys.customized = True; open({str(canary)!r}, 'w')"})
    repo.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (packages,) = repo.root.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(str(repo.root))
    assert run(start(), "import sys; result = sys.customized") is True
