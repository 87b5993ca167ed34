"""Cheap checks and tests come before long searches, and no time is left unused."""

import os
import subprocess
from contextlib import suppress

import pytest
from harness_kit import BROKEN, DISCOUNT, TEST, findings, stage_edit

from verifybot_hook import Config, check
from verifybot_hook.changes import staged
from verifybot_hook.generators.tests.reach import Reaching
from verifybot_hook.generators.tests.selection import select
from verifybot_hook.store.cache import Store
from verifybot_hook.store.test_map import TestMap as Map


def steps_of(repo, prefix):
    told = []
    check(cwd=repo.root, config=Config(model="off", budget=29), on_progress=told.append)
    return [each.removeprefix(prefix) for each in told if each.startswith(prefix)]


def test_unchanged_users_are_searched_after_the_edited_functions(repo, monkeypatch):
    monkeypatch.setattr("verifybot_hook.execution.pool.CORES", 1)
    user = "from z import double\n\ndef quadruple(n: int):\n    return double(double(n))\n"
    repo.commit({"a.py": user, "z.py": "def double(n: int):\n    return n + n\n"})
    stage_edit(repo, "z.py", "n + n", "2 * n")
    assert steps_of(repo, "inputs for ") == ["double", "quadruple"]


def test_an_undefined_name_in_the_last_of_many_files_blocks_though_most_get_no_search(repo):
    function = "def f{0}(text: str, n: int):\n    return text.split()[: n + {0}]\n\n\n"
    many = "".join(map(function.format, range(300)))
    repo.commit({"README.md": "Many.\n"})
    repo.stage({"a.py": many, "z.py": "def last(n: int):\n    return mth.floor(n)\n"})
    result = repo.check("--budget", "20")
    assert result.verdicts["last"] == "failed"
    assert result.functions["last"]["findings"][0]["kind"] == "undefined-name"


def test_a_test_named_after_the_function_runs_first_while_the_map_is_cold(repo):
    naming = TEST.replace("test_it", "test_other")
    repo.commit({"m.py": DISCOUNT, **{f"test_{name}.py": naming for name in "abcdef"}})
    repo.commit({"test_z.py": TEST.replace("test_it", "test_discount_at_the_limit")})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    assert steps_of(repo, "test_")[0] == "z.py"


def test_the_tests_of_a_caller_s_module_run_before_others_that_name_nothing(repo):
    route = "from m import discount\n\n\ndef handle(n):\n    return discount(n)\n"
    tests = {f"test_{name}.py": "def test_it():\n    assert True\n" for name in (*"abcdef", "till")}
    repo.commit({"m.py": DISCOUNT, "till.py": route, **tests})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    assert steps_of(repo, "test_")[0] == "till.py"


def test_a_likelier_file_comes_before_one_that_reaches_the_change_only_by_a_fixture(repo, monkeypatch):
    monkeypatch.setattr("verifybot_hook.execution.pool.CORES", 1)
    route = "from m import discount\n\n\ndef handle(n):\n    return discount(n)\n"
    fixture = "import m, pytest\n\n\n@pytest.fixture(autouse=True)\ndef ready():\n    m.discount(1)\n"
    users = "def test_a():\n    discount = 1\n\n\ndef test_b():\n    assert True\n"
    till = "# discount, handle\ndef test_it():\n    assert True\n"
    files = {"conftest.py": fixture, "test_users.py": users, "test_till.py": till}
    repo.commit({"m.py": DISCOUNT, "till.py": route, **files})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    assert steps_of(repo, "test_")[:3] == ["users.py", "till.py", "users.py"]


def test_a_test_that_seems_unlikely_to_reach_the_change_still_runs(repo):
    passing = "from m import discount\n\n\ndef test_discount():\n    assert discount\n"
    repo.commit({"m.py": DISCOUNT, "test_a.py": f"{passing}    discount(3)\n", "test_z.py": TEST})
    repo.stage({"m.py": BROKEN})
    (function,) = check(cwd=repo.root, config=Config(model="off", budget=29)).functions
    assert ("broken-test", "test_z.py::test_it") in [(each.kind, each.test) for each in function.findings]


def test_variations_stop_once_every_changed_line_has_run_and_nothing_differs(repo):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    first = repo.check()
    assert not findings(first, "changed-result")
    (varied,) = (each for each in first.functions["discount"]["properties"] if "variations" in each["name"])
    assert 0 < varied["inputs"] < 100
    assert repo.check().functions["discount"]["cached"]  # So it was not the budget that ended them.


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_shows_what_is_being_run_and_ends_with_a_clean_line(repo):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    ours, theirs = os.openpty()
    command, environment = ["verifybot", "check", "--budget", "29"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=repo.root, env=environment, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux's way to end.
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"0 of 1 checked  test_m.py" in shown and shown.endswith(b"\r\x1b[K")


def test_when_the_covering_tests_are_slow_each_edit_first_gets_its_quickest(repo):
    names = [f"f{number}" for number in range(3)]
    source = "".join(f"def {name}(n):\n    return n + n\n\n\n" for name in names)
    repo.commit({"m.py": source, "test_m.py": ""})
    repo.stage({"m.py": source.replace("n + n", "2 * n")})
    change = staged(repo.root, Config())
    test_map = Map(Store(None), change.new.read)
    reached = {f"test_m.py::test_{name}_{pace}": [f"m.py::{name}"] for name in names for pace in (1, 2)}
    seconds = {test: int(test[-1]) for test in reached}
    test_map.note("test_m.py", list(reached), {"test_m.py": [], **reached}, seconds, False)
    reaching = [Reaching(change, target) for target in change.targets]
    first, second, *_ = select(change, ["test_m.py"], reaching, test_map, {"test_m.py": True})
    assert first.names == [f"test_m.py::test_{name}_1" for name in names]
    assert second.names == [f"test_m.py::test_{name}_2" for name in names]
