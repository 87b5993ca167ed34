"""Which failing tests stop a commit, and which do not."""

import pytest
from harness_kit import BROKEN, DISCOUNT, TEST, assert_replays, findings, stage_edit

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.generators.tests.selection import likeliest
from verifybot_hook.store import Store
from verifybot_hook.store.test_map import TestMap as Map


@pytest.fixture
def broken(repo):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    return repo


def test_an_unchanged_test_that_newly_fails_blocks(broken):
    result = broken.check()
    (finding,) = findings(result, "broken-test")
    assert (result.status, finding["function"], finding["test"]) == (1, "discount", "test_m.py::test_it")
    assert (finding["call"], finding["now"]) == ("assert discount(50) == 10", "0 == 10 is false")
    assert_replays(broken, finding)
    assert [function["changed_lines_run"] for function in result.json["functions"]] == [1]

    assert broken.verifybot("accept", finding["id"]).status == 0
    assert broken.check().status == 0


def test_the_compared_values_keep_their_spaces(repo):
    pad = "def pad(text):\n    return text.ljust({})\n"
    test = "from m import pad\n\n\ndef test_it():\n    assert pad('a') == 'a  '\n"
    repo.commit({"m.py": pad.format(3), "test_m.py": test})
    repo.stage({"m.py": pad.format(4)})
    assert findings(repo.check(), "broken-test")[0]["now"] == "'a   ' == 'a  ' is false"


def test_the_setting_turns_it_down(broken):
    advised = broken.check("--tests", "advise")
    assert (advised.status, findings(advised, "broken-test")[0]["note"]) == (
        0,
        'the `tests` setting is "advise"',
    )
    off = broken.check("--tests", "off")
    assert (off.status, findings(off, "broken-test")) == (0, [])


LEFT_ALONE = {
    "already failing": "def test_it():\n    assert discount(50) == 11",
    "flaky": "def test_it():\n    discount(50)\n    assert os.urandom(1)[0] < 128",
    "expected to fail": "@pytest.mark.xfail(strict=True)\ndef test_it():\n    assert discount(50) == 0",
    "order-dependent": (
        "seen = []\ndef test_a():\n    seen.append(discount(50))\n"
        "def test_b():\n    discount(1)\n    assert 0 not in seen"
    ),
    "dependent on a file that another left": (
        "def test_a():\n    open(str(discount(50)), 'w').close()\n"
        "def test_b():\n    discount(1)\n    assert not os.path.exists('0')"
    ),
}


def test_these_never_block(repo):
    imports = "import os, pytest\nfrom m import discount\n"
    tests = {f"test_{number}.py": f"{imports}{body}\n" for number, body in enumerate(LEFT_ALONE.values())}
    repo.commit({"m.py": DISCOUNT, **tests})
    repo.stage({"m.py": BROKEN})
    result = repo.check()
    assert (result.status, findings(result, "broken-test"), result.json["tests"]["left"]) == (0, [], 0)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("test_m.py", "== EXPECTED", "== EXPECTED > 0"),
        ("test_m.py", "EXPECTED = 10", "EXPECTED = 5"),
        ("conftest.py", "return 50", "return 25 * 2"),
    ],
)
def test_a_failing_test_is_advice_if_the_commit_edits_it_or_its_fixture(repo, path, before, after):
    test = "from m import discount\nEXPECTED = 10\ndef test_it(n):\n    assert discount(n) == EXPECTED\n"
    repo.commit(
        {
            "m.py": DISCOUNT,
            "test_m.py": test,
            "conftest.py": "import pytest\n@pytest.fixture\ndef n():\n    return 50\n",
        }
    )
    repo.stage({"m.py": BROKEN})
    stage_edit(repo, path, before, after)
    result = repo.check()
    assert (result.status, findings(result, "broken-test")[0]["note"]) == (0, "this change edits the test")


# What is blamed: the file, its old text, the edit, and an expression that a test asserts.
NOT_FUNCTIONS = {
    "B": (
        "class A:\n    def per(self, n):\n        return n // self.STEP\nclass B(A):\n    STEP = 3\n",
        "= 3",
        "= 2",
        "m.B().per(6) == 2",
    ),
    "<module>": (
        "import os\nos.environ.setdefault('MODE', 'a')\n",
        "'a'",
        "'b'",
        "m.os.environ['MODE'] == 'a'",
    ),
    "A.size": (
        "class A:\n    @property\n    def size(self):\n        return 1\n",
        "    @property\n",
        "",
        "m.A().size == 1",
    ),
}


