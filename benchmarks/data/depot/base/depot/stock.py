from datetime import timedelta

from .models import OPEN, Rental, db


def units_free(tool, first, last):
    """How many units are free on every day from first to last."""
    rentals = db.session.scalars(
        db.select(Rental).where(
            Rental.tool_id == tool.id,
            Rental.status.in_(OPEN),
            Rental.first_day <= last,
            Rental.last_day >= first,
        )
    ).all()
    busiest = 0
    for offset in range((last - first).days + 1):
        day = first + timedelta(days=offset)
        taken = sum(rental.first_day <= day <= rental.last_day for rental in rentals)
        busiest = max(busiest, taken)
    return max(tool.stock - busiest, 0)
