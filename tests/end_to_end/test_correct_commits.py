"""Correct commits from the benchmark, each of which only one rule or fact keeps from being blocked."""

import json

import pytest
from packaged import ROOT

LINES = (ROOT / "benchmarks/data/correct.jsonl").read_text("utf-8").splitlines()
COMMITS = {row["id"]: row for row in map(json.loads, LINES)}
RULES = {
    "retire-yaml-like-export": "retired-input",
    "narrow-annotation-to-literal": "guessed-input",
    "bisect-on-sorted-input": "guessed-input",
    "django-anonymous-get-landing-data": "harmless-answer",
    "if-chain-becomes-table-of-documented-units": "made-up-value",
    "hex-colour-parsed-with-fromhex": "made-up-value",
    "combinations-from-math-comb": "made-up-value",
    "tags-sorted-ignoring-case": "test-expects",
    "from-dict-trims-pasted-names": "test-expects",
    "union-find-compresses-paths": "written-argument",
    "replicas-chosen-round-robin": "new-memory",
    "pool-worker-gets-initializer": "suspicion",
    "permutation-inverted-in-one-pass": "unread-precondition",
    "scanner-advance-needs-more-input": "unread-precondition",
    "sizes-sorted-in-wearing-order": "prose",
    "fastapi-check-moves-to-query-constraint": None,
    "stack-pop-raises-like-a-list": "new-precondition",
    "clip-gains-inplace-flag": "written-argument",
    "sqlalchemy-relationship-declared-by-backref": None,
}


@pytest.mark.parametrize("name", RULES)
def test_a_correct_commit_is_allowed(repo, name):
    repo.commit(COMMITS[name]["before"])
    repo.stage(COMMITS[name]["after"])
    result = repo.check()
    rules = {each["rule"] for function in result.json["functions"] for each in function["findings"]}
    assert result.status == 0, result.output
    assert RULES[name] in (rules or {None})
