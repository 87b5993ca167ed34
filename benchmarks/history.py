"""Replays a repository's commits through `verifybot check`, and counts blocks and lines of advice.

Usage: history.py REPOSITORY --python PROJECT_PYTHON [--last 40] [--until REV]

It follows first parents, so a merged pull request is one commit. Read each block that it prints: only
a reader can say whether it is false.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cases import changed_functions


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def run(clone: Path, command: str, *arguments: str) -> str:
    return subprocess.run(
        [*shlex.split(command), *arguments], cwd=clone, capture_output=True, text=True
    ).stdout


def check(clone: Path, commit: str, command: str) -> dict[str, Any]:
    """Stages the commit on its parent, as its author did."""
    git(clone, "checkout", "--quiet", "--force", "-B", "replayed", f"{commit}^")
    git(clone, "read-tree", "-u", "-m", "HEAD", commit)
    return dict(json.loads(run(clone, command, "check", "--format", "json")))


def check_in_background(clone: Path, commit: str, command: str) -> dict[str, Any]:
    """Commits what `check` staged, with every earlier commit pushed. So `status` speaks of this one alone."""
    git(clone, "update-ref", "refs/remotes/origin/replayed", f"{commit}^")
    identity = "-c", "user.name=Replay", "-c", "user.email=replay@example.com"
    git(clone, *identity, "commit", "--quiet", "--no-verify", "--reuse-message", commit)
    run(clone, command, "post-commit", "--background")
    return dict(json.loads(run(clone, command, "status", "--wait", "--format", "json")))


def late(report: dict[str, Any], edited: set[tuple[str, str]]) -> int:
    functions = (function for function in report["functions"] if function["verdict"] == "unverified")
    return sum((f["path"], f["qualname"]) in edited and "budget" in f["reason"] for f in functions)


def edited_functions(clone: Path, commit: str) -> set[tuple[str, str]]:
    """By our own reading of the commit, so that what the report leaves out counts too."""
    with TemporaryDirectory() as folder:
        for side, revision in (("old", f"{commit}^"), ("new", commit)):
            for path in git(
                clone, "diff", "--name-only", "--no-renames", f"{commit}^", commit, "--", "*.py"
            ).splitlines():
                if git(clone, "ls-tree", revision, "--", path):
                    (file := Path(folder, side, path)).parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(git(clone, "show", f"{revision}:{path}"), "utf-8")
        return changed_functions(Path(folder, "old"), Path(folder, "new"))


def cause(reason: str) -> str:
    return re.sub(r"\S+::\S+|\S+\.py|lines? [\d, .]+\d|\(.*\)", "_", reason)[:70]


def tally(commit: str, report: dict[str, Any], verbose: bool) -> Counter[str]:
    counts = Counter(function["verdict"] for function in report["functions"])
    counts["blocked commits"] = min(counts["failed"], 1)
    counts["errors"] = bool(report.get("error"))
    notices = [notice["message"] for notice in report.get("notices", [])]
    notices = [message for message in notices if not message.startswith("There was no time for")]
    counts["lines of advice"] = len(notices)
    for message in notices if verbose else ():
        print(commit[:10], "note", message)
    if report.get("error"):
        print(commit[:10], "ERROR", report["error"])
    for function in report["functions"]:
        if verbose and function["reason"]:
            print(commit[:10], "not run", function["qualname"], function["reason"])
        # The text report gives these no line of their own.
        for finding in (f for f in function["findings"] if not (f.get("expected") or f.get("shown_under"))):
            counts["lines of advice"] += not finding["blocking"]
            if finding["blocking"] or verbose:
                label = "BLOCK" if finding["blocking"] else "advice"
                what = f"{finding['call']!r}: {finding['before']} -> {finding['now']}"
                print(
                    commit[:10],
                    label,
                    function["qualname"],
                    finding["kind"],
                    finding["message"],
                    what,
                    flush=True,
                )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--python", required=True, help="an interpreter with the project's dependencies")
    parser.add_argument("--last", type=int, default=40, help="how many commits that touch a .py file")
    parser.add_argument("--until", default="HEAD")
    parser.add_argument("--command", default="verifybot")
    parser.add_argument("--verbose", action="store_true", help="print advice, and what was not run")
    parser.add_argument("--warm", action="store_true", help="build the test map before the first commit")
    parser.add_argument(
        "--background",
        choices=("all", "late"),
        help="wait for the background check of each commit, or of those that left an edited function",
    )
    args = parser.parse_args()
    os.environ.update(VERIFYBOT_PYTHON=os.path.abspath(args.python), VERIFYBOT_MODEL="off")

    totals: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    seconds = []
    with TemporaryDirectory() as folder:
        clone = Path(folder)
        git(clone, "clone", "--quiet", str(args.repository.resolve()), ".")
        listing = ["rev-list", "--first-parent", "--min-parents=1", f"--max-count={args.last}", args.until]
        commits = git(clone, *listing, "--", "*.py").split()[::-1]
        git(clone, "remote", "remove", "origin")
        if args.warm:
            git(clone, "checkout", "--quiet", "--force", f"{commits[0]}^")
            print(run(clone, args.command, "warm"), end="", flush=True)
        for commit in commits:
            report, edited = check(clone, commit, args.command), edited_functions(clone, commit)
            seconds.append(report.get("seconds", 0))
            totals["late at the commit"] += late(report, edited)
            if args.background == "all" or (args.background and late(report, edited)):
                report = check_in_background(clone, commit, args.command)
                totals["background checks"] += 1
                totals["late afterwards"] += late(report, edited)
            totals.update(tally(commit, report, args.verbose))
            reported = {
                (function["path"], function["qualname"]): function for function in report["functions"]
            }
            for key in edited:
                function = reported.get(key, {"verdict": "skipped", "reason": "moved, or not reported"})
                totals["edited"] += function["verdict"] != "skipped"
                totals["edited and checked"] += function["verdict"] in ("passed", "review", "failed")
                causes.update([cause(function["reason"])] if function["verdict"] == "unverified" else [])
    for reason, count in causes.most_common():
        print(f"not run: {count} x {reason}")
    figures = ", ".join(f"{name} {count}" for name, count in sorted(totals.items()))
    median = statistics.median(seconds)
    print(f"{len(commits)} commits up to {commits[-1][:10]}: {figures}, median {median:.1f} s")


if __name__ == "__main__":
    main()
