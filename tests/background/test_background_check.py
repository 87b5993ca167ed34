"""The check after a commit, with real git hooks and a real detached process."""

import os
import shutil
import signal
import socket
import time

import psutil
import pytest
from harness_kit import BROKEN, DISCOUNT, TEST

from verifybot_hook.background.jobs import Queue
from verifybot_hook.background.process import Background

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it uses shell hooks and signals")
# Only while the marked file exists does it take long, so that a test can catch the process at work.
WAITING_TEST = TEST.replace("from m", "import os, time\nfrom m").replace(
    "    assert", "    while os.path.exists('hold'):\n        time.sleep(0.05)\n    assert"
)


@pytest.fixture
def project(repo, make_repo, monkeypatch, tmp_path):
    """Its first commit is pushed."""
    monkeypatch.setenv("VERIFYBOT_BACKGROUND", "true")
    monkeypatch.setenv("VERIFYBOT_DEEP_BUDGET", "100")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    (tmp_path / "scratch").mkdir()
    repo.commit({"m.py": DISCOUNT, "test_m.py": WAITING_TEST, ".gitignore": "hold\n"})
    repo.git("remote", "add", "origin", make_repo("remote", "--bare").root)
    repo.git("push", "-q", "origin", "main")
    hook = repo.root / ".git/hooks/post-commit"
    hook.write_text("#!/bin/sh\nexec verifybot post-commit\n")
    hook.chmod(0o755)
    yield repo
    background(repo).stop()


def background(repo):
    return Background(repo.root / ".git/verifybot")


def status(repo, *flags):
    return repo.verifybot("status", "--format", "json", *flags)


def push(repo):
    """As pre-commit runs the hook, with too little time to find anything by itself."""
    refs = {"PRE_COMMIT_FROM_REF": "origin/main", "PRE_COMMIT_TO_REF": repo.git("rev-parse", "HEAD")}
    return repo.verifybot("check", "--only-named", "--tests", "off", "--format", "json", env=refs)


def processes_of(repo):
    alive = (process.info for process in psutil.process_iter(["cmdline", "status"]))
    commands = (" ".join(info["cmdline"] or ()) for info in alive if info["status"] != "zombie")
    return [command for command in commands if str(repo.root.parent) in command]


def until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_bug_is_told_at_the_next_commit_and_stops_the_push_until_it_is_repaired_or_accepted(project):
    project.commit({"m.py": BROKEN})
    project.write({"m.py": "this is not what was committed\n"})
    found = status(project, "--wait")
    finding = found.functions["discount"]["findings"][0]
    assert found.status == 1 and finding["kind"] == "broken-test" and found.json["complete"]
    project.git("checkout", "m.py")
    (project.root / ".git/hooks/post-commit").unlink()

    project.stage({"README.md": "Later work.\n"})
    told = project.verifybot("check")
    assert told.status == 0 and "will stop the push" in told.stdout and finding["id"] in told.stdout
    project.git("commit", "-q", "--amend", "--no-edit")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    refused = push(project)
    assert refused.status == 1 and refused.functions["discount"]["findings"][0]["id"] == finding["id"]

    project.stage({"m.py": DISCOUNT})
    assert "background" not in project.verifybot("check", "--only-named").stdout
    project.commit()
    assert status(project).status == push(project).status == 0

    project.git("reset", "-q", "--hard", "HEAD^")
    assert project.verifybot("accept", finding["id"]).status == 0
    assert status(project).status == push(project).status == 0


@pytest.mark.parametrize("is_named", [True, False])
def test_status_asks_to_name_a_service_only_while_none_is_named(project, is_named):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        connect = (
            f"import socket\ndef connect():\n    socket.create_connection(('127.0.0.1', {port})).close()\n"
        )
        project.commit(
            {
                "store.py": connect,
                "test_store.py": "from store import connect\ndef test_connect():\n    connect()\n",
                "pyproject.toml": f"[tool.verifybot]\nallow-connect = {[port] if is_named else []}\n",
            }
        )
        reason = status(project, "--wait").functions["connect"]["reason"]
    assert ("only at the commit and the push" in reason) == is_named
    assert ("in `allow-connect`" in reason) != is_named


def test_a_killed_check_and_a_burst_of_commits_leave_nothing_and_lose_nothing(project, tmp_path):
    project.write({"hold": ""})
    project.commit({"m.py": BROKEN})
    until(lambda: list(tmp_path.glob("scratch/*/worker-*")))
    owner = background(project).owner.process
    assert owner.nice() == 19 and owner.terminal() is None
    for process in [owner, *owner.children(recursive=True)]:  # As a power cut would.
        process.send_signal(signal.SIGSTOP) if process.is_running() else None
    for process in [*owner.children(recursive=True), owner]:
        process.kill()
    stopped = status(project)
    assert stopped.status == 0 and not stopped.json["complete"] and "is stopped" in stopped.stdout

    project.write({"hold": None})
    for number in range(5):
        project.commit({"README.md": f"{number}\n"})
    found = status(project, "--wait")
    assert found.status == 1 and "6 of 6 unpushed commits checked" in found.stdout
    until(lambda: not processes_of(project))
    assert not list(tmp_path.glob("scratch/*"))


def test_what_it_had_no_time_for_names_its_own_budget(project, monkeypatch):
    monkeypatch.setenv("VERIFYBOT_DEEP_BUDGET", "2")
    project.commit({"m.py": "import time\ntime.sleep(60)\n" + BROKEN})
    reason = status(project, "--wait").functions["discount"]["reason"]
    assert "raise deep-budget" in reason and "--budget" not in reason


def test_it_can_be_stopped_and_outlives_its_worktree(project, tmp_path):
    project.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    side = type(project)(tmp_path / "side")
    side.write({"hold": ""})
    side.commit({"m.py": BROKEN})
    until(lambda: list(tmp_path.glob("scratch/*/worker-*")))
    assert "Stopped" in side.verifybot("status", "--stop").stdout
    until(lambda: not processes_of(project))
    shutil.rmtree(side.root)
    project.git("worktree", "prune")
    project.git("checkout", "-q", "side")
    assert status(project, "--wait").status == 1


def test_it_takes_the_hooks_flags_and_leaves_out_the_files_that_pre_commit_excludes(project):
    project.stage({"m.py": BROKEN, "other.py": "def double(n: int):\n    return 2 * n\n"})
    in_hook = {"GIT_INDEX_FILE": ".git/index"}
    assert project.verifybot("check", "--only-named", "--tests", "off", "other.py", env=in_hook).status == 0
    project.commit()
    assert status(project, "--wait").verdicts == {"double": "passed"}
    assert Queue(project.root / ".git/verifybot").jobs()[0].flags == {"tests": "off"}


@pytest.mark.parametrize(
    "variables", [{"VERIFYBOT_BACKGROUND": "false"}, {"VERIFYBOT_BACKGROUND": "", "CI": "1"}]
)
def test_it_does_not_start_when_it_is_off(project, variables):
    assert project.verifybot("post-commit", env=variables).status == 0
    assert not (project.root / ".git/verifybot").exists()
