DAYS_CHARGED_PER_WEEK = 5
TRADE_DISCOUNT_PERCENT = 10
FREE_CANCELLATION_DAYS = 2


def rental_days(first, last):
    return (last - first).days + 1


def price(tool, first, last, trade=False):
    """No week, whole or part, costs more than five days."""
    weeks, days = divmod(rental_days(first, last), 7)
    charged = weeks * DAYS_CHARGED_PER_WEEK + min(days, DAYS_CHARGED_PER_WEEK)
    cents = charged * tool.daily_cents
    if trade:
        cents -= cents * TRADE_DISCOUNT_PERCENT // 100
    return cents


def late_fee(rental, on):
    """A day and a half for each day late, up to the deposit if the tool has one."""
    days_late = max((on - rental.last_day).days, 0)
    fee = days_late * rental.tool.daily_cents * 3 // 2
    if rental.tool.deposit_cents:
        fee = min(fee, rental.tool.deposit_cents)
    return fee


def cancellation_fee(rental, on):
    if (rental.first_day - on).days >= FREE_CANCELLATION_DAYS:
        return 0
    return min(rental.tool.daily_cents, rental.price_cents)


def dollars(cents):
    return f"${cents // 100:,}.{cents % 100:02d}"
