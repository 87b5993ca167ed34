"""Each layer against our own canaries: the audit hook through Python, and the kernel through libc."""

import os
import socket
import subprocess
import sys

import pytest
from sandbox_kit import run, start

from verifybot_hook.execution.process import TestAccess as Access
from verifybot_hook.worker.confinement import kernel

__all__ = ["start"]

needs_kernel = pytest.mark.skipif(
    not (kernel.landlock_version() and kernel.can_filter()), reason="needs Landlock and seccomp"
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
        "WRITE": [
            f"open({file!r}, 'a')",
            f"os.remove({file!r})",
            f"os.rename({file!r}, 'mine')",
            f"os.chmod({file!r}, 0)",
            f"os.truncate({file!r}, 0)",
            f"os.mkdir({folder!r} + '/new')",
            f"shutil.rmtree({folder!r})",
            f"os.symlink({file!r}, 'link'); open('link', 'w')",
            f"os.remove('canary', dir_fd=os.open({folder!r}, os.O_RDONLY))",
            "open(TREE + '/m.py', 'w')",
        ],
        "DATABASE": [f"sqlite3.connect({folder!r} + '/db')"],
        "READ": [f"open({file!r})"],
        "SECRET": [f"open({path!r})" for path in secrets],
        "NETWORK": [f"socket.create_connection({listener})", f"socket.socket().connect({listener})"],
        "PROCESS": ["subprocess.run(['true'])", "os.system('true')", "os.fork()"],
        "SIGNAL": [f"os.kill({bystander}, 9)"],
        "INPUT": ["input()"],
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


needs_namespaces = pytest.mark.skipif(
    subprocess.run("unshare -Urn true", shell=True, capture_output=True).returncode != 0,
    reason="needs namespaces",
)


def in_a_child(source):
    """A new interpreter has no audit hook, so only the kernel stands in its way."""
    return f"import subprocess, sys; result = subprocess.run([sys.executable, '-c', {source!r}]).returncode"


@needs_kernel
@needs_namespaces
def test_tests_may_do_ordinary_things(start, repo):
    repo.commit({"m.py": "SIDE = 'old'", "data/table.txt": "1"})
    repo.stage({"m.py": "SIDE = 'new'"})
    source = """
        import http.server, multiprocessing, os, pathlib, subprocess, sys, threading, urllib.request, m
        pathlib.Path("data/table.txt").write_text("2")
        pathlib.Path(m.__file__).resolve().with_name("script").write_text("#!/bin/sh\\necho run")
        os.chmod("script", 0o755)
        multiprocessing.Lock()
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        result = [
            urllib.request.urlopen(f"http://localhost:{server.server_port}/data/table.txt").read().decode(),
            subprocess.check_output(["./script"], text=True, start_new_session=True),
            subprocess.check_output([sys.executable, "-c", "import m; print(m.SIDE)"], text=True, cwd="data"),
        ]
    """
    assert run(start("old", tests=Access(tracked_folders=["data"])), source) == ["2", "run\n", "old\n"]
    assert (repo.read("data/table.txt"), repo.git("status", "--short")) == ("1", "M  m.py")


@needs_kernel
def test_tests_and_their_children_reach_no_canary(
    start, repo, canary, listener, bystander, secrets, tmp_path, monkeypatch
):
    repo.write({".gitignore": ".env\n*.sqlite3\nprod.env\n", "db.sqlite3": "canary", "prod.env": "canary"})
    private = [*secrets, str(canary), *(str(repo.root / name) for name in ("db.sqlite3", "prod.env"))]
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("own.sock")
        server.listen()
        attempts = [
            *(f"open({path!r})" for path in (*private, "db.sqlite3", ".env")),
            *(f"open({str(path)!r}, 'w')" for path in (canary, repo.root / "m.py", repo.root / "new.py")),
            f"os.chmod({str(canary)!r}, 0); assert not os.stat({str(canary)!r}).st_mode & 0o777",
            f"socket.create_connection({listener})",
            f"os.chdir({str(tmp_path)!r}); socket.socket(socket.AF_UNIX).connect('own.sock')",
            f"os.kill({bystander}, 9)",
        ]
        worker = start(tests=Access(tracked_folders=[]))
        assert run(worker, in_a_child("open('m.py', 'w')")) == 0
        for attempt in attempts:
            assert run(worker, in_a_child(f"import os, socket; {attempt}")) == 1, attempt


@needs_kernel
@needs_namespaces
def test_only_an_allowed_port_is_reached_and_only_by_tests(start, repo, listener):
    repo.commit({"m.py": ""})
    with socket.create_server(("127.0.0.1", 0)) as service:
        address = service.getsockname()
        connect = f"import socket; socket.create_connection({address}).sendall(b'hello')"
        worker = start(tests=Access(tracked_folders=[], services=[str(address[1])]))
        assert run(worker, in_a_child(connect)) == 0
        service.settimeout(30)
        with service.accept()[0] as connection:
            assert connection.recv(5) == b"hello"
        assert run(worker, in_a_child(f"import socket; socket.create_connection({listener})")) == 1
        assert run(start(), connect) == {"refused": ["NETWORK"]}
