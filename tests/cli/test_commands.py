import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

import verifybot_hook as verifybot

GOOD = 'def clamp(x: int) -> int:\n    """The result is never negative."""\n    return max(x, 0)\n'
BUGGY, CHANGED = GOOD.replace("x, 0", "x, -1"), GOOD.replace("x, 0", "x, 1")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setenv("VERIFYBOT_BUDGET", "120")


def on_a_terminal(repo, **variables):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | variables
    with subprocess.Popen(
        ["verifybot", "check"], cwd=repo.root, env=environment, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def test_colour_and_progress_only_on_a_terminal(repo):
    repo.stage({"limits.py": BUGGY})
    shown = on_a_terminal(repo)
    assert "0 of 1 checked" in shown and "\r\x1b[K\x1b[1;31mFAILED" in shown
    assert "\x1b" not in on_a_terminal(repo, NO_COLOR="1", PRE_COMMIT="1")
    piped = repo.verifybot("check")
    assert piped.stdout.startswith("FAILED  limits.py:1  clamp\n") and piped.stderr == ""


def test_standard_input_on_a_console_that_is_only_ascii(repo):
    result = repo.verifybot(
        "verify", "-", stdin=BUGGY.replace("clamp", "größe"), env={"PYTHONIOENCODING": "ascii"}
    )
    assert result.status == 1 and r"gr\xf6\xdfe" in result.stdout
    assert "standard input is empty" in repo.verifybot("verify", "-").stderr


def test_a_file_name_with_a_leading_dash(repo):
    repo.stage({"-odd.py": BUGGY})
    assert [function["path"] for function in repo.check("-odd.py").json["functions"]] == ["-odd.py"]


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_an_accepted_finding_stops_blocking_until_the_next_edit(repo, flags):
    repo.commit({"limits.py": GOOD})
    repo.stage({"limits.py": BUGGY})
    command = repo.verifybot("check", *flags).stdout.split("Intended: verifybot ")[1].splitlines()[0]
    assert "git add .verifybot-accepted" in repo.verifybot(*command.split()).stdout
    assert "limits.py::clamp" in repo.read(".verifybot-accepted")
    assert repo.check().status == 0
    repo.stage({"limits.py": GOOD.replace("x, 0", "x, -2")})
    assert repo.check().status == 1


def test_a_pass_serves_a_shorter_budget_and_not_a_longer_one(repo):
    repo.stage({"limits.py": GOOD})
    runs = [repo.check("--budget", budget) for budget in (25, 20, 28, 25)]
    assert [run.functions["clamp"]["cached"] for run in runs] == [False, True, False, True]


def test_clean_empties_the_cache_and_a_cached_check_imports_nothing_heavy(repo):
    repo.stage({"limits.py": GOOD})
    repo.check()
    cached = repo.check(env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in cached.stderr.splitlines()}
    assert cached.functions["clamp"]["cached"] and "verifybot_hook.pipeline" in imported
    assert not imported & {"groq", "hypothesis", "pydantic", "yaml", "dotenv"}
    assert repo.verifybot("clean").status == 0
    assert not repo.check().functions["clamp"]["cached"]


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (b"\xef\xbb\xbf# A comment\r\n\r\nperf(limits): caf\xe9\r\n", 1),
        (b"Raise the floor\n\nrefactor: not a title\n", 0),
        (b"\n# ------------------------ >8 ------------------------\nrefactor: part of the diff\n", 0),
    ],
)
def test_the_commit_message_decides_whether_a_change_blocks(repo, message, status):
    repo.commit({"limits.py": GOOD})
    repo.stage({"limits.py": CHANGED})
    repo.write({".git/COMMIT_EDITMSG": message})
    result = repo.verifybot("commit-msg", ".git/COMMIT_EDITMSG")
    assert (result.status, bool(result.output)) == (status, bool(status))


def test_the_python_api_reports_events_and_prints_nothing(repo, capfd):
    repo.commit({"limits.py": GOOD})
    repo.write({"limits.py": CHANGED, "pyproject.toml": '[tool.verifybot]\nfail-on = "change"\n'})
    events = []
    report = verifybot.check(worktree=True, cwd=repo.root, on_event=events.append)
    assert report.blocks
    assert events == [
        verifybot.Started(1),
        verifybot.Checked(report.functions[0]),
        verifybot.Finished(report),
    ]
    (function,) = verifybot.verify(
        "limits.py::clamp", cwd=repo.root, config=verifybot.Config(budget=120)
    ).functions
    assert function.verdict is verifybot.Verdict.PASSED
    assert capfd.readouterr() == ("", "")
    with pytest.raises(verifybot.VerifyBotError, match="nothing to verify"):
        verifybot.verify([], cwd=repo.root)


def test_every_public_name_resolves_and_no_other():
    assert all(getattr(verifybot, name) for name in verifybot.__all__)
    assert not hasattr(verifybot, "Target")


def test_doctor_is_content_with_a_sound_setup(repo):
    result = repo.verifybot("doctor")
    assert result.status == 0, result.output
    assert f"{os.path.dirname(sys.executable)}/python" in result.stdout
    assert "Run `verifybot init`" in result.stdout


def test_doctor_names_each_problem_with_its_cure_and_never_the_key(repo):
    repo.verifybot("init")
    repo.write(
        {".gitignore": None, ".env": "GROQ_API_KEY=sesame\n", "pyproject.toml": "[tool.verifybot]\nmodle = 1"}
    )
    repo.write({".git/verifybot": "in the way"})
    result = repo.verifybot("doctor", env={"GROQ_BASE_URL": "http://127.0.0.1:1"})
    problems = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("problem")]
    assert (result.status, problems) == (1, ["settings", "cache", "hook", ".env"])
    assert "at 127.0.0.1:1" in result.stdout and "verifybot init --install" in result.stdout
    assert "sesame" not in result.output
    repo.write({"pyproject.toml": None, ".env": None})
    assert "problem interpreter" in repo.verifybot("doctor", "--python", "no/such/python").stdout
