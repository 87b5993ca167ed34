"""No report, reproducer, log or prompt shows a value that only this machine has."""

import base64
import json
import pickle

import pytest
from groq_server import GroqServer, calls, says

from verifybot_hook import changes
from verifybot_hook.cli import failure
from verifybot_hook.config import Config
from verifybot_hook.masking import EXPLANATION, Masker

TOKEN = "sk_made_up_4eC39HqLyjWDarjtT1zdp7dc"
PASSWORD = 'it\'s a "pa\\ss" phräse'
CONF = """
    import json, os, pathlib
    from local import HOST

    def headers() -> dict:
        key = json.loads((pathlib.Path(__file__).parent / "vault/a.json").read_text())["stripe"]
        return {"Authorization": "Bearer " + key, "Host": HOST, "Team": os.environ["TEAM"]}
"""
LOCAL = (TOKEN, "db.internal.example", "quiet-badgers")


def masker_of(repo, files, opened=None):
    repo.commit({".gitignore": "".join(f"{path}\n" for path in files), "m.py": "URL = 'http://localhost'\n"})
    repo.write(files)
    return Masker(changes.staged(repo.root, Config()).new, (), lambda: files if opened is None else opened)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.json", json.dumps({"outer": [{"inner": PASSWORD}]})),
        ("a.toml", f"[outer]\ninner = {json.dumps(PASSWORD)}"),
        ("a.yaml", f"outer:\n  inner: {PASSWORD}  # Mine.\n"),
        ("a.ini", f"[outer]\ninner = {PASSWORD}\n"),
        ("a.py", f"OUTER = dict(inner={PASSWORD!r})\n"),
        ("a.csv", f"ann,{PASSWORD},3\n"),
        ("a.xml", f"<a><b>{PASSWORD}</b></a>\n"),
        ("bare", f"{PASSWORD}\n"),
    ],
)
def test_a_value_is_masked_in_any_format_and_however_it_is_escaped(repo, path, content):
    masker = masker_of(repo, {path: content})
    for write in (
        str,
        repr,
        ascii,
        json.dumps,
        lambda text: repr(repr(text)),
        lambda text: repr(text.encode()),
    ):
        masked = masker.text(f"got {write(PASSWORD)} back")
        assert masked.startswith("got ") and masked.endswith(" back")
        assert "***" in masked and "phr" not in masked and "it" not in masked


@pytest.mark.parametrize(
    ("shown", "masked"),
    [
        (f"assert '{TOKEN[:7]}...{TOKEN[-5:]}' == 'x'", "assert '***...***' == 'x'"),
        (f"cut at {TOKEN[:18]}", "cut at ***"),
        (f"prefix{TOKEN}suffix", "prefix***suffix"),
        (f"Basic {base64.b64encode(b'app:hunter').decode()}", "Basic ***"),
        (f"Basic {base64.b64encode(b'app:guest').decode()}", "Basic YXBwOmd1ZXN0"),
        (f"key_{base64.urlsafe_b64encode(f'id:{TOKEN}'.encode()).decode()[:20]}...", "***..."),
        (f"as hex: {TOKEN.encode().hex()}", "as hex: ***"),
        ("login as app with hunter", "login as app with ***"),
        ("the hunters wait...", "the hunters wait..."),
        ("see http://localhost", "see http://localhost"),  # A tracked file has it too.
        ("debug is true, on port 5432", "debug is true, on port 5432"),
    ],
)
def test_pieces_of_a_value_are_masked_and_lookalikes_are_not(repo, shown, masked):
    values = {"a": TOKEN, "b": "postgres://app:hunter@db/x", "c": "http://localhost", "d": "true", "e": 5432}
    assert masker_of(repo, {"a.json": json.dumps(values)}).text(shown) == masked


def test_a_pickled_token_is_masked(repo):
    assert masker_of(repo, {"a.bin": pickle.dumps({"a": TOKEN})}).text(f"<{TOKEN}>") == "<***>"


