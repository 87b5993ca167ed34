"""Runs the model's part beside the built-in engine, and joins what the two show."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..config import ROOMY_BUDGET
from ..evidence import Evidence, Failure, Target
from ..records import Event, Notice, Usage
from ..schedule.queue import Step
from . import differences, keeping, subjects, written
from .client import Client, Unavailable
from .dispatch import AT_ONCE, Dispatcher
from .endpoint import find_endpoint
from .inquiry import UNSEEN, Inquiry
from .notebook import Notebook
from .roles import SECONDS_FOR_THE_ENGINE
from .subjects import TargetGroup
from .triage import Triage

if TYPE_CHECKING:
    from ..execution import Pool
    from ..schedule import Checks

Found = dict[Target, Evidence]
SECONDS_TO_FOLLOW_UP = 2.5  # With what the engine has seen by then.
MOST_WATCHED = 40  # Looking at a target's evidence takes time from the searches.
SECONDS_TO_COMPARE = 2.6
NOT_ASKED_FOR = (
    f"Confidence was not measured: it takes --min-confidence, a model or --budget {ROOMY_BUDGET:.0f}."
)


class Assistant:
    def __init__(self, pool: Pool, emit: Callable[[Event], None], deadline: float) -> None:
        change, config = pool.change, pool.config
        endpoint = find_endpoint(change.root, config)
        self._pool, self._deadline = pool, deadline
        # These checks run unasked, many times a day.
        is_rationed = change.is_commit or change.ends_a_turn or config.is_deep
        self._client = (
            Client(endpoint, config, emit, pool.masker.text, is_rationed=is_rationed) if endpoint else None
        )
        self._triage = Triage(pool, self._client, deadline + config.overtime)
        self._notices: list[Notice] = []
        self._notebooks: list[Notebook] = []
        self.active = self._client is not None
        # Nobody reads the background check's confidence, and its time is better spent on searching.
        self._measuring = config.min_confidence is not None or (config.is_roomy and not config.is_deep)

    @property
    def usage(self) -> tuple[Usage, ...]:
        return self._client.usage if self._client else ()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*(self._client.notices if self._client else ()), *self._notices)

    def cancel(self) -> None:
        if self._client:
            self._client.cancel()

    def beside(self, checks: Checks) -> dict[Target, Evidence]:
        """Runs the checks. The model's part starts from their first round, while they go deeper."""
        checks.start()
        try:
            early, amended = self._with_model(self._client, checks) if self._client else self._alone(checks)
            if self._pool.change.is_commit and self._triage.has_confirmed:
                checks.scheduler.stop()
            final = checks.finish()
        finally:
            checks.scheduler.stop()
        for target, evidence in final.items():
            if target in amended:
                final[target] = _rebased(amended[target], early[target], evidence)
            elif target.new.is_function and not self._is_blocked(target, evidence):
                final[target] = replace(evidence, notes=(*evidence.notes, NOT_ASKED_FOR))
        self._notices += keeping.remember(self._notebooks, final)
        return final

    def _alone(self, checks: Checks) -> tuple[Found, Found]:
        """Stored properties and mutants need no model."""
        if not any(map(self._has_work_without_model, checks.targets)):
            return {}, {}
        groups = {group.lead: group for group in self._groups(checks)}
        inquiries = {
            target: self._inquiry(checks, groups.get(target, TargetGroup(target)), None)
            for target in checks.targets
        }
        early, amended = _first_round(checks, None), {}
        for target, inquiry in inquiries.items():
            if inquiry and not self._is_blocked(target, early[target]):
                inquiry.begin(early[target], urgent=False)
                inquiry.follow_up(early)
                amended[target] = self._conclude(inquiry)
        for inquiry in filter(None, map(inquiries.get, list(amended))):
            for target in early.keys() & inquiry.subject.others:
                amended[target] = inquiry.credited(target, amended.get(target, early[target]))
        return early, amended

    def _groups(self, checks: Checks) -> list[TargetGroup]:
        has_tests = any(checks.tests_of(target).harness.files for target in checks.targets[:1])
        is_application = self._pool.sandbox.preload.has_database
        return subjects.choose(self._pool.change, is_application=is_application, has_tests=has_tests)

    def _inquiry(self, checks: Checks, subject: TargetGroup, client: Client | None) -> Inquiry | None:
        """None if there is no model to ask and no stored property to run."""
        if client or self._has_work_without_model(subject.lead):
            self._notebooks.append(Notebook(checks.tests_of(subject.lead), subject))
            return Inquiry(self._notebooks[-1], client, self._triage, self._deadline)
        return None

    def _has_work_without_model(self, target: Target) -> bool:
        is_measured = target.new.is_function and self._measuring
        return is_measured or bool(written.load(self._pool.store, target.new).properties)

    def _with_model(self, client: Client, checks: Checks) -> tuple[Found, Found]:
        pool = self._pool
        pool.sandbox.deadline = max(pool.sandbox.deadline, self._deadline + pool.config.overtime)
        asked = {group.lead: group for group in self._groups(checks) if group.lead in checks.targets}
        inquiries = {
            target: inquiry
            for target in dict.fromkeys([*asked, *checks.targets])
            if (
                inquiry := self._inquiry(
                    checks, asked.get(target, TargetGroup(target)), client if target in asked else None
                )
            )
        }
        asking = [inquiries[target] for target in asked]
        dispatcher = Dispatcher(
            asking,
            self._deadline,
            partial(self._end_early, checks, asking),
            is_capped=pool.config.max_tokens is not None,
        )
        threads = ThreadPoolExecutor(AT_ONCE if pool.config.max_tokens is None else 1)
        try:
            # With a long budget, the model must not be left with only its last seconds.
            budget = pool.config.budget
            reserve = max(SECONDS_TO_FOLLOW_UP, budget / 4, budget - SECONDS_FOR_THE_ENGINE)
            for target, evidence in checks.as_they_show(checks.targets[:MOST_WATCHED], reserve):
                self._react_to_evidence(target, evidence, inquiries, asking, dispatcher)
            early = _first_round(checks, reserve)
            found = dict(early)
            for target, evidence in early.items():
                self._react_to_evidence(target, evidence, inquiries, asking, dispatcher)
            live = sorted(
                (t for t, each in inquiries.items() if not each.is_abandoned),
                key=lambda t: (t not in asked, _weight(t, found[t])),
            )
            begun = {
                target: dispatcher.begin(inquiries[target], found[target], urgent=False) for target in live
            }
            followed = [threads.submit(_follow_up, inquiries[t], [*begun.values()], early) for t in live]
            # Every function gets the model before any time goes to mutants.
            concluded = {t: threads.submit(self._conclude, inquiries[t], *followed) for t in live}
            wait(begun.values(), self._deadline - SECONDS_TO_COMPARE - time.monotonic())
            is_open = not any(inquiries[target].has_counterexample for target in live)
            settled = self._settle_differences(client, found) if is_open else {}
            for target in inquiries.keys() - concluded.keys():
                found[target] = self._unseen(target, found[target], target in asked)
            found |= {target: each.result() for target, each in concluded.items()}
            for inquiry in (inquiries[target] for target in concluded):
                for target in found.keys() & inquiry.subject.others:
                    found[target] = inquiry.credited(target, found[target])
        finally:
            client.cancel()
            threads.shutdown(wait=False, cancel_futures=True)
            dispatcher.close(wait=False)
        dispatcher.close(wait=True)  # An abandoned inquiry may still be using the pool.
        return early, {
            target: replace(
                evidence, failures=tuple(settled.get(id(each), each) for each in evidence.failures)
            )
            for target, evidence in found.items()
        }

    def _end_early(self, checks: Checks, asking: Sequence[Inquiry]) -> None:
        """With a long budget the first round takes minutes, and a commit that is refused need not wait."""
        if self._pool.change.is_commit and self._pool.config.is_roomy and self._triage.has_confirmed:
            for inquiry in asking:
                inquiry.is_abandoned |= not inquiry.has_counterexample
            checks.scheduler.wait(Step.REACHING_TESTS, reserve=0)
            checks.scheduler.stop()

    def _react_to_evidence(
        self,
        target: Target,
        evidence: Evidence,
        inquiries: Mapping[Target, Inquiry],
        asking: list[Inquiry],
        dispatcher: Dispatcher,
    ) -> None:
        """Abandons an inquiry if the engine found a bug, and starts it early if the engine suspects one."""
        config = self._pool.config
        if self._is_blocked(target, evidence) and not config.dry_run:
            for inquiry in inquiries.values():
                inquiry.is_abandoned |= self._pool.change.is_commit or target in inquiry.subject.targets
        elif (
            differences.unexplained(self._pool.policy, target, evidence)
            or evidence.lines_wanted - evidence.lines_run
        ):
            for inquiry in (each for each in asking if target in each.subject.targets):
                dispatcher.begin(inquiry, evidence if target is inquiry.subject.lead else None, urgent=True)

    def _unseen(self, target: Target, evidence: Evidence, was_wanted: bool) -> Evidence:
        if self._is_blocked(target, evidence):
            return evidence
        notes = (f"{UNSEEN}: the change is blocked already.",) if was_wanted else ()
        return replace(evidence, cut_short=True, notes=(*evidence.notes, *notes))

    def _settle_differences(self, client: Client, found: Mapping[Target, Evidence]) -> dict[int, Failure]:
        """Each difference that the model has judged, by the id of the original failure."""
        if any(self._is_blocked(*each) for each in found.items()):
            return {}
        with suppress(Unavailable):
            if asked := differences.gather(self._pool.policy, found):
                pairs = differences.settle(self._pool, client, self._triage, asked, self._deadline)
                return {id(before): after for before, after in pairs}
        return {}

    def _is_blocked(self, target: Target, evidence: Evidence) -> bool:
        return any(self._pool.policy.blocks(target, failure) for failure in evidence.failures)

    def _conclude(self, inquiry: Inquiry, *awaited: Future[None]) -> Evidence:
        for each in awaited:
            each.result()
        target, evidence = (
            inquiry.subject.lead,
            inquiry.conclude(measuring=self._measuring or (self.active and inquiry.has_properties)),
        )
        function, minimum = target.new, self._pool.config.min_confidence
        if minimum is not None and evidence.confidence is not None and evidence.confidence < minimum:
            message = f"{function.qualname}: confidence {evidence.confidence:.2f} is below {minimum:g}."
            self._notices.append(
                Notice(message=f"{message} {evidence.notes[-1]}", path=function.path, line=function.line)
            )
            evidence = replace(evidence, cut_short=True)  # Or the cache would hide this from the next run.
        return evidence


