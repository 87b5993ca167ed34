"""Bugs that a project's tests miss and their variations show, each beside a change that is left alone."""

import re

import pytest
from harness_kit import API, DJANGO, assert_replays, findings, other_pytest, stage_edit

VIEWS, MODELS = "shelf/views.py", "shelf/models.py"
MOCKED = {
    "m.py": """
        def mean(source):
            prices = source.prices()
            return sum(prices) / len(prices) if prices else 0
    """,
    "test_m.py": """
        from unittest.mock import Mock
        from m import mean

        def test_mean():
            source = Mock()
            source.prices.return_value = [2, 4]
            assert mean(source) == 3
    """,
}
UPDATES = {
    "app.py": """
        from flask import Flask, request

        app = Flask(__name__)

        @app.route("/me", methods=["PUT", "PATCH"])
        def update():
            if request.method == "PUT" and not isinstance(request.json.get("name"), str):
                return {}, 400
            return {"name": request.json.get("name", "Ann")}
    """,
    "test_app.py": """
        from app import app

        def test_update():
            client = app.test_client()
            assert client.put("/me", json={"name": "Bo"}).json == {"name": "Bo"}
    """,
}
LOOKUP = {
    "app.py": """
        from flask import Flask, abort

        app = Flask(__name__)
        NAMES = {1: "ann"}

        @app.route("/users/<int:key>/name")
        def name(key):
            found = NAMES.get(key) or abort(404)
            return {"name": found.title()}
    """,
    "test_app.py": """
        from app import NAMES, app

        def test_name():
            client = app.test_client()
            assert client.get(f"/users/{min(NAMES)}/name").json == {"name": "Ann"}
    """,
}
NOT_FOUND = LOOKUP, "app.py", "NAMES.get(key) or abort(404)"
GUARD = API, "app.py", ", dependencies=[Depends(signed_in)]"
FILTER = API, "app.py", ".where(Note.account_id == account)"
OWNER = DJANGO, VIEWS, "filter(owner=request.user)"
AUTHOR = DJANGO, MODELS, " if self.author else self.title"
CRASH, LEAK = ("crash", "broken-request"), ("lost-guard", "broken-request")
# By words of the finding's message: the project and its edit, and the finding's kind and rule.
BUGS = {
    "Book.author_id set to None": (*AUTHOR, "", *CRASH),
    "limit='-1'": (DJANGO, VIEWS, "max(1, int(given))", "int(given)", *CRASH),
    "no headers": (*GUARD, "", *LEAK),
    "another User": (*OWNER, "all()", *LEAK),
    "one more query for each row": (DJANGO, VIEWS, '.select_related("author")', "", "slower", "difference"),
    "Note.text set to None": (API, "app.py", '(row.text or "")', "row.text", *CRASH),
    "another Account": (*FILTER, "", *LEAK),
    "a PATCH of no keys": (UPDATES, "app.py", '.get("name", "Ann")', '["name"]', *CRASH),
    "an unknown id": (*NOT_FOUND, "NAMES.get(key)", *CRASH),
    "an empty list": (MOCKED, "m.py", " if prices else 0", "", "crash", "new-crash"),
}
# The edits of each project share a commit.
LOOKALIKES = {
    "an optional field and an owner": [
        (*AUTHOR, " if self.author_id else self.title"),
        (*OWNER, "filter(owner_id=request.user.pk)"),
    ],
    "a filter": [(*FILTER, ".filter_by(account_id=account)")],
    "a lookup": [(*NOT_FOUND, "NAMES[key] if key in NAMES else abort(404)")],
}


@pytest.mark.parametrize("words", BUGS)
def test_a_variation_shows_the_bug(repo, words):
    files, path, before, after, kind, rule = BUGS[words]
    repo.commit(files)
    stage_edit(repo, path, before, after)
    result = repo.check()
    finding = next(found for found in findings(result, kind) if found["test"])
    assert (finding["rule"], result.status) == (rule, int(rule != "difference"))
    assert words in finding["message"]
    assert finding["call"].startswith("def test_")
    assert_replays(repo, finding)


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_rewording_passes_its_variations(repo, name):
    repo.commit(LOOKALIKES[name][0][0])
    for _, *edit in LOOKALIKES[name]:
        stage_edit(repo, *edit)
    result = repo.check()
    assert set(result.verdicts.values()) == {"passed"}, result.output
    assert "variations of the project's tests" in result.stdout


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("NAMES.get(key)", "an unknown id"),
        ("NAMES.get(key, '') + ' '", "/users/1/name"),
        ("NAMES.get(key + 0) or abort(404)", None),
    ],
)
def test_a_request_is_varied_and_compared_though_the_test_reuses_its_variable(repo, edit, words):
    test = """
        from app import app

        def test_name():
            client = app.test_client()
            answer = client.get("/users/1/name")
            assert answer.status_code == 200
            answer = client.get("/nowhere")
            assert answer.status_code == 404
    """
    repo.commit(LOOKUP | {"test_app.py": test})
    stage_edit(repo, *NOT_FOUND[1:], edit)
    varied = [found for found in repo.check().functions["name"]["findings"] if found["test"]]
    assert any(words in found["message"] + found["call"] for found in varied) if words else not varied
    for finding in varied:
        assert_replays(repo, finding)


