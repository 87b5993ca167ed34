"""From rulings to findings and verdicts, and the other things that a policy is asked."""

from dataclasses import replace

import pytest
from judge_kit import NEW, documented, failure, fault, now_staged, staged

from verifybot_hook.evidence import Evidence, Fact, Ground, Trust
from verifybot_hook.judge import Causes, declares_refactor, finding_id, judge
from verifybot_hook.records import PropertyResult


def checked(target, *failures):
    held = PropertyResult(name="does not crash", held=not failures, inputs=5)
    return Evidence(
        failures=failures, properties=(held,), lines_wanted=target.wanted, lines_run=target.wanted
    )


def test_each_ruling_has_its_verdict(repo):
    policy, target = staged(repo)

    def outcome(*failures):
        report = judge(target, checked(target, *failures), policy)
        return report.verdict, [finding.rule for finding in report.findings]

    guess = failure(trust=Trust.GUESSED)
    assert outcome() == ("passed", [])
    assert outcome(failure(Fact.RULED_OUT)) == ("passed", [])
    assert outcome(guess) == ("review", ["guessed-input"])
    assert outcome(failure(Fact.OLD_INTERPRETER)) == ("unverified", [])
    assert outcome(failure(Fact.OUT_OF_TIME)) == ("unverified", ["out-of-time"])
    assert outcome(guess, failure(Fact.OLD_INTERPRETER), failure()) == (
        "failed",
        ["new-crash", "guessed-input"],
    )


def test_a_changed_line_that_did_not_run_is_no_pass(repo):
    policy, target = staged(repo)
    report = judge(target, replace(checked(target), lines_run=frozenset()), policy)
    assert report.verdict == "unverified" and report.reason.startswith("no input reached line 2")


def test_an_accepted_finding_passes_until_the_function_is_edited_again(repo):
    policy, target = staged(repo)
    accepted = {finding_id(target, "crash")}
    policy = replace(policy, accepted=accepted)
    assert judge(target, checked(target, failure()), policy).verdict == "passed"
    assert not policy.blocks(target, failure(kind="stale-use"))  # A more exact name for a crash.
    assert policy.blocks(target, failure(kind="hang"))

    repo.stage({"m.py": NEW.replace("1 /", "2 /")})
    policy, target = now_staged(repo, accepted=accepted)
    assert policy.blocks(target, failure())


def test_an_accepted_finding_is_no_pass_for_a_line_that_did_not_run(repo):
    policy, target = staged(repo)
    policy = replace(policy, accepted={finding_id(target, "crash")})
    report = judge(target, replace(checked(target, failure()), lines_run=frozenset()), policy)
    assert report.verdict == "unverified" and report.reason.startswith("no input reached line 2")
    assert [finding.accepted for finding in report.findings] == [True]


def test_a_repair_cannot_excuse_its_own_crash(repo):
    policy, target = staged(repo, after={"m.py": documented(NEW, "x must not be zero.")})
    assert not policy.blocks(target, failure()) and policy.refuses_patch(target, failure())
    assert not policy.refuses_patch(target, failure(inherited=True))
    assert not policy.refuses_patch(target, failure(trust=Trust.GUESSED))


def test_an_old_fault_is_worth_repairing_and_a_difference_is_not(repo):
    policy, target = staged(repo, fail_on="change")
    assert policy.is_fault(target, failure(inherited=True))
    assert not policy.is_fault(target, failure(kind="changed-result", ground=Ground.CHANGE))


@pytest.mark.parametrize(("first_trust", "under"), [(Trust.VALID, "m.py::f"), (Trust.GUESSED, None)])
def test_one_cause_is_shown_once_but_a_block_never_under_advice(repo, first_trust, under):
    policy, first = staged(repo)
    second = replace(first, new=replace(first.new, qualname="g"))
    raised, causes = replace(fault(ZeroDivisionError), trace=[("m.py", 2)]), Causes(policy)
    causes.fold(first, Evidence(failures=(failure(fault=raised, trust=first_trust),)))
    (folded,) = causes.fold(second, Evidence(failures=(failure(fault=raised),))).failures
    assert folded.shown_under == under


def test_which_titles_declare_a_refactor():
    assert all(map(declares_refactor, ["refactor: tidy", "Perf(db): batch", "style: quotes"]))
    assert not any(map(declares_refactor, ["refactor!: new API", "Refactor the parser", "fix: refactor: it"]))
