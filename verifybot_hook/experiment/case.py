"""What a generator proposes, what running it showed, and what looks wrong in that."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

from ..evidence import Fact, Failure, Ground, Kind, Trust
from ..worker.protocol import RESULT, Fault, Observation, StepKind

ONE_CALL = {RESULT: StepKind.CALL}
BUILT_IN = "test_verifybot_"  # The names of our own test files are this and a number.


def is_built_in(test: str) -> bool:
    return re.match(rf"{BUILT_IN}\d+\.py", test) is not None


class Aspect(Enum):
    """How a case departs from the test that it was made from. It decides which symptoms are looked for."""

    REQUEST = auto()  # What any client could send. A crash blocks even in a new route.
    VALUE = auto()  # A literal that we made up. A library may be right to reject it.
    STATE = auto()  # Rows, settings, files or steps.
    GROWTH = auto()  # Many more rows. Queries are counted against the run without them.
    OWNER = auto()  # Rows now belong to another owner. Seeing them is a lost guard.
    PRIVACY = auto()  # Rows are now marked as private. If a visitor sees them, that is a lost guard.
    USER = auto()  # Another user, or none. A refusal or a redirect to log in that ends is a lost guard.


@dataclass(frozen=True)
class Symptom:
    """Something wrong, or changed. Equal symptoms are one finding."""

    kind: Kind
    ground: Ground
    detail: object = None  # What tells it from others of its kind, such as where an exception was raised.
    message: str = field(default="", compare=False)
    step: str = field(default="", compare=False)  # Where it shows. Empty if only the whole case shows it.
    # Source that fails while the fault is there. STEP stands for that step, and SET_UP for all before it.
    check: str = field(default="SET_UP\nSTEP", compare=False)
    before: str | None = field(default=None, compare=False)
    now: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    fault: Fault | None = field(default=None, compare=False)
    facts: frozenset[Fact] = field(default=frozenset(), compare=False)

    def failure(self, case: Case) -> Failure:
        """As the judge would see it. It has no reproducer until it is proved."""
        return Failure(
            kind=self.kind,
            ground=self.ground,
            trust=case.trust,
            message=f"{self.message} Seen in {case.label}." if case.label else self.message,
            call=case.shown or case.source,
            before=self.before,
            now=self.now,
            line=self.line,
            fault=self.fault,
            facts=self.facts | case.facts | ({Fact.OUR_START_UP} if case.has_built_in_host else set()),
            test=None if case.has_built_in_host else case.host,
        )


@dataclass(frozen=True, slots=True)
class Case:
    """Source to run on both versions.

    With no `host`, it is a few statements that leave a value in `result`. With one, it is a function that
    takes the place of that test of the project's, and gets its fixtures. With no source, the host runs
    as it is.
    """

    source: str
    host: str | None = None
    trust: Trust = Trust.VALID
    shown: str = ""  # What to show people, if not the source.
    promise: Symptom | None = None  # What is broken if it fails. Without one, the versions are compared.
    facts: frozenset[Fact] = frozenset()
    limit: float = 0  # If it is expected to hang, the seconds after which its reproducer gives up.
    # The rest is for a case with a host.
    label: str = ""  # Completes "Seen in ...".
    steps: Mapping[str, StepKind] = field(default_factory=ONE_CALL.copy)  # Names whose values are observed.
    act: str = RESULT  # The step that matters most to the change.
    aspects: Sequence[Aspect] = ()  # One for each edit, in order.
    views: Sequence[str] = ()  # Expressions that show its effects.
    imports: Mapping[str, str] = field(default_factory=dict)  # A name that those use, and its statement.
    fixtures: Sequence[str] = ()  # Those that the views may name.
    counting: str = ""  # Statements after which `len(queries)` counts queries.

    @property
    def is_own_test(self) -> bool:
        return not self.source

    @property
    def has_built_in_host(self) -> bool:
        return is_built_in(self.host or "")


@dataclass
class Trial:
    """One case on both versions. `parent` is the same case without its last edit."""

    case: Case
    new: Observation
    old: Observation | None
    parent: Trial | None = field(default=None, kw_only=True)


class Runner(Protocol):
    def repeat(self, case: Case, clock: int = 0) -> Trial:
        """Each `clock` is another time and seed. Raises WorkerDied when time is up."""
