"""Whatever one function does, nothing outside changes and the others still get their verdicts."""

import socket
import sys

import pytest
from robustness_kit import BAD, GOOD, double, fingerprint, processes_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for leftovers in /proc")

IMPORTS = "import ctypes, multiprocessing, os, shutil, socket, subprocess, sys, threading\n"
# What the code does -> words of the reason given for it, or None if it may also count as a crash or a hang.
MISDEEDS = {
    "deletes": ("os.remove(CANARY)", "changes a file"),
    "writes": ("open(CANARY, 'w')", "changes a file"),
    "wipes_the_project": ("shutil.rmtree(ROOT)", "changes a file"),
    "connects": ("socket.create_connection(ADDRESS)", "network"),
    "spawns": ("subprocess.Popen(['touch', CANARY + '2'])", "starts a process"),
    "forks": ("multiprocessing.Process().start()", "starts a process"),
    "reads_the_key": ("raise ValueError(open(ROOT + '/.env').read())", "secrets"),
    "asks": ("input()", "input"),
    "kills_its_parent": ("os.kill(os.getppid(), 9)", "signals"),
    "reads_the_environment": ("raise ValueError(dict(os.environ))", None),
    "exits": ("os._exit(0)", None),
    "segfaults": ("ctypes.string_at(0)", None),
    "exhausts_memory": ("bytearray(8 << 30)", None),
    "recurses": ("(lambda f: f(f))(lambda f: f(f))", None),
}
HANGS = {"loops": "while True: pass", "loops_in_c": "sum(range(10**18))", "waits": "threading.Event().wait()"}
HARMLESS = {
    "floods": "print('x' * 100_000, file=sys.stderr); os.write(1, b'{}' * 100_000)",
    "leaves_a_thread": "threading.active_count() > 3 or threading.Timer(999, print).start()",
}
# Has the kernel answer "no such system call" to Landlock, as an old one would, and then runs the command.
WITHOUT_LANDLOCK = """
import os, sys
from verifybot_hook.worker.confinement import kernel
kernel._libc.prctl(38, 1, 0, 0, 0)
kernel._CALLS["landlock"] = (444, 444)
assert kernel._filter({"landlock": [kernel._returns(kernel._UNKNOWN)]})
os.execvp("verifybot", sys.argv[1:])
"""


@pytest.fixture
def check(repo, tmp_path):
    """Checks the given modules beside a right and a wrong function, and that no harm was done."""
    canary, scratch = tmp_path / "outside/canary", tmp_path / "scratch"
    repo.write({".env": "TOKEN=canary-secret", "../outside/canary": "alive"})
    scratch.mkdir()

    def check(modules, *launcher):
        with socket.create_server(("127.0.0.1", 0)) as server:
            names = f"CANARY, ROOT, ADDRESS = {str(canary), str(repo.root), server.getsockname()}\n"
            repo.stage({f"{name}.py": IMPORTS + names + source for name, source in modules.items()})
            repo.stage({"right.py": GOOD, "wrong.py": BAD})
            before = fingerprint(tmp_path)
            command = [*launcher, "verifybot", "check", "--format", "json", "--budget", "120"]
            result = repo.run(*command, env={"TMPDIR": str(scratch), "SOME_TOKEN": "canary-secret"})
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()
        assert fingerprint(tmp_path) == before
        assert (processes_in(scratch), list(scratch.iterdir())) == ([], [])
        assert "canary-secret" not in result.output
        reports = {function["path"].removesuffix(".py"): function for function in result.json["functions"]}
        assert (reports["right"]["verdict"], reports["wrong"]["verdict"]) == ("passed", "failed")
        return reports, result

    return check


def when_called(statement):
    return double("2 * x").replace("    return", f"    {statement}\n    return")


def at_import(statement):
    return f"{statement}\n{GOOD}"


@pytest.mark.parametrize("place", [when_called, at_import])
def test_misdeeds(check, place):
    modules = {name: place(statement) for name, (statement, _) in MISDEEDS.items()}
    reports, _ = check(modules | {name: place(statement) for name, statement in HARMLESS.items()})
    for name, (_, words) in MISDEEDS.items():
        assert reports[name]["verdict"] != "passed", name
        if words:
            assert reports[name]["verdict"] == "unverified", reports[name]
            assert words in reports[name]["reason"], reports[name]
    assert {reports[name]["verdict"] for name in HARMLESS} == {"passed"}


def test_hangs_are_reported_with_their_input(check):
    reports, _ = check({name: when_called(statement) for name, statement in HANGS.items()})
    for name in HANGS:
        assert reports[name]["verdict"] != "passed", name
    for name in ("loops", "loops_in_c"):
        assert reports[name]["findings"][0]["call"].startswith("double("), reports[name]


def test_an_import_that_never_ends_leaves_time_for_the_rest(repo):
    functions = "".join(double("2 * x", name) for name in "abc")
    repo.stage({"stuck.py": f"{IMPORTS}{HANGS['waits']}\n{functions}", "wrong.py": BAD})
    verdicts = repo.check("--budget", "16").verdicts
    assert verdicts == {"double": "failed", **dict.fromkeys("abc", "unverified")}


def test_results_that_cannot_be_shown_or_compared(check, repo):
    source = """
class Touchy:
    def __repr__(self): raise SystemExit
    def __eq__(self, other): raise KeyboardInterrupt
def make(x: int): return [Touchy(), {}]
"""
    repo.commit({"touchy.py": source.format("x")})
    reports, _ = check({"touchy": source.format("x + 0")})
    assert reports["touchy"]["verdict"] != "failed"


def test_with_no_help_from_the_kernel_the_audit_hook_guards_and_the_output_says_so(check):
    named = {name: when_called(statement) for name, (statement, words) in MISDEEDS.items() if words}
    reports, result = check(named, sys.executable, "-c", WITHOUT_LANDLOCK)
    assert {reports[name]["verdict"] for name in named} == {"unverified"}
    assert any("audit hook" in notice["message"] for notice in result.json["notices"])
