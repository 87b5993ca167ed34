"""How far a recipe is trusted, given one call from the project's tests."""

import pytest

from verifybot_hook.evidence import Trust
from verifybot_hook.inputs.catalog import Catalog
from verifybot_hook.inputs.parsing import parse
from verifybot_hook.inputs.trust import trust_in

NAMES = {"total": "usage", "array": "numpy", "Decimal": "decimal", "SimpleNamespace": "types"}


@pytest.mark.parametrize(
    ("seen", "tried", "trust"),
    [
        ("array([1, 3])", "array([])", Trust.VALID),
        ("array([1, 3])", "array([0, 2, 2])", Trust.VALID),
        ("array([1, 3])", "array(Decimal('0'))", Trust.GUESSED),
        ("array([1, 3])", "array(['a'])", Trust.GUESSED),
        ("iter([1])", "iter([])", Trust.VALID),
        ("iter([1])", "iter([None])", Trust.GUESSED),
        ("frozenset({1})", "frozenset({'a'})", Trust.GUESSED),
        ("SimpleNamespace(kwh=1)", "SimpleNamespace(kwh=0)", Trust.VALID),
        ("SimpleNamespace(kwh=1)", "SimpleNamespace(kwh='')", Trust.GUESSED),
    ],
)
def test_a_container_is_trusted_with_the_types_that_it_was_seen_to_hold(seen, tried, trust):
    catalog = Catalog(lambda module, name: {})
    catalog.learn(parse(f"total({seen})", NAMES), seen=True)
    assert trust_in(parse(f"total({tried})", NAMES), catalog) is trust
