"""Decides when each function goes to the model, while the engine is still at work."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ..evidence import Evidence
from .inquiry import Inquiry

AT_ONCE = 3  # Functions. More would only meet the free tier's limit on tokens sooner.
SECONDS_TO_ASK = 6.0  # For a reply, and for running what it holds.


class Dispatcher:
    """A small change is sent at once. In a large one, functions that the engine suspects go first."""

    def __init__(
        self, inquiries: Sequence[Inquiry], deadline: float, on_proof: Callable[[], None], *, is_capped: bool
    ) -> None:
        self._inquiries, self._on_proof = inquiries, on_proof
        self._lock = threading.Lock()
        self._begun: dict[Inquiry, Future[None]] = {}
        self._hurried: set[Inquiry] = set()
        # Under a cap, strictly in order: what one request sets aside would otherwise turn the next away.
        self._routine = ThreadPoolExecutor(1 if is_capped else AT_ONCE)
        self._urgent = self._routine if is_capped else ThreadPoolExecutor(AT_ONCE)
        self._latest = threading.Timer(deadline - SECONDS_TO_ASK - time.monotonic(), self._begin_the_rest)
        is_few = len(inquiries) <= (1 if is_capped else AT_ONCE)
        for inquiry in inquiries if is_few else inquiries[: 0 if is_capped else 1]:
            self.begin(inquiry, None, urgent=True)
        self._latest.start()

    def begin(self, inquiry: Inquiry, evidence: Evidence | None, *, urgent: bool) -> Future[None]:
        """Only the first call for an inquiry starts it, but one that has become urgent gets a second try."""
        with self._lock:
            earlier = self._begun.get(inquiry)
            if earlier is None or (urgent and inquiry not in self._hurried):
                threads = self._urgent if urgent else self._routine
                self._begun[inquiry] = threads.submit(self._begin, inquiry, earlier, evidence, urgent)
                self._hurried |= {inquiry} if urgent else set()
            return self._begun[inquiry]

    def close(self, *, wait: bool) -> None:
        self._latest.cancel()
        self._latest.join()
        for inquiry in self._inquiries:
            inquiry.is_abandoned = True
        for threads in (self._urgent, self._routine):
            threads.shutdown(wait, cancel_futures=True)

    def _begin_the_rest(self) -> None:
        for inquiry in self._inquiries:
            self.begin(inquiry, None, urgent=False)

    def _begin(
        self, inquiry: Inquiry, earlier: Future[None] | None, evidence: Evidence | None, urgent: bool
    ) -> None:
        if earlier and not earlier.cancel():
            earlier.result()
            if not inquiry.was_turned_away:
                return
        inquiry.begin(evidence, urgent=urgent)
        if inquiry.proved:
            self._on_proof()
