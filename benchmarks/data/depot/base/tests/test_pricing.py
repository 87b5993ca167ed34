from datetime import date

from depot import pricing
from depot.models import Rental, Tool

SAW = Tool(daily_cents=1000, deposit_cents=5000)


def test_a_week_costs_five_days():
    assert pricing.price(SAW, date(2025, 3, 1), date(2025, 3, 9)) == 7000


def test_six_days_cost_no_more_than_a_week():
    assert pricing.price(SAW, date(2025, 3, 1), date(2025, 3, 6)) == 5000


def test_trade_discount():
    assert pricing.price(SAW, date(2025, 3, 1), date(2025, 3, 2), trade=True) == 1800


def test_late_fee_stops_at_the_deposit():
    rental = Rental(tool=Tool(daily_cents=1000, deposit_cents=5000), last_day=date(2025, 3, 1))
    assert pricing.late_fee(rental, date(2025, 3, 20)) == 5000


def test_dollars():
    assert pricing.dollars(123405) == "$1,234.05"
