"""Which task gets the next free lane, while likely tests are still waiting."""

from types import SimpleNamespace

import pytest

from verifybot_hook.generators.tests.selection import Batch, Tier
from verifybot_hook.schedule import testing
from verifybot_hook.schedule.queue import Step

SEARCH_OF_AN_EDIT = Step.FIRST_ROUND, 2


def order(
    seconds_run,
    batches_running,
    lanes=2,
    tier=Tier.REACHING,
    seconds_varied=0,
    has_entry_points=True,
    has_failing=False,
    seconds_tested=3,
):
    tests = SimpleNamespace(
        is_planned=True,
        needs_every_core=False,
        has_likely_tests=tier is not Tier.OTHER,
        seconds_run=seconds_run,
        batches_running=batches_running,
        next_batch=lambda: Batch(tier, 0, "test_m.py", None),
        seconds_left=lambda: 60,
        seconds_on_others=60,
        harness=SimpleNamespace(start_up_seconds=4),
    )
    seconds = {testing.Tests: 4 + seconds_tested, testing.Variations: seconds_varied}
    scheduler = SimpleNamespace(lanes=lanes, elapsed=10, left=6, seconds_on=lambda task: seconds[type(task)])
    slots = SimpleNamespace(has_room=lambda *_: True)
    entries = SimpleNamespace(has_work=has_entry_points, is_past_the_near=False)
    varied = SimpleNamespace(has_work=True, depth=0, is_running=False, has_failing=has_failing)
    priorities = {
        "tests": testing.Tests(tests, slots, scheduler, bool).priority(),
        "entry points": testing.EntryPoints(entries, tests, bool).priority(),
        "variations": testing.Variations(varied, tests, slots, scheduler, bool).priority(),
        "search": SEARCH_OF_AN_EDIT,
    }
    return sorted(filter(priorities.get, priorities), key=priorities.get)


def test_the_likeliest_tests_have_every_lane():
    assert order(seconds_run=1, batches_running=1) == ["tests", "search"]


def test_after_their_head_start_the_first_round_has_the_other_lane():
    assert order(seconds_run=3, batches_running=1) == ["entry points", "variations", "search", "tests"]


@pytest.mark.parametrize(("lanes", "kept"), [(2, 1), (3, 1), (8, 4)])
def test_the_tests_keep_half_of_the_lanes(lanes, kept):
    assert order(seconds_run=3, batches_running=kept - 1, lanes=lanes)[0] == "tests"
    assert order(seconds_run=3, batches_running=kept, lanes=lanes)[0] != "tests"


@pytest.mark.parametrize(("seconds_tested", "first"), [(4, "tests"), (6, "entry points")])
def test_in_a_single_lane_they_keep_half_of_the_time(seconds_tested, first):
    assert order(seconds_run=3, batches_running=0, lanes=1, seconds_tested=seconds_tested)[0] == first


def test_tests_that_run_the_changed_lines_never_give_way():
    assert order(seconds_run=3, batches_running=1, tier=Tier.COVERING)[0] == "tests"


def test_variations_leave_the_search_a_turn():
    ranked = order(seconds_run=3, batches_running=1, seconds_varied=3, has_entry_points=False)
    assert ranked == ["search", "variations", "tests"]


@pytest.mark.parametrize(("lanes", "first"), [(1, "search"), (2, "variations")])
def test_after_the_likely_tests_they_do_so_only_in_a_single_lane(lanes, first):
    ranked = order(3, 0, lanes, Tier.OTHER, seconds_varied=3, has_entry_points=False)
    assert ranked[0] == first


def test_variations_go_on_while_a_difference_waits_for_its_proof():
    ranked = order(
        seconds_run=3, batches_running=1, seconds_varied=3, has_entry_points=False, has_failing=True
    )
    assert ranked[0] == "variations"