def test_a_guard_that_goes_while_a_new_test_gets_in_without_it_is_advice(repo):
    test = '\n        def test_open(client):\n            assert client.get("/notes/1").status_code == 200\n'
    repo.commit(API)
    repo.stage({"test_app.py": API["test_app.py"] + test})
    stage_edit(repo, "app.py", ", dependencies=[Depends(signed_in)]", "")
    result = repo.check()
    assert (result.status, {found["rule"] for found in findings(result, "lost-guard")}) == (
        0,
        {"test-expects"},
    )


def test_the_trace_shows_each_variation_and_an_adapter_s_error(repo):
    broken = "        app.url_map.iter_rules = None\n"
    repo.commit(UPDATES | {"app.py": UPDATES["app.py"].rstrip(" ") + broken})
    stage_edit(repo, "app.py", '"Ann")}', '"Ann").strip()}')
    trace = repo.check("--trace").stderr
    assert "VARY    test_app.py::test_update with no edit: 200 -> 200" in trace
    assert "adapters/flask.py" in trace and "TypeError" in trace


def test_an_untested_route_is_reached_with_another_test_s_client_whatever_its_name(repo):
    repo.commit(API | {"test_app.py": re.sub(r"\bclient\b", "web", API["test_app.py"])})
    route = '\n@app.get("/year")\ndef year(month: str = "2025-01"):\n    return int(month.split("-")[0])\n'
    repo.stage({"app.py": (repo.read("app.py") + route).encode()})
    [finding] = findings(repo.check(), "crash")
    assert (finding["function"], finding["rule"], "/year?" in finding["call"]) == (
        "year",
        "broken-request",
        True,
    )


def test_what_a_test_prints_is_compared(repo):
    code = 'def greet(source):\n    print("Hello", source.name())\n'
    test = """
        from unittest.mock import Mock
        import pytest
        from m import greet

        @pytest.fixture
        def io():
            return Mock()

        def test_greet(io):
            output = "Ada"
            io.name.return_value = output
            greet(io)
    """
    repo.commit({"m.py": code, "test_m.py": test})
    stage_edit(repo, "m.py", "Hello", "Goodbye")
    finding = next(found for found in findings(repo.check(), "changed-effect") if found["test"])
    assert "printed_text.getvalue() == 'Hello Ada\\n'" in finding["call"]
    assert_replays(repo, finding)


FILES = {
    "m.py": """
        import json, os

        def read(folder, name):
            path = os.path.join(folder, name)
            if not os.path.abspath(path).endswith(name):
                raise LookupError(name)
            with open(path) as file:
                return json.loads(file.read() or "{}")
    """,
    "test_m.py": """
        from m import read

        def test_read(tmp_path):
            (tmp_path / "a.json").write_text('{"a": 1}')
            assert read(tmp_path, "a.json") == {"a": 1}
    """,
}


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("abspath", "realpath", "a.json behind a symbolic link"),
        ('loads(file.read() or "{}")', "load(file)", "a.json empty"),
        ("abspath(path)", "normpath(os.path.abspath(path))", None),
    ],
)
def test_a_test_s_files_are_linked_and_emptied(repo, before, after, words):
    repo.commit(FILES)
    stage_edit(repo, "m.py", before, after)
    varied = [found for found in repo.check().functions["read"]["findings"] if found["test"]]
    assert [words in found["message"] for found in varied] == [True] * bool(words)
    for finding in varied:
        assert_replays(repo, finding)


