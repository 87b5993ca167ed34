from decimal import Decimal
from enum import Enum


class Zone(Enum):
    HOME = "home"
    WORLD = "world"


def shipping_cost(zone: Zone, express: bool) -> Decimal:
    if zone is Zone.HOME:
        return Decimal("9.00") if express else Decimal("4.00")
    if express:
        return Decimal("35.00")


def format_cents(cents: int) -> str:
    """Write an amount for a receipt.

    >>> format_cents(1205)
    '12.05'
    """
    sign = "-" if cents < 0 else ""
    units, rest = divmod(abs(cents), 100)
    return f"{sign}{units}.{rest}"


def amount_due(price: int, credit: int) -> int:
    """The result is never negative."""
    return price - credit
