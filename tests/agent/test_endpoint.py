import codecs
import subprocess
import sys

import pytest

from verifybot_hook.agent import settings_key
from verifybot_hook.agent.endpoint import find_endpoint
from verifybot_hook.config import Config
from verifybot_hook.errors import VerifyBotError

KEY = "gsk_0123456789"


@pytest.mark.parametrize(
    "saved",
    [
        b"GROQ_API_KEY=gsk_0123456789",
        b"export GROQ_API_KEY='gsk_0123456789'  # mine\n",
        b'A=1\r\nGROQ_API_KEY = "gsk_0123456789" \r\n',
        b"# GROQ_API_KEY=old\nBROKEN='\nNAME=caf\xe9\nGROQ_API_KEY=gsk_0123456789\n",
        codecs.BOM_UTF8 + b"GROQ_API_KEY=gsk_0123456789\n",
        "GROQ_API_KEY=gsk_0123456789\r\n".encode("utf-16"),
        "GROQ_API_KEY=gsk_0123456789\r\n".encode("utf-16-le"),
        "GROQ_API_KEY=\u201cgsk_0123456789\u201d\n".encode(),
    ],
)
def test_reads_a_key_as_people_save_it(tmp_path, saved):
    (tmp_path / ".env").write_bytes(saved)
    assert find_endpoint(tmp_path, Config()).key == KEY


def test_the_environment_wins_unless_its_key_is_empty(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"GROQ_API_KEY={KEY}")
    monkeypatch.setenv("GROQ_API_KEY", "gsk_other\n")
    assert find_endpoint(tmp_path, Config()).key == "gsk_other"
    monkeypatch.setenv("GROQ_API_KEY", "")
    assert find_endpoint(tmp_path, Config()).key == KEY


def test_no_key_or_model_off_means_no_model(tmp_path, monkeypatch):
    (tmp_path / ".env").mkdir()  # A virtual environment of that name.
    assert settings_key(tmp_path, Config()) == ""
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    assert settings_key(tmp_path, Config(model="off")) == ""
    assert settings_key(tmp_path, Config()) == "openai/gpt-oss-120b api.groq.com"


def test_a_dotenv_file_cannot_redirect_the_key(tmp_path):
    lines = [
        "GROQ_BASE_URL=http://127.0.0.1:1",
        "VERIFYBOT_BASE_URL=http://127.0.0.1:1",
        f"GROQ_API_KEY={KEY}",
    ]
    (tmp_path / ".env").write_text("\n".join(lines))
    assert find_endpoint(tmp_path, Config()).url == "https://api.groq.com/openai/v1"


@pytest.mark.parametrize(
    "address",
    [
        "http://127.0.0.1:1/v1",
        "http://api.groq.com",
        "https://api.groq.com.example",
        "https://api.groq.com@x.example",
    ],
)
def test_an_address_from_a_flag_gets_no_key(tmp_path, monkeypatch, address):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv("VERIFYBOT_API_KEY", "other")
    assert find_endpoint(tmp_path, Config(base_url=address)).key == ""


def test_an_address_from_the_environment_gets_its_own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv("VERIFYBOT_API_KEY", "other")
    monkeypatch.setenv("VERIFYBOT_BASE_URL", "http://localhost:8000")
    endpoint = find_endpoint(tmp_path, Config(base_url="http://localhost:8000"))
    assert (endpoint.url, endpoint.key) == ("http://localhost:8000/v1", "other")
    assert "other" not in repr(endpoint)


@pytest.mark.parametrize("address", ["https://api.groq.com", "https://api.groq.com/openai/v1/"])
def test_groq_may_be_named_by_its_address(tmp_path, monkeypatch, address):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    endpoint = find_endpoint(tmp_path, Config(base_url=address))
    assert (endpoint.url, endpoint.key) == ("https://api.groq.com/openai/v1", KEY)


@pytest.mark.parametrize("address", ["localhost:11434", "http://", "http://[::1", "http://host:port"])
def test_a_mistyped_address_is_explained(tmp_path, monkeypatch, address):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    monkeypatch.setenv("GROQ_BASE_URL", address)
    with pytest.raises(VerifyBotError, match="GROQ_BASE_URL is not a web address"):
        find_endpoint(tmp_path, Config())


def test_with_no_key_nothing_heavy_is_imported(tmp_path):
    script = (
        "import pathlib, sys; from verifybot_hook import agent, config\n"
        "agent.settings_key(pathlib.Path(), config.Config()); agent.Assistant\n"
        "print({'groq', 'dotenv', 'hypothesis', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"
