"""Verify a correct sort and a broken absolute value, for real. It needs no key and no repository."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from textwrap import indent

from .. import api, changes
from ..reports import Origin
from .console import Console
from .options import add_settings, config_from

SOURCE = '''\
def my_sort(lst):
    """Return the list sorted in ascending order."""
    return sorted(lst)


def my_abs(x):
    """Return the absolute value of x."""
    if x < 0:
        return x
    return x
'''


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "budget", "model", "verify-model", "base-url", "format", "properties", "trace")


def run(args: argparse.Namespace) -> int:
    config = config_from(args, budget=api.VERIFY_BUDGET)
    # The surrounding project's key is used, but not its include, exclude or python settings.
    config = replace(config, python=sys.executable, include=(), exclude=(), shard=None, cache=False)
    with Console(args, properties=True) as console:
        if console.format == "text":
            print(f"Two functions, one of them wrong:\n\n{indent(SOURCE, '    ')}", flush=True)
        change = changes.from_source(SOURCE.encode(), Path.cwd(), config)
        console.show(api.run(change, config, console.on_event), Origin.SNIPPET)
    return 0
