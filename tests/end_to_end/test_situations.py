"""Each small project in the benchmark's situations gets its outcome, and for the right reason."""

import json

import pytest
from packaged import ROOT

LINES = (ROOT / "benchmarks/data/situations.jsonl").read_text("utf-8").splitlines()
SITUATIONS = {row["id"]: row for row in map(json.loads, LINES)}
# The kind and rule of a finding, or where there is none, a verdict.
REASONS = {
    "broken-test: broken-promise": [
        "broken-breaks-test",
        "broken-class-attr-sub",
        "broken-dc-field-required-samefile",
        "broken-deleted-fn-test-only",
        "broken-file-written",
        "broken-global-state",
        "broken-print-changed",
        "broken-renamed-method-attr",
        "project-addopts-plugin",
        "project-data-only-change",
        "project-fastapi",
        "project-mock-collaborator",
        "project-mocked",
        "project-subprocess",
    ],
    "changed-effect: difference": ["broken-lost-mutation", "broken-untested-file"],
    "changed-result: difference": ["innocent-pair-b64", "project-frame-cells"],
    "claim: prose": [
        "innocent-claim-argsort",
        "innocent-claim-dups-adjacent",
        "innocent-claim-reverse-entries",
        "innocent-claim-sort-second",
        "innocent-claim-sum-none",
    ],
    "crash: guessed-input": ["innocent-param-type-readme", "innocent-precond-private-module"],
    "crash: new-crash": [
        "broken-dunder-deleted",
        "project-django-model",
        "project-frame-empty",
        "project-import-order-cycle",
        "project-mocker",
        "project-namespace-pytest-pythonpath",
    ],
    "crash: new-precondition": ["innocent-precond-doc3"],
    "crash: same-cause": ["innocent-key-renamed"],
    "crash: suspicion": ["broken-enum-member"],
    "import: always-wrong": [
        "broken-import-dc-order",
        "project-masked-import",
        "broken-import-module-raise",
        "broken-import-module-syntax",
    ],
    "import: suspicion": ["broken-circular-package"],
    "leaked-state: edited-docstring": ["innocent-state-ratelimit"],
    "mutated-argument: broken-law": ["project-pandas-frame"],
    "mutated-argument: edited-docstring": ["innocent-mutate-deliberate", "innocent-mutate-outparam"],
    "passed": [
        "innocent-claim-longest",
        "innocent-dt-ws",
        "innocent-ret-unpacked-tuple",
        "innocent-test-failed-before",
        "innocent-test-is-flaky",
        "project-slow-first-call",
    ],
    "round-trip: edited-docstring": ["innocent-pair-redact"],
    "slower: difference": ["broken-quadratic"],
    "stale-use: left-behind": [
        "broken-dc-field-renamed",
        "broken-method-sig-annotated",
        "broken-sig-stale-ninth",
    ],
    "stale-use: new-crash": ["broken-decorator-removed"],
    "unawaited: always-wrong": ["broken-missing-await"],
    "unverified": [
        "broken-lambda-const",
        "innocent-gettext-underscore",
        "innocent-inject-builtins",
        "innocent-inject-gettext",
        "innocent-needs-getenv",
        "innocent-py312-dep-on311",
    ],
}
REASON_FOR = {name: reason for reason, names in REASONS.items() for name in names}


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(repo, name):
    row = SITUATIONS[name]
    before, after = (
        {path: None if text is None else text.encode() for path, text in row[side].items()}
        for side in ("before", "after")
    )
    repo.commit(before)
    repo.stage(after)
    result = repo.check()
    found = [f"{each['kind']}: {each['rule']}" for f in result.json["functions"] for each in f["findings"]]
    assert REASON_FOR[name] in (found or result.verdicts.values()), result.output
    assert result.status == (row["expect"] == "block")
