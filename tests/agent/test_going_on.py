"""The model sees what its tests did and tries again, in the same run or in a later one."""

import json

import pytest
from groq_server import GroqServer, calls, says
from harness_kit import findings

CODES = """
    def _clean(code):
        return code.strip()

    def label(code):
        return f"#{_clean(code)}"
"""
# It takes a value that the engine has no reason to try.
BROKEN = CODES.replace("code.strip()", "code.strip().replace(chr(90) * 7, chr(89))")
IS_A_BUG = says("VERDICT: BUG - it loses letters")


def writes(name, body):
    return calls("generate_property_test", code=f"def test_{name}():\n    {body}\n")


PLAIN, TELLING = (
    writes("plain", "assert label(' a') == '#a'"),
    writes("long", "assert len(label('Z' * 7)) == 8"),
)


def blocking(result):
    return [finding for finding in findings(result, "model-property") if finding["blocking"]]


def edit_both(repo):
    repo.commit({"codes.py": CODES})
    repo.stage({"codes.py": BROKEN.replace("{_clean(code)}", "{_clean(code)!s}")})


def test_a_longer_run_takes_up_the_commits_conversation_and_a_test_of_old_behaviour_needs_no_quotation(repo):
    edit_both(repo)
    script = PLAIN, calls("grep_search", pattern="label"), TELLING, IS_A_BUG
    with GroqServer(*script, goes_on=True, tokens_a_minute=50_000) as server:
        assert repo.check("--budget", "29", env=server.env).status == 0 and len(server.requests) == 1
        [finding] = blocking(repo.check(env=server.env))
    first, second, _, review = (request["messages"] for request in server.requests)
    assert second[:2] == first and second[3]["content"] == "test_plain: held."
    assert finding["message"].startswith("Fails a test that the old code passes")
    assert (
        "before this change passes this test" in review[1]["content"]
        and "+    return code" in review[1]["content"]
    )


def test_it_is_told_why_a_failure_does_not_count(repo):
    edit_both(repo)
    private = writes("direct", "assert len(_clean('Z' * 7)) == 7")
    with GroqServer(private, TELLING, IS_A_BUG, goes_on=True, tokens_a_minute=50_000) as server:
        assert blocking(repo.check(env=server.env))
    assert "test_direct failed, but does not count: it calls a private" in server.sent


def test_a_crash_in_a_new_option_is_reviewed_though_the_old_code_cannot_run_the_test(repo):
    repo.commit({"codes.py": CODES})
    option = "(code, form=''):\n        {'': 0}[form if form == chr(90) * 7 else '']\n        return f"
    repo.stage({"codes.py": CODES.replace("(code):\n        return f", option)})
    wish = writes("wish", "assert label('a', form='x') == 'a'")
    with GroqServer(wish, writes("form", "assert label('a', form='Z' * 7)"), IS_A_BUG) as server:
        result = repo.check(env=server.env)
    assert "test_wish: refused, as it fails" in server.sent
    assert [finding["message"][:7] for finding in blocking(result)] == ["Crashes"]


def test_code_that_imports_only_under_the_tests_gets_any_test_as_its_host(repo):
    source = "import os\nRATE = int(os.environ['RATE'])\n\ndef tax(cents):\n    return cents * RATE\n"
    tests = {
        "conftest.py": "import os\nos.environ['RATE'] = '2'\n",
        "test_m.py": "import m\n\ndef test_rate():\n    assert m.RATE\n",
    }
    repo.commit({"m.py": source, **tests})
    repo.stage({"m.py": source.replace("cents * RATE", "cents + RATE")})
    with GroqServer(writes("tax", "assert m.tax(5) == 10"), IS_A_BUG) as server:
        assert [finding["test"] for finding in blocking(repo.check(env=server.env))] == [
            "test_m.py::test_rate"
        ]


TWO_BUGS = BROKEN.replace(
    "    return f", "    {'': 0}[code if code == chr(81) * 7 else '']\n        return f"
)


@pytest.mark.parametrize(("budget", "reported"), [("60", 2), ("29", 1)])
def test_a_long_run_tells_of_a_second_bug_and_not_of_the_same_one_twice(repo, budget, reported):
    repo.commit({"codes.py": CODES})
    repo.stage({"codes.py": TWO_BUGS})
    bodies = ("len(label('Z' * 7)) == 8", "len(label('Z' * 8)) == 9", "label('Q' * 7)")
    code = "".join(f"def test_{number}():\n    assert {body}\n" for number, body in enumerate(bodies))
    script = calls("generate_property_test", code=code), IS_A_BUG, IS_A_BUG
    with GroqServer(*script, goes_on=True, tokens_a_minute=50_000) as server:
        found = blocking(repo.check("--budget", budget, env=server.env))
    assert ["KeyError" in finding["message"] for finding in found] == [False, True][:reported]


