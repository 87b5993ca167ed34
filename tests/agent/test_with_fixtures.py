"""A model's tests inside applications: they run in the harness, with the project's own fixtures."""

import textwrap

import pytest
from groq_server import GroqServer, calls, says
from harness_kit import API, DJANGO, assert_replays, findings, stage_edit

IS_A_BUG = says("VERDICT: BUG - it is")
README = {"README.md": "# Shelf\n\nA title is shown in full. A note is shown in full.\n"}
TITLE = "shelf/models.py", 'f"{self.title} by'
NOTE = "app.py", '(row.text or "")'
LONG_TITLE = '''
    @given(size=st.integers(1, 40))
    def test_a_title_is_whole(self, size):
        """A title is shown in full."""
        Book.objects.create(owner=self.user, title="Z" * size, author=self.book.author)
        books = self.client.get("/books/").json()["books"]
        self.assertEqual(books, ["Emma by Austen", "Z" * size + " by Austen"])
'''
LONG_NOTE = '''
    @given(st.integers(1, 40))
    def test_a_note_is_whole(client, session, tmp_path, size):
        """A note is shown in full."""
        assume(tmp_path.exists())
        session.add(Note(account_id=1, text="Z" * size))
        session.commit()
        assert client.get("/notes/1", headers={"key": "secret"}).json()[1:] == ["Z" * size]
'''
# Each bug takes a value that the engine has no reason to try.
CASES = {
    "django": (
        DJANGO,
        TITLE,
        LONG_TITLE,
        'f"{self.title.replace(chr(90), chr(122))} by',
        'f"{self.title!s} by',
    ),
    "fastapi": (API, NOTE, LONG_NOTE, '(row.text or "").replace(chr(90), "")', 'str(row.text or "")'),
}


def writes(*tests):
    return calls("generate_property_test", code="\n".join(map(textwrap.dedent, tests)))


def held(result):
    properties = (each for function in result.json["functions"] for each in function["properties"])
    return {each["name"]: each["inputs"] for each in properties if each["held"] and "(model)" in each["name"]}


@pytest.mark.parametrize("name", CASES)
def test_it_holds_on_a_fresh_database_each_time_and_later_blocks_with_one_review(repo, name):
    files, place, test, bug, rewording = CASES[name]
    repo.commit(files | README)
    stage_edit(repo, *place, rewording)
    with GroqServer(writes(test), IS_A_BUG) as server:
        passing = repo.check(env=server.env)
        assert passing.status == 0 and list(held(passing).values()) == [40] and len(server.requests) == 1
        stage_edit(repo, place[0], rewording, bug)
        failing = repo.check(env=server.env)
    [finding] = findings(failing, "model-property")
    assert finding["rule"] == "confirmed-property" and "size = 1\n" in finding["call"]
    assert [usage["phase"] for usage in failing.json["usage"]] == ["review"]
    assert_replays(repo, finding)
    brief = server.requests[0]["messages"][1]["content"]
    assert "is shown in full" in brief and ("def setUp" in brief or "def session()" in brief)


def test_a_mistaken_test_is_sent_back_and_one_that_the_old_code_fails_is_advice(repo):
    repo.commit(DJANGO | README)
    stage_edit(repo, *TITLE, 'f"{self.title!s} by')
    wrong_key = LONG_TITLE.replace('["books"]', '["titles"]')
    elsewhere = (
        'def test_about(self):\n    "A title is shown in full."\n    assert self.client.get("/about/")'
    )
    with GroqServer(writes(wrong_key, elsewhere), writes(LONG_TITLE.replace("Emma", "Anne"))) as server:
        result = repo.check(env=server.env)
    assert "raises KeyError: 'titles'" in server.sent and "never calls the function" in server.sent
    [finding] = findings(result, "model-property")
    assert result.status == 0 and finding["rule"] == "inherited" and len(server.requests) == 2


def test_it_may_mock_what_the_project_s_tests_mock_and_never_the_code_under_test(repo):
    source = """
        def rate():
            raise OSError("no service")

        def tax(cents):
            return cents // 5

        def price(cents):
            "Never less than the net price."
            return cents * rate() + tax(cents)
    """
    tests = """
        import m

        def test_price(monkeypatch):
            monkeypatch.setattr(m, "rate", lambda: 2)
            assert m.price(5) == 11

        def test_elsewhere(monkeypatch):
            monkeypatch.setattr(m, "price", abs)
    """
    repo.commit({"m.py": source, "test_m.py": tests})
    stage_edit(repo, "m.py", "cents * rate()", "rate() * cents")
    template = """
        def test_{0}(monkeypatch):
            "Never less than the net price."
            monkeypatch.setattr(m, "rate", lambda: 1)
            monkeypatch.setattr("m.{0}", lambda *_: 9)
            assert m.price(3) >= 3
    """
    with GroqServer(writes(*map(template.format, ("rate", "tax", "price"))), says("No more.")) as server:
        result = repo.check(env=server.env)
    assert list(held(result)) == ["rate (model)"]
    assert all(f"test_{name}: refused, as it patches" in server.sent for name in ("tax", "price"))


