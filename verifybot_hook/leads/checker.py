"""Runs `ty` on one state of the project. It reads the code, and runs none of it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..changes import Tree
from ..errors import VerifyBotError
from ..interpreters import Interpreter


class Diagnostic(NamedTuple):
    path: str
    line: int
    rule: str
    message: str


class CheckerFailed(Exception):
    pass


def diagnostics(
    tree: Tree, files: Sequence[str], roots: Sequence[str], interpreter: Interpreter, seconds: float
) -> list[Diagnostic]:
    """The project's own configuration for it is ignored. Raises CheckerFailed."""
    from ty import find_ty_bin

    try:
        with tempfile.TemporaryDirectory(prefix="verifybot-types-") as scratch:
            tree.lay_out(folder := Path(scratch, "tree"))
            (configuration := Path(scratch, "ty.toml")).touch()
            command = [
                find_ty_bin(),
                "check",
                "--config-file",
                str(configuration),
                "--output-format",
                "gitlab",
            ]
            command += [
                "--python",
                str(interpreter.path),
                "--python-version",
                "{}.{}".format(*interpreter.version),
            ]
            command += [f"--extra-search-path=./{root}" for root in roots if root and tree.has_folder(root)]
            command += ["--", *files]
            environment = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
            run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=seconds)
        return [
            Diagnostic(
                Path(entry["location"]["path"]).as_posix(),
                entry["location"]["positions"]["begin"]["line"],
                entry["check_name"],
                entry["description"].removeprefix(f"{entry['check_name']}: "),
            )
            for entry in json.loads(run.stdout)
        ]
    except (OSError, VerifyBotError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError) as error:
        raise CheckerFailed from error
