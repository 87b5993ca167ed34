"""Runs recipes on the old and the new code at the same time."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from ..evidence import Definition, Target
from ..inputs.recipe import Node, program
from ..properties.base import Fault, Outcome, Trial
from ..sandbox import Worker, WorkerDied

STEPS = 40_000  # Calls and lines that one input may take. Seen inputs get more.
SEEN_STEPS = 300_000
STEPS_A_BATCH = 600_000
GRACE_SECONDS = 2.0


class Side:
    def __init__(self, worker: Worker, definition: Definition, deadline: float) -> None:
        self.worker, self.deadline = worker, deadline
        self.place = [definition.module, definition.qualname, definition.first_line, definition.last_line]
        self.work = 0  # Steps taken: a measure of time that is the same on every run.

    def send(self, programs: Sequence[str], options: dict[str, Any]) -> None:
        self.worker.send("run", target=self.place, programs=programs, **options)

    def collect(self, programs: Sequence[str], options: dict[str, Any]) -> list[Outcome]:
        """The outcomes of programs already sent. Fewer, if they are slow or time runs out."""
        outcomes: list[Outcome] = []
        fatal: dict[int, Outcome] = {}
        asked = len(programs)
        while True:
            try:
                answers = self.worker.receive(max(self.deadline - time.monotonic(), 0) + GRACE_SECONDS)
            except WorkerDied as death:
                if time.monotonic() > self.deadline:
                    return outcomes
                # The answers before the fatal one died with the worker, so those are asked for again.
                culprit = len(outcomes) + min(max(death.progress, 0), asked - 1)
                status = "timeout" if death.timed_out else "died"
                fatal[culprit] = Outcome(status, effect=death.how, lines=(), steps=SEEN_STEPS)
                answers = []
            outcomes += map(_outcome, answers)
            while len(outcomes) in fatal:
                outcomes.append(fatal.pop(len(outcomes)))
            work = sum(outcome.steps for outcome in outcomes)
            enough = work > STEPS_A_BATCH or time.monotonic() > self.deadline
            if len(outcomes) == len(programs) or (enough and not fatal):
                self.work += work
                return outcomes
            rest = programs[len(outcomes) : min(fatal, default=len(programs))]
            asked = len(rest)
            self.send(rest, options)


def _outcome(answer: dict[str, Any]) -> Outcome:
    if "fault" in answer:
        answer["fault"] = Fault(**answer["fault"])
    if "classes" in answer:
        answer["classes"] = {name: tuple(place) for name, place in answer["classes"].items()}
    return Outcome(**answer)


class Pair:
    def __init__(self, target: Target, new: Worker, old: Worker | None, deadline: float) -> None:
        self.new = Side(new, target.new, deadline)
        self.old = Side(old, target.old, deadline) if old and target.old else None
        self.sides = [self.new, self.old] if self.old else [self.new]
        self.count = 0

    @property
    def late(self) -> bool:
        return time.monotonic() > self.new.deadline

    @property
    def work(self) -> int:
        return sum(side.work for side in self.sides)

    def run(
        self, recipes: Sequence[Node], steps: int = STEPS, variation: int = 0, detail: bool = False
    ) -> list[Trial]:
        if not recipes:
            return []
        programs = [program(recipe) for recipe in recipes]
        options = {"steps": steps, "variation": variation, "detail": detail}
        for side in self.sides:
            side.send(programs, options)
        new, *old = [side.collect(programs, options) for side in self.sides]
        self.count += len(recipes)
        return list(map(Trial, recipes, new, old[0] if old else [None] * len(new)))
