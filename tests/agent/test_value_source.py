import enum
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from verifybot_hook.worker.value_source import Unprintable, to_source


class Colour(enum.Enum):
    RED = 1


class Pair(NamedTuple):
    left: int


@dataclass(frozen=True)
class Box:
    colour: Colour


PLAIN = st.one_of(
    st.none(),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
    st.binary(max_size=3),
    st.decimals(allow_nan=False),
    st.fractions(),
    st.uuids(),
    st.timedeltas(),
    st.datetimes(timezones=st.none() | st.timezones()),
    st.sampled_from([Colour.RED, Pair(1), Box(Colour.RED), len, Box]),
)
VALUES = st.recursive(
    PLAIN,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.frozensets(st.just(1)) | st.dictionaries(PLAIN, inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(VALUES)
def test_source_builds_the_value_again(value):
    imports, names = set(), {}
    source = to_source(value, imports)
    exec("\n".join(imports), names)
    assert repr(eval(source, names)) == repr(value)


@pytest.mark.parametrize("value", [object(), [lambda: 1], iter([])])
def test_other_values_are_refused(value):
    with pytest.raises(Unprintable):
        to_source(value, set())
