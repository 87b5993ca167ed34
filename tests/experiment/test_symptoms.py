"""What looks wrong in two observations, and what does not."""

from dataclasses import replace

import pytest
from experiment_kit import HOST, answering, raising, returning, target_of

from verifybot_hook.evidence import Fact, Ground
from verifybot_hook.experiment import Aspect, Case, Noise, Trial, symptom_of
from verifybot_hook.worker.protocol import OUTPUT, RESULT, Effect, Ending, Need, Observation, StepKind
from verifybot_hook.worker.timer import TooSlow

CALL = Case("result = f(0)")
REQUEST = Case("...", HOST, steps={"response": StepKind.REQUEST}, act="response")
COMMAND = Case("...", HOST, steps={RESULT: StepKind.COMMAND})
ONE, REFUSAL = returning(1), raising(ValueError, deliberate=True)
STUCK = replace(raising(TooSlow), ending=Ending.TIMEOUT)
DEAD = Observation(Ending.DIED, stopped_at=RESULT, need=Need(Effect.DEATH, "exits"), lines=[])
LOG_IN = answering(302, location="/login?next=/")


def exiting(code):
    return Observation(Ending.RETURNED, {"result.exit_code": code}, lines=[2])


def with_edit(aspect):
    return replace(REQUEST, aspects=[aspect], counting="queries = []")


def seen(case, old, new, parent=None, target=None):
    trial = Trial(case, new, old, parent=parent and Trial(case, parent[1], parent[0]))
    return symptom_of(trial, target or target_of(is_new=old is None), Noise())


def summary(symptom):
    return symptom and (symptom.kind, symptom.ground)


CRASH, SUSPECTED = ("crash", Ground.NEW_CRASH), ("crash", Ground.SUSPICION)
CHANGED, LOST = ("changed-result", Ground.CHANGE), ("lost-guard", Ground.REQUEST)
SERVER_ERROR = ("crash", Ground.REQUEST)
# The case, its old side, its new side, and the symptom's kind and ground.
TRIALS = {
    "the same result": (CALL, ONE, ONE, None),
    "another result": (CALL, ONE, returning(2), CHANGED),
    "other output": (CALL, ONE, returning(1, effects={OUTPUT: "a"}), ("changed-effect", Ground.CHANGE)),
    "the function is not entered": (CALL, ONE, replace(returning(2), lines=None), None),
    "a new crash": (CALL, ONE, raising(KeyError), CRASH),
    "a crash of new code": (CALL, None, raising(KeyError), SUSPECTED),
    "a crash in the input's own code": (CALL, ONE, raising(KeyError, from_input=True), None),
    "an old crash": (CALL, raising(KeyError), raising(KeyError), None),
    "a crash that went away": (CALL, raising(KeyError), ONE, None),
    "a new refusal": (CALL, ONE, REFUSAL, ("new-exception", Ground.CHANGE)),
    "a refusal of new code": (CALL, None, REFUSAL, None),
    "a refusal that went away": (CALL, REFUSAL, ONE, CHANGED),
    "a narrower refusal": (CALL, REFUSAL, raising(UnicodeError, "no", deliberate=True), None),
    "a new hang": (CALL, ONE, STUCK, ("hang", Ground.NEW_CRASH)),
    "a new wait": (CALL, ONE, replace(STUCK, ending=Ending.WAITED), ("hang", Ground.SUSPICION)),
    "a hang where it was slow": (CALL, returning(1, steps=30_000), STUCK, None),
    "a death": (CALL, ONE, DEAD, CRASH),
    "a dropped coroutine": (
        CALL,
        ONE,
        returning(1, unawaited=[("m.py", 2)]),
        ("unawaited", Ground.ALWAYS_WRONG),
    ),
    "a command that hangs": (COMMAND, exiting(0), STUCK, ("hang", Ground.NEW_CRASH)),
    "a command that serves where it refused": (COMMAND, exiting(2), STUCK, None),
    "a command's traceback": (COMMAND, exiting(2), raising(KeyError), SERVER_ERROR),
    "a new command's traceback": (
        COMMAND,
        replace(exiting(2), seen={**exiting(2).seen, f"{COMMAND.act}.output": "No such command 'a'."}),
        raising(KeyError),
        SUSPECTED,
    ),
    "a new 500": (REQUEST, answering(200), answering(500), SERVER_ERROR),
    "an old 500": (REQUEST, answering(500), answering(500), None),
    "a 500 of a new route": (REQUEST, replace(answering(404), lines=[]), answering(500), SUSPECTED),
    "a 401 that ends": (REQUEST, answering(401), answering(200), LOST),
    "a 401 that becomes a log-in page": (REQUEST, answering(401), LOG_IN, CHANGED),
    "a log-in page that ends": (with_edit(Aspect.USER), LOG_IN, answering(200), LOST),
    "a 404 that ends": (REQUEST, answering(404), answering(200), CHANGED),
    "a broken test": (Case("", HOST), ONE, raising(AssertionError), ("broken-test", Ground.PROMISE)),
    "a test that failed before": (Case("", HOST), raising(KeyError), raising(AssertionError), None),
}


