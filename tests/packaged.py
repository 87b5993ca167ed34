"""A copy of this project with only what a user would get, for the tests that install it."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = ("pyproject.toml", "README.md", "action.yml", ".pre-commit-hooks.yaml", "dev.py")


def copy_project(destination):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "verifybot_hook", destination / "verifybot_hook", ignore=ignore)
    for name in FILES:
        shutil.copy(ROOT / name, destination)
    return destination
