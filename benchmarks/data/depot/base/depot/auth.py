from functools import wraps

from flask import Blueprint, current_app, g, session
from werkzeug.security import check_password_hash, generate_password_hash

from . import inputs
from .errors import Refused
from .models import User, db

bp = Blueprint("auth", __name__)


@bp.before_app_request
def load_user():
    user_id = session.get("user_id")
    user = db.session.get(User, user_id) if user_id else None
    g.user = user if user and not user.suspended else None


def login_required(view):
    @wraps(view)
    def wrapper(**kwargs):
        if g.user is None:
            raise Refused("Please log in.", 401)
        return view(**kwargs)

    return wrapper


def clerk_required(view):
    @wraps(view)
    @login_required
    def wrapper(**kwargs):
        if not g.user.is_clerk:
            raise Refused("Clerks only.", 403)
        return view(**kwargs)

    return wrapper


def hash_password(password):
    if len(password) < 8:
        raise Refused("The password needs at least 8 characters.")
    return generate_password_hash(password, current_app.config["PASSWORD_METHOD"])


@bp.post("/register")
def register():
    data = inputs.body()
    email = inputs.text(data, "email").lower()
    if "@" not in email:
        raise Refused("That is not an email address.")
    if db.session.scalar(db.select(User).filter_by(email=email)):
        raise Refused("That address is already registered.", 409)
    user = User(
        email=email,
        name=inputs.text(data, "name"),
        password_hash=hash_password(inputs.text(data, "password")),
    )
    db.session.add(user)
    db.session.commit()
    session.clear()
    session["user_id"] = user.id
    return user.to_dict(), 201


@bp.post("/login")
def login():
    data = inputs.body()
    email = inputs.text(data, "email").lower()
    user = db.session.scalar(db.select(User).filter_by(email=email))
    if user is None or not check_password_hash(user.password_hash, inputs.text(data, "password")):
        raise Refused("Wrong email or password.", 401)
    if user.suspended:
        raise Refused("This account is suspended.", 403)
    session.clear()
    session["user_id"] = user.id
    return user.to_dict()


@bp.post("/logout")
def logout():
    session.clear()
    return "", 204


@bp.get("/me")
@login_required
def me():
    return g.user.to_dict()
