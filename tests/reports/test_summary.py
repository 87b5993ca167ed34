import re
import sys
from dataclasses import replace

import pytest
from sample_reports import CHANGE, CHANGED, MIXED, NOT_RUN, PASSED, finding, function

from verifybot_hook.records import InterfaceChange, Notice, Report
from verifybot_hook.records import TestCount as Count
from verifybot_hook.reports import View, render, review, wording
from verifybot_hook.reports.json import parse

VARIATION = """\
def test_total_keeps_its_result(client):
    client.post('/items', json={})
    response = client.get('/cart')
    assert response.json()['total'] == 10"""
APP = """
    from flask import Flask

    app = Flask(__name__)

    def _price(count):
        return 10 * count

    @app.get("/price/<int:count>")
    def price(count):
        return {"price": _price(count)}

    @app.get("/old")
    def old():
        return "old"
"""
COMMANDS = """
    import click

    @click.group()
    def main():
        pass

    @main.command()
    @click.option("--loud", is_flag=True)
    def greet(loud):
        click.echo("hello")

    if __name__ == "__main__":
        main()
"""


def summary(report):
    return render(report, "markdown", View())


def in_sight(page):
    innermost = re.compile(r"<details>(?:(?!<details>).)*?</details>", re.DOTALL)
    return innermost.sub("", innermost.sub("", page))


def test_the_order_is_broken_different_interface_not_run():
    removed = InterfaceChange(kind="route", name="/stock", before="GET")
    page = summary(replace(MIXED, interface=(removed,)))
    landmarks = [
        "1 function failed, 1 difference, 1 function not fully run",
        ">>> shipping_cost(Zone.WORLD, 0)",
        "| `bulk_percent` | `bulk_percent(50)` | `10` | `5` |",
        "| route | `/stock` | `GET` | removed |",
        "The run was complete.",
        "It opens a network connection: `fetch_stock` (`shop/gateway.py` line 8)",
    ]
    assert sorted(landmarks, key=page.index) == landmarks
    assert "212 inputs" not in page


def test_a_large_change_fits_a_screen_and_speaks_of_the_budget_once():
    late = "no input reached line {}; raise --budget"
    report = Report(
        functions=(
            *(
                function(f"late{n}", "unverified", n, reason=late.format(n), lines_not_run=(n,))
                for n in range(40)
            ),
            *(replace(CHANGED, qualname=f"changed{n}") for n in range(40)),
        ),
        interface=tuple(InterfaceChange(kind="signature", name=f"new{n}", now="()") for n in range(40)),
        tests=Count(run=3, left=9),
        notices=(
            Notice(message="There was no time for 9 tests in a.py; run again to go on, or raise --budget."),
        ),
    )
    page = summary(report)
    assert len([line for line in in_sight(page).split("\n") if line]) < 20 and page.count("budget") == 1
    assert all(f"`{name}39`" in page for name in ("late", "changed", "new"))


def test_an_announced_difference_is_shown_by_its_route():
    announced = finding(
        kind="changed-result",
        blocking=False,
        expected=True,
        call=VARIATION,
        test="test_cart.py::test_cart",
        way_in="GET /cart",
        before="10",
        now="12",
    )
    other_data = replace(announced, rule="edited-set-up", now="99")
    page = summary(Report(functions=(function("total", "review", findings=(announced, other_data)),)))
    case = "`client.get('/cart')`<br>then `response.json()['total']`"
    assert f"| `GET /cart`<br>announced | {case} | `10` | `12` |" in page
    assert "99" not in page and page.startswith("## ✅")


@pytest.mark.parametrize(
    ("rule", "section"), [("guessed-input", "Behaves differently"), ("old-fault", "Worth")]
)
def test_a_crash_on_a_guessed_input_is_only_a_difference(rule, section):
    crash = finding(kind="crash", blocking=False, rule=rule, before="1", now="raises TypeError")
    page = summary(Report(functions=(function("total", "review", findings=(crash,)),)))
    assert re.findall("### (.*)", page)[0].startswith(section) and page.startswith("## ⚠️")


