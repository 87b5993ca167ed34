"""What clerks do at the counter."""

from flask import Blueprint, request

from . import booking, clock, inputs, pricing, reports
from .auth import clerk_required
from .models import Rental, User, db

bp = Blueprint("desk", __name__, url_prefix="/desk")


@bp.post("/rentals/<int:rental_id>/out")
@clerk_required
def hand_over(rental_id):
    rental = db.get_or_404(Rental, rental_id)
    booking.hand_over(rental)
    return rental.to_dict()


@bp.post("/rentals/<int:rental_id>/return")
@clerk_required
def take_back(rental_id):
    rental = db.get_or_404(Rental, rental_id)
    data = {"damage_cents": 0} | inputs.body()
    booking.take_back(rental, inputs.whole_number(data, "damage_cents"))
    return rental.to_dict()


@bp.post("/customers/<int:user_id>/suspend")
@clerk_required
def suspend(user_id):
    db.get_or_404(User, user_id).suspended = True
    db.session.commit()
    return "", 204


@bp.get("/overdue")
@clerk_required
def overdue():
    today = clock.today()
    return [
        rental.to_dict() | {"customer": rental.user.name, "fee_cents": pricing.late_fee(rental, today)}
        for rental in reports.overdue(today)
    ]


@bp.get("/takings")
@clerk_required
def takings():
    return reports.takings(*inputs.period(request.args))
