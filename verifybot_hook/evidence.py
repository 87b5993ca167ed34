"""Private records that pass between the layers: what is tested, and what running it showed."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from .records import PropertyResult

MODULE, DATA = "<module>", "<data>"


class Scope(Enum):
    FUNCTION = auto()
    CLASS = auto()
    MODULE = auto()
    DATA = auto()


@dataclass(frozen=True, kw_only=True)
class Definition:
    """One version of a function, or of a class body, module or data file.

    `path` is relative to the root, with forward slashes.
    """

    path: str
    module: str
    qualname: str
    line: int  # Of the `def`.
    first_line: int  # Of the first decorator.
    last_line: int
    source: str
    signature: str
    docstring: str
    ast_hash: str  # Normalised, with docstring and decorators.
    scope: Scope = Scope.FUNCTION

    @property
    def is_function(self) -> bool:
        return self.scope is Scope.FUNCTION

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def private(self) -> bool:
        return any(part.startswith("_") and not part.endswith("__") for part in self.qualname.split("."))


@dataclass(frozen=True, kw_only=True)
class Target:
    """What a change touches."""

    new: Definition
    old: Definition | None
    changed_lines: frozenset[int]  # In the new file; for an unchanged function, the lines that use `uses`.
    closure_hash: str  # Both versions, and all the project code that they depend on.
    uses: tuple[str, ...] = ()  # The changed constants and helpers that brought an unchanged function in.
    statements: tuple[range, ...] = ()  # The lines of each changed statement that can run.
    # Names whose meaning changed, or that guard a function as its decorators do. Tests of their users count.
    redefined: tuple[str, ...] = ()

    @property
    def wanted(self) -> frozenset[int]:
        """A statement is known by the line on which it starts."""
        return frozenset(span.start for span in self.statements)

    @property
    def address(self) -> str:
        return f"{self.new.path}::{self.new.qualname}"


class Trust(IntEnum):
    """How sure we are that a function is meant to accept an input."""

    GUESSED = 0
    VALID = 1
    SEEN = 2


class Ground(Enum):
    PROMISE = auto()
    ALWAYS_WRONG = auto()
    NEW_CRASH = auto()
    BROKEN_LAW = auto()
    MODEL = auto()
    CHANGE = auto()
    SUSPICION = auto()


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A counterexample that has replayed in a fresh process, before the judge weighs it."""

    kind: str
    ground: Ground
    trust: Trust
    message: str
    call: str
    reproduce: str
    before: str | None = None
    now: str | None = None
    line: int | None = None
    inherited: bool = False  # The old code fails in the same way.
    excuse: str | None = None  # A reason, in words, why it must not block.
    recipe: str = ""  # The input as source, to be stored and tried first next time.
    test: str | None = None  # The project's test that it comes from.
    shown_under: str | None = None  # The address of the target whose failure has the same cause.


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that running one function showed."""

    failures: tuple[Failure, ...] = ()
    properties: tuple[PropertyResult, ...] = ()
    lines_wanted: frozenset[int] = frozenset()  # The changed lines that can run.
    lines_run: frozenset[int] = frozenset()
    obstacle: str | None = None  # Why nothing could be checked, and what to do about it.
    cut_short: bool = False  # By the budget or an outage, so a pass is not cached.
    seen_calls: tuple[str, ...] = ()  # Recipes, as source, from the project's tests and docs.
    checks: tuple[str, ...] = ()  # Stand-alone scripts that assert a property and pass on the new code.
    examples: tuple[str, ...] = ()  # The docstring's examples as scripts, whether they hold or not.
    confidence: float | None = None
    notes: tuple[str, ...] = ()
    tests: int = 0  # The project's tests that reach it and pass.
    unsettled: bool = False  # There was a suspicion, and no time to prove it.
