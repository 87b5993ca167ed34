"""What release 0.1.0 printed and stored. The files beside this one are its own output."""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# File: the old text, and the new.
CASES = {
    "crash.py": (
        "def first(xs: list[int]) -> int:\n    return xs[0] if xs else 0\n",
        "def first(xs: list[int]) -> int:\n    return xs[0]\n",
    ),
    "changed.py": (
        "def rate(n: int) -> int:\n    return 10 if n >= 50 else 0\n",
        "def rate(n: int) -> int:\n    return 10 if n > 50 else 0\n",
    ),
    "inherited.py": (
        'def double(n: int) -> int:\n    """\n    >>> double(2)\n    5\n    """\n    return n + n\n',
        'def double(n: int) -> int:\n    """\n    >>> double(2)\n    5\n    """\n    return n * 2\n',
    ),
    "guessed.py": (
        "def head(items):\n    return items[0] if items else None\n",
        "def head(items):\n    return items[0]\n",
    ),
    "announced.py": (
        "def last(xs: list[int]) -> int:\n    return xs[-1] if xs else 0\n",
        'def last(xs: list[int]) -> int:\n    """Raises IndexError."""\n    return xs[-1]\n',
    ),
    "unimportable.py": ("LIMIT = 1\n", "LIMIT = DEFAULT\n"),
    "fine.py": (
        "def square(n: int) -> int:\n    return n * n\n",
        "def square(n: int) -> int:\n    return n**2\n",
    ),
}
SPLIT = '''\
def split(total: int, n: int) -> list[int]:
    """The instalments add up to the total."""
    n = min(max(n, 1), 9)
    return [total // n + (i < total % n) for i in range(n)]
'''


@pytest.fixture
def staged(repo):
    repo.commit({path: old for path, (old, _) in CASES.items()})
    repo.stage({path: new for path, (_, new) in CASES.items()})
    return repo


def released():
    return json.loads((HERE / "report.json").read_text("utf-8"))


def conclusions(report):
    return {
        (function["path"], function["qualname"]): (
            function["verdict"],
            {(f["id"], f["kind"], f["blocking"], f["note"]) for f in function["findings"]},
        )
        for function in report["functions"]
    }


def fields(value, path=""):
    if isinstance(value, dict):
        return {
            name for key, item in value.items() for name in {f"{path}.{key}", *fields(item, f"{path}.{key}")}
        }
    return {name for item in value for name in fields(item, path)} if isinstance(value, list) else set()


def test_fields_ids_and_reasons_are_as_released(staged):
    report = staged.check().json
    assert conclusions(report) == conclusions(released())
    assert fields(report) >= fields(released())
    assert report["version"] == 1


def test_a_released_accepted_file_still_accepts(staged):
    staged.write({".verifybot-accepted": (HERE / "accepted").read_bytes()})
    result = staged.check()
    accepted = [
        f["kind"] for function in result.json["functions"] for f in function["findings"] if f["accepted"]
    ]
    assert (result.status, sorted(accepted)) == (0, ["crash", "import"])


def test_a_released_report_opens_whole(repo):
    result = repo.verifybot("report", HERE / "report.json", "--format", "json")
    assert result.status == 1
    assert conclusions(result.json) == conclusions(released())
    assert fields(result.json) >= fields(released())


def test_a_released_property_of_the_model_still_finds_a_bug(repo):
    repo.commit({"pay.py": SPLIT})
    shutil.copytree(HERE / "properties", repo.root / ".git/verifybot/v1/properties")
    repo.stage({"pay.py": SPLIT.replace("i < total", "i + 1 < total")})
    assert "model-property" in [finding["kind"] for finding in repo.check().functions["split"]["findings"]]
