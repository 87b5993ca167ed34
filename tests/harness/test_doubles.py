"""A variation may take a path for which the test's stubs and fakes were not written."""

import pytest
from harness_kit import findings, stage_edit

APP = """
    from flask import Flask, abort

    class Log:
        def note(self, event, **details):
            return event

        def flush(self):
            return None

    app, log, NAMES = Flask(__name__), Log(), {1: "ann"}

    @app.route("/users/<int:key>/name")
    def name(key):
        log.note("asked")
        if key not in NAMES:
            abort(404)
        return {"name": NAMES[key].title()}
"""
TEST = """
    from types import SimpleNamespace
    from unittest.mock import Mock, patch
    from app import NAMES, Log, app

    class FakeLog:
        def note(self, event):
            return {{"asked": 1}}[event]

    class QuietLog(Log):
        def flush(self):
            raise ConnectionError

    def note(event):
        assert event == "asked"

    def test_name():
        client = app.test_client()
        with patch({}):
            assert client.get(f"/users/{{min(NAMES)}}/name").json == {{"name": "Ann"}}
"""
LAMBDA, FAKE = "'app.log.note', lambda event: None", "'app.log', FakeLog()"
HARMLESS = {
    "a lambda lacks the keyword": (LAMBDA, "log.note('lost', key=key)"),
    "a function lacks the keyword": ("'app.log.note', note", "log.note('lost', key=key)"),
    "a function expects another value": ("'app.log.note', note", "log.note('lost')"),
    "a fake lacks the keyword": (FAKE, "log.note('lost', key=key)"),
    "a fake lacks the method": (FAKE, "log.flush()"),
    "a fake lacks the answer": (FAKE, "log.note('lost')"),
    "a namespace lacks the method": ("'app.log', SimpleNamespace(note=str)", "log.flush()"),
    "a mock has no answer left": ("'app.log.note', Mock(side_effect=[1])", "log.note('lost')"),
}
BUGS = {
    "a wrong call": (LAMBDA, "log.flush(key)"),
    "a wrong name": (LAMBDA, "log.flash()"),
    "a wrong key": (FAKE, "log.note(NAMES[key])"),
    "a wrong name on a subclass": ("'app.log', QuietLog()", "log.flash()"),
    "a failure that the double imitates": ("'app.log', QuietLog()", "log.flush()"),
}


def check(repo, double, call, app=APP):
    repo.commit({"app.py": app, "test_app.py": TEST.format(double)})
    stage_edit(repo, "app.py", "abort(404)", f"{call}\n        abort(404)")
    return repo.check()


@pytest.mark.parametrize(("double", "call"), HARMLESS.values(), ids=HARMLESS)
def test_what_a_double_lacks_is_no_finding(repo, double, call):
    result = check(repo, double, call)
    assert result.functions["name"]["findings"] == [], result.output


@pytest.mark.parametrize("call", ["log.note('lost', key=key)", "log.note('lost')"])
def test_a_line_that_only_fails_on_a_double_has_not_run(repo, call):
    app = APP.replace("return event", "return __import__('log_service').send(event, details)")
    result = check(repo, "'app.log.note', note", call, app)
    assert result.verdicts == {"name": "unverified"}, result.output


@pytest.mark.parametrize(("double", "call"), BUGS.values(), ids=BUGS)
def test_a_crash_beside_a_double_blocks(repo, double, call):
    result = check(repo, double, call)
    assert [found["blocking"] for found in findings(result, "crash")] == [True], result.output


def test_a_change_that_breaks_the_test_itself_through_its_double_blocks(repo):
    repo.commit({"app.py": APP, "test_app.py": TEST.format(LAMBDA)})
    stage_edit(repo, "app.py", 'log.note("asked")', 'log.note("asked", key=key)')
    result = repo.check()
    assert [found["blocking"] for found in findings(result, "broken-test")] == [True], result.output
