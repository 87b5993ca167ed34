"""Runs Hypothesis tests of one function in a worker, and confirms what they find."""

from __future__ import annotations

import ast
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from ..evidence import Definition, Target
from ..sandbox import WorkerDied, WorkerError
from .given_source import GivenTest, plain_script, seeded_script, steps

if TYPE_CHECKING:
    from . import Lab

Side = Literal["new", "old"]
EXAMPLES = 100
SEARCH_SECONDS = 1.5
LONGEST_SEARCH_SECONDS = 8.0
GRACE_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What one search showed. The counts are of inputs."""

    attempts: int = 0
    entered: int = 0  # They reached the function.
    checked: int = 0  # They reached the function and an assertion, and passed.
    failed: bool = False
    arguments: str | None = None  # The smallest that failed, as source.
    fault: str | None = None  # What is wrong with the test itself.
    starved: bool = False  # Hypothesis gave up, as nearly every input was filtered out.
    out_of_time: bool = False
    unprintable: bool = False  # Some arguments could not be written as source.
    samples: Sequence[str] = ()  # Arguments that passed, as source.
    imports: Sequence[str] = ()  # What the arguments need.
    lines: Sequence[int] = ()
    examples: int = EXAMPLES
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """A failure that has replayed in a fresh process."""

    reproduce: str
    call: str  # The last call of the function before the failure, or the steps that lead to it.
    statement: str
    error: str
    variables: Sequence[str] = ()
    now: str | None = None
    before: str | None = None
    inherited: bool = False  # The old code fails on the same input.

    def __str__(self) -> str:
        outcome = "fails" if self.error.startswith("AssertionError") else f"raises {self.error}"
        return f"`{self.statement}` {outcome}" + (f" with {', '.join(self.variables)}" * bool(self.variables))


def place_of(function: Definition) -> dict[str, Any]:
    return {name: getattr(function, name) for name in ("module", "qualname", "first_line", "last_line")}


def search(
    lab: Lab,
    target: Target,
    tests: Sequence[GivenTest],
    deadline: float,
    *,
    side: Side = "new",
    examples: int = EXAMPLES,
    seed: int = 0,
) -> list[Trial]:
    """One trial for each test. They share a fork, as importing Hypothesis costs more than a search."""
    if time.monotonic() >= deadline:
        return [Trial(out_of_time=True) for _ in tests]
    trials = []
    allowance = min(max(SEARCH_SECONDS, lab.config.budget / 20), LONGEST_SEARCH_SECONDS)
    settings = {"hypothesis_path": lab.hypothesis_path(target), "examples": examples, "seed": seed}
    with lab.worker(target, side) as worker:
        for test in tests:
            left = deadline - time.monotonic()
            try:
                answer: dict[str, Any] = {"out_of_time": True}
                if left > 0:
                    answer = worker.request(
                        "run_given",
                        min(left + GRACE_SECONDS, allowance * 10),
                        test=asdict(test),
                        place=place_of(_on(target, side)),
                        seconds=allowance,
                        patience=min(left / 2, allowance * 8),
                        **settings,
                    )
                trials.append(Trial(**answer, examples=examples, seed=seed))
            except WorkerDied as death:
                late = time.monotonic() > deadline
                trials.append(Trial(out_of_time=True) if late else Trial(fault=f"its process {death.how}"))
            except WorkerError as error:
                trials.append(Trial(fault=str(error).strip().rpartition("\n")[2]))
    return trials


def confirm(lab: Lab, target: Target, test: GivenTest, trial: Trial) -> Counterexample | None:
    """A failed trial as a counterexample, if its script fails in a fresh process too."""
    script = None if trial.arguments is None else plain_script(test, [trial.arguments], trial.imports)
    script = script or seeded_script(test, trial.examples, trial.seed)
    replay = lab.replay(target, script, "new")
    if replay.timed_out or not (replay.failed and replay.entered):
        return None
    now = _ask(lab, target, "new", "explain_given", script=script) or {}
    before: dict[str, Any] = {}
    inherited = False
    if target.old:
        replay = lab.replay(target, script, "old")
        inherited = replay.failed and replay.entered
        before = _ask(lab, target, "old", "explain_given", script=script) or {}
    differs = before.get("call") == now.get("call") and before.get("result") != now.get("result")
    statement = now.get("statement", test.name)
    if trial.arguments is not None and not _is_source(now.get("call")):
        # One call says little if an object had to be built for it.
        now |= {"call": steps(test, trial.arguments, statement), "result": None}
        differs = False
    return Counterexample(
        reproduce=script,
        call=now.get("call") or test.name,
        statement=statement,
        error=now.get("error", "AssertionError"),
        variables=now.get("variables", ()),
        now=now.get("result"),
        before=before.get("result") if differs else None,
        inherited=inherited,
    )


def as_check(test: GivenTest, trial: Trial) -> str | None:
    """The test on the inputs that it passed, as a stand-alone script."""
    return plain_script(test, trial.samples, trial.imports) if trial.samples else None


def contradicting_call(lab: Lab, target: Target, test: GivenTest, seen_calls: Sequence[str]) -> str | None:
    """A call from the project's own tests or docs on which `test` fails, on the old code if there is any."""
    if not seen_calls:
        return None
    arguments = {"test": asdict(test), "hypothesis_path": lab.hypothesis_path(target)}
    side: Side = "old" if target.old else "new"
    call: str | None = _ask(lab, target, side, "contradict_given", seen_calls=seen_calls[:20], **arguments)
    return call


def _is_source(text: str | None) -> bool:
    try:
        ast.parse(text or "", mode="eval")
    except (SyntaxError, ValueError):
        return False
    return True


def _on(target: Target, side: Side) -> Definition:
    return target.old if side == "old" and target.old else target.new


def _ask(lab: Lab, target: Target, side: Side, operation: str, **arguments: Any) -> Any:
    """The worker's answer, or None if it could not give one."""
    try:
        with lab.worker(target, side) as worker:
            return worker.request(operation, 10, place=place_of(_on(target, side)), **arguments)
    except (WorkerDied, WorkerError):
        return None
