from datetime import date

from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

db = SQLAlchemy()

RESERVED, OUT, RETURNED, CANCELLED = "reserved", "out", "returned", "cancelled"
OPEN = (RESERVED, OUT)


class User(db.Model):
    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    password_hash: Mapped[str]
    is_clerk: Mapped[bool] = mapped_column(default=False)
    is_trade: Mapped[bool] = mapped_column(default=False)
    suspended: Mapped[bool] = mapped_column(default=False)

    def to_dict(self):
        return {"id": self.id, "email": self.email, "name": self.name, "trade": self.is_trade}


class Tool(db.Model):
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    category: Mapped[str]
    daily_cents: Mapped[int]
    deposit_cents: Mapped[int] = mapped_column(default=0)
    stock: Mapped[int] = mapped_column(default=1)
    retired: Mapped[bool] = mapped_column(default=False)

    def to_dict(self):
        return {
            "id": self.id,
            "name": self.name,
            "category": self.category,
            "daily_cents": self.daily_cents,
            "deposit_cents": self.deposit_cents,
            "stock": self.stock,
        }


class Rental(db.Model):
    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    tool_id: Mapped[int] = mapped_column(ForeignKey("tool.id"))
    first_day: Mapped[date]
    last_day: Mapped[date]
    status: Mapped[str] = mapped_column(default=RESERVED)
    price_cents: Mapped[int]
    fee_cents: Mapped[int] = mapped_column(default=0)
    closed_on: Mapped[date | None]
    chased_on: Mapped[date | None]

    user: Mapped[User] = relationship()
    tool: Mapped[Tool] = relationship()

    def to_dict(self):
        return {
            "id": self.id,
            "tool": self.tool.name,
            "first": self.first_day.isoformat(),
            "last": self.last_day.isoformat(),
            "status": self.status,
            "price_cents": self.price_cents,
            "fee_cents": self.fee_cents,
        }


class Email(db.Model):
    """The outbox, which the mail relay drains."""

    id: Mapped[int] = mapped_column(primary_key=True)
    recipient: Mapped[str]
    subject: Mapped[str]
    body: Mapped[str]
