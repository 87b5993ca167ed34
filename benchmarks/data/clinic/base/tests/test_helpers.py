from datetime import date

import pytest

from booking import ages, phones, pricing, slots


@pytest.mark.parametrize("number", ["07700 900123", "+44 7700-900123"])
def test_mobile_numbers_are_normalised(number):
    assert phones.normalise(number) == "+447700900123"


def test_landline_is_refused():
    with pytest.raises(ValueError):
        phones.normalise("020 7946 0000")


def test_young_pets_are_aged_in_months():
    assert ages.describe_age(date(2023, 3, 20), date(2024, 1, 8)) == "9 months"


def test_discount_comes_off_the_list_price():
    assert pricing.visit_fee("checkup", 10) == 3465


def test_saturday_is_a_short_day():
    starts = slots.free_starts(date(2024, 1, 13), slots.DURATIONS["checkup"], [])
    assert f"{starts[-1]:%H:%M}" == "11:30"


def test_sunday_has_no_slots():
    assert slots.free_starts(date(2024, 1, 14), slots.DURATIONS["checkup"], []) == []
