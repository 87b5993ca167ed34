import sys
from difflib import SequenceMatcher

import pytest
import yaml
from packaged import ROOT
from pre_commit.clientlib import load_config

from verifybot_hook.adoption import activation
from verifybot_hook.adoption.hook_config import YAML as FILE
from verifybot_hook.adoption.hooks import entry_for, install_arguments
from verifybot_hook.adoption.source import Source
from verifybot_hook.cli import main

URL = "https://github.com/acme/verifybot"
OTHER = "- repo: meta  # Keep me.\n  hooks:\n  - id: identity\n"


@pytest.fixture
def init(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    return lambda *flags: main(["init", "--repo", URL, "--rev", "1.10", *flags])


def files_in(repo):
    return {path: path.read_bytes() for path in repo.root.rglob("*") if path.is_file()}


def test_a_new_repository_is_set_up_once(repo, init):
    assert init("--workflow") == 0
    (entry,) = load_config(FILE)["repos"]
    assert (entry["repo"], entry["rev"], entry["hooks"][0]["id"]) == (URL, "1.10", "verifybot")
    assert repo.git("check-ignore", ".env") == ".env"
    example = (ROOT / "examples/workflows/basic.yml").read_text()
    expected = example.replace("OWNER/verifybot@main", "acme/verifybot@1.10")
    assert repo.read(".github/workflows/verifybot.yml") == expected != example
    before = files_in(repo)
    assert init("--workflow") == 0 and files_in(repo) == before


@pytest.mark.parametrize(
    "text",
    [
        f"# Top.\nrepos:\n{OTHER}\n# About ci.\nci:\n  skip: []\n",
        "repos:\n    -   repo: meta\n        hooks:\n            - id: identity\n            # - id: off",
        f"---\nrepos:\n{OTHER}    name: |\n      # Not a comment.\n...\n",
        "# Only a comment.\n",
        "fail_fast: true\n",
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_existing_lines_stay_byte_for_byte(repo, init, text, newline, encoding):
    saved = text.replace("\n", newline).encode(encoding)
    repo.write({FILE: saved})
    assert init() == 0
    edited = (repo.root / FILE).read_bytes()
    edits = SequenceMatcher(None, saved.splitlines(), edited.splitlines()).get_opcodes()
    assert [edit[0] for edit in edits if edit[0] != "equal"] == ["insert"]
    assert edited.count(b"\n") == edited.count(newline.encode())
    assert load_config(FILE)["repos"][-1]["repo"] == URL
    assert "# About ci.\nci:" in repo.read(FILE) or "ci:" not in text


@pytest.mark.parametrize("repos", ["", " []", " [{repo: meta, hooks: [{id: identity}]}]"])
def test_empty_and_inline_lists(repo, init, repos):
    repo.write({FILE: f"repos:{repos}  # Keep me.\nfail_fast: true\n"})
    assert init() == 0
    assert load_config(FILE)["repos"][-1]["repo"] == URL and "# Keep me." in repo.read(FILE)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: 1\nrepos: [\n", "not valid YAML at line"), (OTHER, "migrate-config"), ("{a: 1}", "yourself")],
)
def test_a_file_that_cannot_be_edited_is_left_alone_with_the_rest(repo, init, capsys, text, message):
    repo.write({FILE: text})
    before = files_in(repo)
    assert init("--workflow") == 2
    assert message in capsys.readouterr().err and files_in(repo) == before


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"a\r\nb", b"a\r\nb\r\n.env\r\n"), (b".env*\n", b".env*\n"), (b".e*\n!.env\n", b".e*\n!.env\n.env\n")],
)
def test_env_is_ignored(repo, init, before, after):
    repo.write({".gitignore": before})
    init()
    assert (repo.root / ".gitignore").read_bytes() == after


def test_a_tracked_env_is_pointed_out(repo, init, capsys):
    repo.commit({".env": "A=1\n"})
    init()
    assert "git rm --cached .env" in capsys.readouterr().out


def test_install_without_the_project_s_prek_names_the_cure_and_writes_nothing(
    repo, init, capsys, monkeypatch
):
    repo.write({"prek.toml": "repos = []\n"})
    monkeypatch.setattr(activation.shutil, "which", lambda name: None)
    before = files_in(repo)
    assert init("--install") == 2
    assert "pipx install prek" in capsys.readouterr().err and files_in(repo) == before


def test_hooks_that_are_active_are_not_asked_for_again(repo, init, capsys):
    assert init() == 0 and "activate the hooks" in capsys.readouterr().out
    assert repo.run(sys.executable, "-m", "pre_commit", *install_arguments()).status == 0
    assert init("--workflow") == 0 and "The hooks are active" in capsys.readouterr().out


def test_install_reports_that_pre_commit_refused(repo, init, capfd):
    repo.git("config", "core.hooksPath", ".husky")
    assert init("--install") == 2
    said = capfd.readouterr()
    assert "core.hooksPath" in said.out and "could not install the hooks" in said.err


def test_local_hooks_match_the_published_ones():
    published = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    for local, hook in zip(entry_for(None)["hooks"], published, strict=True):
        del hook["description"], hook["minimum_pre_commit_version"]
        assert local == hook | {"language": "system"}


@pytest.mark.parametrize("url", [f"{URL}.git", "git@github.com:acme/verifybot.git", f"{URL}/"])
def test_the_action_is_named_after_the_repository(url):
    assert Source(url, "v1").action == "acme/verifybot@v1"
    assert Source(url.replace("github.com", "example.com"), "v1").action is None


def test_the_workflow_runs_on_a_push_to_the_default_branch(repo, init):
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert init("--workflow") == 0
    assert 'push:\n    branches: ["trunk"]' in repo.read(".github/workflows/verifybot.yml")
