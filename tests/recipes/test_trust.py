"""How far a recipe is trusted, given its signature and the calls in the project's tests."""

import pytest

from verifybot_hook.evidence import Trust
from verifybot_hook.inputs.catalog import Catalog
from verifybot_hook.inputs.parsing import parse
from verifybot_hook.inputs.trust import key, trust_in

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


NUMBER, TEXT = {"type": "int"}, {"type": "str"}


@pytest.mark.parametrize(
    ("parameter", "seen", "tried", "trust"),
    [
        ({}, "total(3)", "total(3)", Trust.SEEN),
        ({}, "total(3)", "n = 3\ntotal(n)", Trust.SEEN),
        ({}, "total(3)", "total(4)", Trust.VALID),
        ({}, "total(3)", "total('4')", Trust.GUESSED),
        ({}, None, "total(4)", Trust.GUESSED),
        ({"declared": NUMBER}, None, "total(-4)", Trust.VALID),
        ({"declared": NUMBER}, None, "total('4')", None),
        ({"declared": NUMBER}, "total('3')", "total('4')", Trust.VALID),
        ({"declared": NUMBER}, None, "total(10000000)", Trust.GUESSED),
        ({"declared": TEXT}, None, "total('é')", Trust.VALID),
        ({"declared": TEXT}, None, "total('\\x00')", Trust.GUESSED),
        ({"declared": NUMBER, "limits": {"min": 1}}, None, "total(1)", Trust.VALID),
        ({"declared": NUMBER, "limits": {"min": 1}}, None, "total(0)", None),
        ({"declared": NUMBER, "conditional": True}, None, "total(1)", Trust.GUESSED),
        ({"default": "False"}, None, "total(True)", Trust.VALID),
        ({"declared": NUMBER, "injected": True}, None, "total()", None),
        ({"declared": NUMBER}, None, "total(1)._private", Trust.GUESSED),
    ],
)
def test_trust_follows_annotations_limits_and_the_calls_that_were_seen(parameter, seen, tried, trust):
    catalog = Catalog(lambda module, name: {"call": {"parameters": [{"name": "n", **parameter}]}})
    if seen:
        catalog.learn(recipe := parse(seen, NAMES), seen=True)
        catalog.seen_recipes.add(key(recipe))
    assert trust_in(parse(tried, NAMES), catalog) is trust
