"""Stops tested code that takes too long. Where there are no timers, the main process ends the worker."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator


class TooSlow(BaseException):
    """Not an Exception, so that neither the code under test nor Hypothesis can take it for a result."""


@contextlib.contextmanager
def time_limit(processor: float = 0, clock: float = 0, fatal: float = 0) -> Iterator[None]:
    """Each is in seconds, and 0 is none. A busy machine does not use up `processor` time.

    After `fatal` seconds of processor time the process ends, since a loop in C ignores the others.
    """
    armed = True

    def expire(*_: object) -> None:
        if armed:
            raise TooSlow

    if not hasattr(signal, "setitimer"):
        yield
        return
    timers = {
        signal.ITIMER_VIRTUAL: (processor, 0.05),
        signal.ITIMER_REAL: (clock, 0.5),
        signal.ITIMER_PROF: (fatal, 0),
    }
    signal.signal(signal.SIGVTALRM, expire)
    signal.signal(signal.SIGALRM, expire)
    for timer, (seconds, again) in timers.items():
        signal.setitimer(timer, seconds, again)
    try:
        yield
    finally:
        armed = False
        for timer in timers:
            signal.setitimer(timer, 0)


@contextlib.contextmanager
def clock_stopped() -> Iterator[None]:
    """For set-up that many tests share, which is no part of the first one's time."""
    left, again = signal.setitimer(signal.ITIMER_REAL, 0) if hasattr(signal, "setitimer") else (0, 0)
    try:
        yield
    finally:
        if left:
            signal.setitimer(signal.ITIMER_REAL, left, again)
