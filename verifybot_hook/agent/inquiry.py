"""All that the agent does for one function: replay or write properties, weigh failures, measure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from ..errors import VerifyBotError
from ..evidence import Evidence, Fact, Failure, Target, Trust
from ..execution import WorkerDied, WorkerError
from ..own_faults import logged
from . import written
from .client import Client, Unavailable
from .confidence import MutationScore, NotMeasured, measure
from .notebook import Notebook, PropertyRun
from .quotations import where_quoted
from .tester import Tester
from .text import one_line
from .triage import Triage

MOST_STRENGTHENINGS, MOST_FURTHER_ROUNDS = 2, 3
UNSEEN = "The model did not see this function"


class Inquiry:
    """`begin` runs beside the engine. With no `client`, only stored properties are run."""

    def __init__(self, notebook: Notebook, client: Client | None, triage: Triage, deadline: float) -> None:
        self._pool, self.subject, self._target = notebook.pool, notebook.subject, notebook.target
        self._notebook, self._triage, self._deadline = notebook, triage, deadline
        self._tester = Tester(client, notebook, deadline) if client else None
        self._failures: dict[str, Failure] = {}  # By the property's name.
        self._notes: list[str] = []
        self._author = self._pool.config.model
        self._own_fault: str | None = None
        self.is_abandoned = False
        self._elsewhere: dict[Target, list[Failure]] = defaultdict(list)

    @property
    def has_counterexample(self) -> bool:
        """Whether a counterexample blocks, or is still being reviewed."""
        failures = dict(self._failures)
        waiting = [result for result in self._notebook.failed if result.written.name not in failures]
        return any(map(self._blocks, failures.values())) or bool(waiting)

    @property
    def has_properties(self) -> bool:
        return bool(self._notebook.results)

    @property
    def was_turned_away(self) -> bool:
        """Whether it was refused before its first request, as when the token cap is reached."""
        return bool(self._tester and not self._tester.was_asked and not self.has_properties)

    def begin(self, evidence: Evidence | None, *, urgent: bool) -> None:
        """Runs the stored properties or has new ones written, and weighs their failures."""
        self._notebook.engine_evidence, self._began_with_evidence = evidence or Evidence(), bool(evidence)
        self._notebook.cut_short, self._notes = False, []
        with self._surviving_workers():
            if not self.is_abandoned:
                self._gather(urgent)
            if not self.is_abandoned:
                self._weigh_failures()

    def follow_up(self, found: Mapping[Target, Evidence]) -> None:
        """The steps that need the engine's evidence: unreached lines, recorded calls, and further rounds."""
        notebook, evidence = self._notebook, found[self._target]
        notebook.evidence_of_others = {
            target: found[target] for target in self.subject.others if target in found
        }
        # Earlier requests may have cost less than feared.
        if self.was_turned_away and not self._is_pointless:
            self.begin(evidence, urgent=True)
        if not self._began_with_evidence:
            notebook.engine_evidence = evidence
        with self._surviving_workers():
            if not (notebook.failed or self._is_pointless):
                notebook.try_inputs((), self._deadline)
                if self._tester and self._may_ask_again and not self._pool.config.is_roomy:
                    with self._surviving_outage():
                        self._tester.reach()
                self._weigh_failures()
            self._hold_to_seen_calls(evidence)
            if self._pool.config.is_roomy:
                with self._surviving_outage():
                    self._go_on(evidence)

    @property
    def _may_ask_again(self) -> bool:
        return bool(self._tester and self._tester.was_asked and not self._notebook.cut_short)

    def _go_on(self, evidence: Evidence) -> None:
        """Until a bug is proved, or the model has nothing more to try."""
        tester, notebook, told = self._tester, self._notebook, set[str]()
        for _ in range(MOST_FURTHER_ROUNDS):
            if (
                not (tester and self._may_ask_again)
                or tester.has_gone_on
                or self.proved
                or self._is_pointless
            ):
                return
            doubts = [self._doubt(name) for name in self._failures if name not in told]
            told, earlier = set(self._failures), set(notebook.results)
            tester.go_on(doubts)
            self._weigh_failures()
            self._hold_to_seen_calls(evidence)
            # Tests that reached the change and held are no reason to pay for the whole conversation again.
            latest = (result for name, result in notebook.results.items() if name not in earlier)
            tester.has_gone_on = not any(
                run.counterexample or notebook.missed_the_change(run) for run in latest
            )

    def _doubt(self, name: str) -> str:
        failure = self._failures[name]
        if failure.trust is Trust.GUESSED:
            reason = "it calls a private function directly; go through a public caller"
        else:
            reason = self._pool.policy.rule(self._target, failure).reason_for(failure)
        return f"{name} failed, but does not count: {one_line(reason).removesuffix('.')}."

    def _hold_to_seen_calls(self, evidence: Evidence) -> None:
        notebook = self._notebook
        for name, failure in self._failures.items():
            test = notebook.results[name].written
            if (
                test.host
                or failure.inherited
                or Fact.OLD_FAILS_NEARBY in failure.facts
                or notebook.blamed(notebook.results[name]) is not self._target
            ):
                continue
            if call := notebook.runner(test).contradicting_call(test.test, evidence.seen_calls):
                remark = f"the property also fails on {call}, from the project's own tests or docs"
                self._failures[name] = failure.knowing(Fact.NOT_CONFIRMED, remark=remark)

    def conclude(self, *, measuring: bool) -> Evidence:
        """The evidence for the group's lead target."""
        score, notebook = None, self._notebook
        with self._surviving_workers():
            if measuring and self._target.new.is_function and not (notebook.failed or self._is_pointless):
                score = self._score()
                self._weigh_failures()
        notebook.cut_short |= self._is_unreviewed
        self._save()
        # Advice is left out beside a failure that blocks.
        shown = {
            name: failure for name, failure in self._failures.items() if self._blocks(failure)
        } or self._failures
        for name, failure in shown.items():
            self._elsewhere[notebook.blamed(notebook.results[name])].append(failure)
        evidence, failures = notebook.evidence, self._elsewhere.pop(self._target, [])
        return replace(
            evidence,
            failures=(*evidence.failures, *failures),
            cut_short=evidence.cut_short or bool(self._elsewhere),
            undecided=evidence.undecided or self._own_fault,
            confidence=score.confidence if score else None,
            notes=(*evidence.notes, *self._notes, *([str(score)] if score else [])),
        )

    def credited(self, target: Target, evidence: Evidence) -> Evidence:
        """For another target of the subject, after `conclude`."""
        found = self._notebook.credited(target, evidence)
        failures = (*found.failures, *self._elsewhere[target])
        return replace(found, failures=failures, cut_short=found.cut_short or self._notebook.cut_short)

    def _blocks(self, failure: Failure) -> bool:
        return self._pool.policy.blocks(self._target, failure)

    @property
    def _is_unreviewed(self) -> bool:
        return not self._triage.unreviewed.isdisjoint(self.subject.targets)

    @property
    def _is_pointless(self) -> bool:
        """More work would only delay a commit that is blocked already."""
        if is_blocked := self._triage.has_blocked_commit:
            self._notebook.cut_short = True
        return is_blocked

    @contextmanager
    def _surviving_workers(self) -> Iterator[None]:
        """Catches a worker's failure, so that it cannot change the engine's verdict."""
        try:
            yield
        except (VerifyBotError, WorkerDied, WorkerError) as error:
            self._notebook.cut_short = True
            self._notes.append(f"Written properties could not be run: {one_line(str(error))}")
        except Exception as error:
            self._notebook.cut_short, self._own_fault = True, logged(error)

    @contextmanager
    def _surviving_outage(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as reason:
            self._notebook.cut_short = True
            self._notes.append(f"{'The model was cut off' if self._notebook.results else UNSEEN}: {reason}.")

    def _weigh_failures(self) -> None:
        """Stops at the first failure that blocks, unless there is time to look for a second bug."""
        notebook = self._notebook
        for result in notebook.failed:
            name = result.written.name
            if name not in self._failures and self._is_worth_weighing(result):
                if failure := self._triage.weigh(notebook, result):
                    self._failures[name] = failure
                else:
                    del notebook.results[name]
        put_off, notebook.put_off = notebook.put_off, ()
        if self.proved and not self._pool.config.is_roomy:
            notebook.cut_short |= bool(put_off)
        elif put_off:
            notebook.run(put_off, self._deadline)
            self._weigh_failures()

    @property
    def proved(self) -> list[PropertyRun]:
        failures = self._failures.items()
        return [self._notebook.results[name] for name, failure in failures if self._blocks(failure)]

    def _is_worth_weighing(self, result: PropertyRun) -> bool:
        """Failures with the same exception, or with none, are taken for one bug."""
        if not (proved := self.proved):
            return True
        return self._pool.config.is_roomy and result.exception not in {run.exception for run in proved}

    def _gather(self, urgent: bool) -> None:
        function, notebook = self._target.new, self._notebook
        stored = written.load(self._pool.store, function)
        if self._tester is None or stored.model == self._author:
            self._author = stored.model
            supported = [
                test
                for test in stored.properties
                if not test.quote or where_quoted(test.quote, self._pool.change.new, function)
            ]
            notebook.run(supported, self._deadline)
            notebook.try_inputs(stored.inputs, self._deadline)
        if self._tester and not self._tester.was_asked:
            self._tester.resume()
        if self._tester and not (self._tester.was_asked or notebook.covers_subject):
            with self._surviving_outage():
                words = self._tester.write(urgent=urgent)
                if not notebook.results:
                    said = f" It said: {one_line(words, 200)}" if words else ""
                    self._notes.append(f"The model wrote no usable property.{said}")

    def _score(self) -> MutationScore | None:
        """Measures confidence, and sends the surviving mutants back while it is below the minimum."""
        notebook, score = self._notebook, None
        try:
            for attempt in range(MOST_STRENGTHENINGS + 1):
                if notebook.failed or not notebook.evidence.lines_run:
                    return None
                checks = notebook.evidence.checks
                if not checks and notebook.evidence.tests:
                    raise NotMeasured("it runs only in the project's tests, which are not rerun on mutants")
                score = measure(self._pool, self._target, checks, self._deadline)
                enough = score.confidence >= (self._pool.config.min_confidence or 0)
                if enough or self._tester is None or attempt == MOST_STRENGTHENINGS:
                    break
                self._tester.strengthen(score)
                if notebook.evidence.checks == checks:
                    break
        except NotMeasured as reason:
            self._notes.append(f"Confidence was not measured{' again' if score else ''}: {reason}.")
            notebook.cut_short |= reason.for_lack_of_time and self._pool.config.min_confidence is not None
        except Unavailable as reason:
            self._notes.append(f"The surviving mutants did not reach the model: {reason}.")
            notebook.cut_short = True
        return score

    def _save(self) -> None:
        function, notebook = self._target.new, self._notebook
        if self._tester and notebook.results:
            self._tester.save()
        kept = {name: result.written for name, result in notebook.results.items()}
        for name, failure in self._failures.items() if not self._is_unreviewed else ():
            if not self._pool.policy.rule(self._target, replace(failure, shown_under=None)).blocks:
                kept[name] = replace(kept[name], doubted_at=function.ast_hash)
        earlier = written.load(self._pool.store, function)
        # Stored properties that had no time to run are kept.
        if notebook.cut_short and earlier.model == self._author:
            kept = {old.name: old for old in earlier.properties} | kept
        if kept:
            stored = written.StoredProperties(self._author, tuple(kept.values()), notebook.inputs)
            written.save(self._pool.store, function, stored)
