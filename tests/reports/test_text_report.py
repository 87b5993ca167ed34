from dataclasses import replace

from sample_reports import CACHED, CHANGE, CHANGED, FAILED, MIXED, NOT_RUN, PASSED, finding, function, many

from verifybot_hook import evidence
from verifybot_hook.records import Notice, Report, Usage
from verifybot_hook.records import TestCount as Count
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
        "CHANGED shop/pricing.py:12  bulk_percent(50): 10 -> 5  id " + CHANGE.id,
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
    assert "OLD ->" in line and "NEW  id" in line and len(line) < 140


def test_a_big_commit_stays_short_and_can_be_listed_in_full():
    out_of_time = [function(f"g{i}", "unverified", reason="the budget ran out") for i in range(200)]
    functions = [*many(200).functions, *many(200, "review").functions, *out_of_time]
    short = text(*functions)
    assert len(short.splitlines()) < 60
    assert "NOT RUN g0, g1, g2 and 197 more: the budget ran out\n" in short
    assert "[and 185 more failed functions]" in short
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


def not_run(*reasons):
    return [function(f"g{index}", "unverified", reason=reason) for index, reason in enumerate(reasons)]


LATE = not_run("the budget ran out first; raise --budget", "no input reached line 3; raise --budget")
LEFT = {
    "tests": Count(run=12, left=600),
    "unchecked": ("4 users of norm", "2 functions"),
    "notices": (
        Notice(message="There was no time for 600 tests in a.py; run again to go on, or raise --budget."),
    ),
}


def test_running_out_of_time_is_one_cause_and_its_cure_is_said_once():
    assert text(*LATE, PASSED, PASSED, **LEFT).splitlines() == [
        "NOT RUN g0, g1: the time ran out",
        "4 functions: 2 not run, 2 passed in 0.0 s; 12 tests ran; 6 of 8 changed lines ran; incomplete, "
        "with 600 tests, 4 users of norm and 2 functions left; run again to go on, or raise --budget",
    ]
    whole = text(*LATE, view=View(properties=True), **LEFT)
    assert whole.count("--budget") == 1 and "g1: no input reached line 3" in whole and "in a.py" in whole


def test_the_background_check_takes_the_place_of_advice_on_the_budget():
    said = text(*LATE, continues=True, **LEFT)
    assert said.endswith("left; the rest goes on in the background (`verifybot status`)")
    assert "--budget" not in said
    assert "background" not in text(PASSED, continues=True) + text(FAILED, continues=True, **LEFT)
    assert "continues" not in render(Report(continues=True), "json", View())


def test_a_failure_takes_the_place_of_advice_on_the_budget():
    assert "--budget" not in text(FAILED, *LATE, **LEFT)
    assert "raise --budget" in text(*LATE, fail_on="unverified", **LEFT)


def test_reasons_that_differ_only_in_their_place_are_one_cause():
    functions = not_run(
        "its tests pass, but none reaches line 3; extend one",
        "its tests pass, but none reaches lines 4, 5, ...; extend one",
        "importing a needs the package xdg; install it",
        "loading test_b.py needs the package xdg; install it",
    )
    assert text(*functions).splitlines()[:-1] == [
        "NOT RUN g0, g1: its tests pass, but none reaches a changed line; extend one",
        "NOT RUN g2, g3: it needs the package xdg; install it",
    ]


def test_a_failure_that_was_not_settled_is_the_first_cause():
    unsettled = function("h", "unverified", reason=evidence.unsettled("the test test_h"))
    assert "h: the test test_h fails" in text(*LATE, unsettled).splitlines()[0]


def test_a_passing_commit_is_short_and_counts_what_it_does_not_list():
    functions = not_run(*(f"cause {index}" for index in range(30)))
    notices = tuple(Notice(message=f"Note {index}.") for index in range(30))
    lines = text(CHANGED, *functions, notices=notices).splitlines()
    assert len(lines) == 5 and lines[-1].endswith("--properties lists everything")
    assert lines[2].endswith("[and 28 more functions for other causes]")
    assert lines[3].endswith("[and 29 more notes]")
    lines = text(*many(30, "review").functions, *functions, notices=notices).splitlines()
    assert len(lines) == 6 and lines[2].endswith("[and 27 more findings]")


def test_functions_that_were_named_or_that_block_get_more_lines():
    assert text(*LATE, view=View(named=True)).count("NOT RUN") == 2
    assert text(*not_run(*"abcdefgh"), fail_on="unverified").count("NOT RUN") == 8
