"""Whatever state git is in, the two sides are what the commit will hold and what it replaces."""

import json
import os
import sys

import pytest

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.errors import VerifyBotError

HOOK = f"""#!{sys.executable}
import json, os, pathlib
from verifybot_hook import changes, config
found = changes.staged(pathlib.Path(os.environ.get("FROM", ".")), config.Config())
print(json.dumps({{t.new.path: [t.old and t.old.source, t.new.source] for t in found.targets}}))
"""


def version(number, name="f"):
    return f"def {name}():\n    return {number}\n"


def sides(change):
    return {t.new.path: [t.old and t.old.source, t.new.source] for t in change.targets}


def staged(repo, *files, cwd=""):
    return sides(changes.staged(repo.root / cwd, Config(), files or None))


def seen_by_hook(repo, *options, **run_options):
    hook = repo.root / ".git/hooks/pre-commit"
    hook.write_text(HOOK)
    hook.chmod(0o755)
    result = repo.run("git", "commit", "-q", "-m", "Change", *options, **run_options)
    assert result.status == 0, result.output
    return json.loads(result.stderr)


ONE_TO_TWO = {"m.py": [version(1), version(2)]}


@pytest.fixture
def project(repo):
    repo.commit({"m.py": version(1), "sub/n.py": version(1, "g")})
    return repo


@pytest.mark.parametrize("on_disk", [version(1), version(3), "def f(:", None])
def test_a_partly_staged_file_is_read_from_the_index(project, tmp_path, on_disk):
    project.stage({"m.py": version(2)})
    project.write({"m.py": on_disk, "sub/n.py": version(9, "g")})
    change = changes.staged(project.root, Config())
    change.new.lay_out(tmp_path / "new")
    assert sides(change) == ONE_TO_TWO
    assert (tmp_path / "new/m.py").read_text() == version(2)
    assert (tmp_path / "new/sub/n.py").read_text() == version(1, "g")


def test_commit_all(project):
    project.write({"m.py": version(2)})
    assert seen_by_hook(project, "-a") == ONE_TO_TWO


def test_commit_of_one_path(project):
    project.stage({"sub/n.py": version(2, "g")})
    project.write({"m.py": version(2)})
    assert seen_by_hook(project, "m.py") == ONE_TO_TWO


def test_amend(project):
    project.stage({"m.py": version(2)})
    assert seen_by_hook(project, "--amend") == ONE_TO_TWO


@pytest.mark.parametrize("folder", [".", "sub"])
def test_a_linked_worktree_shares_the_cache(project, tmp_path, folder):
    project.git("worktree", "add", "-q", tmp_path / "linked")
    (tmp_path / "linked/m.py").write_text(version(2))
    assert seen_by_hook(project, "-a", cwd=tmp_path / "linked", env={"FROM": folder}) == ONE_TO_TWO
    assert changes.store_folder(tmp_path / "linked") == project.root / ".git/verifybot"


def test_a_submodule_is_a_dependency_outside_and_a_repository_inside(project, make_repo, tmp_path):
    library = make_repo("library")
    library.commit({"lib.py": version(1)})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor")
    change = changes.staged(project.root, Config())
    change.new.lay_out(tmp_path / "new")
    assert change.targets == ()
    assert os.listdir(tmp_path / "new/vendor") == ["lib.py"]

    project.write({"vendor/lib.py": version(2)})
    project.git("-C", "vendor", "add", "lib.py")
    assert staged(project, cwd="vendor") == {"lib.py": [version(1), version(2)]}


@pytest.mark.parametrize("options", [(), ("--sparse-index",)])
def test_modules_outside_a_sparse_checkout_can_be_imported(project, tmp_path, options):
    project.git("sparse-checkout", "set", *options, "elsewhere")
    project.stage({"m.py": version(2)})
    change = changes.staged(project.root, Config())
    change.new.lay_out(tmp_path / "new")
    assert sides(change) == ONE_TO_TWO
    assert not (project.root / "sub").exists()
    assert (tmp_path / "new/sub/n.py").read_text() == version(1, "g")


