"""Sorts failing tests into old, flaky, caused by the sandbox, and caused by the change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...changes import Change, is_test_path
from ...evidence import Fact, Failure, Target, Trust
from ...execution import Side
from ...experiment import Case, Noise, Proof, Trial
from ...experiment.harness import Harness, on_both
from ...experiment.hosted import HostedRunner, run_tests, withheld
from ...worker.protocol import Need, Reach, TestResult, TestStatus, observed
from .blame import adds_cases, blame, is_edited
from .reach import Reaching

Suspect = tuple[TestResult, TestResult | None]  # A test's result now, and before if it had one.
COMPARED_AT_ONCE = 10
HANG_FACTOR, LEAST_HANG_SECONDS = 20, 1.0
LONGEST_TEST = 20  # Seconds. A reproducer must end soon, whatever the budget.


@dataclass
class TestRecord:
    """What the tests showed of one target."""

    passed: list[TestResult] = field(default_factory=list)
    failed: list[TestResult] = field(default_factory=list)  # They reach it, for whatever reason they fail.
    lines: set[int] = field(default_factory=set)
    is_imported: bool = False  # Its file, by tests that pass.
    failures: list[Failure] = field(default_factory=list)
    lacking: dict[str, Need] = field(default_factory=dict)  # Tests that fail on what the sandbox withholds.
    unsettled: list[str] = field(default_factory=list)  # Failing tests that there was no time to look into.

    def missed(self, target: Target) -> list[range]:
        """Its changed statements that no passing test has run."""
        return [span for span in target.statements if self.lines.isdisjoint(span)]


class Settler:
    """Its methods raise WorkerDied when even the overtime is up."""

    def __init__(
        self,
        harness: Harness,
        tested: Mapping[Target, TestRecord],
        reaching: Sequence[Reaching],
        edits: Collection[str],
        limit: float,
    ) -> None:
        self._harness, self._tested, self._reaching, self._edits = harness, tested, reaching, edits
        self._pool, self._limit = harness.pool, limit
        self.failed_before: set[str] = set()
        self.flaky: set[str] = set()
        self.with_failures: list[Target] = []
        self.too_slow: set[str] = set()  # They were stopped at their limit, and are not proved to hang.

    def hold(self, failing: Sequence[TestResult], loaded: Reach) -> None:
        """Their targets cannot pass until they are settled. `loaded` is what their file's import ran."""
        self.too_slow.update(result.name for result in failing if result.status is TestStatus.TIMED_OUT)
        for result in self._suspects(failing, loaded):
            self._tested[self._blamed(result, None, loaded)].unsettled.append(result.name)

    def _suspects(self, failing: Sequence[TestResult], loaded: Reach) -> list[TestResult]:
        """A test that is only slow, and was not seen to reach the change, is none."""
        return [
            result
            for result in failing
            if result.name not in self.too_slow or blame(result, None, loaded, self._reaching)
        ]

    def settle(self, failing: Sequence[TestResult], loaded: Reach) -> None:
        """`failing` are tests of one file, which are held already."""
        failing = self._suspects(failing, loaded)
        slow = [result for result in failing if result.name in self.too_slow]
        plain = [result for result in failing if result not in slow]
        waiting = sorted(plain, key=lambda result: is_edited(result, self._edits))
        while waiting := [result for result in waiting if self._wants_proof(result, loaded)]:
            compared, waiting = waiting[:COMPARED_AT_ONCE], waiting[COMPARED_AT_ONCE:]
            self._settle_some(compared, loaded, len(waiting), LONGEST_TEST)  # It may have failed early.
        for result in (result for result in failing if result in slow and self._wants_proof(result, loaded)):
            self._settle_some([result], loaded, 0, self._limit)
        self._strike(failing)

    def _settle_some(self, failing: Sequence[TestResult], loaded: Reach, others: int, limit: float) -> None:
        names = [result.name for result in failing]
        existed = names[0].partition("::")[0] in self._pool.tree("old").tracked
        # Many tests can fail at once for what an earlier one left behind. They pass in a new process.
        repeated = [result.name for result in failing[1:] if result.status is TestStatus.FAILED]
        asked = {"new": repeated, "old": names if existed else []}
        again, earlier = on_both(lambda side: self._run(side, asked[side], limit))
        suspects: dict[Target, list[Suspect]] = defaultdict(list)
        for result in failing:
            before = earlier.get(result.name)
            is_new_case = existed and not before and "[" in result.name
            if is_new_case and not adds_cases(self._edits) and not is_edited(result, self._edits):
                before = self._with_old_parameters(result.name, limit)
            target = self._blamed(result, before, loaded)
            if result.name in self.too_slow and not (
                before and before.passed and _hang_limit(before) <= limit
            ):
                pass  # It is slow on both sides.
            elif before and not before.passed:
                self.failed_before.add(result.name)
            elif again.get(result.name, result).passed:
                self.flaky.add(result.name)
            # A process remembers the variables that earlier tests read, so this one is asked again alone.
            elif _lack(result, before, self._pool.change) and (
                need := _lack(
                    self._run("new", [result.name], limit).get(result.name, result), before, self._pool.change
                )
            ):
                self._tested[target].lacking[result.name] = need
            elif before or is_new_case or is_edited(result, self._edits):
                suspects[target].append((result, before))
                continue
            self._strike([result])
        for target, pairs in suspects.items():
            for pair in pairs:
                if self._wants_proof(pair[0], loaded, target):
                    self._prove(target, pair, len(pairs) - 1 + others, limit)
                self._strike(pair[:1])

    def _strike(self, settled: Sequence[TestResult]) -> None:
        names = {result.name for result in settled}
        for tested in self._tested.values():
            tested.unsettled[:] = [name for name in tested.unsettled if name not in names]

    def _blamed(self, result: TestResult, before: TestResult | None, loaded: Reach) -> Target:
        """A test that passed before is broken by the change, even if it was not seen to reach it."""
        first = min(self._tested, key=lambda target: (bool(target.uses), target.new.is_function))
        return blame(result, before, loaded, self._reaching) or first

    def _wants_proof(self, result: TestResult, loaded: Reach, target: Target | None = None) -> bool:
        """One finding is enough for a target, unless it is advice and this test could block."""
        failures = self._tested[target or self._blamed(result, None, loaded)].failures
        only_advises = is_edited(result, self._edits) or self._pool.config.tests == "advise"
        return not failures or (not only_advises and Fact.TEST_EDITED in failures[0].facts)

    def _prove(self, target: Target, suspect: Suspect, others: int, limit: float) -> None:
        now, before = suspect
        edited = not before or is_edited(now, self._edits) or is_test_path(target.new.path)
        before = None if edited else before
        self._pool.announce(f"proving that {now.name} fails")
        # If the old test lacks this parameter, the reproducer runs the test with all that it has.
        host = now.name.partition("[")[0] if before and before.name != now.name else now.name
        case = Case("", host, Trust.SEEN, limit=(_hang_limit(before) if before else limit) + 1)
        trial = Trial(case, observed(now), observed(before) if before else None)
        runner = HostedRunner(
            self._harness, now.name, before.name if before else None, limit, self._pool.overtime()
        )
        if failure := Proof(self._harness, target, runner.deadline).of_trial(runner, trial, Noise()):
            self.too_slow.discard(now.name)
            more = f", and {others} more" if others else ""
            message = f"{'Breaks' if before else 'Fails'} the test {now.name}{more}."
            failure = replace(failure, message=message, test=now.name).knowing(edited and Fact.TEST_EDITED)
            self._tested[target].failures[:] = [failure]
            self.with_failures.append(target)
        else:
            self.flaky.add(now.name)

    def _run(self, side: Side, names: Sequence[str], limit: float) -> dict[str, TestResult]:
        return run_tests(self._harness, side, names, limit, self._pool.overtime()) if names else {}

    def _with_old_parameters(self, name: str, limit: float) -> TestResult | None:
        """How a test fared before it had this parameter: a failure if there was one, or else a pass."""
        results = self._run("old", [name.partition("[")[0]], limit).values()
        tests = [result for result in results if "::" in result.name]
        return min(tests, key=lambda result: (not result.failed, not result.passed), default=None)


def _hang_limit(before: TestResult) -> float:
    """A test that takes so much longer than it did is taken never to end."""
    return max(LEAST_HANG_SECONDS, HANG_FACTOR * before.seconds)


def _lack(now: TestResult, before: TestResult | None, change: Change) -> Need | None:
    """A file that the change itself removed is nothing that the sandbox withholds."""
    return None if now.fault and now.fault.need and change.lost_file(now.fault) else withheld(now, before)
