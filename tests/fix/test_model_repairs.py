"""`verifybot fix` with a scripted model. A hint makes the model go first."""

import os
import signal
import subprocess
import threading

from conftest import BIN
from fix_kit import SHORT_TOTAL, TOTAL, fix, state
from groq_server import GroqServer, Http, calls, says

LOOP = "    for i in range(n):\n"
PROPOSE = calls("propose_fix", summary="The loop stopped before n.")
CONFIRM = [calls("read_file", path="sums.py"), says("VERDICT: TRUE sums.py:10 - it now includes n")]


def model(*script):
    return GroqServer(*script, tokens_a_minute=10**6, requests_a_minute=1000)


def edit(old, new, path="sums.py"):
    return calls("edit_file", path=path, old_text=old, new_text=new)


MEND = edit("range(n)", "range(n + 1)")


def test_a_repair_across_two_files(repo):
    repo.commit(
        {
            "units.py": "def cents(euros):\n    return euros\n",
            "bill.py": 'from units import cents\n\n\ndef line(euros):\n    return f"{cents(euros)} EUR"\n',
            "test_bill.py": 'from bill import line\n\n\ndef test_line():\n    assert line(2) == "200 ct"\n',
        }
    )
    account = "cents did not convert, and line named the wrong unit."
    with model(
        calls("list_files"),
        calls("grep_search", pattern="cents"),
        edit("return euros", "return euros * 100", "units.py"),
        calls("run_tests"),
        edit("EUR", "ct", "bill.py"),
        calls("run_tests", path="test_bill.py"),
        calls("propose_fix", summary=account),
        calls("read_file", path="units.py"),
        says("VERDICT: TRUE units.py:2 - it converts"),
    ) as server:
        result = fix(repo, "--tests", "test_bill.py", "--commit", env=server.env)

    assert result.status == 0, result.output
    assert repo.git("show", "--format=", "--name-only").split() == ["bill.py", "units.py"]
    assert account in repo.git("log", "-1", "--format=%b")
    assert "1 failed" in server.sent and "0 failed" in server.sent
    tools = [{tool["function"]["name"] for tool in body["tools"]} for body in server.requests]
    assert tools[-1] == {"read_file", "list_files", "grep_search"}
    assert tools[0] - tools[-1] == {"edit_file", "run_tests", "propose_fix"}


def test_it_recovers_from_a_wrong_patch_a_repeat_and_an_untrue_account(repo):
    repo.commit({"sums.py": SHORT_TOTAL})
    wrong = edit("range(n)", "range(n + 2)")
    with model(
        *(wrong, PROPOSE, wrong, PROPOSE),
        *(edit("range(n)", "range(1 + n)"), calls("propose_fix", summary="Added a guard.")),
        *(CONFIRM[0], says("VERDICT: FALSE sums.py:9 - there is no guard")),
        *(MEND, PROPOSE, *CONFIRM),
    ) as server:
        result = fix(repo, "sums.py", "--task", "look at the loop", "--apply", env=server.env)

    assert repo.read("sums.py") == TOTAL, result.output
    assert result.json["repairs"][0]["cause"] == "The loop stopped before n."
    for cause in ("look at the loop", "still fails", "repeats an earlier attempt", "there is no guard"):
        assert cause in server.sent


def test_each_cheat_is_refused(repo):
    test = "from sums import total\n\n\ndef test_total():\n    assert total(4) == 10\n"
    repo.commit({"sums.py": SHORT_TOTAL, "test_sums.py": test})
    start = "    result = 0\n"
    cheats = {
        "special-cases the failing input": edit(start, f"    if n == 3:\n        return 6\n{start}"),
        "it special-cases": edit(start, f"    if 2 < n < 4:\n        return 6\n{start}"),
        "edits a docstring or an example": edit("    6\n", "    3\n"),
        "loosens or changes an annotation": edit("-> int", "-> int | None"),
        "swallows the exception": edit(
            start, "    try:\n        result = 0\n    except Exception:\n        pass\n"
        ),
        "silences a checker": edit("-> int:", "-> int:  # verifybot: skip"),
        "too large": edit(start, start * 50),
        "does not compile": edit(LOOP, "    for\n"),
    }
    script = [step for cheat in cheats.values() for step in (cheat, PROPOSE)]
    before = state(repo)
    with model(*script, edit("== 10", "== 6", "test_sums.py"), says("I give up.")) as server:
        result = fix(repo, "sums.py", "--task", "x", "--max-iterations", "9", "--interactive", env=server.env)

    tried = result.json["unrepaired"][0]["tried"]
    for attempt, reason in zip(tried, [*cheats, "it edits a test"], strict=False):
        assert reason in attempt
    assert (result.status, state(repo)) == (1, before)


def test_a_patch_that_breaks_a_related_test_or_a_property_is_refused(repo):
    test = "from sums import total\n\n\ndef test_negative():\n    assert total(-4) == 0\n"
    repo.commit({"sums.py": SHORT_TOTAL, "test_sums.py": test})
    with model(
        *(edit("range(n)", "range(abs(n) + 1)"), PROPOSE),
        *(edit("range(n)", "range(n + 1 + 0 // (n - 7))"), PROPOSE),
        *(MEND, PROPOSE, *CONFIRM),
    ) as server:
        result = fix(repo, "sums.py", "--task", "x", env=server.env)
    assert "1 related test passes" in result.json["repairs"][0]["checked"], result.output
    assert "test_sums.py::test_negative now fails" in server.sent
    assert "ZeroDivisionError" in server.sent


def test_a_file_that_changes_meanwhile_is_not_written(repo):
    repo.commit({"sums.py": SHORT_TOTAL})

    def user_saves(_):
        repo.write({"sums.py": SHORT_TOTAL + "# Saved just now.\n"})
        return MEND

    with model(user_saves, PROPOSE, *CONFIRM) as server:
        result = fix(repo, "sums.py", "--task", "x", "--apply", env=server.env)
    assert (result.status, repo.read("sums.py")) == (2, SHORT_TOTAL + "# Saved just now.\n")
    assert "changed during this run" in result.stderr


def test_an_interrupted_fix_leaves_the_tree_and_the_index_as_they_were(repo):
    repo.commit({"sums.py": TOTAL})
    repo.stage({"sums.py": SHORT_TOTAL})
    before, edited = state(repo), threading.Event()
    with model(MEND, lambda _: edited.set() or Http(silent=True)) as server:
        command = [BIN / "verifybot", "fix", "--task", "x", "--commit", "--budget", "900"]
        with subprocess.Popen(command, cwd=repo.root, env=os.environ | server.env) as running:
            assert edited.wait(600)
            running.send_signal(signal.SIGTERM)
    assert (running.returncode, state(repo)) == (130, before)
