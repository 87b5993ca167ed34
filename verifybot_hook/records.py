"""What a run reports. These records are public: add fields, with defaults, and never rename one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

ABSTRACT = "it is abstract"  # The one reason for a skip that is not the author's choice.


class Verdict(StrEnum):
    FAILED = "failed"
    REVIEW = "review"
    PASSED = "passed"
    UNVERIFIED = "unverified"
    SKIPPED = "skipped"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A concrete call that replays. `before` and `now` are display text, such as `raises KeyError`."""

    id: str
    kind: str
    blocking: bool
    call: str
    reproduce: str
    message: str = ""
    before: str | None = None
    now: str | None = None
    line: int | None = None
    note: str | None = None  # Why it is only advice.
    accepted: bool = False
    test: str | None = None  # `path::name`, if it comes from one of the project's tests.
    shown_under: str | None = None  # PATH::NAME of the function whose finding has the same cause.
    rule: str | None = None  # The name of the rule that decided whether it blocks.
    expected: bool = (
        False  # The change's own tests or docs expect this difference, so a commit only counts it.
    )
    way_in: str | None = None  # The route, command or public caller through which it shows, if it is known.


@dataclass(frozen=True, kw_only=True)
class PropertyResult:
    name: str
    held: bool
    inputs: int


@dataclass(frozen=True, kw_only=True)
class FunctionReport:
    """The verdict on a function, a class body, a file's top level (`<module>`) or a data file (`<data>`)."""

    path: str
    qualname: str
    line: int
    verdict: Verdict
    cached: bool = False
    reason: str | None = None
    properties: tuple[PropertyResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    changed_lines: int = 0
    changed_lines_run: int = 0
    lines_not_run: tuple[int, ...] = ()  # The first line of each changed statement that nothing ran.
    confidence: float | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Notice:
    """One line about the run, or about a line of the change, that no call can prove. It never blocks."""

    message: str
    path: str | None = None
    line: int | None = None
    gaming: bool = False  # It is a sign of a gamed check, which is for reviewers and coding agents.


@dataclass(frozen=True, kw_only=True)
class InterfaceChange:
    """`before` is None for what is added, and `now` for what is removed."""

    kind: str  # `route`, `command`, `option`, `column` or `signature`.
    name: str
    before: str | None = None
    now: str | None = None
    path: str | None = None


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What one model was asked in one phase: `test`, `review` or `fix`."""

    phase: str
    model: str
    requests: int
    tokens: int


@dataclass(frozen=True, kw_only=True)
class TestCount:
    """The project's own tests. Those that are known not to reach the change are in neither count."""

    run: int = 0
    left: int = 0


@dataclass(frozen=True, kw_only=True)
class Report:
    functions: tuple[FunctionReport, ...] = ()
    notices: tuple[Notice, ...] = ()
    usage: tuple[Usage, ...] = ()
    seconds: float = 0.0
    fail_on: str = "violation"
    shard: tuple[int, int] | None = None
    error: str | None = None
    base: str | None = None  # What committed changes were compared with.
    tests: TestCount = TestCount()
    unchecked: tuple[str, ...] = ()  # What else the time or a cap left out, such as `4 users of norm`.
    interface: tuple[InterfaceChange, ...] = ()
    left_to_other_shards: tuple[str, ...] = ()  # Test files.
    continues: bool = False  # The background check will go on with this commit. It is not written to JSON.

    @property
    def complete(self) -> bool:
        return self.error is None and not self.tests.left and not self.unchecked

    @property
    def blocks(self) -> bool:
        if self.fail_on == "never":
            return False
        stopping = {Verdict.FAILED, Verdict.UNVERIFIED} if self.fail_on == "unverified" else {Verdict.FAILED}
        return any(function.verdict in stopping for function in self.functions)


@dataclass(frozen=True)
class Started:
    functions: int


@dataclass(frozen=True)
class Checked:
    function: FunctionReport


@dataclass(frozen=True)
class Traced:
    """A step of the agent (THINK, ACT or OBSERVE, or SEND under `--dry-run`), or a variation (VARY)."""

    step: str
    text: str


@dataclass(frozen=True)
class Finished:
    report: Report


Event = Started | Checked | Traced | Finished
