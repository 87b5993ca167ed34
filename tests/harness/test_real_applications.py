"""Variations with tokens, asynchronous sessions and settings, and tests compared as they are."""

from harness_kit import DISCOUNT, DJANGO, TEST, assert_replays, findings, stage_edit

TOKENS = {
    "app.py": """
        import secrets
        from flask import Flask, abort, request

        app, tokens = Flask(__name__), set()

        def sign_in():
            tokens.add(token := secrets.token_hex(8))
            return token

        @app.put("/name")
        def name():
            if request.headers.get("Token") not in tokens:
                abort(401)
            return {"name": request.json.get("name")}
    """,
    "test_app.py": """
        import pytest
        from app import app, sign_in, tokens

        @pytest.fixture
        def headers():
            yield {"Token": sign_in()}
            tokens.clear()

        def test_name():
            assert app.test_client().put("/name", json={}).status_code == 401

        def test_signed_in(headers):
            assert app.test_client().put("/name", json={"name": "a"}, headers=headers).status_code == 200
    """,
}
KENNEL = {
    "pytest.ini": "[pytest]\nasyncio_mode = auto\n",
    "kennel.py": """
        from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

        class Base(DeclarativeBase):
            pass

        class Dog(Base):
            __tablename__ = "dog"
            id: Mapped[int] = mapped_column(primary_key=True)
            breed: Mapped[str | None]

        async def breed_of(session, key):
            return (await session.get(Dog, key)).breed
    """,
    "test_kennel.py": """
        import pytest
        from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
        from kennel import Base, Dog, breed_of

        @pytest.fixture
        async def session():
            engine = create_async_engine("sqlite+aiosqlite://")
            async with engine.begin() as connection:
                await connection.run_sync(Base.metadata.create_all)
            async with AsyncSession(engine) as session:
                yield session
            await engine.dispose()

        async def test_breed(session):
            session.add(Dog(id=1, breed="Collie"))
            await session.commit()
            assert await breed_of(session, 1) == "Collie"
    """,
}


def test_a_token_from_a_fixture_is_not_frozen(repo):
    repo.commit(TOKENS)
    stage_edit(repo, "app.py", '.get("name")', '.get("name").strip()')
    finding = findings(repo.check(), "crash")[0]
    assert finding["blocking"] and "Token" not in finding["call"]
    assert_replays(repo, finding)


def test_rows_are_varied_in_an_asynchronous_session(repo):
    repo.commit(KENNEL)
    stage_edit(repo, "kennel.py", ").breed", ").breed.title()")
    (finding,) = findings(repo.check(), "crash")
    assert finding["blocking"] and "breed=None" in finding["call"]
    assert_replays(repo, finding)


def test_a_setting_that_the_tests_override_is_put_back_to_its_default(repo):
    repo.commit(DJANGO)
    stage_edit(repo, "conf.py", "ROOT_URLCONF", "PAGE_SIZE = None\nROOT_URLCONF")
    stage_edit(repo, "shelf/tests.py", "import TestCase", "import TestCase, override_settings")
    stage_edit(repo, "shelf/tests.py", "class Shelf", "@override_settings(PAGE_SIZE=5)\nclass Shelf")
    stage_edit(repo, "shelf/views.py", "from .models", "from django.conf import settings\nfrom .models")
    repo.commit()
    stage_edit(repo, "shelf/views.py", "else 20", "else min(settings.PAGE_SIZE, 20)")
    finding = findings(repo.check(), "crash")[0]
    assert finding["blocking"] and "PAGE_SIZE" in finding["call"]


def test_a_difference_in_any_test_that_reaches_the_change_is_shown(repo):
    source = "def label(number):\n    return f'no. {number}' if number != 6 else 'six'\n"
    tests = "".join(f"def test_{number}():\n    assert len(label({number}))\n" for number in range(9))
    repo.commit({"m.py": source, "test_m.py": f"from m import label\n{tests}"})
    stage_edit(repo, "m.py", "'six'", "'None'")
    assert [finding["before"] for finding in findings(repo.check(), "changed-result")][:1] == ["'six'"]


def test_lines_count_after_a_child_process_has_compiled_their_module(repo):
    child = "import subprocess, sys\n\ndef test_child():\n"
    child += "    subprocess.run([sys.executable, '-m', 'compileall', 'm.py'])\n"
    lazy = TEST.replace("from m import discount\n", "").replace(
        "    assert", "    from m import discount\n    assert"
    )
    repo.commit({"m.py": DISCOUNT, "test_m.py": child + lazy})
    stage_edit(repo, "m.py", "n >= 50", "50 <= n")
    properties = repo.check().functions["discount"]["properties"]
    assert "the project's tests" in [result["name"] for result in properties]


def test_a_test_file_named_after_verifybot_is_the_projects_own(repo):
    repo.commit({"m.py": DISCOUNT, "test_verifybot_hook.py": TEST})
    stage_edit(repo, "m.py", ">=", ">")
    (finding,) = findings(repo.check(), "broken-test")
    assert finding["blocking"] and finding["test"] == "test_verifybot_hook.py::test_it"


def test_a_plug_in_named_like_a_standard_module_does_not_hide_it_from_its_neighbours(repo):
    plug_in = "import wave\n\nREADER = wave.open\n" + DISCOUNT
    files = {"plugins/wave.py": "", "plugins/m.py": plug_in, "app.py": "import plugins.m\n"}
    repo.commit(files)
    stage_edit(repo, "plugins/m.py", "n >= 50", "50 <= n")
    assert repo.check().verdicts["discount"] == "passed"
