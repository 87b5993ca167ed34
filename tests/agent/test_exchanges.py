"""Replies that a capable model really gave to our prompts, through a relay. It was not Groq's model."""

import json
from pathlib import Path

from groq_server import GroqServer, says


def replay(repo, name):
    """Stages, runs and commits each step of an exchange, and returns the last result."""
    exchange = json.loads((Path(__file__).parent / "exchanges" / f"{name}.json").read_text("utf-8"))
    with GroqServer(*exchange["replies"], says("1: UNKNOWN")) as server:
        for step in exchange["steps"]:
            repo.stage(step["stage"])
            if "run" in step:
                result = repo.verifybot(*step["run"], env={**server.env, "VERIFYBOT_FORMAT": "json"})
            repo.commit()
    assert len(server.script) == 1
    return result


def test_a_new_method_with_a_bug_is_blocked_with_the_steps_that_show_it(repo):
    result = replay(repo, "a_new_method_with_a_bug")
    [finding] = result.functions["Hall.refund"]["findings"]
    assert result.status == 1 and finding["kind"] == "model-property"
    assert finding["call"].startswith("first = 0\nlast = 0\nhall = Hall(")


def test_a_correct_function_passes_with_confidence(repo):
    report = replay(repo, "a_correct_function").functions["initials"]
    assert report["verdict"] == "passed" and report["confidence"] >= 0.8


def test_a_change_that_the_readme_announces_is_advice(repo):
    result = replay(repo, "an_intended_change")
    notes = [finding["note"] or "" for finding in result.functions["late_fee"]["findings"]]
    assert result.status == 0 and any("finds this intended" in note for note in notes)


def test_claims_in_free_text_are_graded(repo):
    report = replay(repo, "claims_in_free_text").json
    assert report["status"] == "FEEDBACK" and "30 cents" in report["failed_claims"][0]["claim"]
