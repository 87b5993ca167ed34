from datetime import date

import pytest

from depot import clock, create_app
from depot.auth import hash_password
from depot.models import Email, Rental, Tool, User, db


@pytest.fixture(autouse=True)
def today(monkeypatch):
    day = date(2025, 3, 10)
    monkeypatch.setattr(clock, "today", lambda: day)
    return day


@pytest.fixture
def app():
    app = create_app(
        {"TESTING": True, "SQLALCHEMY_DATABASE_URI": "sqlite://", "PASSWORD_METHOD": "pbkdf2:sha256:1"}
    )
    with app.app_context():
        db.create_all()
    yield app
    with app.app_context():
        db.engine.dispose()


@pytest.fixture
def save(app):
    def save(row):
        with app.app_context():
            db.session.add(row)
            db.session.commit()
            db.session.refresh(row)
        return row

    return save


@pytest.fixture
def make_user(app, save):
    def make(name, **fields):
        with app.app_context():
            password_hash = hash_password("open sesame")
        return save(User(name=name, email=f"{name.lower()}@example.com", password_hash=password_hash, **fields))

    return make


@pytest.fixture
def log_in(app):
    def log_in(user):
        client = app.test_client()
        client.post("/login", json={"email": user.email, "password": "open sesame"})
        return client

    return log_in


@pytest.fixture
def customer(make_user):
    return make_user("Nadia")


@pytest.fixture
def visitor(app):
    return app.test_client()


@pytest.fixture
def client(log_in, customer):
    return log_in(customer)


@pytest.fixture
def clerk(log_in, make_user):
    return log_in(make_user("Otis", is_clerk=True))


@pytest.fixture
def make_tool(save):
    def make(name, **fields):
        return save(Tool(name=name, **{"category": "power", "daily_cents": 1000, "deposit_cents": 8000} | fields))

    return make


@pytest.fixture
def drill(make_tool):
    return make_tool("Hammer drill")


@pytest.fixture
def make_rental(save, customer, drill):
    def make(first, last, user=customer, tool=drill, **fields):
        days = {"first_day": date.fromisoformat(first), "last_day": date.fromisoformat(last)}
        return save(Rental(user_id=user.id, tool_id=tool.id, **days, **{"price_cents": 3000} | fields))

    return make


@pytest.fixture
def outbox(app):
    def read():
        with app.app_context():
            return db.session.scalars(db.select(Email).order_by(Email.id)).all()

    return read
