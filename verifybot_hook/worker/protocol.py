"""The requests that a worker takes and the replies that it gives, as both ends know them.

A request's type parameter is its reply. Each travels as JSON, so a tuple arrives as a list.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar

if TYPE_CHECKING:
    from typing import dataclass_transform
else:  # It is new in Python 3.11, and only type checkers read it.

    def dataclass_transform(**_):
        return lambda kind: kind


Reply = TypeVar("Reply")
Line = tuple[str, int]  # A path from the project's root, and a line in it.
TAG = "\0"  # No attribute or field has this name.
HELPERS = "_verifybot_helpers"  # The name under which cases import `values.comparison`.
RESULT = "result"  # The name in which a case with no host leaves its value.
OUTPUT = "printed_text.getvalue()"  # The expression for what a case prints.
FILES = "files_in('.')"  # The expression for what it writes.
_KINDS: dict[str, type] = {}  # All that a message may hold, by name.


@dataclass_transform(field_specifiers=(field,))
class Record:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _KINDS[cls.__name__] = dataclass(cls)


class Request(Record, Generic[Reply]):
    pass


class Effect(Enum):
    """What tested code needed and did not get. Each value completes "it ...", with a cure if there is one."""

    NETWORK = "opens a network connection{}"
    PROCESS = "starts a process"
    SIGNAL = "signals another process"
    WRITE = "changes a file outside its scratch folder"
    READ = "reads a file outside the project"
    SECRET = "reads a file that may hold secrets"
    DATABASE = "needs a database; add a test that sets one up"
    INPUT = "asks for input"
    SYSTEM = "changes the machine's settings"
    VARIABLE = "needs the environment variable {}; give it a value in `env`, or name it in `pass-env`"
    PACKAGE = "needs the package {}; install it, or name the project's interpreter with --python"
    FILE = "needs a file or device that the sandbox lacks ({})"
    START_UP = "needs `{}`, which start-up code has not filled in; add a test that starts the program"
    DOUBLE = "needs more of a stub or fake than the test gives it"
    MEMORY = "runs out of memory"
    SCRATCH = "fills the scratch space"
    NAMESAKE = "has the name of another module, from {}; rename it"
    DEATH = "{}"
    SLOW_IMPORT = "did not finish in time; raise --budget, or move slow work out of the import"


class Need(Record):
    effect: Effect
    detail: str = ""

    def __str__(self) -> str:
        return self.effect.value.format(self.detail)


class Fault(Record):
    """An exception."""

    type: str
    bases: Sequence[str] = ()
    message: str = ""
    name: str | None = None  # The name, attribute or module that was not found.
    deliberate: bool = False
    is_slip: bool = False  # It is about a name or a call in the code, so no other data would have helped.
    from_input: bool = False  # Raised by the recipe's own code.
    recipe_line: int = 0  # In the program that the worker was sent.
    trace: Sequence[Line] = ()  # Project frames, outermost first.
    need: Need | None = None  # What the sandbox lacks, if that is the cause.
    unset: Sequence[str] = ()  # Unset variables that the project read, if None or "" may be the cause.

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type

    def is_named_in(self, prose: str) -> bool:
        names = set(self.bases) - {"Exception", "BaseException"}
        return not names.isdisjoint(re.findall(r"\w+", prose))


class Place(Record):
    """A function, in one version."""

    module: str
    path: str
    qualname: str
    first_line: int
    last_line: int


# Recipes.


class Loaded(Record):
    fault: Fault | None = None
    first: str | None = None  # A module that had to be imported before it, because of a cycle.
    cycle: Fault | None = None  # What importing it alone raised.
    started: bool = True  # False if the fault is that of the framework's start-up.


class Load(Request[Loaded]):
    module: str
    path: str
    alias: str | None = None
    startup: str = ""  # Source that starts the project's framework.


class Survey(TypedDict):
    statements: list[tuple[int, int, bool]]  # First line, last line before any block, and if it only raises.
    numbers: list[float]
    texts: list[str]
    patterns: list[str]
    keys: dict[str, list[dict[str, Any]]]
    decorators: list[str]
    inverses: list[tuple[str, str]]
    makes_functions: bool
    names: dict[str, str]


class TakeSurvey(Request[Survey | None]):
    module: str
    qualname: str
    line: int


class Undefined(Record):
    """A global name that a function reads and its module lacks."""

    name: str
    line: int
    is_guarded: bool  # By a `try`, or a test of the platform or version.


class FindUndefined(Request[list[Undefined]]):
    module: str
    lines: Sequence[int]  # Of its functions to look into.


class Describe(Request[dict[str, Any]]):
    """The reply is a catalogue entry, whose shapes are free-form."""

    module: str
    qualname: str


class Ending(Enum):
    RETURNED = "returned"
    RAISED = "raised"
    TIMEOUT = "timeout"
    WAITED = "waited"
    REFUSED = "refused"
    DIED = "died"


class Observation(Record):
    """What one case did on one side. Values are described as plain data, each under its expression."""

    ending: Ending
    seen: dict[str, Any] = field(default_factory=dict)  # What its steps gave, in order.
    effects: dict[str, Any] = field(default_factory=dict)  # Output, files, globals and rows at its end.
    stopped_at: str = ""  # The step that did not return.
    fault: Fault | None = None
    need: Need | None = None
    lines: Sequence[int] | None = None  # None if the function was never entered.
    unawaited: Sequence[Line] = ()
    queries: Mapping[str, int] = field(default_factory=dict)  # By step.
    steps: int = 0  # Calls and lines, where they are counted.
    used: str = ""  # `random` or `clock`, if it is known to have read one.
    shown: str = ""  # Its result, or the assertion that failed, for people.

    @property
    def returned(self) -> bool:
        return self.ending is Ending.RETURNED

    @property
    def ended(self) -> bool:
        return self.ending in (Ending.RETURNED, Ending.RAISED)

    @property
    def stalled(self) -> bool:
        return self.ending in (Ending.TIMEOUT, Ending.WAITED)

    @property
    def entered(self) -> bool:
        return self.lines is not None

    def finished(self, step: str) -> bool:
        """Of a step that ran several times, whether it did the last time."""
        parts = step, f"{step}.status_code", f"{step}.exit_code"
        return step != self.stopped_at and any(part in self.seen for part in parts)

    def status(self, step: str) -> int:
        """0 where there was no response."""
        return int(self.seen.get(f"{step}.status_code", 0))

    def succeeded(self, step: str) -> bool:
        return self.finished(step) and self.status(step) < 400 and not self.seen.get(f"{step}.exit_code")

    def ends_like(self, other: Observation) -> bool:
        if self.fault and other.fault:
            return self.fault.type in (other.fault.type, *other.fault.bases)
        return self.ending is other.ending

    def __str__(self) -> str:
        if self.stalled:
            return "never returns"
        return f"raises {self.fault}" if self.fault else str(self.need or self.shown or "returns")


class Outcome(Observation):
    """Of a case with no host. Its own fields steer the search."""

    state: dict[str, Any] = field(default_factory=dict)
    partial: bool = False  # Some of the value could not be read, so it may differ unseen.
    hidden: int = 0
    relayed: bool = False  # It was called by another function of the same name.
    left_state: bool = False  # It changed a mutable default, or a container of its module.
    wrap: str = ""
    novel: str = ""  # Whether something happened for the first time, `inside` the function or `around` it.
    constants: Sequence[str] = ()
    classes: dict[str, tuple[str, str]] = field(default_factory=dict)
    source: str | None = None

    def __post_init__(self) -> None:
        self.classes = {name: (module, kind) for name, (module, kind) in self.classes.items()}

    @property
    def value(self) -> Any:
        return self.seen.get(RESULT)


class RunRecipes(Request[list[Outcome]]):
    place: Place
    programs: Sequence[str]
    steps: int
    clock: int = 0  # Each is another time and seed.
    detail: bool = False


class Replayed(Record):
    entered: bool
    fault: Fault | None
    uses_folders: bool  # The working folder or the home folder.


class ReplayScript(Request[Replayed]):
    """With no `place`, the script starts a test runner."""

    script: str
    place: Place | None = None
    role: str = ""


# Hypothesis tests, and mutants.


class GivenTest(Record):
    """`code` is a module with this one test and all that it needs. `owner` is its class, if it has one."""

    name: str
    code: str
    owner: str = ""
    folders: Sequence[str] = ()  # More places, relative to the root, that it imports from.
    host: str = ""  # The project's test in whose place it runs.


class GivenAccount(Record):
    """The statement of a test that failed, and the last call of the function if that was watched."""

    call: str | None = None
    result: str | None = None
    error: str = "AssertionError"
    statement: str = ""
    variables: Sequence[str] = ()
    raised_by_project: bool = False  # Then even an AssertionError is a crash, and no check of the test's.


class GivenSearch(Record):
    """What one search showed. The counts are of inputs."""

    attempts: int = 0
    entered: int = 0  # They reached the function.
    checked: int = 0  # They reached the function and an assertion, and passed.
    failed: bool = False
    hangs: bool = False  # That is how it failed.
    arguments: str | None = None  # The smallest that failed, as source.
    fault: str | None = None  # What is wrong with the test itself.
    lacks_something: bool = False  # That fault is a need, such as a database, which a host may meet.
    starved: bool = False  # Hypothesis gave up, as nearly every input was filtered out.
    out_of_time: bool = False
    unprintable: bool = False  # Some arguments could not be written as source.
    in_test: bool = False  # It failed by an error in its own code, which the change may still have caused.
    account: GivenAccount = field(default_factory=GivenAccount)  # Only in a host.
    places: Sequence[str] = ()  # Those that it entered in a host: on the failing input, if there is one.
    samples: list[str] = field(default_factory=list)  # Arguments that passed, as source.
    # The lines of each passing input that ran one which no such input had run before, by its arguments.
    sample_lines: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    imports: Sequence[str] = ()  # What the arguments need.
    lines: dict[str, list[int]] = field(default_factory=dict)
    examples: int = 0
    seed: int = 0


class RunGiven(Request[GivenSearch]):
    """Searches for `seconds` of processor time, or `patience` seconds on the clock."""

    test: GivenTest
    source: str  # A function to run in place of the test's host. The test itself then only draws.
    places: Sequence[Place]  # It must enter one of these, if there are any.
    hypothesis_path: Sequence[str]
    examples: int
    seed: int
    seconds: float
    patience: float


class ExplainGiven(Request[GivenAccount]):
    script: str
    place: Place


class ContradictGiven(Request[str | None]):
    test: GivenTest
    place: Place
    hypothesis_path: Sequence[str]
    seen_calls: Sequence[str]


class SwapCode(Request[bool]):
    text: str
    place: Place


class CheckPasses(Request[bool]):
    script: str
    seconds: float


# The project's tests.


# We say which comparison failed, choose the order, and import packages before pytest could rewrite them.
PYTEST_OPTIONS = (
    "-q",
    "--tb=native",
    "--assert=plain",
    "-pno:randomly",
    "-Wignore::pytest.PytestAssertRewriteWarning",
)


class RunnerKind(Enum):
    PYTEST = "pytest"
    DJANGO = "manage.py test"
    UNITTEST = "unittest"


class Runner(Record):
    """How a project runs its tests. `folder` is where it does, from the root."""

    kind: RunnerKind
    folder: str = ""
    options: Sequence[str] = ()
    serialized_rollback: bool = False  # Some test may ask Django for that, which takes time to prepare.


class TestStatus(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # Also one that is expected to fail.
    TIMED_OUT = "timed out"


class Reach(Record):
    """What ran of the project."""

    entered: Sequence[str] = ()  # PATH::NAME, in the order of first entry.
    opened: Sequence[str] = ()
    lines: Mapping[str, Sequence[int]] = field(default_factory=dict)  # In the watched spans.
    queries: int = 0
    spawned: bool = False  # It started a process, whose reach is unknown.
    branches: Sequence[str] = ()  # PATH::NAME#HASH, as `branches.branches_of` names them.


class TestResult(Record):
    """Of a test, a script, or a file's import. A test's name is `path::name`, as pytest writes it."""

    name: str
    status: TestStatus
    fault: Fault | None = None
    comparison: str = ""  # The assertion that failed, with its values.
    seconds: float = 0.0
    reach: Reach = field(default_factory=Reach)
    needs: Sequence[Need] = ()  # What confinement refused it.
    unset: Sequence[str] = ()  # Unset variables that the project has read.
    unawaited: Sequence[Line] = ()  # Where a coroutine was dropped.

    @property
    def passed(self) -> bool:
        return self.status is TestStatus.PASSED

    @property
    def failed(self) -> bool:
        return self.status in (TestStatus.FAILED, TestStatus.TIMED_OUT)

    @property
    def trace(self) -> Sequence[Line]:
        return self.fault.trace if self.fault else ()

    @property
    def error(self) -> str:
        if self.status is TestStatus.TIMED_OUT:
            return "it does not finish"
        return f"it {self.fault.need}" if self.fault and self.fault.need else str(self.fault or "")


def bare_name(test: str) -> str:
    """That of its function."""
    return test.partition("[")[0].rpartition("::")[2]


class Opened(Record):
    fault: Fault | None = None
    can_fork: bool = True  # A fork would lose the threads that start-up began.
    seconds: float = 0.0
    options: Sequence[str] = ()  # What pytest needs, beyond the runner's own, to start as it did here.


class OpenTests(Request[Opened]):
    """Starts the runner. `files` are all that may be run later."""

    runner: Runner
    files: Sequence[str]
    spans: Mapping[str, Sequence[tuple[int, int]]] | None  # The lines to watch. None is all of the project.
    role: str  # Tells this worker's test databases from the others'.
    extra_path: Sequence[str] = ()
    recording: bool = False
    written: Mapping[str, str] = field(default_factory=dict)  # Test files to add to the project's copy.


class FileRun(Record):
    loading: TestResult  # Its reach is that of all start-up and imports so far.
    names: Sequence[str] = ()  # Of all the file's tests.
    results: Sequence[TestResult] = ()
    imported: Sequence[str] = ()  # Those of the watched files that have been imported by now.


class RunTests(Request[FileRun]):
    """No test starts after `patience` seconds, and each is stopped after `limit`.

    Among `names`, a file and a bare name stand for every test of that function.
    """

    file: str
    names: Sequence[str] | None
    patience: float
    limit: float
    explain: bool = False
    until_failure: bool = False


class CloseTests(Request[list[str]]):
    """Tears down fixtures and test databases. The reply is the project's modules that were imported."""


