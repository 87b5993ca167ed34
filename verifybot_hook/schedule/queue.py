"""One queue of resumable tasks, worked on by one lane for each core until the time is up."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum

from ..own_faults import is_own_fault, logged

LEAST_SECONDS = 0.3  # No turn begins with less than this left.
SECONDS_TO_STOP = 1.5
SECONDS_BETWEEN_LOOKS = 0.05  # A task may become ready by another's progress, or by the time alone.


class Step(IntEnum):
    """The order of the work. A failure is settled within the turn that met it, and so comes before all."""

    IMPORTS = 1
    REACHING_TESTS = 2  # Those that run the changed lines first, then all that are likely to reach them.
    FIRST_ROUND = 3  # Of variations and of each search.
    OTHER_TESTS = 4
    DEEPER_ROUNDS = 5


Priority = tuple[Step, float]
Turn = Callable[[], None]


class Task:
    """`priority` and `take_turn` are called under the queue's lock, and must return at once."""

    own_fault: str | None = None  # An error of ours that ended it, in words for the user.
    lanes = 1  # How many of its turns may run at once.

    def priority(self) -> Priority | None:
        """None while it has nothing to do."""
        raise NotImplementedError

    def take_turn(self) -> Turn:
        """A piece of work of about a second, which then runs without the lock."""
        raise NotImplementedError


class Scheduler:
    def __init__(self, deadline: float, lanes: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.deadline, self.lanes, self._clock = deadline, lanes, clock
        self._started, self._tasks = clock(), list[Task]()
        self._running: list[tuple[Task, Step]] = []
        self._seconds: dict[Task, float] = defaultdict(float)
        self._changed = threading.Condition()
        self._error: BaseException | None = None
        self._stopped_at: float | None = None

    @property
    def is_stopped(self) -> bool:
        return self._stopped_at is not None

    @property
    def elapsed(self) -> float:
        return self._clock() - self._started

    @property
    def left(self) -> float:
        return 0.0 if self.is_stopped else max(self.deadline - self._clock(), 0.0)

    def seconds_on(self, task: Task) -> float:
        """In those of its turns that have ended."""
        return self._seconds[task]

    def start(self, tasks: Sequence[Task]) -> None:
        self._tasks += tasks
        for _ in range(self.lanes):
            threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        """No more turns begin, and those that are running are waited for only briefly."""
        if self._stopped_at is None:
            self._stopped_at = self._clock()

    def wait(self, last: Step = Step.DEEPER_ROUNDS, reserve: float | None = None) -> bool:
        """Until nothing is left of the steps up to `last`, or only `reserve` seconds are: then False.

        Raises what a task did, unless that was a fault of our own.
        """
        with self._changed:
            while not self._error:
                if reserve is not None and self.left <= reserve:
                    return False
                following = self._next()
                steps = [step for _, step in self._running] + ([following[0][0]] if following else [])
                if all(step > last for step in steps):
                    break
                if self._stopped_at is not None and self._clock() > self._stopped_at + SECONDS_TO_STOP:
                    break
                self._changed.wait(SECONDS_BETWEEN_LOOKS)
        if self._error:
            raise self._error
        return True

    def _next(self) -> tuple[Priority, Task] | None:
        if self.left < LEAST_SECONDS:
            return None
        busy = [task for task, _ in self._running]
        free = (task for task in self._tasks if not task.own_fault and busy.count(task) < task.lanes)
        ready = [(priority, task) for task in free if (priority := task.priority())]
        return min(ready, key=lambda pair: pair[0], default=None)

    def _work(self) -> None:
        while True:
            with self._changed:
                while not (following := self._next()):
                    if not self._running:
                        return
                    self._changed.wait(SECONDS_BETWEEN_LOOKS)
                (step, _), task = following
                self._running.append((task, step))
                began, turn = self._clock(), task.take_turn()
            try:
                turn()
            except BaseException as error:
                self._note(task, error)
            finally:
                with self._changed:
                    self._running.remove((task, step))
                    self._seconds[task] += self._clock() - began
                    self._changed.notify_all()

    def _note(self, task: Task, error: BaseException) -> None:
        if self.is_stopped:
            return  # Its workers may have been taken away.
        if is_own_fault(error):
            task.own_fault = logged(error)
        else:
            self._error = error
            self.stop()
