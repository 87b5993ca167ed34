"""`init` and `doctor` follow the file that prek really reads."""

import shutil

import pytest
from harness_kit import BROKEN, DISCOUNT, TEST

from verifybot_hook.cli import init, main

OWN = '{ id = "mine", name = "my own hook", entry = "true", language = "system", always_run = true }'
TABLES = f'# Keep me.\n[[repos]]\nrepo = "local"\nhooks = [{OWN}]\n'
CONFIGURATIONS = [
    ("prek.toml", TABLES),
    ("prek.toml", f'# Keep me.\nrepos = [{{ repo = "local", hooks = [{OWN}] }}]\n'),
    ("prek.toml", TABLES.strip().replace("\n", "\r\n")),
    ("pyproject.toml", TABLES.replace("[[", "[[tool.prek.") + "\n[tool.ruff]\nline-length = 90\n"),
    (".pre-commit-config.yml", f"# Keep me.\nrepos:\n- repo: local\n  hooks: [{OWN.replace(' =', ':')}]\n"),
]


@pytest.fixture
def run_init(repo, monkeypatch):
    """The hooks that it writes run the `verifybot` on PATH."""
    monkeypatch.chdir(repo.root)
    monkeypatch.setattr(init, "find_source", lambda: None)
    return lambda *flags: main(["init", *flags])


@pytest.mark.tools
@pytest.mark.skipif(not shutil.which("prek"), reason="needs prek")
@pytest.mark.parametrize(("file", "text"), CONFIGURATIONS)
def test_prek_runs_our_hook_beside_the_users_own(repo, run_init, file, text):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST, file: text.encode()})
    assert run_init("--install") == 0
    edited = repo.read(file)
    assert run_init() == 0 and repo.read(file) == edited and "# Keep me." in edited
    assert not (repo.root / ".pre-commit-config.yaml").exists()
    repo.stage({"m.py": BROKEN, file: (repo.root / file).read_bytes()})
    result = repo.run("git", "commit", "-m", "Change")
    assert result.status and "my own hook" in result.output and "FAILED" in result.output, result.output


@pytest.mark.parametrize("text", ["[tool.ruff]\nline-length = 90\n", "[project]\ndependencies = ['prek']\n"])
def test_a_pyproject_without_hooks_is_left_alone(repo, run_init, text):
    repo.write({"pyproject.toml": text})
    assert run_init() == 0
    assert repo.read("pyproject.toml") == text and "verifybot" in repo.read(".pre-commit-config.yaml")


def test_where_git_runs_pre_commit_its_own_file_is_the_one(repo, run_init):
    repo.write({"prek.toml": TABLES, ".pre-commit-config.yaml": "repos: []\n"})
    repo.run("pre-commit", "install")
    assert run_init() == 0
    assert repo.read("prek.toml") == TABLES and "verifybot" in repo.read(".pre-commit-config.yaml")


def test_invalid_toml_is_named_and_left_alone(repo, run_init, capsys):
    repo.write({"prek.toml": "repos = [\n"})
    assert run_init() == 2
    assert (
        "prek.toml is not valid TOML" in capsys.readouterr().err and repo.read("prek.toml") == "repos = [\n"
    )


@pytest.mark.parametrize(("configuration", "lost"), [(0, "verifybot"), (3, "mine")])
def test_doctor_tells_of_hooks_that_another_file_displaces(repo, run_init, configuration, lost):
    run_init()
    repo.write(dict([CONFIGURATIONS[configuration]]))
    assert f"and so never runs {lost}" in repo.verifybot("doctor").stdout
