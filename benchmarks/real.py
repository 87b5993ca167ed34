"""Score a verifybot command on commits from public histories, as a black box. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import hashlib
import shlex
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import CACHE, Pair, Row, git, read_rows
from score import CHECKED, Run, Tally, Tool, holds, replay, run

MOST_REPLAYED = 12
PATIENCE_TO_PREPARE = 1200
NEAR, NEAR_SECONDS = 1.5, 1
KEPT_IN_A_REVERT = [f":(exclude){pattern}" for pattern in ("*test*", "*.md", "*.rst", "docs/*", "NEWS")]


def interpreter(row: Row) -> Path:
    """The project's dependencies without the project, and a stub where it reads its own version."""
    key = " ".join([row["python"], *row["requires"], row.get("metadata", "")])
    home = CACHE / "venvs" / hashlib.sha256(key.encode()).hexdigest()[:12]
    if not (home / "ready").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", row["python"], home], check=True)
        subprocess.run(
            [*uv, "pip", "install", "--compile-bytecode", "-p", home, *row["requires"]], check=True
        )
        if name := row.get("metadata"):
            stub = next(home.glob("lib/*/site-packages")) / f"{name}-9.0.0.dist-info"
            stub.mkdir()
            (stub / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 9.0.0\n")
        (home / "ready").touch()
    return home / "bin/python"


def check_out(row: Row, clones: Path, commit: str, root: Path) -> Path:
    clone = clones / row["repo"].replace("/", "+")
    source = clone / "repo" if (clone / "repo").is_dir() else clone
    git(root.parent, "clone", "--quiet", "--shared", "--no-checkout", str(source), root.name)
    git(root, "checkout", "--quiet", "-B", "main", commit)
    (root / ".git/info/exclude").write_text(".venv\n__pycache__\n")
    for name, text in row.get("extra", {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return root


@contextmanager
def prepared(tool: Tool, row: Row, head: str, args: argparse.Namespace) -> Iterator[Path]:
    with TemporaryDirectory(prefix="bench-") as tmp:
        root = check_out(row, args.clones, head, Path(tmp, "project"))
        (root / ".venv").symlink_to(interpreter(row).parent.parent)
        if args.prepare and run(shlex.split(args.prepare), root, tool.environment(), PATIENCE_TO_PREPARE)[0]:
            raise SystemExit(f"{row['id']}: `{args.prepare}` failed")
        yield root


def check(tool: Tool, row: Row, commit: str, args: argparse.Namespace) -> Run:
    """Stages the commit on its parent."""
    with prepared(tool, row, f"{commit}^", args) as root:
        git(root, "read-tree", "-u", "-m", "HEAD", commit)
        return tool.run(root, "check", *shlex.split(args.flags))


def undo_source(root: Path) -> None:
    """Stages the reverse of the last commit, but for its tests and prose."""
    git(root, "restore", "--source", "HEAD^", "--staged", "--worktree", "--", ".", *KEPT_IN_A_REVERT)


def bugs(tool: Tool, row: Row, args: argparse.Namespace) -> Tally:
    """A finding counts if it fails on the commit and passes once the repair is made."""
    result = check(tool, row, row["commit"], args)
    shown = blocked = phantom = False
    with TemporaryDirectory(prefix="bench-") as tmp:
        bad, repaired = (check_out(row, args.clones, row["commit"], Path(tmp, name)) for name in "ab")
        case = Pair(row["id"], repaired, bad, interpreter(row), env=row["env"])
        if result.findings:
            repair(row, case)
        for finding in sorted(result.findings, key=lambda finding: not finding["blocking"])[:MOST_REPLAYED]:
            if replay(finding["reproduce"], bad, case) == "passes":
                phantom = True
            elif replay(finding["reproduce"], repaired, case) == "passes":
                shown, blocked = True, result.status == 1 and finding["blocking"]
                break
    faulty = [
        f for f in result.functions if any(name.endswith(f".{f['qualname']}") for name in row["qualnames"])
    ]
    return {
        "ran": any(function["verdict"] in CHECKED for function in faulty),
        "shown": shown,
        "blocked": blocked,
        "stray_block": result.status == 1 and not blocked,
        "phantom": phantom,
        "broke": result.broke,
    } | coverage(result)


def repair(row: Row, case: Pair) -> None:
    """Applies the repair alone where that mends the bug, and else all the history up to it."""
    with suppress(subprocess.CalledProcessError):
        git(case.good, "cherry-pick", "--no-commit", row["fix"])
        if replay(row["witness"], case.good, case) == "passes":
            return
    git(case.good, "reset", "--quiet", "--hard", row["fix"])


def repairs(tool: Tool, row: Row, args: argparse.Namespace) -> Tally:
    """The commits that mended those bugs stand for ordinary correct work."""
    result = check(tool, row, row["fix"], args)
    return {"false_block": result.status == 1, "broke": result.broke} | coverage(result)


def reverts(tool: Tool, row: Row, args: argparse.Namespace) -> Tally:
    """A repair is undone under its own tests, so the command in `breaks` fails."""
    with prepared(tool, row, row["fix"], args) as root:
        undo_source(root)
        result = tool.run(root, "check", *shlex.split(args.flags))
        command = [str(interpreter(row)), *shlex.split(row["breaks"])]
        started = time.perf_counter()
        if not run(command, root, tool.environment(), tool.timeout)[0]:
            raise SystemExit(f"{row['id']}: its tests do not fail here")
        near = result.seconds <= NEAR * (time.perf_counter() - started) + NEAR_SECONDS
    return {"blocked": result.status == 1, "quick": result.status == 1 and near, "broke": result.broke}


def coverage(result: Run) -> Tally:
    reasons = [f["reason"] or "" for f in result.functions if f["verdict"] == "unverified"]
    return {"whole": not reasons and not result.broke, "late": any("budget" in reason for reason in reasons)}


SUITES = {suite.__name__: suite for suite in (bugs, repairs, reverts)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--clones", type=Path, required=True, help="has OWNER+NAME folders")
    parser.add_argument("--command", default="verifybot")
    parser.add_argument("--flags", default="", help="for `check`, e.g. '--budget 120'")
    parser.add_argument("--prepare", default="", help="a command to run on the parent first, untimed")
    parser.add_argument("--only", default="", help="cases whose id contains this")
    parser.add_argument("--need", action="append", default=[], help="a percentage, e.g. 'shown>=50'")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    args = parser.parse_args()

    tool, hits = Tool(args.command, timeout=900), Counter[str]()
    rows = [row for row in read_rows(args.cases) if args.only in row["id"]]
    rows = [row for row in rows if args.suite != "reverts" or "breaks" in row]
    if not rows:
        raise SystemExit("no case matched")
    for row in rows:
        tool.env = row["env"]
        tally = SUITES[args.suite](tool, row, args)
        if args.keep:
            tool.keep(args.keep / args.suite / row["id"])
        hits.update({name: int(count) for name, count in tally.items()})
        print(row["id"], *(name for name, count in tally.items() if count), flush=True)
    figures = ", ".join(f"{name} {count}/{len(rows)}" for name, count in hits.items())
    print(f"real {args.suite}: {figures}, median {statistics.median(tool.seconds or [0]):.1f} s")
    return int(not holds(args.need, {name: 100 * count / len(rows) for name, count in hits.items()}))


if __name__ == "__main__":
    sys.exit(main())
