from dataclasses import replace

from sample_reports import CACHED, CHANGE, CHANGED, FAILED, MIXED, NOT_RUN, PASSED, finding, function, many

from verifybot_hook.records import Report, Usage
from verifybot_hook.reports import Origin, View, render


def text(*functions, view=None, **fields):
    return render(Report(functions=functions, **fields), "text", view or View())


def test_a_blocked_commit():
    assert render(MIXED, "text", View()).splitlines() == [
        "FAILED  shop/pricing.py:41  shipping_cost",
        "  Returns None, but its signature promises Decimal. It did not before this commit.",
        "    >>> shipping_cost(Zone.WORLD, 0)",
        "    before: Decimal('19.00')",
        "    now:    None",
        "  Repair: verifybot fix    Intended: verifybot accept a41f09c2d7e3",
        "CHANGED shop/pricing.py:12  bulk_percent(50): 10 -> 5",
        "NOT RUN shop/gateway.py:8   fetch_stock: it opens a network connection",
        "5 functions: 1 failed, 1 changed, 1 not run, 2 passed (1 cached) in 1.4 s; 3 of 4 changed lines ran",
    ]


def test_all_is_well_is_one_line_that_says_where_source_went():
    usage = (Usage(phase="test", model="some/model", requests=2, tokens=3100),)
    assert text(CACHED, usage=usage) == (
        "1 function: 1 passed (1 cached) in 0.0 s; source sent to some/model (2 requests, 3,100 tokens)"
    )


def test_properties_are_listed_on_request():
    assert "returns int" not in text(PASSED)
    assert text(PASSED, view=View(properties=True)).splitlines()[:2] == [
        "PASSED  shop/pricing.py:60  tax (3 of 4 changed lines ran)",
        "  held on 212 inputs: returns int",
    ]


def test_a_call_of_several_statements():
    call = "c = Cart()\nwith c:\n    c.total()"
    assert "    >>> c = Cart()\n    >>> with c:\n    ...     c.total()\n" in text(
        replace(FAILED, findings=(finding(call=call),))
    )
    change = replace(CHANGE, call="c = Cart()\nc.total()")
    assert "c = Cart(); c.total(): 10 -> 5" in text(replace(CHANGED, findings=(change,)))


def test_long_values_are_shown_where_they_differ():
    change = replace(CHANGE, before="a" * 500 + "OLD", now="a" * 500 + "NEW")
    line = text(replace(CHANGED, findings=(change,))).splitlines()[0]
    assert "OLD ->" in line and line.endswith("NEW") and len(line) < 120


def test_a_big_commit_stays_short_and_can_be_listed_in_full():
    out_of_time = [function(f"g{i}", "unverified", reason="the budget ran out") for i in range(200)]
    functions = [*many(200).functions, *many(200, "review").functions, *out_of_time]
    short = text(*functions)
    assert len(short.splitlines()) < 60
    assert "200 functions: the budget ran out\n  g0, g1, " in short
    assert "FAILED  and 185 more" in short
    assert "g199" in text(*functions, view=View(properties=True))


def test_an_accepted_finding_is_counted_but_not_shown():
    accepted = replace(PASSED, findings=(finding(blocking=False, accepted=True),))
    assert text(accepted).endswith("; 1 finding accepted") and "\n" not in text(accepted)


def test_it_says_when_fail_on_decides():
    assert "not blocking, as fail-on is never" in text(FAILED, fail_on="never")
    assert "blocking, as fail-on is unverified" in text(NOT_RUN, fail_on="unverified")


def test_suggested_commands_fit_the_run_and_are_quoted_for_a_shell():
    odd = replace(FAILED, path="a b/$(x).py")
    assert "verifybot fix 'a b/$(x).py::shipping_cost' " in text(odd, view=View(origin=Origin.FILES))
    assert "'--function=a b/$(x).py::shipping_cost'" in text(odd, view=View(origin=Origin.ELSEWHERE))
    refactor = replace(FAILED, findings=(replace(CHANGE, blocking=True),))
    assert "verifybot fix --base main --fail-on change " in text(refactor, base="main")
    assert "verifybot" not in text(odd, view=View(origin=Origin.SNIPPET))
