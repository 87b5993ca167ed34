from . import pricing
from .models import Email, db


def queue(user, subject, text):
    body = f"Hello {user.name},\n\n{text}\n\nThe Depot"
    db.session.add(Email(recipient=user.email, subject=subject, body=body))


def confirmation(rental):
    queue(
        rental.user,
        f"Reserved: {rental.tool.name}",
        f"It is yours from {rental.first_day:%b %d} to {rental.last_day:%b %d} "
        f"for {pricing.dollars(rental.price_cents)}.",
    )


def receipt(rental):
    total = rental.price_cents + rental.fee_cents
    queue(rental.user, f"Receipt: {rental.tool.name}", f"You paid {pricing.dollars(total)}.")


def overdue(rental, today):
    fee = pricing.late_fee(rental, today)
    queue(
        rental.user,
        f"Overdue: {rental.tool.name}",
        f"It was due on {rental.last_day:%b %d}. The late fee so far is {pricing.dollars(fee)}.",
    )