def test_edits_that_git_was_told_to_overlook_are_not_tested(project):
    project.git("update-index", "--assume-unchanged", "sub/n.py")
    project.write({"sub/n.py": version(9, "g")})
    assert changes.staged(project.root, Config()).new.text("sub/n.py") == version(1, "g")


def test_names_are_relative_to_a_subfolder(project):
    project.stage({"m.py": version(2), "sub/n.py": version(2, "g")})
    assert staged(project, "../m.py", cwd="sub") == ONE_TO_TWO
    assert list(staged(project, ".", cwd="sub")) == ["sub/n.py"]
    assert list(staged(project, cwd="sub")) == ["m.py", "sub/n.py"]


def test_a_first_commit(repo):
    assert staged(repo) == {}
    repo.stage({"m.py": version(1)})
    assert staged(repo) == {"m.py": [None, version(1)]}


def test_a_named_file_with_nothing_staged_has_no_history(project):
    project.write({"m.py": version(3), "new.py": version(4)})
    assert staged(project, "m.py", "new.py") == {"m.py": [None, version(3)], "new.py": [None, version(4)]}


@pytest.fixture
def diverged(project):
    project.git("switch", "-qc", "side")
    project.commit({"m.py": version(2), "theirs.py": version(2, "h")})
    project.git("switch", "-q", "main")
    project.commit({"m.py": version(3)})
    return project


def test_a_merge_counts_only_what_differs_from_both_parents(diverged):
    diverged.run("git", "merge", "side")
    with pytest.raises(VerifyBotError, match=r"m\.py has a merge conflict"):
        staged(diverged)
    diverged.stage({"m.py": version(4)})
    assert staged(diverged) == {"m.py": [version(3), version(4)]}
    for taken in (2, 3):
        diverged.stage({"m.py": version(taken)})
        assert staged(diverged, "m.py") == {}


def test_a_user_that_a_merge_brings_has_no_earlier_version(diverged):
    user = "from m import f\ndef g():\n    return f()\n"
    diverged.git("switch", "-q", "side")
    diverged.commit({"user.py": user})
    diverged.git("switch", "-q", "main")
    diverged.run("git", "merge", "side")
    diverged.stage({"m.py": version(4)})
    assert staged(diverged)["user.py"] == [None, user.partition("\n")[2]]


@pytest.mark.parametrize(("command", "head"), [("rebase", 2), ("cherry-pick", 3)])
def test_a_rebase_or_cherry_pick_is_compared_with_head(diverged, command, head):
    assert diverged.run("git", command, "side").status == 1
    diverged.stage({"m.py": version(4)})
    assert staged(diverged)["m.py"] == [version(head), version(4)]


def test_ranges_ignore_the_working_tree(diverged, monkeypatch):
    diverged.write({"m.py": version(9)})
    change = changes.since(diverged.root, Config(), "side")
    assert (sides(change), change.description) == ({"m.py": [version(1), version(3)]}, "Change")
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", "main")
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "side")
    assert staged(diverged) == {**ONE_TO_TWO, "theirs.py": [None, version(2, "h")]}


@pytest.mark.parametrize("base", ["nowhere", "--output=x"])
def test_an_unknown_base_is_named(project, base):
    with pytest.raises(VerifyBotError, match="knows no commit"):
        changes.since(project.root, Config(), base)


def test_intent_to_add_is_uncommitted_work_but_not_staged(project):
    project.write({"soon.py": version(1), "fresh/loose.py": version(2, "k"), "m.py": version(2)})
    project.write({"unignored/pyvenv.cfg": "", "unignored/lib/x.py": version(3)})
    project.git("add", "-N", "soon.py")
    assert staged(project) == {}
    assert list(sides(changes.worktree(project.root, Config()))) == ["fresh/loose.py", "m.py", "soon.py"]


def test_links_are_not_targets_and_lead_to_the_same_state(project, tmp_path):
    (project.root / "alias.py").symlink_to("m.py")
    project.git("add", "alias.py")
    project.commit()
    (project.root / "dangling.py").symlink_to("missing.py")
    project.git("add", "dangling.py")
    project.stage({"m.py": version(2)})
    change = changes.staged(project.root, Config())
    change.old.lay_out(tmp_path / "old")
    assert (sides(change), change.settled) == (ONE_TO_TWO, ())
    assert (tmp_path / "old/alias.py").read_text() == version(1)


