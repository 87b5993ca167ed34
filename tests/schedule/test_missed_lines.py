"""What the map says about changed lines that no test has run yet."""

import sys
import time

import pytest
from harness_kit import stage_edit

from verifybot_hook import Config, changes
from verifybot_hook.execution import Pool
from verifybot_hook.generators.tests import TestCheck as Check
from verifybot_hook.generators.tests import selection
from verifybot_hook.schedule.warming import warm
from verifybot_hook.store import Ledger, Store

FEE = """\
def fee(n):
    if n < 0:
        raise ValueError("negative")
    if n > 100:
        return 50
    return n * 2
"""
TEST = "from m import fee\n\ndef test_fee():\n    assert fee({}) == {}\n"
TESTS = {
    f"test_{name}.py": TEST.format(n, min(2 * n, 50))
    for name, n in zip("abcd", (1, 2, 200, 300), strict=True)
}


@pytest.mark.parametrize(
    ("old", "new", "tests_may_run_it"),
    [
        ('"negative"', '"below zero"', None),
        (
            "        return 50",
            "        if n > 999:\n            return 0\n        return 50",
            {"test_c.py", "test_d.py"},
        ),
    ],
)
def test_only_the_tests_that_entered_the_branch_around_a_line_are_awaited(
    repo, monkeypatch, old, new, tests_may_run_it
):
    monkeypatch.setattr(selection, "COVERING_TESTS", 1)
    repo.commit({"m.py": FEE, **TESTS})
    config = Config(python=sys.executable, model="off", budget=60)
    warm(changes.state(repo.root, config, "HEAD"), config)
    stage_edit(repo, "m.py", old, new)
    change = changes.staged(repo.root, config)
    (target,) = change.targets

    with Pool(change, config, Store(change.store_folder)) as pool:
        tests = Check(pool, [target], time.monotonic() + 60, Ledger())
        tests.plan()
        ran = set()
        while not ran or tests.may_run_missed_lines(target):
            tests.run(batch := tests.take_batch(), 10)
            ran.add(batch.file)

        assert tests.has_missed_lines(target) and tests.has_tests_left(target)
        assert ran == tests_may_run_it if tests_may_run_it else len(ran) == 1
