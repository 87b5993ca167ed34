"""A search is saved in the ledger, so that a later run goes on from it."""

import json

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook.evidence import Evidence
from verifybot_hook.records import PropertyResult
from verifybot_hook.schedule.searching import _evidence_from, _fields_of

TEXTS = st.lists(st.text(st.characters(), max_size=10), max_size=3).map(tuple)
LINES = st.frozensets(st.integers(1, 99), max_size=3)


@seed(1)
@settings(max_examples=50, deadline=None)
@given(checks=TEXTS, examples=TEXTS, seen_calls=TEXTS, notes=TEXTS, lines_wanted=LINES, lines_run=LINES)
def test_it_comes_back_whole(**fields):
    evidence = Evidence(properties=(PropertyResult(name="no crash", held=True, inputs=3),), **fields)
    assert _evidence_from(json.loads(json.dumps(_fields_of(evidence)))) == evidence


def test_scripts_that_are_nearly_alike_take_little_room():
    checks = tuple(
        f"from shop import total\n\nresult = total([{n}])\nassert result >= 0\n" for n in range(500)
    )
    assert len(json.dumps(_fields_of(Evidence(checks=checks)))) < sum(map(len, checks)) / 5
