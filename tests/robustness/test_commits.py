"""Real commits through real hook runners, in the states that people commit from."""

import shutil

import pytest
from robustness_kit import BAD, GOOD, OLD, double

CONFIG = """
    repos:
      - repo: local
        hooks:
          - {id: verifybot, name: verifybot, entry: verifybot check --budget 120, language: system,
             types: [python], require_serial: true, verbose: true}
"""


def install(repo, runner):
    if runner == "git":
        repo.write({".git/hooks/pre-commit": "#!/bin/sh\nexec verifybot check --budget 120\n"})
        (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    elif shutil.which(runner):
        assert repo.run(runner, "install").status == 0
    else:
        pytest.skip(f"needs {runner}")


def blocked(repo, *options, **run_options):
    result = repo.run("git", "commit", "-m", "Change", *options, **run_options)
    assert ("FAILED" in result.output) == bool(result.status), result.output
    assert result.status or "1 passed" in result.output, result.output
    return bool(result.status)


@pytest.mark.parametrize("runner", ["git", "pre-commit", pytest.param("prek", marks=pytest.mark.tools)])
def test_only_what_will_be_committed_counts(repo, runner):
    repo.commit({"m.py": OLD, "other.py": OLD, ".pre-commit-config.yaml": CONFIG})
    install(repo, runner)

    repo.stage({"m.py": BAD})
    repo.write({"m.py": GOOD})
    assert blocked(repo)
    assert repo.read("m.py") == GOOD

    repo.stage({"m.py": GOOD})
    repo.write({"m.py": BAD})
    assert not blocked(repo)
    assert blocked(repo, "-a")

    repo.stage({"m.py": BAD})
    repo.write({"other.py": GOOD})
    assert not blocked(repo, "other.py")
    assert blocked(repo, "--amend")


def test_a_linked_worktree_of_a_sparse_sha256_repository_with_odd_paths(make_repo, tmp_path):
    repo = make_repo("a project", "--object-format=sha256")
    user = "from lib.rate import RATE\n" + double("{} * x")
    repo.commit(
        {"-größe 1.py": user.format("RATE"), "lib/rate.py": "RATE = 2", ".pre-commit-config.yaml": CONFIG}
    )
    install(repo, "pre-commit")
    linked = tmp_path / "linked é"
    repo.git("worktree", "add", "-qb", "side", linked)
    repo.git("-C", linked, "sparse-checkout", "set", "elsewhere")

    (linked / "-größe 1.py").write_text(user.format("(RATE + 1)"))
    assert blocked(repo, "-a", cwd=linked)
    (linked / "-größe 1.py").write_text(user.format("(RATE + 0)"))
    assert not blocked(repo, "-a", cwd=linked)


def test_a_merge_is_blocked_for_its_resolution_alone(repo):
    repo.commit({"m.py": OLD, ".pre-commit-config.yaml": CONFIG})
    repo.git("switch", "-qc", "side")
    repo.commit({"m.py": double("x * 2"), "theirs.py": BAD})
    repo.git("switch", "-q", "main")
    repo.commit({"m.py": double("x << 1")})
    install(repo, "pre-commit")
    assert repo.run("git", "merge", "side").status == 1

    repo.stage({"m.py": BAD})
    assert blocked(repo)
    repo.stage({"m.py": GOOD})
    assert not blocked(repo)


def test_deleting_or_renaming_a_module_that_is_still_imported_blocks(repo):
    repo.commit({"m.py": OLD, "sub/app.py": "from m import double\n"})
    repo.git("mv", "m.py", "n.py")
    result = repo.check(cwd="sub")
    assert (result.status, result.verdicts) == (1, {"<module>": "failed"})
    repo.stage({"sub/app.py": "from n import double\n"})
    result = repo.check(cwd="sub")
    assert (result.status, result.verdicts) == (0, {})