def test_class_bodies_top_level_statements_and_decorators_count(repo):
    modules = {f"m{number}": case for number, case in enumerate(NOT_FUNCTIONS.values())}
    for name, (source, _, _, check) in modules.items():
        test = f"import {name} as m\ndef test_it():\n    assert {check}\n"
        repo.stage({f"{name}.py": source, f"test_{name}.py": test})
    repo.commit()
    for name, (_, before, after, _) in modules.items():
        stage_edit(repo, f"{name}.py", before, after)
    blamed = [(found["function"], found["blocking"]) for found in findings(repo.check(), "broken-test")]
    assert blamed == [(name, True) for name in NOT_FUNCTIONS]


def test_a_data_file_counts_only_if_a_test_opens_it(repo):
    source = "import json\ndef limit():\n    return json.load(open('data/limits.json'))['most']\n"
    test = "import m\ndef test_it():\n    assert m.limit() == 5\n"
    repo.commit(
        {"m.py": source, "test_m.py": test, "data/limits.json": '{"most": 5}', "data/other.json": "1"}
    )
    repo.stage({"data/other.json": "2", "README.md": "Hello."})
    assert repo.check().json["functions"] == []
    repo.stage({"data/limits.json": '{"least": 5}'})
    (function,) = repo.check().json["functions"]
    assert (function["path"], function["qualname"], function["verdict"]) == (
        "data/limits.json",
        "<data>",
        "failed",
    )


@pytest.mark.parametrize("text", ["def other():\n    return 1\n", None])
def test_deleting_what_only_a_test_imports_blocks(repo, text):
    repo.commit({"m.py": f"{DISCOUNT}def other():\n    return 1\n", "test_m.py": TEST})
    repo.stage({"m.py": text})
    (finding,) = findings(repo.check(), "broken-test")
    assert (finding["function"], finding["test"], finding["blocking"]) == ("<module>", "test_m.py", True)
    assert_replays(repo, finding)


def test_a_passing_test_counts_and_may_be_slow(repo):
    source = "def send(client):\n    return client.post('/a').ok\n"
    test = """
        import time
        from unittest.mock import Mock
        from m import send
        def test_it():
            time.sleep(0.8)
            assert send(Mock())
    """
    repo.commit({"m.py": source, "test_m.py": test})
    stage_edit(repo, "m.py", "return client.post('/a').ok", "reply = client.post('/a')\n    return reply.ok")
    function = repo.check().functions["send"]
    assert (function["verdict"], function["changed_lines_run"]) == ("passed", 2)
    assert {"name": "the project's tests", "held": True, "inputs": 1} in function["properties"]


def test_the_map_finds_a_test_that_no_name_leads_to_and_skips_the_others(repo):
    files = {"m.py": DISCOUNT, "app.py": "import m\nrun = vars(m)['dis' + 'count']\n"}
    files["test_far.py"] = "import app\ndef test_it():\n    assert app.run(50) == 10\n"
    files["test_other.py"] = "def test_it():\n    assert len('a') == 1\n"
    repo.commit(files)
    stage_edit(repo, "m.py", "else 0", "else 1 - 1")
    assert repo.check().verdicts == {"discount": "passed"}
    repo.commit()

    stage_edit(repo, "m.py", ">=", ">")
    change = changes.staged(repo.root, Config())
    test_map = Map(Store(change.store_folder), change.new.read)
    assert likeliest(change, ["test_far.py", "test_other.py"], change.targets, test_map) == ["test_far.py"]
    assert [
        test_map.is_current(file, {"m.py": change.old.read("m.py")}) for file in files if "test" in file
    ] == [True, True]
    assert findings(repo.check(), "broken-test")[0]["test"] == "test_far.py::test_it"


def test_an_abandoned_change_does_not_hide_a_test(repo):
    repo.commit(
        {
            "m.py": DISCOUNT + "\nrun = discount\n",
            "test_far.py": "import m\ndef test_it():\n    assert m.run(50) == 10\n",
        }
    )
    stage_edit(repo, "m.py", "run = discount", "def run(total):\n    return 10")
    repo.check()  # The map now says that the test does not reach `discount`.
    repo.git("reset", "--hard")
    stage_edit(repo, "m.py", ">=", ">")
    assert findings(repo.check(), "broken-test")[0]["test"] == "test_far.py::test_it"
