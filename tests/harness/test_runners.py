"""Tests run as the project runs them, and frameworks start by themselves."""

import os
import sys

import pytest
from harness_kit import BROKEN, DISCOUNT, DJANGO, TEST, assert_replays, findings, other_pytest, stage_edit

PYTEST_PROJECT = {
    "pytest.ini": """
        [pytest]
        pythonpath = lib tools
        testpaths = checks
        addopts = -p shared_fixtures --strict-markers -n 4 --cov m --cov-report=html -x
        filterwarnings = error::ResourceWarning
    """,
    "lib/m.py": DISCOUNT,
    "tools/shared_fixtures.py": """
        import pytest
        @pytest.fixture(scope="session")
        def size():
            return 50
    """,
    "checks/conftest.py": "import pytest\n@pytest.fixture\ndef ten():\n    return 10\n",
    "checks/deep/__init__.py": "",
    "checks/deep/conftest.py": "import pytest\n@pytest.fixture\ndef doubled(ten):\n    return 2 * ten\n",
    "checks/deep/test_m.py": """
        import pytest
        from m import discount
        class TestIt:
            @pytest.mark.parametrize("more", [1, 0])
            def test_it(self, size, doubled, more):
                assert 2 * discount(size + more) == doubled
    """,
    "outside/test_never.py": "raise SystemExit('not in testpaths')\n",
}


@pytest.mark.parametrize("python", [sys.executable, other_pytest(7), other_pytest(8)])
def test_pytest_keeps_its_settings_plug_ins_and_fixtures(repo, python):
    repo.commit(PYTEST_PROJECT)
    repo.stage({"lib/m.py": BROKEN})
    (finding,) = findings(repo.check("--python", python), "broken-test")
    assert (finding["test"], finding["blocking"]) == ("checks/deep/test_m.py::TestIt::test_it[0]", True)
    assert_replays(repo, finding, python)


def test_asyncio_and_mock_plug_ins_work_under_strict(repo):
    test = """
        from m import fetch
        async def test_it(mocker):
            assert await fetch(mocker.AsyncMock(return_value=[3, 4])) == 3
    """
    settings = '[tool.pytest]\nstrict = true\nasyncio_mode = "auto"\n'
    repo.commit(
        {
            "pyproject.toml": settings,
            "m.py": "async def fetch(get):\n    return (await get())[0]\n",
            "test_m.py": test,
        }
    )
    stage_edit(repo, "m.py", "[0]", "[-1]")
    assert findings(repo.check(), "broken-test")[0]["now"] == "4 == 3 is false"


def test_unittest_needs_no_pytest(repo):
    test = """
        import unittest
        from m import discount
        class Discounts(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.found = discount(50)
            def test_other(self):
                self.assertTrue(True)
            def test_then_it(self):
                self.assertEqual(self.found, 10)
    """
    repo.commit({"m.py": DISCOUNT, "tests/__init__.py": "", "tests/test_m.py": test, ".gitignore": ".venv\n"})
    repo.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    repo.stage({"m.py": BROKEN})
    (finding,) = findings(repo.check(), "broken-test")
    assert (finding["test"], finding["now"]) == ("tests/test_m.py::Discounts::test_then_it", "0 != 10")
    assert_replays(repo, finding, repo.root / ".venv/bin/python")


