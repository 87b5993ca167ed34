from flask import Flask

from . import auth, catalogue, commands, desk, rentals
from .errors import Refused
from .models import db


def create_app(config=None):
    app = Flask(__name__)
    app.config.from_mapping(
        SECRET_KEY="development",
        SQLALCHEMY_DATABASE_URI="sqlite:///depot.sqlite3",
        SESSION_COOKIE_SAMESITE="Lax",
        PASSWORD_METHOD="scrypt",
        PAGE_SIZE=20,
        MAX_OPEN_RENTALS=3,
    )
    app.config.from_prefixed_env("DEPOT")
    app.config.update(config or {})
    db.init_app(app)

    for module in (auth, catalogue, rentals, desk):
        app.register_blueprint(module.bp)
    app.cli.add_command(commands.init_db)
    app.cli.add_command(commands.chase_overdue)

    @app.errorhandler(Refused)
    def refused(error):
        db.session.rollback()
        return {"error": str(error)}, error.status

    @app.errorhandler(404)
    def not_found(error):
        return {"error": "Not found."}, 404

    return app