def test_files_outside_a_temporary_folder_are_not_varied(repo):
    test = FILES["test_m.py"].replace(
        "(tmp_path):", "():\n            import pathlib\n            tmp_path = pathlib.Path.home()"
    )
    repo.commit(FILES | {"test_m.py": test})
    stage_edit(repo, "m.py", "abspath", "realpath")
    trace = repo.check("--trace").stderr
    assert "with no edit" in trace and "symbolic link" not in trace


def shelf_with_private_books(log_in):
    edits = {
        MODELS: ("default=100)", "default=100)\n            private = models.BooleanField(default=False)"),
        "shelf/migrations/0001_initial.py": (
            '("pages",',
            '("private", models.BooleanField(default=False)), ("pages",',
        ),
        VIEWS: ("@login_required", ""),
        "shelf/tests.py": ("self.client.force_login(self.user)", log_in),
    }
    files = DJANGO | {path: DJANGO[path].replace(*edit) for path, edit in edits.items()}
    return files | {VIEWS: files[VIEWS].replace("owner=request.user", "private=False")}


@pytest.mark.parametrize(("log_in", "status"), [("pass", 1), ("self.client.force_login(self.user)", 0)])
def test_private_rows_block_only_if_a_visitor_sees_them(repo, log_in, status):
    repo.commit(shelf_with_private_books(log_in))
    stage_edit(repo, VIEWS, "filter(private=False)", "all()")
    result = repo.check()
    [finding] = findings(result, "lost-guard" if status else "changed-result")[:1]
    assert (result.status, "Book.private set to True" in finding["message"]) == (status, True)
    assert_replays(repo, finding)


def test_a_step_that_the_change_adds_to_a_test_is_expected_and_its_boundary_is_not(repo):
    source = """
        class Report:
            limit = 10

            def rows(self):
                return 200
    """
    test = """
        from m import Report

        def test_rows():
            report = Report()
            assert report.rows() == 200
    """
    limited = """if self.limit > 0:
                    most = self.limit
                else:
                    most = 0
                return 400 if most <= 3 else 200"""
    added = "        report.limit = 1\n            assert report.rows() == 400\n"
    repo.commit({"m.py": source, "test_m.py": test})
    repo.stage({"m.py": source.replace("return 200", limited), "test_m.py": test + added})
    varied = [found["message"] for found in findings(repo.check(), "changed-result") if found["test"]]
    assert len(varied) == 1 and "0 for 1" in varied[0]


def test_a_column_behind_a_property_that_a_changed_line_reads_is_varied_first(repo):
    credit = """@property
            def credit(self):
                return self.author_id

            def label"""
    repo.commit(DJANGO | {MODELS: DJANGO[MODELS].replace("def label", credit)})
    stage_edit(repo, VIEWS, "book.label() for", "book.label()[: 99 + book.credit] for")
    varied = [line for line in repo.check("--trace").stderr.splitlines() if "(weight" in line]
    assert "Book.author_id set to None" in " ".join(varied[:2])


def test_a_helper_s_assertion_is_shown_though_the_new_code_reads_an_unset_variable(repo):
    source = "import os\n\ndef status(path):\n    return 200\n"
    test = """
        from m import status

        def get(path):
            assert status(path) == 200

        def test_get():
            get("/a")
    """
    repo.commit({"m.py": source, "test_m.py": test})
    stage_edit(repo, "m.py", "return 200", 'return 200 if path else os.getenv("NOT_SET_ANYWHERE") or 404')
    assert [found["blocking"] for found in findings(repo.check(), "new-exception") if found["test"]] == [
        False
    ]


def with_dated_rows(framework):
    """The project, the file of its route, and the order in which the route reads two dated rows."""
    if framework == "Django":
        column = "models.DateField(default='2025-03-02')"
        edits = {
            MODELS: ("default=100)", f"default=100)\n            created = {column}"),
            "shelf/migrations/0001_initial.py": ('("pages",', f'("created", {column}), ("pages",'),
            VIEWS: ('order_by("id")', 'order_by("created", "id")'),
            "shelf/tests.py": (
                'self.assertEqual(self.client.get("/books/").json(), {"books": ["Emma by Austen"]})',
                'Book.objects.create(owner=self.user, title="Kim"); self.client.get("/books/")',
            ),
        }
        files = DJANGO | {path: DJANGO[path].replace(*edit) for path, edit in edits.items()}
        return files, VIEWS, '"created", "id"', '"id"', '"created", "pk"'
    model = """
        import datetime
        from sqlalchemy import select
        from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

        class Base(DeclarativeBase):
            pass

        class Note(Base):
            __tablename__ = "note"
            id: Mapped[int] = mapped_column(primary_key=True)
            created: Mapped[datetime.date] = mapped_column(default=datetime.date(2025, 3, 2))

        def oldest(session):
            return session.scalars(select(Note.id).order_by(Note.created, Note.id)).first()
    """
    test = """
        from sqlalchemy import create_engine
        from sqlalchemy.orm import Session
        from m import Base, Note, oldest

        def test_oldest():
            session = Session(create_engine("sqlite://"))
            Base.metadata.create_all(session.bind)
            session.add_all([Note(), Note()])
            session.commit()
            assert oldest(session) == 1
    """
    return (
        {"m.py": model, "test_m.py": test},
        "m.py",
        "Note.created, Note.id",
        "Note.id",
        "Note.created, 'id'",
    )


