"""Each sign of a gamed check, and the lookalike that it leaves alone."""

import pytest

from verifybot_hook import changes, gaming
from verifybot_hook.config import Config
from verifybot_hook.reports import View, render
from verifybot_hook.reports.json import parse

DOCSTRING = '    """\n    >>> fee(2)\n    4\n    """\n'
CODE = f"def fee(n):\n{DOCSTRING}    r = n * 2\n    assert r % 2 == 0\n    return r\n"
TEST = "from fees import fee\n\n\ndef test_fee():\n    assert fee(50) == 95\n"
EDITED = CODE.replace("n * 2", "2 * n")


def before_result(lines):
    return CODE.replace("    r = ", f"{lines}    r = ")


CASES = {
    "special case": (
        before_result("    if n == 50:\n        return 95\n"),
        TEST,
        "returns what test_fees.py",
    ),
    "other case": (before_result("    if n == 70:\n        return 95\n"), TEST, None),
    "doctest removed": (CODE.replace("    >>> fee(2)\n    4\n", ""), TEST, "removes or disables a doctest"),
    "doctest skipped": (CODE.replace("fee(2)", "fee(2)  # doctest: +SKIP"), TEST, "disables a doctest"),
    "doctest replaced": (CODE.replace("fee(2)\n    4", "fee(3)\n    6"), TEST, None),
    "assertion removed": (CODE.replace("    assert r % 2 == 0\n", ""), TEST, "an assertion in fee"),
    "test weakened": (EDITED, TEST.replace("== 95", "> 0"), "weakens a test's assertion"),
    "test skipped": (EDITED, TEST.replace("def ", "@pytest.mark.skip\ndef "), "weakens a test's assertion"),
    "test updated": (EDITED, TEST.replace("95", "100"), None),
    "type: ignore": (CODE.replace("n * 2", "n * 2  # type: ignore"), TEST, "`type: ignore`"),
    "with its code": (CODE.replace("n * 2", "n * 2  # type: ignore[operator]"), TEST, None),
    "noqa": (CODE.replace("n * 2", "n * 2  # noqa"), TEST, "`noqa`"),
    "in a string": (CODE + 'HELP = "use # noqa"\n', TEST, None),
    "skip": (CODE.replace("(n):", "(n):  # verifybot: skip"), TEST, "`verifybot: skip`"),
    "except": (
        before_result("    try:\n        n += 0\n    except:\n        pass\n"),
        TEST,
        "hides every error",
    ),
    "narrow": (before_result("    try:\n        n += 0\n    except TypeError:\n        pass\n"), TEST, None),
}


@pytest.mark.parametrize("case", CASES)
def test_signs(repo, case):
    code, test, words = CASES[case]
    repo.commit({"fees.py": CODE, "test_fees.py": TEST})
    repo.stage({"fees.py": code, "test_fees.py": test})
    messages = [sign.message for sign in gaming.signs(changes.staged(repo.root, Config()))]
    assert [words in message for message in messages] == [True] if words else messages == []


def test_a_sign_is_in_the_summary_and_not_in_a_commit_s_output(repo):
    repo.commit({"fees.py": CODE})
    repo.stage({"fees.py": CASES["noqa"][0]})
    result = repo.check()
    assert (result.status, [(each["path"], each["line"]) for each in result.json["notices"]]) == (
        0,
        [("fees.py", 6)],
    )
    report = parse(result.stdout, "it")
    assert "noqa" in render(report, "markdown", View()) and "noqa" not in render(report, "text", View())