OWN_DATABASE = """
        from sqlalchemy import create_engine, orm
        engine = create_engine("sqlite:///notes.db", connect_args={"check_same_thread": False})

        @app.middleware("http")
        async def with_a_session(request, call_next):
            with orm.Session(engine) as app.state.session:
                return await call_next(request)
"""
NO_TESTS = {
    "django": """
        @given(size=st.integers(1, 40))
        def test_a_title_is_whole(self, size):
            self.add_rows()
            self.log_in()
            Book.objects.update(title="Z" * size, pages=size)
            assert "Z" * size in self.client.get("/books/").json()["books"][0]
    """,
    "fastapi": """
        @given(size=st.integers(1, 40))
        def test_a_note_is_whole(self, size):
            self.add_rows()
            with engine.begin() as connection:
                connection.execute(Note.__table__.update().values(text="Z" * size))
            assert self.client.get("/notes/1", headers={"key": "secret"}).json() == ["Z" * size]
    """,
}


@pytest.mark.parametrize("name", CASES)
def test_an_application_with_no_tests_has_a_host_too(repo, name):
    files, place, _, bug, rewording = CASES[name]
    untested = {path: text for path, text in files.items() if "test" not in path}
    repo.commit(untested | ({"app.py": files["app.py"] + OWN_DATABASE} if name == "fastapi" else {}))
    stage_edit(repo, *place, rewording)
    with GroqServer(writes(NO_TESTS[name]), IS_A_BUG) as server:
        passing = repo.check(env=server.env)
        assert passing.status == 0 and len(held(passing)) == 1, passing.output
        assert "export" not in passing.stdout
        stage_edit(repo, place[0], rewording, bug)
        failing = repo.check(env=server.env)
    [finding] = findings(failing, "model-property")
    assert finding["blocking"] and finding["test"] is None
    assert [usage["phase"] for usage in failing.json["usage"]] == ["review"]
    assert_replays(repo, finding)


def test_a_test_that_the_change_adds_gives_way_to_one_that_the_old_code_has(repo):
    fee = "def fee(days):\n    return max(days - 3, 0)\n"
    fixture = "import pytest\n\n@pytest.fixture\ndef week():\n    return 7\n"
    old = f"{fixture}\ndef test_week(week):\n    assert week == 7\n"
    new = f"from fees import fee as charge\n{old}\ndef test_fee(week):\n    assert charge(week) == 4\n"
    repo.commit({"fees.py": fee, "test_fees.py": old})
    repo.stage({"fees.py": fee.replace("days - 3", "days % 7919 - 3"), "test_fees.py": new})
    test = "def test_a_long_loan(week):\n    assert charge(7919) > charge(week)"
    with GroqServer(writes(test), IS_A_BUG, says("1: UNKNOWN")) as server:
        [finding] = findings(repo.check(env=server.env), "model-property")
    assert finding["blocking"] and finding["test"] == "test_fees.py::test_week"
    assert "the old code passes" in finding["message"]
    assert_replays(repo, finding)


def test_a_set_up_too_long_to_show_still_names_what_it_leaves_on_self(repo):
    set_up = "".join(f"        assert {number} < {'9' * 40}\n" for number in range(20))
    tests = (
        "import unittest\nimport m\n\nclass TestTax(unittest.TestCase):\n    def setUp(self):\n"
        f"{set_up}        self.cents = int('{'0' * 80}5')\n\n"
        "    def test_tax(self):\n        assert m.tax(self.cents) == 1\n"
    )
    repo.commit({"m.py": "def tax(cents):\n    return cents // 5\n", "test_m.py": tests})
    stage_edit(repo, "m.py", "cents // 5", "int(cents) // 5")
    with GroqServer(says("Nothing to test.")) as server:
        repo.check(env=server.env)
    assert "self.cents = int(...)" in server.sent and "9" * 40 not in server.sent


def test_a_class_of_tests_that_the_change_adds_gives_way_to_an_older_one_with_the_same_base(repo):
    fee = "def fee(days):\n    return max(days - 3, 0)\n"
    base = "import unittest\nimport fees\n\nclass Base(unittest.TestCase):\n    week = 7\n"
    old = f"{base}\nclass TestWeek(Base):\n    def test_week(self):\n        assert self.week\n"
    new = f"{old}\nclass TestFee(Base):\n    def test_fee(self):\n        assert fees.fee(7) == 4\n"
    repo.commit({"fees.py": fee, "test_fees.py": old})
    repo.stage({"fees.py": fee.replace("days - 3", "days % 7919 - 3"), "test_fees.py": new})
    test = "def test_a_long_loan(self):\n    assert fees.fee(7919) > fees.fee(self.week)"
    with GroqServer(writes(test), IS_A_BUG, says("1: UNKNOWN")) as server:
        [finding] = findings(repo.check(env=server.env), "model-property")
    assert finding["blocking"] and finding["test"] == "test_fees.py::TestWeek::test_week"
