"""Record a finding as intended, in a file to commit. It holds until the function is edited again."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from .. import changes, store
from ..errors import VerifyBotError
from ..reports.escaping import one_line

EXAMPLES = """\
verifybot accept a41f09c2d7e3
verifybot accept a41f09c2d7e3 --function shop/pricing.py::shipping_cost"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="as the report shows it")
    parser.add_argument(
        "--function", metavar="PATH::NAME", help="for a finding from another machine, such as a CI run"
    )


def run(args: argparse.Namespace) -> int:
    root = changes.find_root(Path.cwd())
    findings = store.Store(root and changes.store_folder(root), enabled=True)
    # Look all of them up first, so that one bad id records nothing.
    known = {
        id_: _describe(id_, findings, args.function) for id_ in (text.strip().lower() for text in args.ids)
    }
    for id_, (path, qualname, kind, call) in known.items():
        file = store.accept(root or Path.cwd(), id_, path, qualname, kind, call)
        print(one_line(f"Accepted {id_} in {path}::{qualname}."))
    print(f"Commit it with your change: git add {os.path.relpath(file)}")
    return 0


def _describe(id_: str, findings: store.Store, function: str | None) -> list[str]:
    if not re.fullmatch(r"[0-9a-f]{12}", id_):
        raise VerifyBotError(f"{id_!r:.40} is not a finding's id. Copy the 12 hex digits from the report.")
    stored = findings.get("findings", id_)
    if isinstance(stored, dict):
        return [str(stored.get(key, "")) for key in ("path", "qualname", "kind", "call")]
    path, _, qualname = (function or "").rpartition("::")
    if not (path and qualname):
        raise VerifyBotError(
            f"no run in this clone has reported {id_}. Check the id, or name its function: "
            f"verifybot accept {id_} --function PATH::NAME"
        )
    return [path, qualname, "finding", ""]
