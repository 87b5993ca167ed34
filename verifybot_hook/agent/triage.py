"""Looks for reasons to doubt a model's counterexample: first by running code, then by a review."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..evidence import Fact, Failure, Ground, Kind, Target, Trust, is_private
from ..execution import Pool, WorkerDied
from ..experiment import History, Proof
from ..generators.hypothesis.runner import Counterexample
from ..worker.values.texts import differing_parts
from .client import Client, Unavailable
from .notebook import Notebook, PropertyRun
from .quotations import where_added, where_quoted
from .reviewer import review
from .subjects import TargetGroup, also_run
from .text import joined, one_line

KIND: Kind = "model-property"
MOST_REVIEWS = 3  # For one subject.


class Triage:
    """One for a run. Failures of a commit, or of a class, take turns, as one review may settle them all."""

    def __init__(self, pool: Pool, client: Client | None, deadline: float) -> None:
        self._pool, self._client, self._deadline = pool, client, deadline
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._confirmed: dict[str, str] = {}  # The address under which each cause is shown.
        self._reviews: dict[Target, int] = defaultdict(int)
        self.unreviewed: set[Target] = set()  # For lack of time or of a model.

    @property
    def has_confirmed(self) -> bool:
        return bool(self._confirmed)

    @property
    def has_blocked_commit(self) -> bool:
        return self._pool.change.is_commit and self.has_confirmed

    def weigh(self, notebook: Notebook, result: PropertyRun) -> Failure | None:
        """None if it does not replay."""
        example, written = result.counterexample, result.written
        assert example is not None
        if source := where_quoted(written.quote, self._pool.change.new, notebook.blamed(result).new):
            broken = f'Breaks "{one_line(written.quote, 120)}" ({source})'
        else:
            broken = "Fails a test that the old code passes" if result.held_before else "Crashes"
        failure = example.failure(KIND, Ground.MODEL, f"{broken}: {example}.")
        if not written.host:
            return self._doubted(notebook, result, example, failure)
        # A replay pays the runner's start-up, which takes about as long as a review.
        with ThreadPoolExecutor(1) as threads:
            proof = Proof(notebook.tests.harness, notebook.target, self._deadline)
            history = History.PASSES if result.held_before else History.NONE
            replay = threads.submit(proof.replay, example.case, history)
            failure = self._doubted(notebook, result, example, failure)
            try:
                if proven := replay.result():
                    return replace(failure, reproduce=proven.reproduce)
            except WorkerDied:
                self.unreviewed.add(notebook.target)
        if self._pool.policy.blocks(notebook.target, failure):
            self._confirmed.pop(_cause(notebook.blamed(result)), None)
        return None

    def reviewed(self, subject: TargetGroup, failure: Failure, test: str, outcome: str) -> Failure:
        target, cause = subject.lead, _cause(subject.lead)
        # Its callers may guarantee what a private function's signature does not say.
        private_parts = filter(is_private, target.new.qualname.split("."))
        if any(re.search(rf"\b{part}\b", test) for part in private_parts):
            return replace(failure, trust=Trust.GUESSED)
        with self._turns["" if self._pool.change.is_commit else cause]:
            if self._confirmed.get(cause, target.address) != target.address:
                return replace(failure, shown_under=self._confirmed[cause])
            if self.has_blocked_commit and cause not in self._confirmed:
                self.unreviewed.add(target)
                return failure.knowing(
                    Fact.NOT_CONFIRMED, remark="it waits for a review, as the change is blocked"
                )
            self._reviews[target] += 1
            if self._reviews[target] > MOST_REVIEWS:
                return failure.knowing(Fact.NOT_CONFIRMED, remark="the reviewer turned down others like it")
            try:
                doubt = review(self._pool, self._client, subject, test, outcome, self._deadline)
            except Unavailable as reason:
                self.unreviewed.add(target)
                doubt = f"no reviewer saw it, as {reason}"
            if doubt:
                return failure.knowing(Fact.NOT_CONFIRMED, remark=doubt)
            if not self._pool.policy.accepts(target, KIND):
                self._confirmed[cause] = target.address
            return failure

    def _is_about_new_behaviour(self, result: PropertyRun) -> bool:
        """It crashes as the old code did not, or it quotes words that this change adds."""
        is_crash = bool(result.counterexample and result.counterexample.is_crash)
        return is_crash or where_added(result.written.quote, self._pool.change) is not None

    def _doubted(
        self, notebook: Notebook, result: PropertyRun, example: Counterexample, failure: Failure
    ) -> Failure:
        if example.inherited:
            return failure
        before = result.before
        # An old side that passes for no input lacks the feature, and so says nothing against the test.
        if before and before.failed and (before.checked or not self._is_about_new_behaviour(result)):
            return failure.knowing(Fact.OLD_FAILS_NEARBY)
        if before and before.out_of_time and not before.checked:
            self.unreviewed.add(notebook.target)
            return failure.knowing(Fact.OUT_OF_TIME)
        now, was = differing_parts(example.now or "", example.before or "")
        outcome = joined(
            _history(result),
            f"The new code: {example}",
            "" if result.written.host else f"last call: {example.call}",
            now and f"now: {now}",
            was and f"before this change: {was}",
        )
        test = example.call if result.written.host else example.case.source
        lead = notebook.blamed(result)
        others = [target for target in notebook.subject.targets if target is not lead]
        others += also_run(self._pool.change, notebook.subject, result.trial.lines)  # The fault may be there.
        return self.reviewed(TargetGroup(lead, tuple(others)), failure, test, outcome)


def _history(result: PropertyRun) -> str:
    if result.held_before:
        return "The code before this change passes this test."
    if result.before and result.before.account.statement:
        account = result.before.account
        return f"The code before this change fails it too, at `{account.statement}`, with {account.error}."
    return "The code before this change cannot run it." if result.before else "It tests code that is new."


def _cause(target: Target) -> str:
    """A key that failures with one cause share. Edited methods of one class have the same key."""
    owner = target.new.qualname.rpartition(".")[0]
    return f"{target.new.path}::{owner}" if owner and target.old else target.address