@pytest.mark.parametrize("name", TRIALS)
def test_symptom(name):
    case, old, new, expected = TRIALS[name]
    assert summary(seen(case, old, new)) == expected


@pytest.mark.parametrize(("line", "expected"), [(2, SUSPECTED), (3, None)])
def test_a_new_test_s_traceback_counts_only_in_a_changed_statement(line, expected):
    target = replace(target_of("def f(x):\n    a = g(x)\n    return h(a)\n"), statements=(range(2, 3),))
    assert summary(seen(COMMAND, None, raising(ValueError, line=line), target=target)) == expected


def test_a_server_error_names_its_exception():
    symptom = seen(REQUEST, answering(200), raising(KeyError, "'name'", step="response"))
    assert symptom.message == "The request ends in a server error: KeyError."
    assert (symptom.before, symptom.now, symptom.line) == ("status 200", "raises KeyError: 'name'", 2)


@pytest.mark.parametrize(("aspect", "expected"), [(Aspect.REQUEST, SERVER_ERROR), (Aspect.STATE, SUSPECTED)])
def test_a_new_route_answers_for_what_any_client_can_send(aspect, expected):
    crashed = raising(ValueError, step="response")
    assert summary(seen(with_edit(aspect), None, crashed, parent=(None, answering(200)))) == expected


@pytest.mark.parametrize(("aspect", "expected"), [(Aspect.OWNER, LOST), (Aspect.STATE, CHANGED)])
@pytest.mark.parametrize("old", [answering(404), answering(200, [])], ids=["a page", "a list"])
def test_another_owner_s_rows_are_a_lost_guard(old, aspect, expected):
    rows = answering(200, ["water the plants"])
    assert summary(seen(with_edit(aspect), old, rows, parent=(rows, rows))) == expected


@pytest.mark.parametrize(("before", "expected"), [(2, ("slower", Ground.CHANGE)), (14, None)])
def test_a_query_for_each_row_counts_only_if_it_is_new(before, expected):
    few, old, new = (answering(200, queries={"response": count}) for count in (2, before, 14))
    assert summary(seen(with_edit(Aspect.GROWTH), old, new, parent=(few, few))) == expected


@pytest.mark.parametrize(
    ("name", "kind"), [("math", "undefined-name"), ("in_a_text", "crash"), ("x", "crash")]
)
def test_an_undefined_name_is_one_that_the_function_spells(name, kind):
    target = target_of("def f(x):\n    return math.ceil(eval(x))\n")
    assert seen(CALL, ONE, raising(NameError, name=name), target=target).kind == kind


@pytest.mark.parametrize(("line", "expected"), [(2, None), (4, ("assertion", Ground.PROMISE))])
def test_an_assertion_about_the_result_is_a_promise(line, expected):
    source = "def f(x):\n    assert x\n    half = x // 2\n    assert half\n    return half\n"
    failed = raising(AssertionError, line=line, deliberate=True)
    assert summary(seen(CALL, None, failed, target=target_of(source, is_new=True))) == expected


@pytest.mark.parametrize(
    ("docstring", "expected"), [("Raises ValueError.", ("crash", Ground.PROMISE)), ("", CHANGED)]
)
def test_a_documented_exception_is_a_promise(docstring, expected):
    assert (
        summary(seen(CALL, REFUSAL, raising(IndexError), target=target_of(docstring=docstring))) == expected
    )


def test_a_mere_reordering_is_noted():
    assert seen(CALL, returning([1, 2]), returning([2, 1])).facts == {Fact.ONLY_REORDERED}
    assert not seen(CALL, returning([1, 2]), returning([2, 3])).facts


def test_crashes_on_one_line_are_one_symptom():
    first, second, elsewhere = (
        seen(CALL, ONE, raising(KeyError, key, line)) for key, line in [("a", 2), ("b", 2), ("a", 1)]
    )
    assert first == second != elsewhere
