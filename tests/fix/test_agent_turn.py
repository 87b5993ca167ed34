"""`verifybot agent-hook` at the end of a turn, with written events."""

import io
import json
import sys

import pytest
from fix_kit import SHORT_TOTAL, TOTAL
from groq_server import GroqServer, says

from verifybot_hook import Finding, FunctionReport, Report, Verdict, api, records
from verifybot_hook.cli import main

CLAUDE = {"hook_event_name": "Stop", "session_id": "s", "stop_hook_active": False}
AGAIN = CLAUDE | {"stop_hook_active": True}
CURSOR = {"hook_event_name": "stop", "conversation_id": "c", "status": "completed", "loop_count": 0}
FINDING = Finding(
    id="1", kind="crash", blocking=True, call="total(3)", reproduce="import sums\nsums.total(3)"
)
FAILED = FunctionReport(path="sums.py", qualname="total", line=1, verdict=Verdict.FAILED, findings=(FINDING,))
NOT_RUN = FunctionReport(
    path="sums.py", qualname="send", line=9, verdict=Verdict.UNVERIFIED, reason="no input"
)


class Gate:
    """The command, with a given report in place of the check."""

    def __init__(self, repo, monkeypatch, capsys):
        self.repo, self._monkeypatch, self._capsys = repo, monkeypatch, capsys
        self.report = Report(functions=(FAILED, NOT_RUN), tests=records.TestCount(left=7))
        self.configs, self._edits = [], 0
        monkeypatch.setattr(api, "run", lambda _, config, **__: self.configs.append(config) or self.report)
        repo.commit({"sums.py": TOTAL})

    def edit(self, path="sums.py"):
        self._edits += 1
        self.repo.write({path: f"{SHORT_TOTAL}# {self._edits}\n"})
        return self

    def stop(self, event=CLAUDE, *flags):
        folder = str(self.repo.root)
        place = {"workspace_roots": [folder]} if "conversation_id" in event else {"cwd": folder}
        self._monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(place | event).encode()))
        )
        assert main(["agent-hook", *flags]) == 0
        return json.loads(self._capsys.readouterr().out or "{}")


@pytest.fixture
def gate(repo, monkeypatch, capsys):
    return Gate(repo, monkeypatch, capsys)


def test_a_real_failure_holds_the_turn_until_it_is_repaired(repo):
    def stop(event):
        result = repo.verifybot("agent-hook", stdin=json.dumps(event | {"cwd": str(repo.root)}), cwd="..")
        assert (result.status, result.stderr) == (0, "")
        return result.stdout

    repo.commit({"README.md": "Sums."})
    repo.write({"sums.py": SHORT_TOTAL})
    reply = json.loads(stop(CLAUDE))
    assert reply["decision"] == "block" and ">>> total(3)" in reply["reason"]
    (script,) = (repo.root / ".git/verifybot/reproducers").iterdir()
    assert f"python - < {script}" in reply["reason"] and "total(3)" in script.read_text()
    assert stop(AGAIN) == ""
    repo.write({"sums.py": TOTAL})
    assert "decision" not in stop(AGAIN)


def blocks(reason):
    return {"decision": "block", "reason": reason}


@pytest.mark.parametrize(
    ("event", "form"),
    [
        (CLAUDE, blocks),
        (CLAUDE | {"hook_event_name": "SubagentStop", "agent_id": "a"}, blocks),
        (CLAUDE | {"turn_id": "t", "model": "codex"}, blocks),
        (CURSOR, lambda reason: {"followup_message": reason}),
        (
            CLAUDE | {"hook_event_name": "AfterAgent", "timestamp": "2026-01-01T00:00:00Z"},
            lambda reason: {"decision": "deny", "reason": reason},
        ),
        (
            CLAUDE | {"timestamp": "2026-01-01T00:00:00Z"},
            lambda reason: (
                blocks(reason) | {"hookSpecificOutput": {"hookEventName": "Stop", **blocks(reason)}}
            ),
        ),
    ],
)
def test_each_agent_is_told_in_its_own_form(gate, event, form):
    reply = gate.edit().stop(event)
    reason = reply.get("reason") or reply["followup_message"]
    assert reply == form(reason)
    for words in (">>> total(3)", "reproducers/1.py", "Not run: sums.py::send: no input", "7 tests"):
        assert words in reason


def test_every_repository_of_a_workspace_is_checked(gate, make_repo):
    clean = make_repo("clean")
    clean.commit({"README.md": "Nothing is uncommitted."})
    event = CURSOR | {"workspace_roots": [str(clean.root), str(gate.repo.root)]}
    assert f"changes in {gate.repo.root}, and they fail" in gate.edit().stop(event)["followup_message"]
    clean.write({"other.py": TOTAL})
    gate.report = Report()
    assert gate.edit().stop(event) == {}
    assert [config.budget for config in gate.configs] == [25, 12.5, 12.5]


