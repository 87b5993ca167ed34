"""The life of a rental: reserved, out, then returned; or cancelled before it goes out."""

from datetime import timedelta

from flask import current_app

from . import clock, mail, pricing, stock
from .errors import Refused
from .models import CANCELLED, OPEN, OUT, RESERVED, RETURNED, Rental, db

MAX_DAYS = 28


def check_length(first, last):
    if pricing.rental_days(first, last) > MAX_DAYS:
        raise Refused(f"A rental lasts at most {MAX_DAYS} days.")


def reserve(user, tool, first, last):
    if first < clock.today():
        raise Refused("The first day has passed.")
    check_length(first, last)
    held = db.session.scalars(
        db.select(Rental).where(Rental.user_id == user.id, Rental.status.in_(OPEN))
    ).all()
    if len(held) >= current_app.config["MAX_OPEN_RENTALS"]:
        raise Refused("You have too many open rentals.", 409)
    if not stock.units_free(tool, first, last):
        raise Refused("None is free on those days.", 409)
    rental = Rental(
        user=user,
        tool=tool,
        first_day=first,
        last_day=last,
        price_cents=pricing.price(tool, first, last, user.is_trade),
    )
    db.session.add(rental)
    mail.confirmation(rental)
    db.session.commit()
    return rental


def extend(rental, last):
    if rental.status not in OPEN:
        raise Refused("This rental is closed.", 409)
    if rental.last_day < clock.today():
        raise Refused("An overdue rental cannot be extended.", 409)
    if last <= rental.last_day:
        raise Refused("Choose a later day.")
    check_length(rental.first_day, last)
    if not stock.units_free(rental.tool, rental.last_day + timedelta(days=1), last):
        raise Refused("None is free on those days.", 409)
    rental.last_day = last
    rental.price_cents = pricing.price(rental.tool, rental.first_day, last, rental.user.is_trade)
    db.session.commit()


def cancel(rental):
    if rental.status != RESERVED:
        raise Refused("Only a reservation can be cancelled.", 409)
    rental.fee_cents = pricing.cancellation_fee(rental, clock.today())
    rental.price_cents = 0
    rental.status = CANCELLED
    rental.closed_on = clock.today()
    db.session.commit()


def hand_over(rental):
    if rental.status != RESERVED:
        raise Refused("Only a reservation can be handed over.", 409)
    if not rental.first_day <= clock.today() <= rental.last_day:
        raise Refused("The reservation is not for today.", 409)
    rental.status = OUT
    db.session.commit()


def take_back(rental, damage_cents=0):
    if rental.status != OUT:
        raise Refused("This tool is not out.", 409)
    rental.fee_cents = pricing.late_fee(rental, clock.today()) + damage_cents
    rental.status = RETURNED
    rental.closed_on = clock.today()
    mail.receipt(rental)
    db.session.commit()
