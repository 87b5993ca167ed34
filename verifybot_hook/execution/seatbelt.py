"""Writes the profile with which a worker confines itself on macOS."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..worker.confinement.seatbelt import Profile

LIBRARY = "/usr/lib/libsandbox.1.dylib"
NETSTAT = "/usr/sbin/netstat"
NAME_SERVICE = "/private/var/run/mDNSResponder"  # Even `localhost` is looked up there.
# The system gives a process that extension for the terminals that it has made itself.
OWN_TERMINALS = (
    '(allow file-write* (literal "/dev/ptmx"))',
    '(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
)


def is_offered() -> bool:
    """Tried for real, because the system refuses it inside another sandbox."""
    trial = f"from {Profile.__module__} import enter; raise SystemExit(not enter({profile([], [], None)!r}))"
    return subprocess.run([sys.executable, "-P", "-c", trial], capture_output=True).returncode == 0


@cache
def listening_ports() -> frozenset[str] | None:
    """As the first worker starts, before any test has a server of its own. None if they cannot be listed."""
    try:
        listing = subprocess.check_output([NETSTAT, "-an"], text=True, errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return None
    return frozenset(re.findall(r"(?m)^(?:tcp|udp)\S*\s+\d+\s+\d+\s+\S*[.:](\d+)\s+\S*\*", listing))


def profile(writable: Sequence[Path], secrets: Sequence[Path], services: Sequence[str] | None) -> Profile:
    """`services` is None unless the worker runs tests.

    Later rules win. Paths go in as parameters, so that no name can change the profile.
    """
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny network* appleevent-send lsopen file-write* signal)",
        '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
        "(allow signal (target same-sandbox))",
        '(allow file-write* (literal "/dev/null") (subpath "/dev/fd"))',
    ]
    paths = [("deny file-read*", path) for path in secrets]
    paths += [("allow file-read* file-write*", path) for path in writable]
    if services is not None:
        rules += [*OWN_TERMINALS, *_loopback_rules([port for port in services if port.isdigit()])]
        sockets = [Path(path) for path in services if not path.isdigit()]
        paths += [("allow network*", path) for path in (*writable, *sockets, Path(NAME_SERVICE))]
    parameters = {}
    for number, (rule, path) in enumerate(paths):
        rules.append(f'({rule} (subpath (param "P{number}")))')
        parameters[f"P{number}"] = os.path.realpath(path)
    return Profile(library=LIBRARY, rules="\n".join(rules), parameters=parameters)


def _loopback_rules(allowed: Sequence[str]) -> list[str]:
    """A test's own server gets a port that nobody knows yet, so it is the others that are named."""
    rules = []
    if (listening := listening_ports()) is not None:
        rules += [
            '(allow network-bind network-inbound (local ip "localhost:*"))',
            '(allow network-outbound (remote ip "localhost:*"))',
            *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(listening)),
        ]
    return [*rules, *(f'(allow network-outbound (remote ip "localhost:{port}"))' for port in allowed)]
