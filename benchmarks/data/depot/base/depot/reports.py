from collections import Counter

from sqlalchemy.orm import joinedload

from .models import OUT, RETURNED, Rental, db


def overdue(today):
    query = (
        db.select(Rental)
        .where(Rental.status == OUT, Rental.last_day < today)
        .options(joinedload(Rental.tool), joinedload(Rental.user))
        .order_by(Rental.last_day, Rental.id)
    )
    return db.session.scalars(query).all()


def takings(first, last):
    """What we charged for the rentals that closed from first to last."""
    query = (
        db.select(Rental)
        .where(Rental.closed_on.between(first, last))
        .options(joinedload(Rental.tool))
    )
    by_category = Counter()
    returns = 0
    for rental in db.session.scalars(query):
        by_category[rental.tool.category] += rental.price_cents + rental.fee_cents
        returns += rental.status == RETURNED
    return {
        "total_cents": sum(by_category.values()),
        "by_category": dict(by_category),
        "returns": returns,
    }
