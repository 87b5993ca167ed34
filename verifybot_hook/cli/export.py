"""Write properties and counterexamples as pytest files that run without VerifyBot, to share through git."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import changes
from ..changes import Change
from ..changes.derived import named_with_history
from ..config import Config
from ..errors import VerifyBotError
from ..export import export, remembered
from ..fix.writing import PatchWriter
from ..reports.escaping import one_line
from ..reports.wording import plural
from ..store.cache import write_atomically
from .options import add_settings, config_from

EXAMPLES = """\
verifybot export                         uncommitted functions, and all with a stored counterexample
verifybot export shop/pricing.py::shipping_cost
verifybot export shop/ --output tests/generated --force"""
BUDGET = 600.0
FOLDER = "tests/properties"
RUFF_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="PATH[::NAME]", help="only these")
    parser.add_argument("--output", metavar="FOLDER", help=f"where the files go (default: {FOLDER})")
    parser.add_argument("--force", action="store_true", help="replace files that are there already")
    add_settings(parser, "python", "budget", "fail-on", "include", "exclude", "cache")


def run(args: argparse.Namespace) -> int:
    config = config_from(args, budget=BUDGET)
    change = named_with_history(Path.cwd(), config, args.targets) if args.targets else _everything(config)
    folder = Path(args.output).resolve() if args.output else change.root / FOLDER
    if not folder.is_relative_to(change.root):
        raise VerifyBotError(
            f"{args.output} is outside the project, so no check would run it. Choose another."
        )
    writer = PatchWriter(change.new)
    files = export(change, config, folder.relative_to(change.root).as_posix(), adding=not args.output)
    written = []
    for each in files:
        file = change.root / each.path
        name = os.path.relpath(file)
        failing = f"; {each.failing} will fail until the function is repaired" if each.failing else ""
        if not each.text:
            print(one_line(f"Left out {each.address}: {each.reason}"))
        elif each.is_addition:
            with writer.applied({each.path: each.text}):
                print(one_line(f"Added {plural(each.tests, 'test')} to {name}{failing}."))
        elif os.path.lexists(file) and not args.force:
            print(one_line(f"Kept {name}, which is there already. --force replaces it."))
        else:
            _write(file, each.text)
            written.append(file)
            print(one_line(f"Wrote {name}: {plural(each.tests, 'test')}{failing}."))
    _polish(written, change.root)
    if not files:
        print("There is nothing to export. Name a file or a function.")
    return 0


def _everything(config: Config) -> Change:
    change = changes.worktree(Path.cwd(), config)
    targets = {target.address: target for target in (*remembered(change, config), *change.targets)}
    return replace(change, targets=tuple(targets.values()))


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, text.encode())
    except OSError as error:
        raise VerifyBotError(f"cannot write {file}: {error.strerror}. Choose another --output.") from error


def _polish(files: Sequence[Path], root: Path) -> None:
    """Where ruff is installed, the files follow the project's own rules too."""
    if files and (ruff := shutil.which("ruff")):
        for command in (["check", "--fix-only"], ["format"], ["check", "--add-noqa"]):
            with suppress(OSError, subprocess.TimeoutExpired):
                arguments = [ruff, *command, "--no-cache", "--", *map(str, files)]
                subprocess.run(arguments, cwd=root, capture_output=True, timeout=RUFF_SECONDS)
