"""The order in which the tests that reach a function are varied."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook.generators.variations.choosing import most_different_first
from verifybot_hook.worker import protocol


def passed(name, lines, entered):
    reach = protocol.Reach(lines={"shop.py": lines}, entered=entered)
    return protocol.TestResult(name=f"test_shop.py::{name}", status=protocol.TestStatus.PASSED, reach=reach)


def order(*merits):
    return [result.name.partition("::")[2] for result in most_different_first(merits, "shop.py")]


def test_a_test_that_runs_other_lines_comes_before_a_slightly_better_twin():
    best, twin = passed("test_a", [1, 2], ["shop.py::total"]), passed("test_b", [1, 2], ["shop.py::total"])
    other = passed("test_c", [1, 3], ["shop.py::total"])
    assert order((best, 3), (twin, 2.5), (other, 2)) == ["test_a", "test_c", "test_b"]
    assert order((best, 5), (twin, 4.5), (other, 2)) == ["test_a", "test_b", "test_c"]


def test_each_further_case_of_one_test_counts_for_less():
    cases = [(passed(f"test_a[{n}]", [n], [f"shop.py::f{n}"]), 3) for n in range(3)]
    other = passed("test_b", [9], ["shop.py::g"])
    assert order(*cases, (other, 1.5)) == ["test_a[0]", "test_a[1]", "test_b", "test_a[2]"]


def test_entering_the_same_functions_costs_one_point_however_many_did():
    same = [(passed(f"test_{n}", [n], ["shop.py::total"]), 3) for n in range(3)]
    fresh, weak = passed("test_fresh", [8], ["shop.py::g"]), passed("test_weak", [9], ["shop.py::h"])
    expected = ["test_0", "test_fresh", "test_1", "test_2", "test_weak"]
    assert order(*same, (fresh, 2.5), (weak, 1.5)) == expected


@seed(1)
@settings(max_examples=50, database=None, deadline=None)
@given(st.lists(st.tuples(st.lists(st.integers(1, 3), max_size=2), st.integers(-3, 3)), min_size=1))
def test_every_test_comes_once_and_the_best_comes_first(tests):
    merits = [(passed(f"test_{n}", lines, []), merit) for n, (lines, merit) in enumerate(tests)]
    names = order(*merits)
    assert sorted(names) == sorted(f"test_{n}" for n in range(len(tests)))
    assert names[0] == f"test_{max(range(len(tests)), key=lambda n: tests[n][1])}"
