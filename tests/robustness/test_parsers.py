"""Our parsers, on real samples that have been cut up and spliced."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from parser_checks import SAMPLES, is_python

from verifybot_hook.inputs import parsing


@st.composite
def spliced(draw, samples):
    pieces = re.findall(r"\w+|\s+|.", draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(pieces)))
        inserted = st.sampled_from(re.findall(r"\w+|\s+|.", "".join(samples))) | st.text(max_size=2)
        pieces[start : start + draw(st.integers(0, 3))] = draw(st.lists(inserted, max_size=2))
    return "".join(pieces)


@pytest.mark.parametrize("check", SAMPLES)
@seed(1)
@settings(deadline=None, database=None, max_examples=150)
@given(data=st.data())
def test_any_text_is_read_or_declined(check, data):
    check(data.draw(spliced(SAMPLES[check])))


def test_a_chain_of_operators_is_declined_only_if_python_could_not_read_it_back():
    is_python(parsing.parse(" + ".join("x" * 150)))
    assert parsing.parse(" + ".join("x" * 230)) is None