@pytest.mark.parametrize("with_pytest", [False, True])
def test_django_tests_get_their_own_database(repo, with_pytest):
    settings = {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = conf\n"} if with_pytest else {}
    repo.commit(DJANGO | settings)
    repo.write({"db.sqlite3": "the development database"})
    stage_edit(repo, "shelf/models.py", " by ", ", ")
    (finding,) = findings(repo.check(), "broken-test")
    assert (finding["function"], finding["test"]) == ("Book.label", "shelf/tests.py::ShelfTests::test_books")
    assert ("pytest" in finding["reproduce"]) == with_pytest
    assert_replays(repo, finding)
    assert repo.read("db.sqlite3") == "the development database"


def test_django_fields_and_templates_count(repo):
    repo.commit(DJANGO)
    stage_edit(repo, "shelf/models.py", "default=100", "default=0")
    stage_edit(repo, "shelf/templates/about.html", "About the", "About this")
    blamed = {
        finding["function"]: finding["test"].rpartition("::")[2]
        for finding in findings(repo.check(), "broken-test")
    }
    assert blamed == {"Book": "test_pages", "<data>": "test_about"}


def test_a_kept_database_is_not_used_after_a_migration_changes(repo):
    repo.commit(DJANGO)
    stage_edit(repo, "shelf/views.py", '"about.html"', '"about" + ".html"')
    assert repo.check().verdicts == {"about": "passed"}
    assert list(repo.root.glob(".git/verifybot/workers/*/databases/*"))
    stage_edit(repo, "shelf/migrations/0001_initial.py", '("pages"', '("leaves"')
    assert "has no column named pages" in findings(repo.check(), "broken-test")[0]["now"]


def test_django_starts_for_recipes_too(repo):
    source = """
        from .models import Book
        def initials(name: str) -> str:
            return "".join(word[0] for word in name.split())
    """
    repo.commit({**DJANGO, "shelf/names.py": source})
    stage_edit(repo, "shelf/names.py", "split()", "split(' ')")
    (finding,) = findings(repo.check(), "crash")
    assert (finding["call"], finding["blocking"]) == ("initials('')", True)
    assert_replays(repo, finding)


def test_a_cycle_is_imported_in_the_order_that_works(repo):
    app = "def route(function):\n    return function\nfrom views import shout\n"
    views = "from app import route\n@route\ndef shout(text: str) -> str:\n    return text[:1].upper()\n"
    repo.commit({"app.py": app, "views.py": views})
    stage_edit(repo, "views.py", "[:1]", "[0]")
    (finding,) = findings(repo.check(), "crash")
    assert_replays(repo, finding)


POSTGRES = os.environ.get("TEST_POSTGRES_PORT")


@pytest.mark.tools
@pytest.mark.xdist_group("postgresql")
@pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL")
def test_django_reaches_postgresql_only_when_allowed(repo):
    import psycopg

    database = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "postgres",
        "USER": "test",
        "HOST": "127.0.0.1",
        "PORT": POSTGRES,
    }
    repo.commit({**DJANGO, "conf.py": f"{DJANGO['conf.py']}    DATABASES = {{'default': {database}}}\n"})
    stage_edit(repo, "shelf/views.py", '{"books":', '{"titles":')
    assert (
        f"to port {POSTGRES}; name that port in `allow-connect`" in repo.check().functions["books"]["reason"]
    )

    (finding,) = findings(repo.check("--allow-connect", POSTGRES), "broken-test")
    assert finding["blocking"]
    with psycopg.connect(host="127.0.0.1", port=POSTGRES, user="test", dbname="postgres") as connection:
        assert (
            connection.execute("select datname from pg_database where datname like '%verifybot%'").fetchall()
            == []
        )
        assert connection.execute("select * from pg_tables where tablename like 'shelf%'").fetchall() == []


def test_a_project_with_no_pytest_options_runs_in_its_own_folder(repo):
    test = TEST.replace("def test_it():", "def test_it():\n    assert open('../.env').read()")
    project = {"backend/pyproject.toml": "", "backend/m.py": DISCOUNT, "backend/tests/test_m.py": test}
    repo.commit({".env": "MODE=development\n", "pyproject.toml": "", **project})
    repo.stage({"backend/m.py": BROKEN})
    assert findings(repo.check(), "broken-test")[0]["blocking"]


def test_code_that_tests_import_through_a_parent_folder_counts_as_run(repo):
    start = "import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), '..'))\n"
    repo.commit({"m.py": DISCOUNT, "tests/test_m.py": start + TEST})
    stage_edit(repo, "m.py", "return", "return 0 +")
    properties = repo.check().functions["discount"]["properties"]
    assert "the project's tests" in [each["name"] for each in properties if each["held"]]


@pytest.mark.parametrize(
    ("option", "usual", "is_run"),
    [('-p "*_tests.py"', {}, True), ("-p '*.py'", {}, False), ('-p "*_tests.py"', {"test_a.py": ""}, False)],
)
def test_the_pattern_that_the_project_gives_to_unittest_finds_its_tests(repo, option, usual, is_run):
    command = f"[testenv]\ncommands = python -m unittest discover -s tests {option}\n"
    repo.commit({"m.py": DISCOUNT, "tests/m_tests.py": TEST, "tox.ini": command, **usual})
    repo.stage({"m.py": BROKEN})
    assert bool(findings(repo.check(), "broken-test")) == is_run