class StepKind(Enum):
    CALL = "call"
    REQUEST = "request"
    COMMAND = "command"


class OfferKind(Enum):
    FEWER_ROWS = "fewer rows"
    MORE_ROWS = "more rows"
    MANY_ROWS = "many rows"
    ROW_ORDER = "row order"
    FIELD = "field"
    OWNER = "owner"
    PRIVATE_ROWS = "private rows"  # They are marked so, and nobody is logged in.
    USER = "user"
    LINKED_FILE = "linked file"
    LOST_CONTENT = "lost content"  # A file is empty, or missing.
    # The statements of these two are a context manager, to put around the main step.
    SETTING = "setting"
    DEFAULT_SETTING = "default setting"


class Offer(Record):
    """Statements that put a test's surroundings in another state that a framework says is possible."""

    kind: OfferKind
    label: str  # Completes "with ...".
    statements: str
    words: Sequence[str] = ()  # The models, fields and values that it is about.
    legitimate: bool = True  # False where it may break a rule that only the project's code knows.
    is_flag: bool = False  # It sets a Boolean column.


class Route(Record):
    """A URL and its method, or a command line. Each parameter has values to try, an ordinary one first."""

    handlers: Sequence[str]  # Names of the function or class that answers.
    method: str
    path: str
    query: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # For a command, its options.
    body: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # For a command, its arguments.
    required: Sequence[str] = ()
    body_keyword: str = "data"
    pattern: str = ""  # As the project declares it, with no parameter filled in.
    file: str = ""  # The project's, that holds the handler.
    is_for_staff: bool = False
    leading: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # Options that come before a command.

    @property
    def title(self) -> str:
        if self.method != "invoke":
            return f"{self.method.upper()} {self.pattern}"
        return f"command {self.pattern or ' '.join(self.handlers)}".strip()


