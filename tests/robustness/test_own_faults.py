"""Being killed, racing and running out of room leave the repository alone, and never pass a bug."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from robustness_kit import BAD, GOOD, OLD, double, eventually, fingerprint, processes_in

from verifybot_hook.cli import main

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc or a mount namespace")
EXPECTED = {("right.py", "passed"), ("wrong.py", "failed")}


@pytest.fixture
def project(repo):
    repo.commit({"right.py": OLD, "wrong.py": OLD})
    repo.stage({"right.py": GOOD, "wrong.py": BAD})
    return repo


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def verdicts(result):
    return {(function["path"], function["verdict"]) for function in result.json["functions"]}


def launch(repo):
    command = ["verifybot", "check", "--budget", "600"]
    return subprocess.Popen(
        command,
        cwd=repo.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@linux_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_run_that_is_stopped_while_code_hangs(project, scratch, signal_number):
    stubborn = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); open('started', 'w')\n"
    project.stage({"stuck.py": f"{stubborn}sum(range(10**18))\n{GOOD}"})
    before = fingerprint(project.root)
    with launch(project) as run:
        assert eventually(lambda: any("started" in names for _, _, names in os.walk(scratch)))
        run.send_signal(signal_number)
        output, _ = run.communicate(timeout=30)
    assert run.returncode not in (0, 1)
    assert "Traceback" not in output
    assert eventually(lambda: not processes_in(scratch) and not any(scratch.iterdir()))
    assert fingerprint(project.root) == before


@linux_only
def test_being_killed_at_any_moment_changes_no_later_verdict(project, scratch):
    before = fingerprint(project.root)
    for step in range(8):
        with launch(project) as run:
            time.sleep(0.15 + step * 0.07)
            run.send_signal(signal.SIGKILL if step % 2 else signal.SIGINT)
            run.communicate(timeout=30)
        assert run.returncode != 0
    assert eventually(lambda: not processes_in(scratch))
    assert verdicts(project.check()) == EXPECTED
    assert fingerprint(project.root) == before


def test_two_runs_at_once_and_then_a_damaged_cache(project):
    with ThreadPoolExecutor(2) as pool:
        assert [verdicts(result) for result in pool.map(lambda _: project.check(), range(2))] == [
            EXPECTED
        ] * 2

    # Every entry gets another's content, which is well formed and wrong.
    files = sorted(file for file in (project.root / ".git/verifybot").rglob("*") if file.is_file())
    contents = [file.read_bytes() for file in files]
    assert len(files) > 1
    for file, content in zip(files, contents[1:] + contents[:1], strict=True):
        file.write_bytes(content)
    result = project.check()
    assert verdicts(result) == EXPECTED
    assert not any(function["cached"] for function in result.json["functions"])


def check_with_mount(repo, options, folder):
    """A small or read-only file system of our own, which only this command sees."""
    folder.mkdir(exist_ok=True)
    mount = f'mount -t tmpfs -o {options} none "$0"'
    if repo.run("sh", "-c", f"unshare -Urm sh -c '{mount}' \"$0\"", folder).status:
        pytest.skip("needs unprivileged mount namespaces")
    return repo.run(
        "unshare", "-Urm", "sh", "-c", f"{mount} && verifybot check --format json --budget 120", folder
    )


@linux_only
@pytest.mark.parametrize("options", ["ro", "size=4k"])
def test_a_read_only_or_full_cache_changes_no_verdict(project, options):
    assert verdicts(check_with_mount(project, options, project.root / ".git/verifybot")) == EXPECTED


@linux_only
@pytest.mark.parametrize("size", ["8k", "32k"])
def test_a_full_scratch_disk_never_passes_a_bug(project, scratch, size):
    before = fingerprint(project.root)
    result = check_with_mount(project, f"size={size}", scratch)
    assert ("wrong.py", "passed") not in verdicts(result)
    assert result.status == 1 or "scratch folder" in result.output, result.output
    assert "Traceback" not in result.output
    assert fingerprint(project.root) == before


def test_functions_beyond_the_budget_are_named_and_not_cached(repo):
    names = [f"double_{number}" for number in range(200)]
    repo.stage({"m.py": "".join(double("2 * x", name) for name in names)})
    result = repo.check("--budget", "0.05")
    unchecked = [function for function in result.json["functions"] if function["verdict"] == "unverified"]
    assert sorted(result.verdicts) == sorted(names)
    assert len(unchecked) > 100
    assert all("budget" in function["reason"] for function in unchecked)
    again = repo.check("--budget", "0.05").functions
    assert not any(again[function["qualname"]]["cached"] for function in unchecked)


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--fail-on", "unverified"), 1)])
def test_a_fault_while_the_change_is_read_leaves_it_not_run(
    project, scratch, monkeypatch, capsys, flags, status
):
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("verifybot_hook.changes.targets.stale_uses", lambda *_: [][0])
    assert main(["check", *flags]) == status
    said = capsys.readouterr().out
    assert "NOT RUN" in said and "internal error" in said and "passed" not in said


def test_a_fault_while_the_background_findings_are_read_keeps_the_verdict(
    project, scratch, monkeypatch, capsys
):
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("verifybot_hook.cli.check.with_news", lambda *_: [][0])
    assert main(["check", "--budget", "120"]) == 1
    assert "FAILED" in capsys.readouterr().out
