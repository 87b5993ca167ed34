"""Where this copy of VerifyBot came from, so that a project's files can name the same one."""

from __future__ import annotations

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..changes.setup import origin_of


class Source(NamedTuple):
    url: str
    rev: str

    @property
    def action(self) -> str | None:
        """What follows `uses:`, if the address is on GitHub."""
        found = re.fullmatch(r"(?:\w+://)?(?:git@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", self.url)
        return found and f"{found[1]}@{self.rev}"


def find_source() -> Source | None:
    """None for an install from a wheel, which names no repository."""
    try:
        record = json.loads(metadata.distribution("verifybot-hook").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    found = None
    if "vcs_info" in record:
        found = record["url"], record["vcs_info"]["commit_id"]
    elif "dir_info" in record:
        found = origin_of(Path(url2pathname(urlsplit(record["url"]).path)))
    # A clone's address may hold a token, and this one is about to be committed.
    return Source(re.sub(r"^(https?://)[^/]*@", r"\1", found[0]), found[1]) if found else None