class Scenario(Record):
    """A test without its assertions, in which each step that runs the project gives its result a name."""

    test: str
    source: str
    steps: Mapping[str, StepKind]
    act: str  # The step that matters most to the change.
    constants: dict[str, str] = field(default_factory=dict)  # Names that hold plain data, as source.
    classes: list[str] = field(default_factory=list)  # The project's classes that it calls.
    names: Sequence[str] = ()  # All that it could use: globals, fixtures and attributes of `self`.
    fixtures: Sequence[str] = ()  # Those that it has through others, and so must ask for to name.
    offers: Sequence[Offer] = ()
    routes: Sequence[Route] = ()
    texts: Sequence[str] = ()  # Values in its rows.
    views: list[str] = field(default_factory=list)  # Expressions that show its effects.
    imports: Mapping[str, str] = field(default_factory=dict)  # A name that those use, and its statement.
    counting: str = ""  # Statements after which `len(queries)` counts queries.
    start_up: str = ""  # A `with` line that runs the application's start-up code, if the test does not.
    adapter_errors: Sequence[str] = ()  # Tracebacks.
    status: int = 0  # Of the main step's response, when the test ran as it is.


class Study(Request[Scenario | None]):
    test: str
    limit: float
    settings: Sequence[str] = ()  # Those that the change reads, as `module:object.name` or `module:[name]`.


