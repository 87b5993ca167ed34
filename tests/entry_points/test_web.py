"""Flask and FastAPI applications with no tests."""

from entry_kit import all_findings, assert_advises, assert_blocks, assert_quiet
from harness_kit import stage_edit

FLASK = {
    "site_app.py": """
        from flask import Flask, render_template

        def create_app():
            app = Flask(__name__)

            @app.get("/")
            def home():
                return render_template("home.html")

            return app
    """,
    "templates/home.html": "<h1>Home</h1>",
}
API = """
    from contextlib import asynccontextmanager
    from fastapi import FastAPI
    from sqlalchemy import create_engine, select
    from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

    engine = create_engine("sqlite:///notes.db")

    class Base(DeclarativeBase):
        pass

    class Note(Base):
        __tablename__ = "note"
        id: Mapped[int] = mapped_column(primary_key=True)
        text: Mapped[str | None]

    @asynccontextmanager
    async def lifespan(app):
        api.state.prefix = "> "
        yield

    api = FastAPI(generate_unique_id_function=lambda route: route.name.upper())

    @api.get("/notes/all")
    def notes():
        with Session(engine) as session:
            return [api.state.prefix + (note.text or "") for note in session.scalars(select(Note))]

    app = FastAPI(lifespan=lifespan)
    app.mount("/api", api)
"""


def test_a_page_whose_template_is_missing_blocks_until_it_is_added(repo):
    repo.commit(FLASK)
    stage_edit(repo, "site_app.py", "home.html", "start.html")
    assert_blocks(repo, "crash", "TemplateNotFound")
    repo.stage({"templates/start.html": "<h1>Home</h1>"})
    assert_quiet(repo)


def test_a_setting_that_only_the_deployment_gives_is_no_finding(repo):
    repo.commit(FLASK)
    stage_edit(repo, "site_app.py", '"home.html"', '"home.html", title=app.config["TITLE"]')
    assert_quiet(repo)


def test_a_new_command_of_the_application_is_not_taken_for_a_route(repo):
    repo.commit(FLASK)
    command = '    @app.cli.command()\n    def greet():\n        print("Hello")\n\n    return app'
    stage_edit(repo, "site_app.py", "    return app", command)
    assert repo.check().status == 0


def test_an_unknown_endpoint_in_a_branch_of_a_template_is_advice(repo):
    repo.commit(FLASK)
    repo.stage({"templates/home.html": "{{ url_for('home') }}{% if never %}{{ url_for('gone') }}{% endif %}"})
    assert_advises(repo, "entry-point", "the endpoint gone")


def test_a_mounted_route_is_tried_on_rows_after_the_lifespan_and_no_database_is_left(repo):
    repo.commit({"main.py": API})
    stage_edit(repo, "main.py", '(note.text or "")', "note.text")
    assert_blocks(repo, "crash", "TypeError")
    stage_edit(repo, "main.py", "+ note.text", '+ (note.text if note.text else "")')
    assert assert_quiet(repo).verdicts == {"notes": "passed"}


def test_a_new_route_that_shadows_an_old_one_is_advice(repo):
    repo.commit({"main.py": API})
    shadow = (
        '@api.get("/notes/{number}")\ndef note(number: int):\n    return number\n\n@api.get("/notes/all")'
    )
    stage_edit(repo, "main.py", '@api.get("/notes/all")', shadow)
    assert_advises(repo, "changed-result", "GET /api/notes/all")


def test_start_up_code_that_no_longer_runs_blocks(repo):
    repo.commit({"main.py": API})
    stage_edit(repo, "main.py", '    api.state.prefix = "> "', "    api.state.prefix = Note.PREFIX")
    assert_blocks(repo, "entry-point", "no longer starts")


def test_a_crash_is_proved_before_advice_that_was_met_first(repo):
    routes = """
        from flask import Flask

        app = Flask(__name__)

        def title(page):
            return {"about": "About", "contact": "Contact"}[page]

        @app.get("/about")
        def about():
            return title("about")

        @app.get("/contact")
        def contact():
            return title("contact")
    """
    repo.commit({"site_app.py": routes})
    stage_edit(repo, "site_app.py", '"About", "contact"', '"About us", "contacts"')
    result = repo.check("--trace")
    entered = [line for line in result.stderr.splitlines() if "ENTER" in line]
    assert "/about" in entered[0] and "/contact" in entered[-1], result.output
    requests = [finding for finding in all_findings(result) if "GET /" in finding["call"]]
    assert [("/contact" in finding["call"], finding["blocking"]) for finding in requests] == [(True, True)]
