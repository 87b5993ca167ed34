"""What differs on other systems, Pythons and git clients, forced here."""

import os
import shutil
import sys
import textwrap

import pytest
from harness_kit import BROKEN, DISCOUNT, TEST, findings
from robustness_kit import BAD, OLD, double

from verifybot_hook import Config, check
from verifybot_hook.changes import staged
from verifybot_hook.changes.tree import FEW_FILES
from verifybot_hook.execution import sandbox, worker
from verifybot_hook.worker.confinement import kernel

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
LAZY = '''
    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        from decimal import Decimal

    def half[T](price: Decimal, count: int) -> Decimal | None:
        """Half of it."""
        try:
            note = t"{count}"
        except KeyError, ValueError:
            raise ValueError(f"{"no"} note")
        return price / 2
'''


@pytest.fixture
def on_3_14(repo):
    repo.run(
        shutil.which("python3.14") or pytest.skip("needs python3.14"), "-m", "venv", "--without-pip", ".venv"
    )
    repo.write({".gitignore": ".venv\n"})


@pytest.mark.tools
def test_lazy_annotations_say_how_to_call_a_function(repo, on_3_14):
    repo.commit({"m.py": LAZY})
    repo.stage({"m.py": LAZY.replace("price / 2", "price / 2 if count else str(price)")})
    (finding,) = findings(repo.check(), "return-type")
    assert finding["blocking"] and "Decimal(" in finding["call"]


@pytest.mark.tools
def test_a_caller_left_behind_is_proved_despite_lazy_annotations(repo, on_3_14):
    caller = "from m import half\n\ndef bill(account):\n    return half(account.secret(), 1)\n"
    repo.commit({"m.py": LAZY, "user.py": caller})
    repo.stage({"m.py": LAZY.replace("count: int", "count: int, tax: Decimal")})
    (finding,) = findings(repo.check(), "stale-use")
    assert finding["blocking"] and "tax" in finding["now"]


@pytest.mark.tools
def test_repairs_and_mutants_work_on_syntax_newer_than_ours(repo, on_3_14):
    newer = textwrap.dedent(LAZY) + double("x - x + len(f'{''}')").replace("double(x", "double[T](x")
    repo.commit({"m.py": newer})
    patch = repo.verifybot("fix", "m.py::double", "--budget", "300", timeout=400).stdout
    assert "\n+    return x + x + len(f'{''}')\n" in patch
    repo.write({"m.py": newer.replace("x - x", "x + x")})
    assert repo.verify("m.py::double", "--budget", "60").functions["double"]["confidence"] > 0


def test_magit_s_literal_pathspecs_hide_no_file(repo, monkeypatch):
    repo.commit(
        {"m.py": OLD, "user.py": "from m import double\n", **{f"{n}.md": "" for n in range(FEW_FILES)}}
    )
    repo.stage({"m.py": BAD})
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert staged(repo.root, Config()).new.mentioning(["double"]) == ["m.py", "user.py"]


@pytest.fixture
def as_on_windows(monkeypatch):
    """No forks and no links."""

    def refuse(*_, **__):
        raise PermissionError("a required privilege is not held")

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(worker, "CAN_FORK", False)
    monkeypatch.setattr(sandbox, "USES_FORK_SERVER", False)


def test_without_forks_or_links_a_broken_test_blocks_and_data_files_are_there(repo, as_on_windows):
    reading = "TWO = int(open('data/two.txt').read())\n"
    repo.commit(
        {"m.py": DISCOUNT, "test_m.py": TEST, "n.py": reading + double("x * TWO"), "data/two.txt": "2"}
    )
    repo.stage({"m.py": BROKEN, "n.py": reading + double("x * TWO + 1")})
    report = check(cwd=repo.root, config=Config(model="off", budget=90))
    blocking = {
        (function.path, f.kind) for function in report.functions for f in function.findings if f.blocking
    }
    assert blocking == {("m.py", "broken-test"), ("n.py", "example")}


def test_without_links_a_large_ignored_folder_is_not_copied(repo, tmp_path, as_on_windows):
    many = {f"{folder}/{n}.txt": "" for folder in ("node_modules", "tracked") for n in range(250)}
    repo.write({".gitignore": "node_modules\nbuilt\n", "built/version.py": "", **many})
    repo.git("add", "-A")
    staged(repo.root, Config()).new.lay_out(tmp_path / "copy")
    assert sorted(os.listdir(tmp_path / "copy")) == [".gitignore", "built", "tracked"]


CONFINING = """
import sys
from verifybot_hook.worker.confinement import guard, kernel

project, home, holds = sys.argv[1:]
grant = kernel._grant
kernel._grant = lambda ruleset, path, rights: (holds or project not in path) and grant(ruleset, path, rights)
print(kernel.enter(guard.Policy([home], [project], [], False, []), project), open(f"{project}/a.txt").read())
"""


@pytest.mark.skipif(not kernel.landlock_version(), reason="needs Landlock")
@pytest.mark.parametrize(("holds", "said"), [("yes", "True text\n"), ("", "False text\n")])
def test_landlock_is_left_out_on_a_mount_where_its_rules_do_not_hold(repo, tmp_path, holds, said):
    repo.write({"a.txt": "text"})
    (home := tmp_path / "home").mkdir()
    assert repo.run(sys.executable, "-c", CONFINING, repo.root, home, holds).output == said


@linux_only
@pytest.mark.parametrize("megabytes", [40, 60, 100, 160, 300])
def test_low_memory_gives_no_traceback_and_passes_no_bug(repo, megabytes):
    repo.commit({"m.py": OLD})
    repo.stage({"m.py": BAD})
    result = repo.run("sh", "-c", f"ulimit -v {megabytes << 10}; exec verifybot check")
    assert "Traceback" not in result.output and "1 passed" not in result.output, result.output
    assert result.status != 2 or "not enough memory" in result.stderr, result.output