def _first_round(checks: Checks, reserve: float | None) -> Found:
    """Whether the engine finishes is not known yet, and only the model's own lack of time is wanted back."""
    found = checks.first_round(reserve)
    return {target: replace(evidence, cut_short=False, undecided=None) for target, evidence in found.items()}


def _rebased(amended: Evidence, early: Evidence, final: Evidence) -> Evidence:
    """What the model made of the `early` evidence, with all that the engine has added since."""
    known = {(failure.kind, failure.call) for failure in early.failures}
    later = (failure for failure in final.failures if (failure.kind, failure.call) not in known)
    own = (result for result in amended.properties if result not in early.properties)
    return replace(
        final + amended,
        failures=(*amended.failures, *later),
        properties=tuple({result.name: result for result in (*own, *final.properties)}.values()),
        obstacle=None if early.obstacle and not amended.obstacle else final.obstacle,
        **{
            name: getattr(amended, name) or getattr(final, name)
            for name in ("seen_calls", "checks", "examples", "notes")
        },
    )


def _follow_up(inquiry: Inquiry, begun: Sequence[Future[None]], found: Found) -> None:
    """Every function has its first request before any has a second."""
    for each in begun:
        each.result()
    inquiry.follow_up(found)


def _weight(target: Target, evidence: Evidence) -> tuple[float, int, bool]:
    """How much is known: the share of changed lines run, the properties, an old version to compare."""
    reached = len(evidence.lines_run & evidence.lines_wanted) / max(1, len(evidence.lines_wanted))
    return reached, len(evidence.properties), target.old is not None
