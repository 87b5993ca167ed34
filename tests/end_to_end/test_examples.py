import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
BUGS = {
    "shipping_cost": "return-type",
    "format_cents": "example",
    "amount_due": "claim",
    "strip_punctuation": "undefined-name",
    "initials": "example",
    "by_alphabet": "claim",
}


@pytest.fixture
def examples(repo):
    shutil.copytree(EXAMPLES, repo.root, dirs_exist_ok=True)
    return repo


def test_the_correct_examples_pass(examples):
    result = examples.verify("correct")
    assert (result.status, result.verdicts) == (0, dict.fromkeys(BUGS, "passed"))


def test_each_buggy_example_fails_with_a_reproducer_that_the_correct_one_passes(examples):
    result = examples.verify("buggy")
    assert (result.status, result.verdicts) == (1, dict.fromkeys(BUGS, "failed"))
    scripts = [
        next(
            f["reproduce"] for f in result.functions[name]["findings"] if f["blocking"] and f["kind"] == kind
        )
        for name, kind in BUGS.items()
    ]

    def statuses():
        return [examples.run(sys.executable, "-B", "-c", script).status for script in scripts]

    assert statuses() == [1] * len(BUGS)
    shutil.copytree(EXAMPLES / "correct", examples.root / "buggy", dirs_exist_ok=True)
    assert statuses() == [0] * len(BUGS)