def test_a_file_may_become_a_folder_and_back(project, tmp_path):
    project.commit({"thing": "a file"})
    project.git("rm", "-qr", "thing", "sub")
    project.stage({"thing/m.py": version(1), "sub": "a file"})
    change = changes.staged(project.root, Config())
    change.old.lay_out(tmp_path / "old")
    change.new.lay_out(tmp_path / "new")
    assert [
        (tmp_path / path).is_file() for path in ("old/thing", "old/sub/n.py", "new/thing/m.py", "new/sub")
    ] == [True] * 4


def test_a_laid_out_state_shows_ignored_files_but_no_untracked_code_or_secrets(project, tmp_path):
    project.commit({".gitignore": "_version.py\n.env\n__pycache__\n", ".env.example": ""})
    project.stage({"later/x.py": ""})
    project.write(
        dict.fromkeys(
            [
                "sub/_version.py",
                "sub/forgotten.py",
                "sub/.env",
                ".env",
                "later/__pycache__/x.pyc",
                "venv/pyvenv.cfg",
            ],
            "",
        )
    )
    changes.staged(project.root, Config()).old.lay_out(tmp_path / "old")
    assert sorted(os.listdir(tmp_path / "old")) == [".env.example", ".gitignore", "m.py", "sub"]
    assert sorted(os.listdir(tmp_path / "old/sub")) == ["_version.py", "n.py"]


def test_odd_paths(repo):
    paths = ["-rf.py", "a b/c d.py", "größe.py", "new\nline.py", 'q"uo*te.py', ":(top)x.py"]
    repo.commit(dict.fromkeys(paths, version(1)))
    repo.stage(dict.fromkeys(paths, version(2)))
    assert staged(repo, *paths) == {path: [version(1), version(2)] for path in paths}


@pytest.mark.parametrize(
    ("init", "settings"),
    [
        ((), "index.version=4 core.splitIndex=true core.untrackedCache=true"),
        (("--object-format=sha256",), ""),
        ((), "core.autocrlf=true"),
        (
            (),
            "color.ui=always color.grep=always color.status=always diff.noprefix=true diff.external=false "
            "diff.renames=copies diff.relative=true status.branch=true status.showUntrackedFiles=no "
            "status.renames=copies grep.lineNumber=true grep.patternType=perl submodule.recurse=true",
        ),
    ],
)
def test_formats_and_personal_settings(make_repo, init, settings):
    repo = make_repo("project", *init)
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    user = "from m import f\ndef g():\n    return f()\n"
    repo.commit({"m.py": version(1).replace("\n", "\r\n").encode(), "user.py": user})
    repo.stage({"m.py": version(2).replace("\n", "\r\n").encode()})
    assert {path: pair[1][:7] for path, pair in staged(repo).items()} == {
        "m.py": "def f()",
        "user.py": "def g()",
    }
    assert staged(repo)["m.py"] == ONE_TO_TWO["m.py"]


def test_the_index_is_never_written(project):
    project.stage({"m.py": version(2)})
    os.utime(project.root / "sub/n.py", (1, 1))  # Which tempts `git status` to refresh it.
    before = (project.root / ".git/index").read_bytes()
    assert staged(project) == ONE_TO_TWO
    assert (project.root / ".git/index").read_bytes() == before


def test_with_no_repository_only_named_files_work(tmp_path):
    (tmp_path / "m.py").write_text(version(1) + "class C:\n    def total(self): return 1\n")
    with pytest.raises(VerifyBotError, match="not in a git repository"):
        changes.staged(tmp_path, Config())
    assert [t.new.qualname for t in changes.named(tmp_path, Config(), ["."]).targets] == ["f", "C.total"]
    assert [t.new.qualname for t in changes.named(tmp_path, Config(), ["m.py::C"]).targets] == ["C.total"]
    for spec, words in {
        "m.py::total": "Did you mean C.total",
        "x.py": "no file x.py",
        ".::f": "folder",
    }.items():
        with pytest.raises(VerifyBotError, match=words):
            changes.named(tmp_path, Config(), [spec])
