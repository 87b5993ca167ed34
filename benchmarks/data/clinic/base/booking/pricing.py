"""Fees, in pence."""

from datetime import timedelta

PRICES = {"checkup": 3850, "vaccination": 5200, "dental": 14500}
LATE_CANCELLATION_FEE = 1500
FREE_CANCELLATION_NOTICE = timedelta(hours=24)


def visit_fee(kind, discount_percent=0):
    """The list price less the owner's discount, with half a penny rounded up."""
    return (PRICES[kind] * (100 - discount_percent) + 50) // 100


def cancellation_fee(starts_at, now):
    if starts_at - now < FREE_CANCELLATION_NOTICE:
        return LATE_CANCELLATION_FEE
    return 0
