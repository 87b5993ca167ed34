"""Runs `export`, `fix` and `export` again, with no model, on the bugs that an application's own tests catch.

Usage: python benchmarks/app_repairs.py CASES.jsonl ...
"""

import subprocess
import sys
from pathlib import Path

from cases import pair, read_rows, repository

from verifybot_hook.changes.derived import whole_files
from verifybot_hook.changes.present import working_tree
from verifybot_hook.config import Config
from verifybot_hook.fix.workspace import CaseSet, Workspace


def verifybot(root: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "verifybot_hook", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout


def failing_tests(root: Path, home: str) -> list[str]:
    """Exported tests hold generated inputs, so they are run inside the product's confinement."""
    config = Config(model="off", budget=120)
    with Workspace(whole_files(working_tree(root), config, ()), config) as workspace:
        files = list(workspace.pool.runners(home).test_files)
        results = workspace.run(workspace.tree, CaseSet(home=home, files=files))
    return [name for name, result in results.items() if not result.passed] if results else ["none ran"]


def main() -> None:
    repaired = []
    for file in map(Path, sys.argv[1:]):
        for row in (row for row in read_rows(file) if row["tested"] and row["expect"] == "bug"):
            with pair(row, file.parent) as case, repository(case.good, case.bad, case.python) as root:
                exported = verifybot(root, "export")
                print(verifybot(root, "fix", "--apply", "--model", "off"))
                print(exported + verifybot(root, "export"))
                changed = subprocess.check_output(
                    ["git", "diff", "--cached", "--name-only"], cwd=root, text=True
                )
                failing = failing_tests(root, changed.split()[0])
            repaired.append(not failing)
            print(
                row["id"],
                "still fails:" if failing else "is repaired, and every test passes",
                *failing,
                flush=True,
            )
    print(f"repaired: {sum(repaired)} of {len(repaired)}")


if __name__ == "__main__":
    main()
