"""Each rule has a case that it decides and a lookalike that it leaves alone. No code is run."""

import re
from typing import NamedTuple

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from judge_kit import NEW, OLD, documented, failure, fault, staged
from packaged import ROOT

from verifybot_hook.evidence import Fact, Failure, Ground, Trust
from verifybot_hook.judge.questions import BLOCKING, RULES, Ruling

CHANGED = {"kind": "changed-result", "ground": Ground.CHANGE}
WRONG = {"kind": "undefined-name", "ground": Ground.ALWAYS_WRONG}
TEST = {"kind": "broken-test", "ground": Ground.PROMISE, "test": "test_m.py::test_f"}
EXAMPLE = {"kind": "example", "ground": Ground.PROMISE, "message": "Its example fails. Expected: 6"}
TYPE = {"kind": "return-type", "ground": Ground.PROMISE, "now": "None"}
CLAIM = {"kind": "claim", "ground": Ground.PROSE}
GUARD = {"kind": "lost-guard", "ground": Ground.REQUEST}
MODEL = {"kind": "model-property", "ground": Ground.MODEL}
ROUND_TRIP = {"kind": "round-trip", "ground": Ground.BROKEN_LAW}
MUTATED = {"kind": "mutated-argument", "ground": Ground.BROKEN_LAW}
LEAKED = {"kind": "leaked-state", "ground": Ground.BROKEN_LAW, "message": "Differs when called again."}
SUSPECTED = {"ground": Ground.SUSPICION}
BY_ZERO = {"fault": fault(ZeroDivisionError, "division by zero")}
NO_KEY = {"fault": fault(KeyError, "'a'"), "call": "f('a')"}
NO_NUMBER = {"fault": fault(ValueError, "invalid literal for int() with base 10: 'a'"), "call": "f('a')"}
CLOSED = {"fault": fault(OSError, "Cannot operate on a closed database.")}
MISSING_VALUE = {"fault": fault(AttributeError, "'NoneType' object has no attribute 'year'")}
WRONG_TYPE = {"fault": fault(AttributeError, "'bool' object has no attribute 'year'")}

RATES = "RATES = {'standard': 2}\n"
LOOKUP = "def f(x):\n    return RATES[x]\n" + RATES
SCALED = "def f(x):\n    return len(x) * RATES['standard']\n" + RATES
STORES = "def f(x):\n    x['seen'] = 1\n    return len(x)\n"
REMEMBERS = "def f(x):\n    if x in SEEN:\n        return 0\n    SEEN.add(x)\n    return x\nSEEN = set()\n"
TESTED = "from m import f\ndef test_f():\n    assert f(0) == 0\n    assert f(1) == 1\n"
WITHOUT_ZERO = TESTED.replace("    assert f(0) == 0\n", "")


class Scene(NamedTuple):
    failure: Failure
    old: str = OLD
    new: str = NEW
    other: tuple[str, str, str] | None = None  # Another file's path, and its text before and after.
    fail_on: str = "violation"
    tests: str = "block"


def case(rule, scene, other_rule, name="", **lookalike):
    """`lookalike` is what to replace in the scene, so that `other_rule` decides."""
    return pytest.param(rule, scene, other_rule, scene._replace(**lookalike), id=f"{rule} {name}".strip())


def by_fact(rule, fact, other_rule, **fields):
    return case(rule, Scene(failure(fact, **fields)), other_rule, failure=failure(**fields))


