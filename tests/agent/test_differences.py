"""The question whether a difference is meant, and what each answer does."""

import pytest
from groq_server import GroqServer, says
from harness_kit import assert_replays, findings

FEE = "def late_fee(days: int) -> int:\n    return min(max(days, 0) * 25, 500)\n"
CAP = "`late_fee` is never above five euros."
RAISED = "The cap is now eight euros."


def check(repo, answer, review="VERDICT: BUG - it passes the cap", readme=CAP):
    repo.commit({"fees.py": FEE, "README.md": CAP})
    repo.stage({"fees.py": FEE.replace("500", "800"), "README.md": readme})
    with GroqServer(says("Nothing to test."), says(answer), says(review)) as server:
        return repo.check(env=server.env), server


def test_one_that_the_docs_contradict_blocks_once_it_is_reviewed(repo):
    result, server = check(repo, '1: CONTRADICTED "never above five euros"')
    [finding] = findings(result, "model-property")
    assert finding["rule"] == "confirmed-property" and "five euros" in finding["message"]
    assert f"{finding['call']}\nbefore: 500\nnow: " in server.requests[1]["messages"][1]["content"]
    assert [usage["phase"] for usage in result.json["usage"]] == ["test", "difference", "review"]
    assert_replays(repo, finding)


def test_one_that_the_change_explains_is_only_counted(repo):
    result, _ = check(repo, f'1: EXPLAINED "{RAISED}"', readme=RAISED)
    [finding] = findings(result, "changed-result")
    assert (result.status, finding["rule"], finding["expected"]) == (0, "explained-difference", True)


@pytest.mark.parametrize(
    ("answer", "review"),
    [
        ('1: CONTRADICTED "never above five euros"', "VERDICT: INTENDED - the cap is raised"),
        ('1: CONTRADICTED "no fee may ever change"', "VERDICT: BUG"),
        ('1: EXPLAINED "never above five euros"', ""),
        ('1: EXPLAINED "min(max(days, 0) * 25, 800)"', ""),
        ('7: CONTRADICTED "never above five euros"', "VERDICT: BUG"),
    ],
)
def test_without_a_real_quotation_and_a_review_it_stays_advice(repo, answer, review):
    result, _ = check(repo, answer, review)
    assert result.status == 0
    assert [each["rule"] for each in result.functions["late_fee"]["findings"]] == ["difference"]
