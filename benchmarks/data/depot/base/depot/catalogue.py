from flask import Blueprint, current_app, g, request

from . import booking, inputs, pricing, stock
from .auth import clerk_required
from .models import Tool, db

bp = Blueprint("catalogue", __name__, url_prefix="/tools")


def get_tool(tool_id):
    return db.first_or_404(db.select(Tool).filter_by(id=tool_id, retired=False))


@bp.get("")
def index():
    query = db.select(Tool).filter_by(retired=False).order_by(Tool.name, Tool.id)
    if category := request.args.get("category"):
        query = query.where(Tool.category == category.lower())
    if words := request.args.get("q", "").strip():
        query = query.where(Tool.name.icontains(words, autoescape=True))
    page = db.paginate(query, per_page=current_app.config["PAGE_SIZE"], error_out=False)
    return {"tools": [tool.to_dict() for tool in page], "page": page.page, "pages": page.pages}


@bp.get("/<int:tool_id>")
def show(tool_id):
    return get_tool(tool_id).to_dict()


@bp.get("/<int:tool_id>/quote")
def quote(tool_id):
    tool = get_tool(tool_id)
    first, last = inputs.period(request.args)
    booking.check_length(first, last)
    trade = g.user is not None and g.user.is_trade
    return {
        "price_cents": pricing.price(tool, first, last, trade),
        "free": stock.units_free(tool, first, last),
    }


@bp.post("")
@clerk_required
def create():
    data = {"deposit_cents": 0, "stock": 1} | inputs.body()
    tool = Tool(
        name=inputs.text(data, "name"),
        category=inputs.text(data, "category").lower(),
        daily_cents=inputs.whole_number(data, "daily_cents", minimum=1),
        deposit_cents=inputs.whole_number(data, "deposit_cents"),
        stock=inputs.whole_number(data, "stock"),
    )
    db.session.add(tool)
    db.session.commit()
    return tool.to_dict(), 201


@bp.patch("/<int:tool_id>")
@clerk_required
def update(tool_id):
    tool, data = get_tool(tool_id), inputs.body()
    if "name" in data:
        tool.name = inputs.text(data, "name")
    if "daily_cents" in data:
        tool.daily_cents = inputs.whole_number(data, "daily_cents", minimum=1)
    if "deposit_cents" in data:
        tool.deposit_cents = inputs.whole_number(data, "deposit_cents")
    if "stock" in data:
        tool.stock = inputs.whole_number(data, "stock")
    db.session.commit()
    return tool.to_dict()


@bp.delete("/<int:tool_id>")
@clerk_required
def retire(tool_id):
    get_tool(tool_id).retired = True
    db.session.commit()
    return "", 204
