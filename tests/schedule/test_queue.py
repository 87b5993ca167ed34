"""The queue, under a clock that only its tasks move."""

import threading

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook.errors import VerifyBotError
from verifybot_hook.schedule.queue import LEAST_SECONDS, Scheduler, Step, Task


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Scripted(Task):
    """Has one turn for each of `steps`, and each takes a second."""

    def __init__(self, name, steps, log, clock, work=lambda: None):
        self.name, self.steps, self.log, self.clock, self.work = name, list(steps), log, clock, work

    def priority(self):
        return (self.steps[0], 0) if self.steps else None

    def take_turn(self):
        step = self.steps.pop(0)

        def turn():
            self.log.append((self.name, step))
            self.clock.now += 1
            self.work()

        return turn


def run(budget, lanes=1, work=lambda: None, **scripts):
    clock, log = Clock(), []
    tasks = [Scripted(name, steps, log, clock, work) for name, steps in scripts.items()]
    scheduler = Scheduler(budget, lanes, clock)
    scheduler.start(tasks)
    scheduler.wait()
    return log, tasks


def test_a_deeper_round_waits_for_the_remaining_tests():
    log, _ = run(
        100,
        search=[Step.FIRST_ROUND, Step.DEEPER_ROUNDS],
        tests=[Step.REACHING_TESTS, Step.OTHER_TESTS],
        imports=[Step.IMPORTS],
    )
    assert [name for name, _ in log] == ["imports", "tests", "search", "tests", "search"]


SCRIPTS = st.dictionaries(st.sampled_from("abcd"), st.lists(st.sampled_from(Step), max_size=5).map(sorted))


@seed(1)
@settings(max_examples=60, database=None, deadline=None)
@given(SCRIPTS, st.integers(0, 12))
def test_the_budget_cuts_the_order_short_and_never_changes_it(scripts, budget):
    whole, _ = run(100, **scripts)
    cut, _ = run(budget + LEAST_SECONDS / 2, **scripts)
    assert [step for _, step in whole] == sorted(step for steps in scripts.values() for step in steps)
    assert cut == whole[:budget]


def test_it_counts_the_seconds_that_each_task_has_had():
    clock = Clock()
    tasks = [Scripted("any", [Step.FIRST_ROUND] * turns, [], clock) for turns in (3, 0)]
    scheduler = Scheduler(100, 1, clock)
    scheduler.start(tasks)
    scheduler.wait()
    assert [scheduler.seconds_on(task) for task in tasks] == [3, 0]


def test_two_lanes_work_at_once():
    meeting = threading.Barrier(2, timeout=60)
    _, tasks = run(100, lanes=2, work=meeting.wait, a=[Step.IMPORTS], b=[Step.FIRST_ROUND])
    assert not meeting.broken and not any(task.own_fault for task in tasks)


def test_a_fault_of_ours_ends_only_its_task(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    clock, log = Clock(), []
    faulty = Scripted("faulty", [Step.IMPORTS] * 2, log, clock, lambda: [][0])
    scheduler = Scheduler(100, 1, clock)
    scheduler.start([faulty, Scripted("sound", [Step.FIRST_ROUND], log, clock)])
    scheduler.wait()
    assert [name for name, _ in log] == ["faulty", "sound"] and faulty.own_fault.endswith(".log")


def test_an_error_that_the_user_can_cure_ends_the_run():
    def refuse():
        raise VerifyBotError("the disk is full.")

    with pytest.raises(VerifyBotError, match="disk is full"):
        run(100, work=refuse, a=[Step.IMPORTS, Step.IMPORTS])


def test_no_turn_begins_after_a_stop():
    clock, log = Clock(), []
    scheduler = Scheduler(100, 1, clock)
    scheduler.start([Scripted("a", [Step.IMPORTS] * 3, log, clock, scheduler.stop)])
    scheduler.wait()
    assert len(log) == 1 and scheduler.left == 0
