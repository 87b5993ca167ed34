"""A failure in hand is settled, what is left is reported, and nothing turns the other checks off."""

import re
from pathlib import Path

import pytest
from harness_kit import API, BROKEN, DISCOUNT, TEST, findings, stage_edit

from verifybot_hook import Config, check
from verifybot_hook.config import DefaultBudget
from verifybot_hook.execution import Death, WorkerDied
from verifybot_hook.generators.recipes.check import RecipeCheck
from verifybot_hook.generators.tests.settling import Settler
from verifybot_hook.generators.variations import VariationCheck
from verifybot_hook.reports import View, render
from verifybot_hook.schedule import first_pass
from verifybot_hook.schedule.searching import Searching
from verifybot_hook.schedule.testing import Variations

REFACTORED = "def discount(n):\n    return 0 if n < 50 else 10\n"
# Only the old side sleeps, and so the failure is in hand long before it can be compared.
SLOW_TO_IMPORT = f"import time\ntime.sleep(9)\n{DISCOUNT}"


def test_the_default_budget_runs_over_to_settle_a_failing_test(repo, monkeypatch):
    monkeypatch.setattr("verifybot_hook.config.LONGEST_DEFAULT_RUN", 170)
    repo.commit({"m.py": SLOW_TO_IMPORT, "conftest.py": "import m\n", "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    report = check(cwd=repo.root, config=Config(model="off", budget=DefaultBudget(8)))
    assert report.blocks and report.seconds > 8


def test_a_test_that_there_was_no_time_to_settle_is_named(repo, monkeypatch):
    def time_out(*_):
        raise WorkerDied(Death.TIMED_OUT)

    monkeypatch.setattr(Settler, "_settle_some", time_out)
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    report = check(cwd=repo.root, config=Config(model="off", budget=29))
    assert report.functions[0].verdict == "unverified" and not report.complete
    assert "the test test_m.py::test_it fails" in report.functions[0].reason


def test_a_broken_test_is_found_behind_many_that_failed_before(repo):
    old_failures = "".join(f"def test_a{n}():\n    assert discount(1) == 1\n" for n in range(35))
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST.replace("def test_it", f"{old_failures}def test_it")})
    repo.stage({"m.py": BROKEN})
    assert [found["test"] for found in findings(repo.check(), "broken-test")] == ["test_m.py::test_it"]


def test_a_finished_run_is_complete_and_counts_every_test(repo):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST, "test_other.py": "def test_other():\n    assert 1\n"})
    repo.stage({"m.py": REFACTORED})
    report = repo.check().json
    assert report["complete"] and report["tests"] == {"run": 2, "left": 0}


def test_tests_that_are_left_show_and_keep_the_pass_out_of_the_cache(repo):
    endless = "import time\ndef test_a():\n    time.sleep(600)\n"
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST, **{f"test_slow{n}.py": endless for n in range(6)}})
    repo.stage({"m.py": REFACTORED})
    for _ in range(2):
        report = check(cwd=repo.root, config=Config(model="off", budget=6))
        assert report.tests.left == 6 and not report.complete and not report.functions[0].cached
    assert "incomplete, with 6 tests" in render(report, "text", View()).splitlines()[-1]
    assert render(report, "markdown", View()).startswith("## ⚠️")


@pytest.mark.parametrize("others_load", [False, True])
def test_a_run_is_incomplete_if_none_of_the_tests_loads(repo, others_load):
    sound = {"test_n.py": TEST} if others_load else {}
    repo.commit({"m.py": DISCOUNT, "test_m.py": f"import a_missing_package\n{TEST}", **sound})
    repo.stage({"m.py": REFACTORED})
    for _ in range(2):  # A cached pass would hide it.
        assert repo.check().json["unchecked"] == ([] if others_load else ["1 test file that did not load"])


def test_an_edit_that_only_its_tests_had_time_to_run_is_unfinished(repo, monkeypatch):
    monkeypatch.setattr(Searching, "priority", lambda _: None)
    monkeypatch.setattr(Variations, "priority", lambda _: None)
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": REFACTORED})
    report = check(cwd=repo.root, config=Config(model="off", budget=120))
    assert report.functions[0].verdict == "passed" and report.unchecked == ("1 function (discount)",)
    monkeypatch.undo()
    assert repo.check().json["complete"]


def test_users_beyond_the_cap_show(repo):
    users = {f"u{n}.py": "from m import LIMIT\ndef f() -> int:\n    return LIMIT\n" for n in range(11)}
    repo.commit({"m.py": "LIMIT = 1\n", **users})
    repo.stage({"m.py": "LIMIT = 2\n"})
    report = repo.check().json
    assert not report["complete"] and report["unchecked"] == ["3 of the changed code's users"]


def test_an_accepted_test_leaves_the_variations_on(repo):
    repo.commit({**API, "m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    assert repo.verifybot("accept", findings(repo.check(), "broken-test")[0]["id"]).status == 0
    stage_edit(repo, "app.py", ", dependencies=[Depends(signed_in)]", "")
    result = repo.check()
    assert result.status == 1 and findings(result, "lost-guard")[0]["blocking"]


@pytest.mark.parametrize(
    "place",
    [(RecipeCheck, "_search"), (first_pass, "examine"), (VariationCheck, "_open")],
    ids=lambda place: place[1],
)
def test_an_error_in_one_generator_is_not_run_with_a_log(repo, monkeypatch, tmp_path, place):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(*place, lambda *_: [][0])
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": REFACTORED})
    report = check(cwd=repo.root, config=Config(model="off", budget=29))
    assert not report.blocks and not report.complete and report.tests.run == 1
    log = re.search(r"\S+\.log$", report.functions[0].reason)[0]
    assert "IndexError" in Path(log).read_text()


def test_an_error_in_one_generator_leaves_the_tests_to_block(repo, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(RecipeCheck, "_search", lambda *_: [][0])
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    assert check(cwd=repo.root, config=Config(model="off", budget=29)).blocks


def test_a_bare_union_is_no_fault_of_ours(repo):
    repo.commit()
    repo.stage({"m.py": "from typing import Union\ndef same(value: Union):\n    return value\n"})
    assert repo.check().verdicts == {"same": "passed"}


def test_an_unrelated_failing_test_is_not_blamed(repo):
    failing = "import missing_package\ndef test_other():\n    assert 1\n"
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST, "test_m_more.py": f"import m\n{failing}"})
    repo.stage({"m.py": f"{DISCOUNT}\ndef fetch():\n    import os\n    os.system('true')\n"})
    assert "starts a process" in repo.check().functions["fetch"]["reason"]
