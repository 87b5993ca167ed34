"""Times `verifybot check` and pytest-testmon in turn on a repository's commits, both with warm maps.

Usage: beside_testmon.py REPOSITORY --python PROJECT_PYTHON [--last 20] [--until REV]

The interpreter needs the project's dependencies and pytest-testmon. Real commits seldom break a test, so
with --reverts each commit's source is also undone while its tests stay, to see who notices.
"""

from __future__ import annotations

import argparse
import json
import re
import shlex
import statistics
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app_latency import timed
from history import edited_functions, git


class Race:
    def __init__(self, clone: Path, command: str, python: str) -> None:
        self.clone, self.command, self.python = clone, shlex.split(command), python

    def ours(self, *options: str) -> tuple[float, dict[str, Any]]:
        flags = ["--python", self.python, "--model", "off", "--format", "json", *options]
        seconds, output = timed([*self.command, "check", *flags], self.clone)
        return seconds, json.loads(output)

    def theirs(self) -> tuple[float, set[str]]:
        command = [
            self.python,
            "-m",
            "pytest",
            "-q",
            "--testmon",
            "--tb=no",
            "-rfE",
            "-o",
            "pythonpath=src .",
        ]
        seconds, output = timed(command, self.clone)
        if not re.search(r"\d+ (passed|failed|deselected)|no tests ran", output):
            raise SystemExit(f"The project's tests do not run: {shlex.join(command)}\n{output}")
        return seconds, set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+)", output))

    def revert(self, commit: str, failing: set[str]) -> Counter[str]:
        changed = git(
            self.clone, "diff", "--name-only", "--diff-filter=M", f"{commit}^", commit, "--", "*.py"
        )
        if not (sources := [path for path in changed.splitlines() if "test" not in path]):
            return Counter()
        git(self.clone, "checkout", f"{commit}^", "--", *sources)
        broken = self.theirs()[1] - failing
        blocked = bool(broken) and any(
            function["verdict"] == "failed" for function in self.ours()[1]["functions"]
        )
        git(self.clone, "reset", "--quiet", "--hard")
        self.theirs()
        if broken and not blocked:
            print("  missed:", *sorted(broken)[:3])
        return Counter({"reverts that break a test": bool(broken), "reverts blocked": blocked})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--python", required=True)
    parser.add_argument("--last", type=int, default=20, help="how many commits that touch a .py file")
    parser.add_argument("--until", default="HEAD")
    parser.add_argument("--command", default="verifybot")
    parser.add_argument("--reverts", action="store_true")
    args = parser.parse_args()

    ours, theirs, totals = [], [], Counter[str]()
    with TemporaryDirectory() as folder:
        race = Race(clone := Path(folder), args.command, args.python)
        git(clone, "clone", "--quiet", str(args.repository.resolve()), ".")
        listing = ["rev-list", "--first-parent", f"--max-count={args.last + 1}", args.until, "--", "*.py"]
        first, *commits = git(clone, *listing).split()[::-1]
        git(clone, "checkout", "--quiet", first)
        failing = race.theirs()[1]
        timed([*race.command, "warm", "--python", args.python], clone)
        for commit in commits:
            git(clone, "checkout", "--quiet", "--force", commit)
            (seconds, report), (yardstick, now) = race.ours("--base", f"{commit}^"), race.theirs()
            reported = {
                (function["path"], function["qualname"]): function for function in report["functions"]
            }
            edited = [reported[key] for key in edited_functions(clone, commit) if key in reported]
            late = sum(bool(re.search("budget", function["reason"] or "")) for function in edited)
            is_blocked = any(function["verdict"] == "failed" for function in report["functions"])
            named = any(
                finding["test"] for function in report["functions"] for finding in function["findings"]
            )
            totals.update({"edited": len(edited), "left for lack of time": late, "blocked": is_blocked})
            totals.update({"newly failing": bool(now - failing), "missed": bool(now - failing) and not named})
            print(
                f"{commit[:10]} {seconds:.1f} s, testmon {yardstick:.1f} s, {late} of {len(edited)} left",
                flush=True,
            )
            ours.append(seconds)
            theirs.append(yardstick)
            failing = now
            totals.update(race.revert(commit, failing) if args.reverts else {})
    medians = statistics.median(ours), statistics.median(theirs)
    print("median {:.1f} s, testmon {:.1f} s, ratio {:.2f}".format(*medians, medians[0] / medians[1]))
    print(", ".join(f"{name} {count}" for name, count in totals.items()))


if __name__ == "__main__":
    main()
