"""The five questions. A failure blocks unless one of these rules gives a reason to answer no."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ..changes import Change
from ..evidence import Fact, Failure, Ground, Target, Trust, unsettled
from . import domain, intent


class Ruling(IntEnum):
    """Where several rules apply, the first of these decides."""

    DROPPED = 0  # It is no finding at all.
    NOT_RUN = 1  # It may not show on the user's machine, so its function is NOT RUN.
    COUNTED = 2
    ADVICE = 3
    UNSETTLED = 4  # Its function is NOT RUN, and the finding is kept.
    BLOCKS = 5


class Hearing(NamedTuple):
    change: Change
    target: Target
    failure: Failure
    holds_to_behaviour: bool  # The change is declared to alter none.
    tests_only_advise: bool

    def has(self, fact: Fact) -> bool:
        return fact in self.failure.facts

    def breaks(self, *grounds: Ground) -> bool:
        return self.failure.ground in grounds

    @property
    def is_made_up_crash(self) -> bool:
        return (
            self.failure.kind == "crash"
            and self.breaks(Ground.NEW_CRASH, Ground.PROMISE)
            and self.has(Fact.MADE_UP)
        )

    @property
    def is_inferred(self) -> bool:
        """No test or annotation states what it breaks, so an edit elsewhere in the change can announce it."""
        return (
            self.breaks(Ground.NEW_CRASH, Ground.BROKEN_LAW, Ground.PROSE)
            or self.failure.kind == "lost-guard"
        )

    @property
    def merely_differs(self) -> bool:
        return self.breaks(Ground.CHANGE) and not self.holds_to_behaviour


@dataclass(frozen=True)
class Rule:
    name: str
    ruling: Ruling
    reason: str = ""  # For the user, with {remark}, {under}, {call} and {error} filled in.
    applies: Callable[[Hearing], object] = bool

    @property
    def blocks(self) -> bool:
        return self.ruling is Ruling.BLOCKS

    def reason_for(self, failure: Failure) -> str:
        call = failure.added_test.function if failure.added_test else failure.call
        error = failure.fault and failure.fault.type
        return self.reason.format(remark=failure.remark, under=failure.shown_under, call=call, error=error)


def _is_written_for(at: Hearing) -> bool:
    """A statement whose only point is to remember or to store is no slip."""
    match at.failure.kind:
        case "leaked-state":
            return "called again" in at.failure.message and domain.gains_a_memory(at.change, at.target)
        case "mutated-argument":
            # If the old code did not take this call, it has an option such as `inplace=True`.
            is_new_usage = at.target.old is not None and at.has(Fact.NEVER_KEPT)
            return is_new_usage or domain.stores_in_an_argument(at.target)
    return False


DROPPED, NOT_RUN, COUNTED, ADVICE = Ruling.DROPPED, Ruling.NOT_RUN, Ruling.COUNTED, Ruling.ADVICE

DOES_IT_REPLAY = (
    Rule(
        "old-interpreter",
        NOT_RUN,
        "{remark}; name a newer interpreter with --python",
        lambda at: at.has(Fact.OLD_INTERPRETER),
    ),
    Rule(
        "injected-name",
        NOT_RUN,
        "it needs `{remark}`, which start-up code may install; add a test that starts the program",
        lambda at: at.has(Fact.MAY_BE_INJECTED),
    ),
    Rule("out-of-time", Ruling.UNSETTLED, unsettled("{call}"), lambda at: at.has(Fact.OUT_OF_TIME)),
)
IS_IT_NEW = (
    Rule(
        "not-its-own",
        DROPPED,
        "",
        lambda at: at.has(Fact.ELSEWHERE) or (at.target.uses and at.failure.inherited),
    ),
    Rule("same-cause", ADVICE, "see {under}", lambda at: at.failure.shown_under),
    Rule("inherited", ADVICE, "the old code did this too", lambda at: at.failure.inherited),
    Rule(
        "fails-nearby",
        ADVICE,
        "the old code fails on inputs like this one too",
        lambda at: at.has(Fact.OLD_FAILS_NEARBY),
    ),
)
DOES_IT_BREAK_AN_EXPECTATION = (
    Rule(
        "ordinary-refusal",
        DROPPED,
        "",
        lambda at: (
            at.breaks(Ground.SUSPICION)
            and at.failure.kind == "crash"
            and domain.is_ordinary_refusal(at.target, at.failure)
        ),
    ),
    Rule("set-order", DROPPED, "", lambda at: at.has(Fact.ONLY_REORDERED) and domain.built_a_set(at.target)),
    Rule(
        "tests-advise",
        ADVICE,
        'the `tests` setting is "advise"',
        lambda at: at.tests_only_advise and at.failure.test and not at.breaks(Ground.MODEL),
    ),
    Rule("difference", ADVICE, "", lambda at: at.merely_differs),
    Rule("suspicion", ADVICE, "", lambda at: at.breaks(Ground.SUSPICION)),
    Rule(
        "prose",
        ADVICE,
        "the docstring may mean something else",
        lambda at: at.breaks(Ground.PROSE) and not (at.has(Fact.OLD_KEPT_IT) or at.has(Fact.WHOLE_DOCSTRING)),
    ),
    Rule(
        "loose-promise",
        ADVICE,
        "it has never held, and may not be meant to the letter",
        lambda at: at.has(Fact.NEVER_KEPT) and domain.is_loosely_stated(at.target, at.failure),
    ),
    Rule(
        "harmless-answer",
        ADVICE,
        "it shows no data and changes no row",
        lambda at: at.has(Fact.NOTHING_EXPOSED),
    ),
    Rule("not-confirmed", ADVICE, "{remark}", lambda at: at.has(Fact.NOT_CONFIRMED)),
)
IS_THE_INPUT_IN_THE_DOMAIN = (
    Rule("ruled-out", DROPPED, "", lambda at: at.has(Fact.RULED_OUT) and not at.breaks(Ground.ALWAYS_WRONG)),
    Rule("after-close", DROPPED, "", lambda at: domain.uses_what_it_closed(at.target, at.failure)),
    Rule("not-started", DROPPED, "", lambda at: at.has(Fact.NOT_STARTED)),
    Rule(
        "not-prepared",
        DROPPED,
        "",
        lambda at: at.has(Fact.OUR_START_UP) and domain.lacks_preparation(at.change, at.failure),
    ),
    Rule(
        "made-up-state",
        ADVICE,
        "its rows, user or arguments are made up",
        lambda at: at.has(Fact.MADE_UP_STATE) and domain.may_come_from_the_state(at.failure),
    ),
    Rule(
        "asserted-invariant",
        ADVICE,
        "the assertion may rightly rule these rows out",
        lambda at: (
            at.has(Fact.ALTERED_ROWS) and at.failure.fault and at.failure.fault.type == "AssertionError"
        ),
    ),
    Rule(
        "guarded-line",
        ADVICE,
        "the line may never run on this platform or version",
        lambda at: at.has(Fact.GUARDED),
    ),
    Rule(
        "guessed-input",
        ADVICE,
        "the input is a guess",
        lambda at: (
            at.failure.trust is Trust.GUESSED
            and not at.breaks(Ground.ALWAYS_WRONG)
            and not (at.has(Fact.ONE_FLAG_GUESSED) and domain.needs_no_consistent_row(at.failure))
        ),
    ),
    Rule(
        "made-up-value",
        ADVICE,
        "it may be right to reject this value",
        lambda at: at.is_made_up_crash and domain.rejects_a_made_up_value(at.target, at.failure),
    ),
    Rule(
        "unread-precondition",
        ADVICE,
        "its docstring may rule this input out",
        lambda at: at.is_made_up_crash and domain.may_be_assumed(at.target, at.failure),
    ),
)
IS_IT_UNANNOUNCED = (
    Rule(
        "expected-difference",
        COUNTED,
        "this change's tests or docs expect it",
        lambda at: (
            at.merely_differs and (at.has(Fact.TEST_EXPECTS) or intent.docstring_says(at.target, at.failure))
        ),
    ),
    Rule(
        "explained-difference",
        COUNTED,
        "explained by {remark}",
        lambda at: at.merely_differs and at.has(Fact.EXPLAINED),
    ),
    Rule(
        "edited-set-up",
        COUNTED,
        "this change edits the test's set-up",
        lambda at: at.breaks(Ground.CHANGE) and at.has(Fact.SET_UP_EDITED),
    ),
    Rule("edited-test", ADVICE, "this change edits the test", lambda at: at.has(Fact.TEST_EDITED)),
    Rule(
        "test-expects",
        ADVICE,
        "a changed test expects this",
        lambda at: (
            ((at.is_inferred or at.failure.kind == "example") and at.has(Fact.TEST_EXPECTS))
            or intent.refusal_is_retired(at.change, at.failure)
        ),
    ),
    Rule(
        "retired-input",
        ADVICE,
        "this change takes the input out of a test or example",
        lambda at: (
            at.is_inferred
            and not at.breaks(Ground.REQUEST)
            and intent.input_is_retired(at.change, at.target, at.failure)
        ),
    ),
    Rule(
        "documented-error",
        ADVICE,
        "the docstring now names {error}",
        lambda at: (
            at.is_inferred
            and at.failure.kind == "crash"
            and intent.docstring_names_the_error(at.target, at.failure)
        ),
    ),
    Rule(
        "documented",
        ADVICE,
        "this change says so in its docstring or a document",
        lambda at: (
            at.has(Fact.STATEMENT_DELETED)
            or (
                at.is_inferred
                and not at.has(Fact.WHOLE_DOCSTRING)
                and (
                    intent.docstring_says(at.target, at.failure)
                    or intent.document_says(at.change, at.target, at.failure)
                )
            )
        ),
    ),
    Rule(
        "written-on-purpose",
        ADVICE,
        "the new code is written to do so",
        _is_written_for,
    ),
)
QUESTIONS = (
    DOES_IT_REPLAY,
    IS_IT_NEW,
    DOES_IT_BREAK_AN_EXPECTATION,
    IS_THE_INPUT_IN_THE_DOMAIN,
    IS_IT_UNANNOUNCED,
)
RULES = sorted((rule for question in QUESTIONS for rule in question), key=lambda rule: rule.ruling)
# What is left blocks, under the name of what it breaks.
BLOCKING = {
    ground: Rule(name, Ruling.BLOCKS)
    for ground, name in {
        Ground.ALWAYS_WRONG: "always-wrong",
        Ground.PROMISE: "broken-promise",
        Ground.PROSE: "kept-sentence",
        Ground.NEW_CRASH: "new-crash",
        Ground.REQUEST: "broken-request",
        Ground.BROKEN_LAW: "broken-law",
        Ground.MODEL: "confirmed-property",
        Ground.CHANGE: "declared-refactor",
    }.items()
}
