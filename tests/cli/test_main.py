import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from verifybot_hook import __version__, api
from verifybot_hook.cli import COMMANDS, main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: verifybot {command}" in capsys.readouterr().out
    assert f"| `verifybot {command}" in (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")


def test_version_and_help(repo):
    assert repo.verifybot("--version").stdout == f"verifybot {__version__}\n"
    assert "examples:\n  verifybot check" in repo.verifybot("--help").stdout
    assert repo.verifybot().status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chekc"], "Did you mean check?"),
        (["--format", "text", "check"], "the command comes first"),
        (["check", "--bugdet=3"], "Did you mean --budget?"),
        (["check", "--budget", "soon"], "--budget is 'soon', but must be a number"),
        (["check", "--base", "main", "--worktree"], "not allowed with"),
        (["check"], "not in a git repository"),
        (["clean"], "not a git repository"),
        (["init"], "not a git repository"),
        (["verify"], "See `verifybot verify --help`"),
        (["verify", "missing.py"], "missing.py"),
        (["verify", "-", "a.py"], "Give - by itself"),
        (["commit-msg", "missing"], "cannot read missing"),
        (["accept", "xyz"], "is not a finding's id"),
        (["accept", "0123456789ab"], "no run in this clone has reported 0123456789ab"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(arguments, message, capsys):
    assert main(arguments) == 2
    output, error = capsys.readouterr()
    assert output == "" and message in error and error.count("\n") == 1


@pytest.mark.parametrize("source", ["flag", "joined flag", "variable", "file"])
def test_an_error_is_a_json_object_wherever_the_format_was_chosen(source, capsys, monkeypatch):
    Path("pyproject.toml").write_text(
        "[tool.verifybot]\nbugdet = 1\n" + 'format = "json"' * (source == "file")
    )
    monkeypatch.setenv("VERIFYBOT_FORMAT", "json" * (source == "variable"))
    flags = {"flag": ["--format", "json"], "joined flag": ["--format=json"]}.get(source, [])
    assert main(["check", *flags]) == 2
    report = json.loads(capsys.readouterr().out)
    assert report["functions"] == [] and "bugdet" in report["error"]


def test_a_crash_is_one_line_and_a_log_with_no_secret(capsys, monkeypatch, tmp_path):
    def crash(*_, **__):
        raise RuntimeError(f"bad\nheader {os.environ['SOME_TOKEN']}") from OSError("gsk_" + "k" * 20)

    monkeypatch.setenv("SOME_TOKEN", "sesame-open")
    monkeypatch.setattr(api, "verify", crash)
    assert main(["verify", "m.py", "--format", "json"]) == 2
    output, error = capsys.readouterr()
    (log,) = tmp_path.glob("verifybot-crash-*.log")
    assert error.count("\n") == 1 and str(log) in error and "RuntimeError" in json.loads(output)["error"]
    assert "Traceback" in log.read_text()
    assert not any(secret in output + error + log.read_text() for secret in ("sesame", "kkk"))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_is_one_line(signal_number):
    os.mkfifo("report.json")
    process = subprocess.Popen(
        ["verifybot", "report", "report.json"],
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("report.json", "w"):  # Returns once the command is reading.
        process.send_signal(signal_number)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"verifybot: interrupted.\n", 130)


def test_a_closed_pipe_is_no_traceback():
    Path("report.json").write_text('{"version": 1, "functions": []}')
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["verifybot", "report", "report.json"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.returncode == 2 and done.stderr.count(b"\n") == 1


def test_importing_the_package_and_the_command_is_cheap(repo):
    script = "import sys, verifybot_hook.cli; print(*sys.modules)"
    loaded = set(repo.run(sys.executable, "-c", script).stdout.split())
    assert {name for name in loaded if name.startswith("verifybot_hook.")} == {
        "verifybot_hook.cli",
        "verifybot_hook.errors",
    }