@pytest.mark.parametrize("has_bug", [True, False])
@pytest.mark.parametrize("framework", ["Django", "SQLAlchemy"])
def test_rows_whose_keys_and_dates_disagree_show_a_lost_order(repo, framework, has_bug):
    files, path, order, lost, kept = with_dated_rows(framework)
    repo.commit(files)
    stage_edit(repo, path, order, lost if has_bug else kept)
    messages = [found["message"] for found in findings(repo.check(), "changed-result")]
    assert ["dated before the first" in message for message in messages] == [True] * has_bug


def test_a_difference_by_chance_in_one_test_does_not_hide_the_same_in_another(repo):
    source = "def size(text):\n    return len(text)\n"
    test = """
        import os
        from m import size

        def test_size():
            assert size("a") == 1

        def test_by_chance():
            assert size("a" * (os.getpid() % 9973 + 1))
    """
    repo.commit({"m.py": source, "test_m.py": test})
    stage_edit(repo, "m.py", "len(text)", "len(text) or 1")
    assert "test_m.py::test_size" in [found["test"] for found in findings(repo.check(), "changed-result")]


@pytest.mark.parametrize(
    ("check", "rule"),
    [("assert self.author", "asserted-invariant"), ("self.author.name", "broken-request")],
)
def test_an_assertion_about_rows_that_we_altered_is_advice_and_a_crash_on_them_blocks(repo, check, rule):
    repo.commit(DJANGO)
    stage_edit(repo, MODELS, 'return f"{self.title} by', f'{check}; return f"{{self.title}} by')
    result = repo.check()
    rules = {found["rule"] for found in findings(result, "crash") if found["test"]}
    assert (rules, result.status) == ({rule}, int(rule == "broken-request"))


def test_a_difference_that_an_edited_fixture_makes_is_no_advice(repo):
    test = """
        import pytest
        from m import total

        @pytest.fixture
        def prices():
            return [1, 2]

        def test_total(prices):
            assert total(prices) > 0
    """
    repo.commit({"m.py": "def total(prices):\n    return sum(prices)\n", "test_m.py": test})
    stage_edit(repo, "m.py", "sum(prices)", "sum(list(prices))")
    stage_edit(repo, "test_m.py", "[1, 2]", "[1, 2, 3]")
    assert {found["rule"] for found in findings(repo.check(), "changed-result")} == {"edited-set-up"}


MEAN = "def mean(values):\n    return sum(values) / len(values) if values else 0\n"
IN_A_TEST_CASE = """
    import time, unittest
    from m import mean
    class Means(unittest.TestCase):
        def setUp(self):
            SET_UP
        def test_mean(self):
            self.assertEqual(mean([1, 3]), 2)
"""


@pytest.mark.parametrize("python", [other_pytest(7), other_pytest("8.2"), other_pytest(8)])
def test_a_test_case_is_varied_under_every_pytest(repo, python):
    repo.commit({"m.py": MEAN, "test_m.py": IN_A_TEST_CASE.replace("SET_UP", "pass")})
    stage_edit(repo, "m.py", "if values", "if len(values)")
    assert "test_mean with no edit: passed -> passed" in repo.check("--python", python, "--trace").stderr


def test_a_test_whose_set_up_fails_for_its_variations_is_named(repo):
    needs_the_real_clock = "assert time.sleep.__module__ == 'time'"
    repo.commit({"m.py": MEAN, "test_m.py": IN_A_TEST_CASE.replace("SET_UP", needs_the_real_clock)})
    stage_edit(repo, "m.py", "if values", "if len(values)")
    (function,) = repo.check().json["functions"]
    assert any("test_mean was not varied. It did not run" in note for note in function["notes"])