DOES_IT_REPLAY = [
    by_fact("old-interpreter", Fact.OLD_INTERPRETER, "always-wrong", **WRONG),
    by_fact("injected-name", Fact.MAY_BE_INJECTED, "always-wrong", **WRONG),
    by_fact("out-of-time", Fact.OUT_OF_TIME, "new-crash"),
]
IS_IT_NEW = [
    by_fact("not-its-own", Fact.ELSEWHERE, "new-crash"),
    case("same-cause", Scene(failure(shown_under="m.py::g")), "new-crash", failure=failure()),
    case("inherited", Scene(failure(**WRONG, inherited=True)), "always-wrong", failure=failure(**WRONG)),
    by_fact("fails-nearby", Fact.OLD_FAILS_NEARBY, "new-crash"),
]
DOES_IT_BREAK_AN_EXPECTATION = [
    case(
        "ordinary-refusal",
        Scene(failure(**SUSPECTED, **NO_NUMBER)),
        "suspicion",
        failure=failure(**SUSPECTED, **BY_ZERO),
    ),
    case(
        "ordinary-refusal",
        Scene(failure(**SUSPECTED, **BY_ZERO), new=documented(NEW, "Raises ZeroDivisionError.")),
        "suspicion",
        "that is documented",
        new=documented(NEW, "Inverts."),
    ),
    case(
        "set-order",
        Scene(failure(Fact.ONLY_REORDERED, **CHANGED), old="def f(x):\n    return list(set(x))\n"),
        "difference",
        old="def f(x):\n    return sorted(set(x))\n",
    ),
    case(
        "tests-advise", Scene(failure(**TEST), tests="advise"), "broken-promise", failure=failure(**EXAMPLE)
    ),
    case("difference", Scene(failure(**CHANGED)), "declared-refactor", fail_on="change"),
    case("suspicion", Scene(failure(**SUSPECTED), fail_on="change"), "new-crash", failure=failure()),
    case("prose", Scene(failure(**CLAIM)), "kept-sentence", failure=failure(Fact.OLD_KEPT_IT, **CLAIM)),
    case(
        "prose",
        Scene(failure(**CLAIM), new=documented(NEW, "Is never negative.")),
        "kept-sentence",
        "in a new docstring",
        failure=failure(Fact.WHOLE_DOCSTRING, **CLAIM),
    ),
    case(
        "loose-promise",
        Scene(failure(Fact.NEVER_KEPT, **TYPE), new=NEW.replace("(x)", "(x) -> bool")),
        "broken-promise",
        "of None for False",
        new=NEW.replace("(x)", "(x) -> int"),
    ),
    case(
        "loose-promise",
        Scene(failure(Fact.NEVER_KEPT, **EXAMPLE, now="[6]")),
        "broken-promise",
        "of another kind of value",
        failure=failure(Fact.NEVER_KEPT, **EXAMPLE, now="7"),
    ),
    by_fact("harmless-answer", Fact.NOTHING_EXPOSED, "broken-request", **GUARD),
    by_fact("not-confirmed", Fact.NOT_CONFIRMED, "confirmed-property", **MODEL),
]
IS_THE_INPUT_IN_THE_DOMAIN = [
    case(
        "ruled-out", Scene(failure(Fact.RULED_OUT)), "always-wrong", failure=failure(Fact.RULED_OUT, **WRONG)
    ),
    case(
        "after-close",
        Scene(failure(**CLOSED, call="obj.close(); f(obj)")),
        "new-crash",
        failure=failure(**CLOSED),
    ),
    by_fact("not-started", Fact.NOT_STARTED, "broken-request", ground=Ground.REQUEST),
    by_fact(
        "not-prepared",
        Fact.OUR_START_UP,
        "broken-request",
        ground=Ground.REQUEST,
        fault=fault(FileNotFoundError),
    ),
    case(
        "made-up-state",
        Scene(failure(Fact.MADE_UP_STATE, ground=Ground.REQUEST, **BY_ZERO)),
        "broken-request",
        failure=failure(Fact.MADE_UP_STATE, Fact.WORKS_NEARBY, ground=Ground.REQUEST, **BY_ZERO),
    ),
    by_fact(
        "asserted-invariant",
        Fact.ALTERED_ROWS,
        "broken-request",
        ground=Ground.REQUEST,
        fault=fault(AssertionError),
    ),
    by_fact("guarded-line", Fact.GUARDED, "always-wrong", **WRONG),
    case(
        "guessed-input",
        Scene(failure(trust=Trust.GUESSED)),
        "always-wrong",
        failure=failure(trust=Trust.GUESSED, **WRONG),
    ),
    case(
        "guessed-input",
        Scene(failure(Fact.ONE_FLAG_GUESSED, trust=Trust.GUESSED, **MISSING_VALUE)),
        "new-crash",
        "unless one flag changes a value's type",
        failure=failure(Fact.ONE_FLAG_GUESSED, trust=Trust.GUESSED, **WRONG_TYPE),
    ),
    case(
        "guessed-input",
        Scene(failure(trust=Trust.GUESSED, **GUARD)),
        "broken-request",
        "unless one flag lifts a refusal",
        failure=failure(Fact.ONE_FLAG_GUESSED, trust=Trust.GUESSED, **GUARD),
    ),
    case(
        "made-up-value",
        Scene(failure(Fact.MADE_UP, **NO_KEY), new=LOOKUP),
        "new-crash",
        "unless a default is dropped",
        old=LOOKUP.replace("[x]", ".get(x)"),
    ),
    case(
        "made-up-value",
        Scene(failure(Fact.MADE_UP, **NO_NUMBER), new="def f(x):\n    return int(x)\n"),
        "new-crash",
        "unless a test has it",
        failure=failure(**NO_NUMBER, trust=Trust.SEEN),
    ),
    case(
        "made-up-value",
        Scene(failure(Fact.MADE_UP, **NO_KEY), old=SCALED, new=LOOKUP),
        "new-crash",
        "unless a constant key is misspelt",
        new=SCALED.replace("RATES['standard']", "RATES['standrad']"),
        failure=failure(Fact.MADE_UP, fault=fault(KeyError, "'standrad'"), call="f('a')"),
    ),
    case(
        "unread-precondition",
        Scene(failure(Fact.MADE_UP, **BY_ZERO), documented(OLD, "Of a size."), documented(NEW, "Of a size.")),
        "new-crash",
        "unless a condition is dropped",
        old=documented("def f(x):\n    return 1 / x if x else 0\n", "Of a size."),
    ),
    case(
        "unread-precondition",
        Scene(
            failure(Fact.MADE_UP, fault=fault(KeyError, "'standrad'"), call="f({})"),
            documented(SCALED, "A price."),
            documented(SCALED.replace("RATES['standard']", "x['standrad']"), "A price."),
        ),
        "new-crash",
        "unless a constant key is misspelt",
        new=documented(SCALED.replace("RATES['standard']", "RATES['standrad']"), "A price."),
    ),
]
IS_IT_UNANNOUNCED = [
    by_fact("expected-difference", Fact.TEST_EXPECTS, "difference", **CHANGED),
    case(
        "expected-difference",
        Scene(failure(**CHANGED), new=documented(NEW, "The inverse.")),
        "declared-refactor",
        "by its docstring",
        fail_on="change",
    ),
    by_fact("explained-difference", Fact.EXPLAINED, "difference", **CHANGED),
    by_fact("edited-set-up", Fact.SET_UP_EDITED, "difference", **CHANGED),
    by_fact("edited-test", Fact.TEST_EDITED, "broken-promise", **TEST),
    case(
        "test-expects",
        Scene(failure(Fact.TEST_EXPECTS)),
        "broken-promise",
        failure=failure(Fact.TEST_EXPECTS, **TEST),
    ),
    case(
        "retired-input",
        Scene(failure(), other=("test_m.py", TESTED, WITHOUT_ZERO)),
        "new-crash",
        "of its own test",
        other=("test_m.py", TESTED.replace("f(", "g("), WITHOUT_ZERO.replace("f(", "g(")),
    ),
    case(
        "retired-input",
        Scene(failure(call="f('yaml')"), other=("formats.json", '["csv", "yaml"]', '["csv"]')),
        "new-crash",
        "of a data file",
        other=("formats.json", '["csv", "yaml"]', '["yaml"]'),
    ),
    case(
        "retired-input",
        Scene(failure(call="f(1)"), other=("test_m.py", TESTED, TESTED.replace("f(1)", "f(2)"))),
        "new-crash",
        "and not an expected result",
        other=("test_m.py", TESTED.replace("f(1)", "f(2)"), TESTED.replace("f(1) == 1", "f(2) == 3")),
    ),
    by_fact("documented", Fact.STATEMENT_DELETED, "broken-promise", **EXAMPLE),
    case(
        "documented-error",
        Scene(failure(**BY_ZERO, trust=Trust.SEEN), new=documented(NEW, "Raises ZeroDivisionError for 0.")),
        "new-crash",
        new=documented(NEW, "Raises KeyError."),
    ),
    case(
        "documented",
        Scene(failure(**BY_ZERO), new=documented(NEW, "x must not be zero.")),
        "new-crash",
        "precondition",
        new=documented(NEW, "The inverse."),
    ),
    case(
        "documented",
        Scene(failure(**ROUND_TRIP), new=documented(NEW, "The token is left out.")),
        "broken-law",
        "and not in a comment",
        new=NEW.replace("    return", "    # The token is left out.\n    return"),
    ),
    case(
        "written-on-purpose",
        Scene(failure(**MUTATED), new=STORES),
        "broken-law",
        "into an argument",
        old=STORES.replace("    x[", "    x = dict(x)\n    x["),
    ),
    case(
        "written-on-purpose",
        Scene(failure(Fact.NEVER_KEPT, **MUTATED)),
        "broken-law",
        "in a new kind of call",
        failure=failure(**MUTATED),
    ),
    case(
        "written-on-purpose",
        Scene(failure(**LEAKED), new=REMEMBERS),
        "broken-law",
        "into a new memory",
        old=OLD + "SEEN = set()\n",
    ),
]
CASES = [
    *DOES_IT_REPLAY,
    *IS_IT_NEW,
    *DOES_IT_BREAK_AN_EXPECTATION,
    *IS_THE_INPUT_IN_THE_DOMAIN,
    *IS_IT_UNANNOUNCED,
]
NAMES = {rule.name: rule for rule in (*RULES, *BLOCKING.values())}


