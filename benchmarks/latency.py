#!/usr/bin/env python3
"""Time `verifybot check` as a ratio to a yardstick run in turn with it. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import repository

FUNCTION = '''
def window_{i}(values: list[int], width: int) -> list[int]:
    """The last `width` values, each raised by {i}."""
    if width <= 0:
        return []
    return {body}
'''
OLD, NEW = "[v + {i} for v in values[-width:]]", "[v + {i} for v in values][-width:]"
BY_HAND = """
from hypothesis import given, strategies as st
from app.m0 import window_0

@given(st.lists(st.integers()), st.integers(0, 9))
def test_window(values, width):
    assert len(window_0(values, width)) == min(width, len(values))
"""
Timer = Callable[[], float]


def project(tree: Path, modules: int, changed: int) -> Path:
    (tree / "app").mkdir(parents=True)
    (tree / "app/__init__.py").touch()
    for m in range(modules):
        bodies = [NEW if m == 0 and i < changed else OLD for i in range(20)]
        text = "\n".join(FUNCTION.format(i=i, body=body.format(i=i)) for i, body in enumerate(bodies))
        (tree / f"app/m{m}.py").write_text(text)
    return tree


def timed(command: list[str], cwd: Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, output


def check(command: str, tmp: Path, modules: int, changed: int, cached: bool = False) -> Timer:
    """Each call times a new repository, so nothing is left from the call before."""
    old = project(tmp / f"old-{modules}-{changed}-{cached}", modules, 0)
    new = project(tmp / f"new-{modules}-{changed}-{cached}", modules, changed)

    def once() -> float:
        with repository(old, new, Path(sys.executable)) as root:
            for _ in range(1 + cached):
                seconds, output = timed([*shlex.split(command), "check", "--format", "json"], root)
        verdicts = [(f["verdict"], f["cached"]) for f in json.loads(output)["functions"]]
        if verdicts != [("passed", cached)] * changed:
            raise SystemExit(f"expected {changed} passed, cached={cached}; got {verdicts}")
        return seconds

    return once


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="verifybot")
    command = parser.parse_args().command
    with TemporaryDirectory() as folder:
        tmp = Path(folder)
        by_hand = project(tmp / "by-hand", 1, 1)
        (by_hand / "test_window.py").write_text(BY_HAND)

        def one_test() -> float:
            shutil.rmtree(by_hand / ".hypothesis/examples", ignore_errors=True)
            return timed([sys.executable, "-m", "pytest", "-q"], by_hand)[0]

        def import_git() -> float:
            return timed([sys.executable, "-c", "import git"], tmp)[0]

        one = check(command, tmp, 100, 1)
        races: dict[str, tuple[Timer, Timer, float]] = {
            "cached/import-git": (check(command, tmp, 100, 10, cached=True), import_git, 1.5),
            "one/hand-test": (one, one_test, 0.7),
            "ten/hand-test": (check(command, tmp, 100, 10), one_test, 2.5),
            "10x-repo/one": (check(command, tmp, 1000, 1), one, 1.5),
        }
        figures, met = [], True
        for name, (ours, yardstick, goal) in races.items():
            ratio = statistics.median([ours() / yardstick() for _ in range(6)][1:])
            figures.append(f"{name} {ratio:.2f} (goal {goal})")
            met &= ratio <= goal
    print(", ".join(figures))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
