"""Merge JSON reports into one verdict, and render it. A missing shard is an error."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..reports import Origin
from ..reports.merging import merge_files
from .console import Console
from .options import add_settings

EXAMPLES = """\
verifybot report shard-1.json shard-2.json
verifybot report report.json --format sarif > report.sarif"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="from `--format json`, or a folder of them"
    )
    parser.add_argument(
        "--fail-on", choices=["violation", "unverified", "never"], help="in place of the reports' own setting"
    )
    add_settings(parser, "format", "properties")


def run(args: argparse.Namespace) -> int:
    return Console(args).show(merge_files(args.files, args.fail_on), Origin.ELSEWHERE)