def test_the_same_tree_is_not_checked_again(gate):
    assert gate.edit().stop()["decision"] == "block"
    gate.repo.git("add", "-A")
    assert gate.stop(AGAIN) == gate.stop(CLAUDE | {"session_id": "another"}) == {}
    assert len(gate.configs) == 1


def test_the_same_finding_holds_again_only_if_its_file_changed(gate):
    gate.edit().stop()
    reply = gate.edit("notes.md").stop(AGAIN)
    assert list(reply) == ["systemMessage"] and "Still failing: sums.py::total" in reply["systemMessage"]
    assert gate.edit().stop()["decision"] == "block"


@pytest.mark.parametrize("later", [AGAIN, CLAUDE])
def test_a_turn_is_held_three_times_at_most_whatever_the_agent_says(gate, later):
    replies = [gate.edit().stop(event, "--no-cache") for event in (CLAUDE, later, later, later, CLAUDE)]
    assert ["decision" in reply for reply in replies] == [True, True, True, False, True]


def test_the_agent_s_own_count_is_honoured(gate):
    assert gate.edit().stop(CURSOR | {"loop_count": 3}) == {}


def test_with_nowhere_to_count_a_turn_is_held_once(gate):
    gate.repo.write({".git/verifybot": "A file, so that nothing can be stored."})
    assert ["decision" in gate.edit().stop(event) for event in (CLAUDE, AGAIN)] == [True, False]


def test_what_a_subagent_leaves_reaches_the_main_agent(gate):
    assert "decision" in gate.edit().stop(CLAUDE | {"hook_event_name": "SubagentStop"})
    assert "decision" in gate.stop()


def test_a_bug_that_comes_back_holds_again(gate):
    for text in (SHORT_TOTAL, TOTAL, SHORT_TOTAL):
        gate.repo.write({"sums.py": text})
        assert ("decision" in gate.stop()) == (text == SHORT_TOTAL)


def test_what_never_ran_holds_nothing(gate):
    gate.report = Report(functions=(NOT_RUN,), fail_on="unverified")
    reply = gate.edit().stop()
    assert list(reply) == ["systemMessage"] and "Not run: sums.py::send" in reply["systemMessage"]
    gate.report = Report()
    assert gate.edit().stop() == {}


def test_nothing_to_check_is_silent(gate, tmp_path):
    assert gate.stop() == {}
    gate.edit()
    for event in (
        CURSOR | {"status": "aborted"},
        CLAUDE | {"permission_mode": "plan"},
        CLAUDE | {"cwd": str(tmp_path)},
        CLAUDE | {"cwd": str(tmp_path / "gone")},
        {"hook_event_name": "SessionStart"},
        {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "sums.py"}},
        {"hook_event_name": "PostToolUse", "tool_name": "read_file", "tool_input": {"filePath": "sums.py"}},
        {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}},
        {},
    ):
        assert gate.stop(event) == {}
    assert gate.stop(CLAUDE, "--fail-on", "never") == {}
    assert gate.configs == []


def test_the_budget_stays_inside_the_time_out_and_the_model_is_on(gate, monkeypatch):
    gate.edit().stop()
    monkeypatch.setenv("VERIFYBOT_BUDGET", "600")
    gate.edit().stop()
    gate.edit().stop(CLAUDE, "--budget", "200")
    assert [config.budget for config in gate.configs] == [25, 90, 200]
    assert gate.configs[0].model != "off"


@pytest.mark.parametrize("event", [CLAUDE, {"tool_name": "Bash", "tool_input": {"command": "ls"}}])
def test_a_silent_event_does_not_load_the_pipeline(repo, event):
    script = (
        "import sys; from verifybot_hook.cli import main\n"
        "print(main(['agent-hook']), {'verifybot_hook.pipeline', 'pydantic', 'yaml'} & set(sys.modules))"
    )
    assert repo.run(sys.executable, "-c", script, stdin=json.dumps(event)).output == "0 set()\n"


def test_a_turn_gets_a_commit_s_ration_of_tokens(repo):
    repo.commit({"README.md": "Sums."})
    function = (
        f'def double(number: int) -> int:\n    """{"Twice as much. " * 400}"""\n    return 2 * number\n'
    )
    repo.write({f"part{number}.py": function for number in range(8)})
    with GroqServer(says("Nothing to test."), tokens_a_minute=10**6) as server:
        repo.verifybot("agent-hook", stdin=json.dumps(CLAUDE | {"cwd": str(repo.root)}), env=server.env)
    assert 0 < len(server.requests) < 8