class Listing(Record):
    result: TestResult
    routes: Sequence[Route] = ()


class ListRoutes(Request[Listing]):
    """Those that the test's client could request, as the test ends."""

    test: str
    limit: float


class Inspected(Record):
    result: TestResult
    problems: Mapping[str, str] = field(default_factory=dict)


class Inspect(Request[Inspected]):
    """Calls a function of one of our own test files."""

    file: str
    function: str
    limit: float


class Observed(Observation):
    """Of a case with a host."""

    result: TestResult = field(default_factory=lambda: TestResult("", TestStatus.SKIPPED))


ENDINGS = {
    TestStatus.PASSED: Ending.RETURNED,
    TestStatus.FAILED: Ending.RAISED,
    TestStatus.TIMED_OUT: Ending.TIMEOUT,
    TestStatus.SKIPPED: Ending.REFUSED,
}


def observed(result: TestResult) -> Observed:
    lines = [line for watched in result.reach.lines.values() for line in watched]
    return Observed(
        ENDINGS[result.status],
        fault=result.fault,
        lines=None if result.status is TestStatus.SKIPPED else lines,
        unawaited=result.unawaited,
        shown=result.comparison,
        result=result,
    )


class RunVariations(Request[list[Observed]]):
    """`sources` are versions of the scenario's function."""

    test: str
    sources: Sequence[str]
    steps: Sequence[str]
    views: Sequence[str]
    imports: Mapping[str, str]
    limit: float
    patience: float
    moment: float  # What the clock says as each begins.
    seed: int


