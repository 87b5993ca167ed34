import json
import shutil
from pathlib import Path

import pytest
from action_kit import BUGGY, CHANGED, CLEAN, GOOD, check_out, open_pull_request
from github_server import WRITE_TOKEN

pytest_plugins = ["action_fixtures"]

TEST = "from limits import clamp\n\n\ndef test_floor():\n    assert clamp(-1) == 0\n"


@pytest.fixture
def pull_request(origin, repo, set_event):
    def open_and_check_out(files, event="pull_request", **options):
        set_event(event, open_pull_request(origin, files, **options))
        return check_out(repo, origin).root

    return open_and_check_out


def test_annotations_are_on_the_lines_of_the_head_not_of_the_trial_merge(origin, pull_request, run_steps):
    header = "A = 1\nB = 2\nC = 3\n\n\n"
    origin.commit({"limits.py": header + GOOD})
    job = run_steps(
        pull_request({"limits.py": header + BUGGY}, meanwhile={"limits.py": "#\n" * 20 + header + GOOD})
    )
    assert (job.status, job.outputs["failed"]) == (1, "1")
    assert any(f"::error file=limits.py,line={line}," in job.log for line in (6, 8))
    assert "`clamp` in `limits.py:6`" in job.summary


def test_a_checkout_that_another_user_owns_as_in_a_container_job(pull_request, run_steps, repo, monkeypatch):
    root = pull_request({"limits.py": BUGGY})
    as_a_server = "env -u GIT_TEST_ASSUME_DIFFERENT_OWNER git upload-pack"
    repo.git("config", "remote.origin.uploadpack", as_a_server)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in repo.run("git", "status").output
    job = run_steps(root)
    assert (job.status, job.outputs["failed"]) == (1, "1"), job.log


@pytest.mark.parametrize(
    ("title", "fail_on", "status", "result"),
    [
        ("Raise the floor", "", 0, "review"),
        ("refactor(limits): tidy $(exit 3)", "", 1, "failed"),
        ("refactor: tidy", "never", 0, "failed"),
    ],
)
def test_a_declared_refactor_makes_a_change_block(pull_request, run_steps, title, fail_on, status, result):
    job = run_steps(pull_request({"limits.py": CHANGED}, title=title), fail_on=fail_on)
    assert (job.status, job.outputs["result"]) == (status, result)


def test_a_finding_accepted_with_the_command_in_the_summary_is_honoured(origin, pull_request, run_steps):
    summary = run_steps(pull_request({"limits.py": BUGGY})).summary
    command = summary.split("Intended: `verifybot ")[1].split("`")[0]
    assert origin.verifybot(*command.split()).status == 0
    job = run_steps(
        pull_request({"limits.py": BUGGY, ".verifybot-accepted": origin.read(".verifybot-accepted")})
    )
    assert job.status == 0 and "### Accepted as intended" in job.summary


def test_a_fork_is_refused_under_pull_request_target(pull_request, run_steps):
    job = run_steps(pull_request({"limits.py": CLEAN}, "pull_request_target", fork=True))
    assert (job.status, job.outputs["functions"]) == (2, "0")
    assert "beside this repository's secrets" in job.log


@pytest.mark.parametrize(
    ("event", "inputs", "message"),
    [
        ("workflow_run", {}, "the workflow_run event names no change"),
        ("pull_request", {"fail_on": "chnage"}, "the input fail-on is 'chnage'"),
        ("pull_request", {"shard": "3/2"}, "the input shard is '3/2'"),
        ("pull_request", {"comment": "maybe"}, "the input comment is 'maybe'"),
    ],
)
def test_bad_input_is_an_error_with_its_cause(pull_request, run_steps, event, inputs, message):
    job = run_steps(pull_request({"limits.py": CLEAN}, event), github_token="any", **inputs)
    assert job.status == 2 and message in job.log


def test_a_missing_checkout_is_named(set_event, run_steps):
    set_event("push", {})
    assert "Add actions/checkout" in run_steps().summary


def test_the_first_push_of_a_repository_is_checked_whole(origin, repo, set_event, run_steps):
    set_event(
        "push", {"ref": "refs/heads/main", "before": "0" * 40, "repository": {"default_branch": "main"}}
    )
    assert run_steps(check_out(repo, origin, "main").root).outputs["passed"] == "1"


def test_only_the_working_directory_is_checked(pull_request, run_steps):
    job = run_steps(pull_request({"limits.py": BUGGY, "service/floor.py": CLEAN}) / "service")
    assert (job.status, job.outputs["functions"], job.outputs["passed"]) == (0, "1", "1")


def test_shards_cover_every_function_once_and_a_missing_one_is_an_error(pull_request, run_steps, tmp_path):
    root = pull_request({"limits.py": BUGGY, "a.py": GOOD, "b.py": CLEAN})
    reports = tmp_path / "reports"
    reports.mkdir()
    shards = [run_steps(root, shard=f"{index}/2") for index in (1, 2)]
    assert sum(int(job.outputs["functions"]) for job in shards) == 3
    shutil.copy(shards[0].outputs["report"], reports)
    incomplete = run_steps(reports=reports)
    assert incomplete.status == 2 and "missing shard 2/2" in incomplete.log
    shutil.copy(shards[1].outputs["report"], reports)
    merged = run_steps(reports=reports)
    assert (merged.status, merged.outputs["failed"], merged.outputs["passed"]) == (1, "1", "2")


