"""`verifybot fix` with no model, through the real command."""

import pytest
from fix_kit import SHORT_TOTAL, TOTAL, edited_lines, fix, state

FAULTS = {
    "an off-by-one": (
        "def f(items):\n    total = 0\n    for i in range(len(items) - 1):\n"
        "        total += items[i]\n    return total\n",
        "assert f([1, 2, 4]) == 7",
        ["-    for i in range(len(items) - 1):", "+    for i in range(len(items)):"],
    ),
    "a missing import": (
        "import os\n\n\ndef f(x):\n    return math.sqrt(x), os.sep\n",
        "assert f(9)[0] == 3",
        ["+import math"],
    ),
    "a wrong operator": (
        'def f(age):\n    return "adult" if age>18 else "minor"\n',
        'assert f(18) == "adult"\n    assert f(17) == "minor"',
        ['-    return "adult" if age>18 else "minor"', '+    return "adult" if age>=18 else "minor"'],
    ),
    "a missing conversion": (
        'def f(count):\n    return "Items: " + count\n',
        'assert f(3) == "Items: 3"',
        ['-    return "Items: " + count', '+    return "Items: " + str(count)'],
    ),
    "a missing guard for empty input": (
        "def f(values) -> float:\n    return sum(values) / len(values)\n",
        "assert f([1, 2]) == 1.5\n    assert f([]) == 0",
        ["+    if not values:", "+        return 0.0"],
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_failing_test_is_repaired_minimally_and_committed(repo, cause):
    source, assertions, expected = FAULTS[cause]
    repo.commit(
        {"app.py": source, "test_app.py": f"from app import f\n\n\ndef test_f():\n    {assertions}\n"}
    )
    repo.stage({"notes.txt": "unrelated\n"})

    result = fix(repo, "--tests", "test_app.py", "--commit")

    assert result.status == 0, result.output
    assert edited_lines(repo.git("show", "--format=")) == expected
    assert repo.git("log", "-1", "--format=%s").startswith(f"Fix {cause} in ")
    assert "test_app.py::test_f fails" in repo.git("log", "-1", "--format=%b")
    assert repo.git("status", "--short") == "A  notes.txt"


def test_by_default_it_prints_a_diff_that_git_can_apply_and_writes_nothing(repo):
    repo.commit({"sums.py": TOTAL})
    repo.stage({"sums.py": SHORT_TOTAL.replace("result", "answer")})
    before = state(repo)

    result = repo.verifybot("fix", "--budget", "900", timeout=900)

    assert (result.status, state(repo)) == (0, before), result.output
    assert "Also changes: total(" in result.stdout
    assert repo.run("git", "apply", stdin=result.stdout).status == 0
    assert repo.read("sums.py") == TOTAL.replace("result", "answer")


def test_a_hunk_is_undone_and_the_file_keeps_its_encoding_line_ends_and_unstaged_edits(repo):
    def saved(rate, note):
        text = f'# coding: latin-1\n# {note}\nRATE = {rate}\n\n\ndef tax(n: int) -> int:\n    """\n'
        text += '    >>> tax(2)\n    40\n    """\n    return n * RATE\n'
        return text.replace("\n", "\r\n").encode("latin-1")

    repo.commit({"tax.py": saved(20, "café")})
    repo.stage({"tax.py": saved(75, "café")})
    repo.write({"tax.py": saved(75, "thé")})

    result = fix(repo, "--interactive", stdin="y\n")

    assert result.json["repairs"][0]["cause"] == "a hunk of the change", result.output
    assert (repo.root / "tax.py").read_bytes() == saved(20, "thé")


def test_a_declined_repair_is_not_written(repo):
    repo.commit({"sums.py": SHORT_TOTAL})
    before = state(repo)
    result = fix(repo, "sums.py::total", "--interactive", "--max-iterations", "1", stdin="n\n")
    assert (result.status, state(repo)) == (1, before)
    assert "Make this edit?" in result.stderr
    assert "you declined it" in result.json["unrepaired"][0]["tried"][0]


def test_no_patch_is_offered_where_the_examples_cannot_tell_two_repairs_apart(repo):
    source = 'def big(a, b):\n    """\n    >>> big(2, 2)\n    4\n    """\n    return a % b\n'
    repo.commit({"sizes.py": source})
    result = fix(repo, "sizes.py")
    assert (result.status, result.json["patch"]) == (1, "")
    assert "both pass, but disagree on big(" in result.json["unrepaired"][0]["tried"][0]


def test_unittest_cases_and_a_module_that_does_not_import(repo):
    repo.commit(
        {
            "shapes.py": "@dataclass\nclass Box:\n    side: int\n\n"
            "    def area(self):\n        return self.side * 2\n",
            "tests/test_shapes.py": """
                import unittest

                from shapes import Box


                class BoxTest(unittest.TestCase):
                    def test_area(self):
                        self.assertEqual([Box(3).area(), Box(5).area()], [9, 25])
                """,
        }
    )
    result = fix(repo, "--tests", "tests")
    added = [line for line in edited_lines(result.json["patch"]) if line.strip("+") and line[0] == "+"]
    assert added == ["+from dataclasses import dataclass", "+        return self.side ** 2"], result.output


def test_a_refused_commit_leaves_everything_as_it_was(repo):
    repo.commit({"sums.py": SHORT_TOTAL})
    hook = repo.root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho not today\nexit 1\n")
    hook.chmod(0o755)
    before = state(repo)
    result = fix(repo, "sums.py", "--commit")
    assert (result.status, state(repo)) == (2, before)
    assert "not today" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 1, "Nothing to repair"),
        (["--tests", "nowhere.py"], 2, "no tests at nowhere.py"),
        (["sums.py::totl"], 2, "Did you mean total?"),
        (["--max-iterations", "0"], 2, "from 1 to 100"),
    ],
)
def test_nothing_to_do_and_bad_input(repo, arguments, status, words):
    repo.commit({"sums.py": TOTAL})
    result = repo.verifybot("fix", *arguments)
    assert (result.status, words in result.output) == (status, True), result.output


def test_a_folder_means_the_tests_that_have_the_projects_own_names(repo):
    repo.commit(
        {
            "pytest.ini": "[pytest]\npython_files = check_*.py\n",
            "app.py": "def is_adult(age):\n    return age > 18\n",
            "checks/check_app.py": (
                "from app import is_adult\n\n\ndef test_it():\n"
                "    assert [is_adult(17), is_adult(18), is_adult(19)] == [False, True, True]\n"
            ),
        }
    )
    result = fix(repo, "--tests", "checks")
    assert "+    return age >= 18" in result.json["patch"], result.output