class RecordedCall(Record):
    source: str
    test: str | None = None
    test_passed: bool = True
    raised: bool = True
    inner: bool = False  # The test's step could not be recorded, so this is the function's own call.


class Recording(Record):
    calls: Sequence[RecordedCall] = ()
    objects: Sequence[str] = ()  # Recipes that end in an instance of the function's class.


class RecordTests(Request[list[Recording]]):
    places: Sequence[Place]
    tests: Sequence[str]  # Files or single tests, the most relevant first.
    seconds: float


class Cases(Record):
    """What a repair is tried on."""

    scripts: Mapping[str, str]
    tests: Sequence[str]  # Files or single tests.
    startup: str = ""
    modules: Sequence[str] = ()  # Imported first, so that no case is timed for it.


class RunCases(Request[list[TestResult]]):
    cases: Cases
    names: Sequence[str] | None
    fatal: Sequence[int]  # Positions of those that are known to end the process.
    seconds: float
    patience: float


class EditScore(Record):
    fixed: int = 0  # Goals that pass, where no other case fails.
    extra: int = 0  # Other cases that failed, or could not be collected, and now pass.
    outputs: Sequence[str] | None = None  # For each input, if every goal passes.


class ScreenEdits(Request[list[EditScore]]):
    """`wanted` (failing) and `kept` map cases to their time limits."""

    cases: Cases
    place: Place | None
    texts: Sequence[str]
    wanted: Mapping[str, float]
    kept: Mapping[str, float]
    settled: Sequence[str]
    inputs: Sequence[str]


def _tagged(value: object) -> dict[str, Any]:
    if isinstance(value, Record):
        kind = type(value)
        sent = {name: part for name, part in vars(value).items() if part is not getattr(kind, name, TAG)}
        return {TAG: type(value).__name__, **sent}
    if isinstance(value, Enum):
        return {TAG: type(value).__name__, "value": value.value}
    raise TypeError(f"a {type(value).__name__} cannot be sent")


def _untagged(fields: dict[str, Any]) -> object:
    if TAG not in fields:
        return fields
    return _KINDS[fields.pop(TAG)](**fields)


_KINDS |= {name: kind for name, kind in globals().items() if isinstance(kind, type(Enum))}
# Bound now, because tested code may patch the json module.
encode = json.JSONEncoder(default=_tagged, separators=(",", ":")).encode
decode = json.JSONDecoder(object_hook=_untagged).decode
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)  # What `decode` may raise.
