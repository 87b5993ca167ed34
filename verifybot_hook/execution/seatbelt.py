"""Confinement on macOS, through `sandbox-exec`."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

PROGRAM = "/usr/bin/sandbox-exec"


@cache
def available() -> bool:
    """Tried for real, because it refuses to start inside another sandbox."""
    if sys.platform != "darwin" or not os.path.exists(PROGRAM):
        return False
    trial = wrap(["/usr/bin/true"], [Path("/private/tmp")], [Path("/private/etc/ssh")])
    return subprocess.run(trial, capture_output=True).returncode == 0


def wrap(
    command: list[str], writable: Sequence[Path], secrets: Sequence[Path], loopback: bool = False
) -> list[str]:
    """Later rules win. Paths go in as parameters, so that no name can change the profile."""
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny network* appleevent-send lsopen file-write* signal)",
        '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
        "(allow signal (target same-sandbox))",
        '(allow file-write* (literal "/dev/null"))',
    ]
    if loopback:  # The audit hook checks the port.
        rules.append('(allow network* (local ip "localhost:*") (remote ip "localhost:*"))')
        rules.append('(deny network-outbound (require-not (remote ip "localhost:*")))')
    paths = [("deny file-read*", path) for path in secrets]
    paths += [("allow file-read* file-write*", path) for path in writable]
    parameters = []
    for number, (rule, path) in enumerate(paths):
        rules.append(f'({rule} (subpath (param "P{number}")))')
        parameters += ["-D", f"P{number}={os.path.realpath(path)}"]
    return [PROGRAM, *parameters, "-p", "\n".join(rules), *command]