def decide(repo, scene):
    before, after = {"m.py": scene.old}, {"m.py": scene.new}
    if scene.other:
        path, before[path], after[path] = scene.other
    policy, target = staged(repo, before, after, fail_on=scene.fail_on, tests=scene.tests)
    return policy.rule(target, scene.failure).name


@pytest.mark.parametrize(("rule", "scene", "other_rule", "lookalike"), CASES)
def test_each_side_of_a_rule(make_repo, rule, scene, other_rule, lookalike):
    assert (decide(make_repo("a"), scene), decide(make_repo("b"), lookalike)) == (rule, other_rule)


def test_every_rule_has_a_case():
    assert {entry.values[0] for entry in CASES} == {rule.name for rule in RULES}
    assert {entry.values[2] for entry in CASES} >= {rule.name for rule in BLOCKING.values()}


def test_the_manual_lists_each_rule_once_with_its_outcome():
    manual = (ROOT / "docs/rules.md").read_text("utf-8")
    listed = re.findall(r"(?m)^\| `([a-z-]+)` \| (Blocks|Advice|Counted|Not run|Dropped) \|", manual)
    words = {ruling: ruling.name.capitalize().replace("_", " ") for ruling in Ruling}
    words[Ruling.UNSETTLED] = "Not run"
    assert sorted(listed) == sorted((name, words[rule.ruling]) for name, rule in NAMES.items())


def test_running_out_of_time_never_turns_a_block_into_advice(repo):
    policy, target = staged(repo)

    @seed(1)
    @settings(max_examples=150, database=None, deadline=None)
    @given(st.sampled_from(Ground), st.sampled_from(Trust), st.frozensets(st.sampled_from(Fact), max_size=2))
    def holds(ground, trust, facts):
        in_time = policy.rule(target, failure(*facts, ground=ground, trust=trust))
        late = policy.rule(target, failure(*facts, Fact.OUT_OF_TIME, ground=ground, trust=trust))
        assert late == (NAMES["out-of-time"] if in_time.blocks else in_time)

    holds()
