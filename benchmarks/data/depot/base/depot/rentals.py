from flask import Blueprint, abort, g
from sqlalchemy.orm import joinedload

from . import booking, inputs
from .auth import login_required
from .catalogue import get_tool
from .models import Rental, db

bp = Blueprint("rentals", __name__, url_prefix="/rentals")


def get_rental(rental_id):
    """Customers reach their own rentals; clerks reach everyone's."""
    rental = db.get_or_404(Rental, rental_id)
    if rental.user_id != g.user.id and not g.user.is_clerk:
        abort(404)
    return rental


@bp.get("")
@login_required
def index():
    query = (
        db.select(Rental)
        .where(Rental.user_id == g.user.id)
        .options(joinedload(Rental.tool))
        .order_by(Rental.first_day.desc(), Rental.id.desc())
    )
    return [rental.to_dict() for rental in db.session.scalars(query)]


@bp.post("")
@login_required
def create():
    data = inputs.body()
    tool = get_tool(inputs.whole_number(data, "tool_id", minimum=1))
    return booking.reserve(g.user, tool, *inputs.period(data)).to_dict(), 201


@bp.get("/<int:rental_id>")
@login_required
def show(rental_id):
    return get_rental(rental_id).to_dict()


@bp.post("/<int:rental_id>/extend")
@login_required
def extend(rental_id):
    rental = get_rental(rental_id)
    booking.extend(rental, inputs.day(inputs.body(), "last"))
    return rental.to_dict()


@bp.post("/<int:rental_id>/cancel")
@login_required
def cancel(rental_id):
    rental = get_rental(rental_id)
    booking.cancel(rental)
    return rental.to_dict()