def test_a_difference_in_a_part_of_a_result_names_the_part():
    part = replace(CHANGE, before="2", now="3", reproduce="result = cart()\nassert result.count == 2\n")
    assert review.observed_in(part) == "result.count"
    assert review.observed_in(replace(part, before="<Cart of two>")) == ""


def test_an_error_that_went_away_is_one_row_whatever_took_its_place():
    outcomes = [("raises KeyError", "1"), ("raises KeyError", "2"), ("3", "4"), ("3", "5")]
    findings = tuple(replace(CHANGE, before=before, now=now) for before, now in outcomes)
    found = review.differences(Report(functions=(function("total", "review", findings=findings),)))
    assert [difference.finding.now for difference in found] == ["1", "4", "5"]


@pytest.mark.parametrize(
    ("changes", "is_green"),
    [
        ({}, True),
        ({"interface": (InterfaceChange(kind="option", name="greet --loud", now="optional"),)}, True),
        ({"tests": Count(left=1)}, False),
        ({"unchecked": ("4 users of norm",)}, False),
        ({"functions": (PASSED, NOT_RUN)}, False),
        ({"functions": (CHANGED,)}, False),
        ({"functions": (replace(PASSED, findings=(replace(CHANGE, accepted=True),)),)}, False),
        ({"notices": (Notice(message="This change adds `noqa`.", path="m.py", gaming=True),)}, False),
    ],
)
def test_it_is_green_only_if_all_ran_and_nothing_is_in_doubt(changes, is_green):
    report = replace(Report(functions=(PASSED,)), **changes)
    assert summary(report).startswith("## ✅") == is_green != review.is_worth_a_comment(report)


def test_unfinished_functions_are_named_and_only_they_ask_for_more_time():
    left = wording.unfinished_functions(["<module>", "__init__", "add", "remove"])
    late = summary(Report(functions=(PASSED,), unchecked=(left,)))
    assert r"4 functions (&lt;module&gt;, \_\_init\_\_, add, ...) left. A larger `budget`" in late
    assert "budget" not in summary(Report(functions=(PASSED,), unchecked=("1 test file that did not load",)))


def test_every_failure_comes_with_a_test_that_fails_once_pasted(repo):
    old = "def first(xs: list[int]) -> int:\n    return xs[0] if xs else 0\n"
    new = "def first(xs: list[int]) -> int:\n    return xs[0]\n"
    repo.commit({"a.py": old, "b.py": old.replace("first", "head")})
    repo.commit({"a.py": new, "b.py": new.replace("first", "head")})
    page = summary(parse(repo.check("--base", "HEAD^").stdout, "it"))
    repo.write({"test_it.py": "\n".join(re.findall(r"to paste:\n\n```python\n(.*?)```", page, re.DOTALL))})
    assert "2 failed" in repo.run(sys.executable, "-m", "pytest", "-q").stdout
    repo.git("checkout", "HEAD^", "--", "a.py", "b.py")
    assert "2 passed" in repo.run(sys.executable, "-m", "pytest", "-q").stdout


def test_routes_come_from_the_framework_and_a_difference_names_its_route(repo):
    test = "from app import app\n\ndef test_price():\n    client = app.test_client()\n"
    test += "    response = client.get('/price/2')\n"
    repo.commit({"app.py": APP, "test_app.py": f"{test}    assert response.status_code == 200\n"})
    repo.stage({"app.py": APP.replace("10 *", "12 *").replace('get("/old")', 'post("/new")')})
    result = repo.check()
    routes = {(found["name"], found["before"], found["now"]) for found in result.json["interface"]}
    assert routes == {("/old", "GET", None), ("/new", None, "POST")}
    assert "GET /price/<int:count>" in {found["way_in"] for found in result.functions["_price"]["findings"]}


def test_options_are_listed_again_when_the_pass_is_cached(repo):
    repo.commit({"tool.py": COMMANDS})
    option = '@click.option("--name", default="you")\n    def greet(loud, name):'
    repo.stage({"tool.py": COMMANDS.replace("def greet(loud):", option)})
    first, second = repo.check(), repo.check()
    assert [(found["kind"], found["name"]) for found in first.json["interface"]] == [
        ("option", "tool greet --name")
    ]
    assert second.functions["greet"]["cached"] and second.json["interface"] == first.json["interface"]
