"""All that the agent does for one function: replay or write properties, weigh failures, measure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ..checks.given.given_tests import Counterexample, contradicting_call, search
from ..errors import VerifyBotError
from ..evidence import Evidence, Fact, Failure, Ground, Target, Trust
from ..execution import WorkerDied, WorkerError
from . import written
from .client import Client, Unavailable
from .confidence import NotMeasured, Score, measure
from .notebook import Notebook, Result
from .refusals import where_quoted
from .reviewer import review
from .tester import Tester
from .text import one_line

if TYPE_CHECKING:
    from ..execution import Pool

MOST_STRENGTHENINGS = 2
UNSEEN = "The model did not see this function"


class Inquiry:
    def __init__(
        self, pool: Pool, client: Client | None, target: Target, evidence: Evidence, deadline: float
    ) -> None:
        self._pool = pool
        self._client = client
        self._target = target
        self._deadline = deadline
        self._notebook = Notebook(pool, target, evidence)
        self._tester = Tester(client, self._notebook, deadline) if client else None
        self._failures: list[Failure] = []
        self._notes: list[str] = []
        self._doubted: set[str] = set()
        self._author = pool.config.model

    def test(self) -> None:
        """Runs the stored properties or has new ones written, and weighs their failures."""
        with self._surviving_workers():
            self._gather()
            self._weigh_failures()

    def conclude(self, *, measuring: bool) -> Evidence:
        score = None
        with self._surviving_workers():
            if measuring and not self._notebook.failed:
                score = self._score()
                self._weigh_failures()
        self._save()
        evidence = self._notebook.evidence
        return replace(
            evidence,
            failures=(*evidence.failures, *self._failures),
            confidence=score.confidence if score else None,
            notes=(*evidence.notes, *self._notes, *([str(score)] if score else [])),
        )

    @contextmanager
    def _surviving_workers(self) -> Iterator[None]:
        """Whatever happens here, the engine's verdict stands."""
        try:
            yield
        except (VerifyBotError, WorkerDied, WorkerError) as error:
            self._notebook.cut_short = True
            self._notes.append(f"Written properties could not be run: {one_line(str(error))}")

    def _weigh_failures(self) -> None:
        self._failures = [self._weigh(result) for result in self._notebook.failed]

    def _gather(self) -> None:
        function, notebook = self._target.new, self._notebook
        stored = written.load(self._pool.store, function)
        if self._client is None or stored.model == self._author:
            self._author = stored.model
            supported = [
                p for p in stored.properties if where_quoted(p.quote, self._pool.change.new, function)
            ]
            notebook.run(supported, self._deadline)
            notebook.try_inputs(stored.inputs, self._deadline)
        if self._tester and not notebook.results:
            try:
                words = self._tester.write()
            except Unavailable as reason:
                notebook.cut_short = True
                self._notes.append(f"{'The model was cut off' if notebook.results else UNSEEN}: {reason}.")
            else:
                if not notebook.results:
                    said = f" It said: {one_line(words, 200)}" if words else ""
                    self._notes.append(f"The model wrote no usable property.{said}")

    def _score(self) -> Score | None:
        """Measures confidence, and sends the surviving mutants back while it is below the minimum."""
        notebook, score = self._notebook, None
        try:
            for attempt in range(MOST_STRENGTHENINGS + 1):
                if notebook.failed or not notebook.evidence.lines_run:
                    return None
                checks = notebook.evidence.checks
                score = measure(self._pool, self._target, checks, self._deadline)
                enough = score.confidence >= (self._pool.config.min_confidence or 0)
                if enough or self._tester is None or attempt == MOST_STRENGTHENINGS:
                    break
                self._tester.strengthen(score)
                if notebook.evidence.checks == checks:
                    break
        except NotMeasured as reason:
            self._notes.append(f"Confidence was not measured{' again' * bool(score)}: {reason}.")
            notebook.cut_short |= reason.for_lack_of_time and self._pool.config.min_confidence is not None
        except Unavailable as reason:
            self._notes.append(f"The surviving mutants did not reach the model: {reason}.")
            notebook.cut_short = True
        return score

    def _weigh(self, result: Result) -> Failure:
        example, function = result.counterexample, self._target.new
        assert example is not None
        source = where_quoted(result.written.quote, self._pool.change.new, function)
        # Its callers may guarantee what a private function's signature does not say.
        private_parts = [part for part in function.qualname.split(".") if re.fullmatch(r"_.*(?<!__)", part)]
        direct = any(re.search(rf"\b{part}\b", example.reproduce) for part in private_parts)
        fact, remark = (Fact.PRIVATE_CALL, "") if direct else self._doubt(result, example)
        if (fact or example.inherited) and not self._notebook.cut_short:
            self._doubted.add(result.written.name)
        return Failure(
            kind="model-property",
            ground=Ground.MODEL,
            trust=Trust.GUESSED if direct else Trust.VALID,
            message=f'Breaks "{one_line(result.written.quote, 120)}" ({source}): {example}.',
            call=example.call,
            reproduce=example.reproduce,
            before=example.before,
            now=example.now,
            inherited=example.inherited,
        ).knowing(fact, remark=remark)

    def _doubt(self, result: Result, example: Counterexample) -> tuple[Fact | None, str]:
        """What speaks against this failure. What can be settled by running comes before the reviewer."""
        pool, target, test = self._pool, self._target, result.written.test
        if example.inherited:
            return None, ""
        held_before = False
        if target.old:
            [trial] = search(pool, target, [test], self._deadline, side="old")
            if trial.failed:
                return Fact.NEVER_HELD, ""
            if trial.out_of_time and not trial.checked:
                self._notebook.cut_short = True
                return Fact.OUT_OF_TIME, ""
            held_before = trial.checked > 0
        if call := contradicting_call(pool, target, test, self._notebook.evidence.seen_calls):
            return Fact.CONTRADICTED, call
        try:
            doubt = review(pool, self._client, target, example, self._deadline, held_before=held_before)
            return Fact.NOT_CONFIRMED if doubt else None, doubt or ""
        except Unavailable as reason:
            self._notebook.cut_short = True
            return Fact.NOT_CONFIRMED, f"no reviewer saw it, as {reason}"

    def _save(self) -> None:
        function, notebook = self._target.new, self._notebook
        kept = {name: result.written for name, result in notebook.results.items()}
        for name in self._doubted:
            kept[name] = replace(kept[name], doubted_at=function.ast_hash)
        earlier = written.load(self._pool.store, function)
        if notebook.cut_short and earlier.model == self._author:  # Not run is not refuted.
            kept = {old.name: old for old in earlier.properties} | kept
        if kept:
            stored = written.Stored(
                model=self._author, properties=tuple(kept.values()), inputs=notebook.inputs
            )
            written.save(self._pool.store, function, stored)