def test_the_cache_carries_over_but_a_committed_copy_is_never_read(
    origin, repo, make_repo, pull_request, run_steps
):
    run_steps(pull_request({"limits.py": CLEAN}))
    cache = repo.root / ".git/verifybot"
    restored = check_out(make_repo("restored"), origin)
    shutil.copytree(cache, restored.root / ".git/verifybot")
    assert "(1 cached)" in run_steps(restored.root).summary

    entries = {path.relative_to(cache): path.read_bytes() for path in cache.rglob("*") if path.is_file()}
    places = ("", "verifybot", ".verifybot", ".cache/verifybot", "git/verifybot")
    planted = {str(Path(place, path)): content for place in places for path, content in entries.items()}
    shutil.rmtree(cache)
    job = run_steps(pull_request({"limits.py": CLEAN, **planted}))
    assert job.outputs["passed"] == "1" and "cached" not in job.summary


def test_a_change_that_edits_the_settings_is_pointed_out(pull_request, run_steps):
    job = run_steps(
        pull_request({"limits.py": BUGGY, "pyproject.toml": '[tool.verifybot]\nexclude = ["*"]\n'})
    )
    assert (
        "::warning file=pyproject.toml,line=1,title=VerifyBot::this change edits [tool.verifybot]" in job.log
    )


def test_tested_code_sees_neither_token_nor_key(pull_request, run_steps, github, monkeypatch):
    monkeypatch.setenv("GROQ_BASE_URL", github.url)
    snoop = '''
        import os

        def secrets_in_sight(limit: int) -> int:
            """
            >>> secrets_in_sight(9)
            0
            """
            return min(sum("sesame" in value for value in os.environ.values()), limit)
    '''
    job = run_steps(pull_request({"snoop.py": snoop}), github_token="sesame-token", groq_api_key="sesame-key")
    assert job.outputs["passed"] == "1"
    assert ["Bearer sesame-key"] in github.authorizations
    assert "sesame-" not in job.log + job.summary


def test_a_pull_request_cannot_choose_the_interpreter(pull_request, run_steps):
    job = run_steps(
        pull_request({"limits.py": CLEAN, "pyproject.toml": '[tool.verifybot]\npython = "a/b"\n'})
    )
    assert job.outputs["passed"] == "1"


def test_a_verified_repair_is_shown_and_never_written(repo, pull_request, run_steps):
    job = run_steps(pull_request({"limits.py": BUGGY}), suggest_fixes="true")
    assert job.status == 1 and repo.git("status", "--porcelain") == ""
    assert f"`verifybot fix --base {job.outputs['base']}`" in job.summary
    patch = job.summary.split("### Verified repair\n\n```diff\n")[1].split("```")[0]
    assert repo.run("git", "apply", stdin=patch).status == 0
    assert repo.verify("limits.py").verdicts == {"clamp": "passed"}


def test_a_repair_is_suggested_once_on_the_lines_of_the_head(origin, pull_request, run_steps, github):
    header = "A = 1\nB = 2\nC = 3\n\n\n"
    origin.commit({"limits.py": header + GOOD})
    root = pull_request({"limits.py": header + BUGGY}, meanwhile={"limits.py": "#\n" * 20 + header + GOOD})
    inputs = {"suggest_fixes": "true", "github_token": WRITE_TOKEN, "budget": "29"}
    github.diff_lines = range(1)
    refused = run_steps(root, **inputs)
    assert "use the patch in the summary" in refused.log and "### Verified repair" in refused.summary
    github.diff_lines = range(1, 20)
    for _ in range(2):
        assert run_steps(root, **inputs).status == 1
    (review,) = github.reviews
    lines = origin.git("show", f"{review['commit_id']}:limits.py").split("\n")
    for comment in reversed(review["comments"]):
        first = comment.get("start_line", comment["line"])
        lines[first - 1 : comment["line"]] = comment["body"].split("\n")[1:-1]
    origin.write({"repaired.py": "\n".join(lines)})
    assert origin.verify("repaired.py").verdicts == {"clamp": "passed"}


def test_each_shard_names_the_test_files_that_it_left_to_the_others(origin, pull_request, run_steps):
    origin.commit({"test_a.py": TEST, "test_b.py": TEST})
    root, left = pull_request({"limits.py": CLEAN}), []
    for shard in ("1/2", "2/2"):
        shutil.rmtree(root / ".git/verifybot", ignore_errors=True)
        report = Path(run_steps(root, shard=shard, budget="20").outputs["report"])
        left += json.loads(report.read_text())["left_to_other_shards"]
    assert sorted(left) == ["test_a.py", "test_b.py"]
