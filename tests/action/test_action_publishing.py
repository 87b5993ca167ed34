from dataclasses import replace

import pytest
from github_server import BOT, OWNER, PERSONAL_TOKEN, READ_TOKEN, WRITE_TOKEN
from sample_reports import HOSTILE, MIXED, PASSED, many, saying

from verifybot_hook.records import Report
from verifybot_hook.reports import View, render

pytest_plugins = ["action_fixtures"]

HEAD = "b" * 40
WELL = Report(functions=(PASSED,))


@pytest.fixture
def publish(run_steps, set_event):
    set_event("pull_request", {"pull_request": {"number": 7, "head": {"sha": HEAD, "repo": None}}})
    return lambda report, **inputs: run_steps(
        report=render(report, "json", View()), **{"github_token": WRITE_TOKEN} | inputs
    )


def test_a_failure_gets_outputs_annotations_a_summary_a_check_run_and_a_comment(publish, github):
    job = publish(MIXED)
    assert job.status == 1
    assert job.outputs.pop("report").endswith("verifybot.json")
    counts = {
        "functions": "5",
        "failed": "1",
        "review": "1",
        "passed": "2",
        "unverified": "1",
        "skipped": "0",
    }
    assert job.outputs == {"result": "failed", **counts}
    assert "::error file=shop/pricing.py,line=41," in job.log
    assert [(run["head_sha"], run["conclusion"]) for run in github.check_runs] == [(HEAD, "failure")]
    assert [comment["body"] for comment in github.comments] == [f"<!-- VerifyBot -->\n{job.summary}"]


def test_all_is_well_creates_no_comment_but_updates_an_old_one(publish, github):
    assert publish(WELL).outputs["result"] == "passed"
    assert not github.comments and github.check_runs[0]["conclusion"] == "success"
    publish(MIXED)
    publish(WELL)
    assert len(github.comments) == 1 and "1 function passed" in github.comments[0]["body"]


@pytest.mark.parametrize(("token", "author"), [(WRITE_TOKEN, BOT), (PERSONAL_TOKEN, OWNER)])
def test_our_comment_is_found_on_a_later_page_and_a_stranger_s_copy_is_not_ours(
    publish, github, token, author
):
    copy = github.add_comment("<!-- VerifyBot -->\ncopied", {"login": "stranger", "type": "User"})
    for number in range(230):
        github.add_comment(f"Comment {number}", BOT)
    ours = github.add_comment("<!-- VerifyBot -->\nold", author)
    publish(MIXED, github_token=token)
    assert len(github.comments) == 232
    assert "shipping_cost" in ours["body"] and copy["body"].endswith("copied")


def test_each_project_of_a_monorepo_has_its_own_comment(publish, github):
    for folder in ("a", "b -->", "./a/"):
        publish(MIXED, working_directory=folder)
    assert [comment["body"].split("\n")[0].count("-->") for comment in github.comments] == [1, 1]


def test_no_comment_on_request_or_from_a_shard(publish, github):
    publish(MIXED, comment="false")
    assert publish(replace(MIXED, shard=(2, 3))).outputs["report"].endswith("verifybot-2-of-3.json")
    assert not github.comments and len(github.check_runs) == 1


@pytest.mark.parametrize("report", [MIXED, WELL], ids=["failed", "passed"])
@pytest.mark.parametrize(
    "trouble",
    [READ_TOKEN, "", "bad\ntoken", (500, {}), (200, b"<html>"), (200, [7]), (200, None), "down"],
    ids=str,
)
def test_no_trouble_with_the_api_changes_the_verdict(publish, github, report, trouble):
    def visible(job):
        return job.status, job.summary, [line for line in job.log.splitlines() if line.startswith("::")]

    expected = visible(publish(report))
    if trouble == "down":
        github.shutdown()
        github.server_close()
    github.outage = trouble if isinstance(trouble, tuple) else None
    job = publish(report, github_token=trouble if isinstance(trouble, str) else WRITE_TOKEN)
    assert visible(job) == expected
    assert "ghs_" not in job.log and "bad" not in job.log


def test_a_huge_report_meets_every_limit(publish, github):
    job = publish(many(1200, message="語" * 600))
    assert all(status < 300 for *_, status in github.requests)
    assert len(job.summary.encode()) <= 1024 * 1024 and "Truncated" in job.summary
    assert job.log.count("::error") == 10
    output = github.check_runs[0]["output"]
    assert [annotation["start_line"] for annotation in output["annotations"]] == list(range(10, 510))
    assert "691 annotations were left out" in output["summary"]
    assert "Truncated" in github.comments[0]["body"]


def test_hostile_text_is_published_as_text(publish, github):
    job = publish(saying(HOSTILE))
    assert job.status == 1 and len(github.comments) == 1
    assert "##[" not in job.log and "\n::error::forged" not in job.log


def test_an_error_replaces_an_earlier_verdict(publish, github):
    publish(MIXED)
    job = publish(Report(error="git is broken"))
    assert (job.status, job.outputs["result"]) == (2, "error")
    assert "::error title=VerifyBot could not run::git is broken" in job.log
    assert "git is broken" in github.comments[0]["body"]
    assert github.check_runs[-1]["conclusion"] == "failure"
