"""VerifyBot as a user gets it: through pre-commit from a git URL, from a wheel, and from a fresh clone.

These install packages, so they need a package index.
"""

import shutil
import sys
import venv

import pytest
from groq_server import GroqServer, calls
from packaged import ROOT, copy_project

pytestmark = pytest.mark.xdist_group("installed")  # They share one install of the hook.

GOOD = '''\
from floor import FLOOR


def clamp(x: int) -> int:
    """The result is never negative."""
    return max(x, FLOOR)
'''
BUGGY = GOOD.replace("FLOOR)", "FLOOR - 1)")
CORRECTED = GOOD.replace("max(x, FLOOR)", "x if x > FLOOR else FLOOR")
CHANGED = GOOD.replace("FLOOR)", "FLOOR + 1)")
PROPERTY = '''\
@given(x=st.integers())
def test_never_negative(x):
    """The result is never negative."""
    assert clamp(x) >= 0
'''
DESK = ROOT / "benchmarks/data/desk"
DEMO = {"my_sort": "passed", "my_abs": "failed"}


@pytest.fixture(autouse=True)
def shared_and_patient(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.getbasetemp() / "pre-commit"))
    monkeypatch.setenv("VERIFYBOT_BUDGET", "120")


@pytest.fixture
def published(repo, tmp_path_factory):
    """This project as a git repository with a tag."""
    root = tmp_path_factory.getbasetemp() / "published"
    if not root.exists():
        source = repo.create(copy_project(root))
        source.git("add", "-A")
        source.git("tag", "v0", source.commit())
    return root


@pytest.fixture
def project(repo, tmp_path):
    """Has a dependency that only its own environment holds. Each start of that Python leaves a mark."""
    venv.create(repo.root / ".venv", symlinks=True)
    (packages,) = repo.root.glob(".venv/lib/*/site-packages")
    (packages / "floor.py").write_text("FLOOR = 0\n")
    (packages / "mark.pth").write_text(
        f"import os; os.makedirs({str(tmp_path / 'started')!r}, exist_ok=True)\n"
    )
    repo.commit({"limits.py": GOOD, ".gitignore": ".venv\n"})
    return repo


@pytest.fixture
def hooked(project, published):
    project.verifybot("init", "--repo", published.as_uri(), "--rev", "v0")
    project.git("add", "-A")
    project.commit()
    stages = ("-t", "pre-commit", "-t", "commit-msg", "-t", "pre-push")
    installed = project.run("pre-commit", "install", "--install-hooks", *stages, timeout=600)
    assert installed.status == 0, installed.output
    return project


def refuses_the_bug_and_takes_the_correction(project):
    start = project.git("rev-parse", "HEAD")
    project.stage({"limits.py": BUGGY})
    refused = project.run("git", "commit", "-m", "Tidy up")
    assert refused.status == 1 and project.git("rev-parse", "HEAD") == start
    assert "FAILED  limits.py:4  clamp" in refused.output and ">>> clamp(-1)" in refused.output
    project.stage({"limits.py": CORRECTED})
    taken = project.run("git", "commit", "-m", "Tidy up")
    assert taken.status == 0 and "1 function: 1 passed" in taken.output
    assert project.git("rev-parse", "HEAD^") == start and project.git("status", "--porcelain") == ""


def demo_verdicts(result):
    assert result.status == 0, result.output
    return result.verdicts


def test_a_real_commit(hooked):
    refuses_the_bug_and_takes_the_correction(hooked)


def test_a_second_check_starts_no_worker_and_sends_no_request(hooked, tmp_path):
    hooked.stage({"limits.py": CORRECTED})
    with GroqServer(calls("generate_property_test", code=PROPERTY)) as server:
        first = hooked.run("pre-commit", "run", "verifybot", env=server.env)
        assert first.status == 0 and "source sent to openai/gpt-oss-120b" in first.stdout, first.output
        (tmp_path / "started").rmdir()
        server.requests.clear()
        second = hooked.run("pre-commit", "run", "verifybot", env=server.env)
    assert "1 passed (1 cached)" in second.stdout and "source sent" not in second.stdout
    assert not server.requests and not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    "flags",
    [["--all-files"], ["--files", "limits.py"], ["--hook-stage", "manual", "--all-files"]],
    ids=" ".join,
)
def test_files_with_no_staged_change_are_tested_whole(hooked, flags):
    hooked.commit({"limits.py": BUGGY})
    result = hooked.run("pre-commit", "run", "verifybot", *flags)
    assert result.status == 1 and ">>> clamp(-1)" in result.stdout


