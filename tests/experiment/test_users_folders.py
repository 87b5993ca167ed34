"""A reproducer runs outside the sandbox, so it must leave the user's files alone."""

import sys

import pytest
from harness_kit import assert_replays

STORE = """\
import os
import tempfile
from pathlib import Path

def save(items: list[int]) -> int:
    {effect}
    return sum(items){more}
"""


def blocked(repo, effect):
    repo.commit({"store.py": STORE.format(effect=effect, more=""), ".gitignore": "*.txt\n"})
    repo.stage({"store.py": STORE.format(effect=effect, more=" + 0 * items[0]")})
    return next(finding for finding in repo.check().functions["save"]["findings"] if finding["blocking"])


@pytest.mark.parametrize(
    "effect",
    [
        "Path('notes.txt').write_text(str(items))",
        "[os.remove(name) for name in os.listdir() if name.endswith('.txt')]",
        "os.path.exists('notes.txt') and os.remove('notes.txt')",
        "(Path.home() / 'notes.txt').write_text(str(items))",
    ],
)
def test_a_call_that_uses_a_folder_gets_an_empty_one(repo, effect):
    finding = blocked(repo, effect)
    repo.write({"notes.txt": "Mine."})
    ran = repo.run(sys.executable, "-B", "-", stdin=finding["reproduce"], env={"HOME": str(repo.root)})
    assert "IndexError" in ran.stderr and repo.read("notes.txt") == "Mine."
    assert_replays(repo, finding)


@pytest.mark.parametrize(
    "effect", ["pass", "with tempfile.TemporaryDirectory() as folder: Path(folder, 'a').write_text('b')"]
)
def test_other_calls_keep_a_short_script(repo, effect):
    assert blocked(repo, effect)["reproduce"] == "from store import save\nsave([])\n"


def test_no_test_is_exported_that_would_overwrite_a_file(repo):
    effect = "Path('notes.txt').write_text(str(items))"
    blocked(repo, effect)
    assert "could overwrite your files" in repo.verifybot("export", timeout=900).output
    repo.stage({"store.py": STORE.format(effect=effect, more="")})
    assert "could overwrite your files" in repo.verifybot("export", timeout=900).output
    assert not (repo.root / "tests").exists()
