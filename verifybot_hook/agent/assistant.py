"""What the pipeline calls after the built-in engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import TYPE_CHECKING

from ..evidence import Evidence, Target
from ..judge import blocks, finding_id
from ..records import Event, Notice, Usage
from ..store import accepted_ids
from . import written
from .client import Client
from .endpoint import find_endpoint
from .inquiry import Inquiry

if TYPE_CHECKING:
    from ..execution import Pool

AT_ONCE = 3  # Functions. More would only meet the free tier's limit on tokens sooner.
ROOMY_BUDGET = 30.0
NOT_ASKED_FOR = (
    f"Confidence was not measured: it takes --min-confidence, a model or --budget {ROOMY_BUDGET:.0f}."
)


class Assistant:
    def __init__(self, pool: Pool, emit: Callable[[Event], None]) -> None:
        endpoint = find_endpoint(pool.change.root, pool.config)
        self._pool = pool
        self._client = Client(endpoint, pool.config, emit) if endpoint else None
        self._notices: list[Notice] = []
        self.active = self._client is not None
        self._measuring = (
            self.active or pool.config.min_confidence is not None or pool.config.budget >= ROOMY_BUDGET
        )

    @property
    def usage(self) -> tuple[Usage, ...]:
        return self._client.usage if self._client else ()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*(self._client.notices if self._client else ()), *self._notices)

    def strengthen(
        self, found: Sequence[tuple[Target, Evidence]], deadline: float
    ) -> Iterator[tuple[Target, Evidence]]:
        """Yields each function once. Those with the least evidence get the model first."""
        waiting = []
        for target, evidence in found:
            if self._is_settled(target, evidence):
                yield target, evidence
            elif self._measuring or written.load(self._pool.store, target.new).properties:
                waiting.append((target, evidence))
            else:
                yield target, replace(evidence, notes=(*evidence.notes, NOT_ASKED_FOR))
        waiting.sort(key=lambda pair: _weight(*pair))
        # Under a cap, strictly in order: what one request sets aside would otherwise turn the next away.
        threads = ThreadPoolExecutor(AT_ONCE if self._pool.config.max_tokens is None else 1)
        try:
            # Every function gets the model before any time goes to mutants.
            tested = [threads.submit(self._test, *pair, deadline) for pair in waiting]
            concluded = [threads.submit(self._conclude, inquiry) for inquiry in tested]
            yield from (done.result() for done in as_completed(concluded))
        except BaseException:
            if self._client:
                self._client.cancel()
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _is_settled(self, target: Target, evidence: Evidence) -> bool:
        """Whether tokens would be wasted on it: it is no function, or the engine has shown it wrong."""
        return not target.new.is_function or any(
            blocks(failure, self._pool.config.fail_on)
            and finding_id(target, failure.kind) not in accepted_ids(self._pool.change.new)
            for failure in evidence.failures
        )

    def _test(self, target: Target, evidence: Evidence, deadline: float) -> tuple[Target, Inquiry]:
        inquiry = Inquiry(self._pool, self._client, target, evidence, deadline)
        inquiry.test()
        return target, inquiry

    def _conclude(self, tested: Future[tuple[Target, Inquiry]]) -> tuple[Target, Evidence]:
        target, inquiry = tested.result()
        evidence = inquiry.conclude(measuring=self._measuring)
        function, minimum = target.new, self._pool.config.min_confidence
        if minimum is not None and evidence.confidence is not None and evidence.confidence < minimum:
            message = f"{function.qualname}: confidence {evidence.confidence:.2f} is below {minimum:g}."
            self._notices.append(
                Notice(message=f"{message} {evidence.notes[-1]}", path=function.path, line=function.line)
            )
            evidence = replace(evidence, cut_short=True)  # Or the cache would hide this from the next run.
        return target, evidence


def _weight(target: Target, evidence: Evidence) -> tuple[float, int, bool]:
    """How much is known: the share of changed lines run, the properties, an old version to compare."""
    reached = len(evidence.lines_run & evidence.lines_wanted) / max(1, len(evidence.lines_wanted))
    return reached, len(evidence.properties), target.old is not None
