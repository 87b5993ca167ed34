"""Private records that pass between the layers: what is tested, and what running it showed."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING, Any, Literal

from .records import PropertyResult

if TYPE_CHECKING:
    from .worker.protocol import Fault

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
    internal: bool = False  # A private module or `__all__` keeps it in, and no package passes it on.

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
        return self.internal or is_private(self.qualname)

    def line_in(self, fault: Fault | None) -> int | None:
        """The last of its own lines that an exception passed through."""
        ours = (line for path, line in reversed(fault.trace if fault else ()) if path == self.path)
        return next((line for line in ours if self.first_line <= line <= self.last_line), None)


def is_private(dotted: str) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in dotted.split("."))


@dataclass(frozen=True)
class StaleUse:
    """A line that looks as if it still uses a name in a way that the change has ended."""

    name: str  # Such as `Repo.get`.
    what: str  # Completes "which this change ...".
    line: int
    source: str  # The expression, as `ast.unparse` writes it.
    lookup: str = ""  # Source that fails in the user's module as the use would. Empty if unknown.
    is_unique: bool = False  # Nothing else in the project, or built in, has an attribute of this name.
    is_lead: bool = False  # Only a type checker says so, and a crash there may have another cause.

    def __str__(self) -> str:
        return f"{self.name}, which this change {self.what}"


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
    stale: tuple[StaleUse, ...] = ()

    @property
    def wanted(self) -> frozenset[int]:
        """A statement is known by the line on which it starts."""
        return frozenset(span.start for span in self.statements)

    def statements_among(self, lines: Set[int]) -> frozenset[int]:
        """Those of `wanted` that have a line among these."""
        return frozenset(span.start for span in self.statements if not lines.isdisjoint(span))

    @property
    def edited_text(self) -> str:
        rows = enumerate(self.new.source.split("\n"), self.new.first_line)
        return "\n".join(row for number, row in rows if number in self.changed_lines)

    @property
    def comes_first(self) -> bool:
        """An edited function, or one that may have been left behind."""
        return self.new.is_function and (not self.uses or bool(self.stale))

    @property
    def address(self) -> str:
        return f"{self.new.path}::{self.new.qualname}"


Kind = Literal[
    "assertion", "broken-test", "changed-effect", "changed-result", "changed-signature", "claim", "crash",
    "data-model", "entry-point", "example", "hang", "import", "leaked-state", "lost-guard", "migration",
    "model-property", "mutated-argument", "new-exception", "project-test", "return-type", "round-trip",
    "slower", "stale-use", "unawaited", "undefined-name",
]  # fmt: skip


class Trust(IntEnum):
    """How sure we are that a function is meant to accept an input."""

    GUESSED = 0
    VALID = 1
    SEEN = 2


class Ground(Enum):
    """The kind of expectation that a failure breaks."""

    PROMISE = auto()  # A test, an example, an annotation or an assertion.
    PROSE = auto()  # A sentence in the docstring.
    ALWAYS_WRONG = auto()
    NEW_CRASH = auto()  # The old code returned.
    REQUEST = auto()  # The old code answered it, or refused it.
    BROKEN_LAW = auto()
    MODEL = auto()
    CHANGE = auto()  # The old code's result.
    SUSPICION = auto()  # No stated expectation.


class Fact(Enum):
    """What running showed around a failure. `judge.questions` says what each means for the commit."""

    # Our surroundings.
    OLD_INTERPRETER = auto()  # It is older than `requires-python`.
    MAY_BE_INJECTED = auto()  # The project may put the undefined name among the built-ins.
    NOT_STARTED = auto()  # It needs an event loop, or does not fail once start-up code has run.
    OUT_OF_TIME = auto()  # Before the inputs next to this one were tried.
    OUR_START_UP = auto()  # We started the application, without the tests' fixtures.
    # The input and its neighbours.
    MADE_UP_STATE = auto()  # Its rows, its user or its arguments are ours.
    ALTERED_ROWS = auto()  # A test's rows were copied, removed or edited.
    ONE_FLAG_GUESSED = auto()  # All that we guessed is a Boolean column, which others may have to agree with.
    WORKS_NEARBY = auto()  # The new code answers the same request without its last edit.
    RULED_OUT = auto()  # By an annotation or a documented limit.
    MADE_UP = auto()  # It has a value that the project's tests and docs do not.
    LOOSELY_TYPED = auto()  # The function's annotations leave room for values that do not go together.
    NEW_KIND_OF_INPUT = auto()  # The old code lacks a part of it, such as a member of an enum.
    SHOWS_AN_ARGUMENT = auto()  # Its result is an argument, as the call left it.
    OLD_FAILS_NEARBY = auto()
    ELSEWHERE = auto()  # It runs no changed line of the function, or another edited function is behind it.
    GUARDED = auto()  # The line did not run, and stands under a `try` or a test of the platform.
    # The outcome.
    ONLY_REORDERED = auto()
    NOTHING_EXPOSED = (
        auto()
    )  # A new `return` answers the request that was refused, and shows and changes no row.
    # The change's own tests.
    TEST_EDITED = auto()  # The one that the failure comes from.
    SET_UP_EDITED = auto()  # A fixture or a helper that the failure's test ran.
    TEST_EXPECTS = auto()  # A new or edited test passes, and shows the same between the two versions.
    # Examples, sentences and laws.
    OLD_KEPT_IT = auto()  # On every input.
    NEVER_KEPT = auto()  # Not even on this input.
    WHOLE_DOCSTRING = auto()  # The sentence is all that the docstring says.
    STATEMENT_DELETED = auto()  # The broken example or sentence is one that the change deletes.
    # A model's words.
    NOT_CONFIRMED = auto()  # Its reviewer, or a call in the project's tests or docs, is against it.
    EXPLAINED = auto()  # It quotes words of the change that announce this difference.


@dataclass(frozen=True)
class AddedTest:
    """A function that works beside the project's test `host`, in its class and under its decorators."""

    host: str
    source: str

    @property
    def file(self) -> str:
        return self.host.partition("::")[0]

    @property
    def function(self) -> str:
        return self.source.partition("(")[0].split()[-1]

    @property
    def name(self) -> str:
        return f"{self.host.partition('[')[0].rpartition('::')[0]}::{self.function}"


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A counterexample for the judge. Those in `Evidence` have replayed in a fresh process."""

    kind: Kind
    ground: Ground
    trust: Trust
    message: str
    call: str
    reproduce: str = ""  # Once it is proved.
    before: str | None = None
    now: str | None = None
    line: int | None = None
    fault: Fault | None = None
    inherited: bool = False  # The old code fails in the same way.
    facts: frozenset[Fact] = frozenset()
    remark: str = ""  # Words for the one fact that needs them, such as the reviewer's.
    recipe: str = ""  # The input as source, to be stored and tried first next time.
    test: str | None = None  # The project's test that it comes from.
    shown_under: str | None = None  # The address of the target whose failure has the same cause.
    way_in: str | None = None  # The route or command that showed it.

    @property
    def added_test(self) -> AddedTest | None:
        """For a variation, and for a model's test that uses the project's fixtures."""
        is_whole = self.call.startswith(("def test", "async def test"))
        return AddedTest(self.test, self.call) if self.test and is_whole else None

    def knowing(self, *facts: Fact | Literal[False], remark: str = "") -> Failure:
        return replace(
            self, facts=self.facts.union(fact for fact in facts if fact), remark=remark or self.remark
        )


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that running one function showed."""

    failures: tuple[Failure, ...] = ()
    properties: tuple[PropertyResult, ...] = ()
    lines_wanted: frozenset[int] = frozenset()  # The changed lines that can run.
    lines_run: frozenset[int] = frozenset()
    obstacle: str | None = None  # Why nothing could be checked, and what to do about it.
    import_failed: bool = False  # The obstacle is that its module could not be imported for generated calls.
    imported_by_tests: bool = False  # By tests that pass.
    cut_short: bool = False  # By the budget or an outage, so a pass is not cached.
    seen_calls: tuple[str, ...] = ()  # Recipes, as source, from the project's tests and docs.
    checks: tuple[str, ...] = ()  # Stand-alone scripts that assert a property and pass on the new code.
    examples: tuple[str, ...] = ()  # The docstring's examples as scripts, whether they hold or not.
    added_tests: tuple[AddedTest, ...] = ()  # A model's tests with the project's fixtures, which pass.
    confidence: float | None = None
    notes: tuple[str, ...] = ()
    tests: int = 0  # The tests, variations and entry points that reach it and pass.
    is_untested: bool = False  # Those were all entry points, and none was a test of the project's.
    tests_left: bool = False  # There was no time for others that may run its remaining lines.
    # Why it cannot pass, whatever else held: a failure that had no time to be settled, or a fault of our own.
    undecided: str | None = None
    unsettled_advice: bool = False  # Something that could only be advice was seen, with no time to prove it.

    def __add__(self, other: Evidence) -> Evidence:
        """What both showed. Where only one value fits, as for an obstacle, this one's comes first."""

        def joined(mine: Any, theirs: Any) -> Any:
            return (
                mine + theirs
                if isinstance(mine, tuple)
                else mine | theirs
                if isinstance(mine, frozenset)
                else mine or theirs
            )

        return Evidence(**{name: joined(value, getattr(other, name)) for name, value in vars(self).items()})


def unsettled(failing: str) -> str:
    return f"{failing} fails, and the time ran out before that was settled; raise --budget"