def test_a_push(hooked, make_repo):
    hooked.git("remote", "add", "origin", make_repo("remote", "--bare").root)
    hooked.git("push", "--no-verify", "origin", "main")
    hooked.commit({"limits.py": BUGGY})
    refused = hooked.run("git", "push", "origin", "main")
    assert refused.status == 1 and ">>> clamp(-1)" in refused.output
    hooked.commit({"limits.py": CORRECTED})
    assert hooked.run("git", "push", "origin", "main").status == 0


def test_a_change_of_behaviour_blocks_only_a_declared_refactor(hooked):
    hooked.stage({"limits.py": CHANGED})
    refused = hooked.run("git", "commit", "-m", "refactor: tidy up")
    assert refused.status == 1 and "The message declares a refactor" in refused.output
    taken = hooked.run("git", "commit", "-m", "Raise the floor")
    assert taken.status == 0 and "CHANGED limits.py:4  clamp(0): 0 -> 1" in taken.output


def test_a_file_that_pre_commit_excludes_does_not_block_a_refactor(hooked):
    file = ".pre-commit-config.yaml"
    hooked.stage({file: f"{hooked.read(file)}exclude: ^limits\n", "limits.py": CHANGED})
    taken = hooked.run("git", "commit", "-m", "refactor: tidy up")
    assert taken.status == 0 and "clamp" not in taken.output, taken.output


def blocks_a_bug_in_desk(repo, *init):
    """`desk` is a Django application, and this commit drops the login check of a view."""
    shutil.copytree(DESK / "base", repo.root, dirs_exist_ok=True)
    repo.git("add", "-A")
    repo.commit()
    installed = repo.run("verifybot", "init", "--install", *init, timeout=600)
    assert installed.status == 0, installed.output
    assert all((repo.root / ".git/hooks" / name).exists() for name in ("pre-commit", "commit-msg"))
    repo.git("apply", "--index", *DESK.glob("changes/15-*"))
    refused = repo.run("git", "commit", "-m", "Use a class", env={"VERIFYBOT_PYTHON": sys.executable})
    assert refused.status == 1 and "FAILED  desk/views.py" in refused.output, refused.output


def test_from_a_git_url_a_bug_in_an_application_is_blocked(repo, published):
    blocks_a_bug_in_desk(repo, "--repo", published.as_uri(), "--rev", "v0")


def test_from_a_wheel(project, published, tmp_path, monkeypatch, make_repo):
    pip = (sys.executable, "-m", "pip")
    assert project.run(*pip, "wheel", "--no-deps", "-w", tmp_path, published, timeout=600).status == 0
    venv.create(tmp_path / "tool", symlinks=True)
    install = ("--python", tmp_path / "tool/bin/python", "install", "--no-compile", *tmp_path.glob("*.whl"))
    assert project.run(*pip, *install, timeout=600).status == 0
    monkeypatch.setenv("PATH", str(tmp_path / "tool/bin"), prepend=":")
    assert demo_verdicts(project.run("verifybot", "demo", "--format", "json", cwd="..")) == DEMO
    assert project.run("verifybot", "init", "--workflow").status == 0
    assert "repo: local" in project.read(".pre-commit-config.yaml")
    blocks_a_bug_in_desk(make_repo("desk"))


def test_from_a_fresh_clone(project, published, tmp_path):
    project.git("clone", published.as_uri(), tmp_path / "clone")
    dev = (sys.executable, tmp_path / "clone/dev.py")
    assert demo_verdicts(project.run(*dev, "demo", "--format", "json", cwd="../clone", timeout=600)) == DEMO
    assert project.run(*dev, "init").status == 0
    assert f"repo: {published.as_uri()}\n" in project.read(".pre-commit-config.yaml")