def test_of_a_file_that_nothing_opened_only_named_secrets_count(repo):
    files = {"a.json": json.dumps({"password": "sunshine", "message": "it raises"}), "notes.log": "it fails"}
    assert (
        masker_of(repo, files, opened=()).text("sunshine: it raises, it fails") == "***: it raises, it fails"
    )


def test_a_committed_env_file_gives_away_its_settings_but_not_its_keys(repo):
    repo.commit({".env": f"SHOP=Corner Shop\nAPI_KEY={TOKEN}\n"})
    masker = Masker(changes.staged(repo.root, Config()).new, (), lambda: [".env"])
    assert masker.text(f"Corner Shop {TOKEN}") == "Corner Shop ***"


def test_a_tracked_link_does_not_make_an_ignored_file_public(repo):
    (repo.root / "current").symlink_to("mine")
    repo.git("add", "current")
    assert masker_of(repo, {"mine": "correct horse"}, opened=["current"]).text("correct horse") == "***"


def test_the_crash_log_is_masked(repo, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    masker = masker_of(repo, {"a.json": json.dumps([TOKEN])})
    failure.explain(KeyError(TOKEN), ["check"])
    [log] = tmp_path.glob("verifybot-crash-*")
    assert masker.would_mask(TOKEN)
    assert "KeyError: '***'" in log.read_text() and TOKEN not in capsys.readouterr().err


@pytest.fixture
def shop(repo, monkeypatch):
    monkeypatch.setenv("TEAM", LOCAL[2])
    settings = "[tool.verifybot]\npass-env = ['TEAM']\n"
    repo.commit({".gitignore": "vault/\nlocal.py\n", "conf.py": CONF, "pyproject.toml": settings})
    repo.write({"vault/a.json": json.dumps({"stripe": TOKEN}), "local.py": f"HOST = {LOCAL[1]!r}\n"})
    repo.stage({"conf.py": CONF.replace("Bearer", "Token")})
    return repo


def test_reports_reproducers_and_accepted_findings_are_masked(shop):
    result = shop.check("--fail-on", "change", "--trace")
    [finding] = result.functions["headers"]["findings"]
    assert finding["blocking"] and "Token ***" in finding["now"]
    assert finding["reproduce"].startswith(EXPLANATION)
    assert shop.verifybot("accept", finding["id"]).status == 0
    assert shop.check("--fail-on", "change").status == 0
    assert not any(value in result.output + shop.read(".verifybot-accepted") for value in LOCAL)


def test_the_model_is_sent_none_and_can_read_none(shop):
    with GroqServer(calls("read_file", path="local.py"), says("Done.")) as server:
        result = shop.check("--trace", env=server.env)
    sent = json.dumps(server.requests)
    assert "Token ***" in sent
    assert not any(value in sent + result.output for value in LOCAL)


def test_fix_and_export_show_and_write_none(shop):
    shop.stage({"conf.py": CONF.replace('"Bearer " + key', "{}[key]")})
    repaired, exported = shop.verifybot("fix", "--trace"), shop.verifybot("export")
    written = "".join(file.read_text() for file in shop.root.glob("tests/**/*.py"))
    assert "KeyError" in repaired.output and exported.status == 0
    assert not any(value in repaired.output + exported.output + written for value in LOCAL)


def test_a_broken_test_keeps_its_name(repo):
    """Its name is in files that pytest and the workers keep, and that git does not track."""
    test = "import m\n\ndef test_rate():\n    assert m.rate() == 1\n"
    repo.commit({"m.py": "def rate():\n    return 1\n", "test_m.py": test})
    repo.stage({"m.py": "def rate():\n    return 2\n"})
    for _ in ("cold", "warm"):
        result = repo.check()
        assert "Breaks the test test_m.py::test_rate." in result.output and "***" not in result.output
