"""Finding the project's Python with no configuration, and getting Hypothesis to it."""

import os
import shutil
import sys
import venv

import pytest
from sandbox_kit import run, start

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.errors import VerifyBotError
from verifybot_hook.interpreters import find_interpreter

__all__ = ["start"]


def environment(folder):
    venv.create(folder, symlinks=True)
    return folder


def chosen(repo, explicit=None, near=""):
    return find_interpreter(repo.root, explicit, near).path.parent.parent


def test_the_order_of_preference(repo, tmp_path, monkeypatch):
    assert str(chosen(repo)) == sys.prefix

    on_path = environment(tmp_path / "on-path")
    monkeypatch.setenv("PATH", f"{on_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert chosen(repo) == on_path

    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)  # As pre-commit sets it.
    local, nested = environment(repo.root / ".venv"), environment(repo.root / "libs/a/venv")
    assert (chosen(repo, near="libs/b/m.py"), chosen(repo, near="libs/a/src/m.py")) == (local, nested)

    active = environment(tmp_path / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    assert chosen(repo) == active
    assert chosen(repo, "libs/a/venv") == chosen(repo, str(nested / "bin/python")) == nested


def test_an_environment_made_only_for_us_is_passed_over_and_a_shim_is_seen_through(
    repo, tmp_path, monkeypatch
):
    ours, theirs = environment(tmp_path / "hook"), environment(tmp_path / "theirs")
    (ours / ".install_state_v2").touch()
    repo.write({"../shims/python3": f'#!/bin/sh\nexec {theirs}/bin/python "$@"\n'})
    (tmp_path / "shims/python3").chmod(0o755)
    monkeypatch.setattr(sys, "prefix", str(ours))
    monkeypatch.setenv("PATH", f"{ours / 'bin'}{os.pathsep}{tmp_path / 'shims'}")
    assert chosen(repo) == theirs


def test_the_fingerprint_follows_installed_packages(repo):
    (packages,) = environment(repo.root / ".venv").glob("lib/*/site-packages")
    before = find_interpreter(repo.root, None).fingerprint
    (packages / "__pycache__").mkdir()
    assert find_interpreter(repo.root, None).fingerprint == before
    (packages / "six-1.17.0.dist-info").mkdir()
    assert find_interpreter(repo.root, None).fingerprint != before


def test_unusable_interpreters_are_named(repo):
    (environment(repo.root / "old") / "pyvenv.cfg").write_text("version = 3.8.10\n")
    repo.write({"notes.txt": ""})
    for name, words in {
        "old": r"is Python 3\.8",
        "missing": "no Python at",
        "notes.txt": "not run as",
    }.items():
        with pytest.raises(VerifyBotError, match=words):
            chosen(repo, name)


def test_a_committed_environment_is_not_trusted(repo):
    repo.git("add", "-f", environment(repo.root / ".venv") / "pyvenv.cfg")
    with pytest.raises(VerifyBotError, match=r"\.venv is tracked by git"):
        changes.staged(repo.root, Config())
    assert changes.staged(repo.root, Config(python=sys.executable)).targets == ()


@pytest.mark.parametrize(
    "version", [None, *(pytest.param(v, marks=pytest.mark.tools) for v in ("3.10", "3.13"))]
)
def test_hypothesis_reaches_an_environment_without_it(repo, start, version):
    python = shutil.which(f"python{version}") if version else sys.executable
    if not python or repo.run(python, "-m", "venv", "--without-pip", ".venv").status:
        pytest.skip(f"needs python{version}")
    folders = start.sandbox.hypothesis_path(find_interpreter(repo.root, None))
    source = f"""
        import importlib.util, sys
        sys.path += {folders}
        from hypothesis import find, strategies
        result = [find(strategies.integers(), lambda x: x > 9), importlib.util.find_spec("groq")]
    """
    assert run(start(), source) == [10, None]


@pytest.mark.tools
def test_another_python_gets_our_hypothesis_with_no_package_index(repo, start, monkeypatch, tmp_path):
    if not (python := shutil.which("python3.13")):
        pytest.skip("needs python3.13")
    repo.run(python, "-m", "venv", "--without-pip", ".venv")
    offline = {"UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": ""}
    for name, value in {**offline, "XDG_CACHE_HOME": str(tmp_path / "empty")}.items():
        monkeypatch.setenv(name, value)
    folders = start.sandbox.hypothesis_path(find_interpreter(repo.root, None))
    assert run(start(), f"import sys; sys.path += {folders}; from hypothesis import given; result = 1") == 1


def test_a_commit_cannot_supply_an_environment_through_tox_or_pdm(repo):
    repo.write({".pdm-python": str(environment(repo.root / "planted") / "bin/python")})
    assert str(chosen(repo)) == sys.prefix
    environment(repo.root / "elsewhere/py")
    (repo.root / ".tox").symlink_to("elsewhere")
    repo.git("add", "-f", ".tox")
    with pytest.raises(VerifyBotError, match=r"\.tox/py is tracked by git"):
        changes.staged(repo.root, Config())