def test_a_test_whose_set_up_mocks_the_edited_function_is_not_the_host(repo):
    source = "import os\nRATE = int(os.environ['RATE'])\n\ndef tax(cents):\n    return cents * RATE\n"
    tests = """
        import unittest
        from unittest import mock
        import m

        class TestMocked(unittest.TestCase):
            def setUp(self):
                self.enterContext(mock.patch("m.tax"))

            def test_rate(self):
                assert m.RATE

        class TestPlain(unittest.TestCase):
            def test_rate(self):
                assert m.RATE
    """
    repo.commit({"m.py": source, "conftest.py": "import os\nos.environ['RATE'] = '2'\n", "test_m.py": tests})
    repo.stage({"m.py": source.replace("cents * RATE", "cents + RATE")})
    test = calls("generate_property_test", code="def test_tax(self):\n    assert m.tax(5) == 10\n")
    with GroqServer(test, IS_A_BUG) as server:
        [finding] = blocking(repo.check(env=server.env))
    assert finding["test"] == "test_m.py::TestPlain::test_rate"


def test_the_reviewer_sees_an_edit_of_another_group_only_if_the_test_ran_it(repo):
    source = "def tax(cents):\n    return cents // 5\n\n\ndef net(cents):\n    return cents + 0\n"
    others = {"fee.py": "def fee(cents):\n    return 3\n", "tip.py": "def tip(cents):\n    return 4\n"}
    tests = "import fee, m\n\ndef test_tax(tmp_path):\n    assert m.tax(5) == m.net(1)\n"
    repo.commit({"m.py": source, "test_m.py": tests, **others})
    repo.stage(
        {"m.py": source.replace("// 5", "// 5 + 0 * cents")}
        | {path: text.replace("return", "return (cents == 7**7) +") for path, text in others.items()}
    )
    test = writes("sum", "assert m.tax(5) + fee.fee(7**7) == 4")

    def answer(request):
        system, brief = (message["content"] for message in request["messages"][:2])
        return IS_A_BUG if "VERDICT" in system else test if "Function `tax`" in brief else says("DONE")

    with GroqServer(*[answer] * 12, tokens_a_minute=50_000) as server:
        assert blocking(repo.check(env=server.env))
    [review] = (each["messages"] for each in server.requests if "VERDICT" in each["messages"][0]["content"])
    edits = review[1]["content"].partition("</data>")[0]
    assert "fee.py::fee" in edits and "tip.py::tip" not in edits


def test_it_hears_of_the_tests_that_ran_after_a_failure_was_turned_down(repo):
    tests = "from codes import label\n\ndef test_label(tmp_path):\n    assert label('a')\n"
    repo.commit({"codes.py": CODES, "test_codes.py": tests})
    repo.stage({"codes.py": BROKEN.replace("{_clean(code)}", "{_clean(code)!s}")})
    code = (
        "def test_long():\n    assert len(label('Z' * 7)) == 8\n\ndef test_plain():\n    assert label('b')\n"
    )
    script = calls("generate_property_test", code=code), says("VERDICT: MINOR - it is rare."), says("DONE")
    with GroqServer(*script, goes_on=True, tokens_a_minute=50_000) as server:
        assert repo.check(env=server.env).status == 0
    assert "test_plain: held." in server.sent and "not run" not in server.sent


def test_an_assert_in_the_project_is_a_crash_and_one_in_the_test_is_not(repo):
    repo.stage({"codes.py": "def label(code):\n    assert code != chr(90) * 7\n    return f'#{code}'\n"})
    script = writes("wish", "assert label('a') == 'a'"), writes("long", "assert label('Z' * 7)"), IS_A_BUG
    with GroqServer(*script) as server:
        [finding] = blocking(repo.check(env=server.env))
    assert "test_wish: refused, as it fails" in server.sent
    assert finding["message"].startswith("Crashes") and "raises AssertionError" in finding["message"]


def test_a_call_that_the_server_leaves_between_tags_is_made(repo):
    edit_both(repo)
    code = "def test_long():\n    assert len(label('Z' * 7)) == 8\n"
    call = json.dumps({"name": "generate_property_test", "arguments": {"code": code}})
    with GroqServer(says(f"<tool_call>\n{call}\n</tool_call>\nI suspect long codes."), IS_A_BUG) as server:
        assert blocking(repo.check(env=server.env))
