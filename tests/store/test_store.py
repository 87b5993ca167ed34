import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.errors import VerifyBotError
from verifybot_hook.store import Store, accept, accepted_ids


def entries(folder):
    return [file for file in folder.glob("*/*/*") if file.is_file()]


def test_values_last_until_cleared(tmp_path):
    Store(tmp_path).put("passed", "../any key \ud800", {"a": [1, "é"]})
    assert Store(tmp_path).get("passed", "../any key \ud800") == {"a": [1, "é"]}
    assert Store(tmp_path, enabled=False).get("passed", "../any key \ud800") is None
    Store(tmp_path).clear()
    assert Store(tmp_path).get("passed", "../any key \ud800") is None


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data[:-1] + b"9", lambda _: b"\xff\0"]
)
def test_a_damaged_entry_is_a_miss(tmp_path, damage):
    Store(tmp_path).put("passed", "key", 123)
    (file,) = entries(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    assert Store(tmp_path).get("passed", "key") is None


def test_a_cache_that_cannot_be_written_is_empty(tmp_path):
    (tmp_path / "file").touch()
    store = Store(tmp_path / "file")
    store.put("passed", "key", 1)
    assert store.get("passed", "key") is None


def test_a_reader_never_sees_half_a_value(tmp_path):
    def write_and_read(number):
        Store(tmp_path).put("passed", "key", [number] * 5000)
        return len(set(Store(tmp_path).get("passed", "key")))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(40))) == {1}


def test_entries_unused_for_a_month_are_dropped(tmp_path):
    Store(tmp_path).put("passed", "old", 1)
    for file in tmp_path.rglob("*"):
        os.utime(file, (1, 1))
    Store(tmp_path).put("passed", "new", 2)
    assert [Store(tmp_path).get("passed", key) for key in ("old", "new")] == [None, 2]


def accepted(repo):
    return accepted_ids(changes.staged(repo.root, Config()).new)


def test_accepting_counts_at_once_and_takes_one_line(repo):
    for _ in range(2):
        file = accept(repo.root, "a" * 12, "m.py", "f", "crash", f"f('''\n{'b' * 12} \x1b''')")
    assert accepted(repo) == {"a" * 12}
    assert len(file.read_text().splitlines()) == 2


def test_two_branches_that_accept_merge_cleanly(repo):
    def commit_accepting(digit):
        repo.git("add", accept(repo.root, digit * 12, "m.py", "f", "crash", "f(1)"))
        repo.commit()

    commit_accepting("5")
    repo.git("switch", "-qc", "side")
    commit_accepting("1")
    repo.git("switch", "-q", "main")
    commit_accepting("9")
    repo.git("merge", "-q", "--no-edit", "side")
    assert accepted(repo) == {"1" * 12, "5" * 12, "9" * 12}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_be_saved_on_windows(repo, encoding):
    repo.write({".verifybot-accepted": f"{'A' * 12}\r\n  {'b' * 12} m.py::f\r\n".encode(encoding)})
    assert accepted(repo) == {"a" * 12, "b" * 12}


def test_a_newer_format_is_refused(repo):
    repo.write({".verifybot-accepted": "# Findings accepted with `verifybot accept` (format 2)."})
    with pytest.raises(VerifyBotError, match="newer VerifyBot"):
        accepted(repo)
