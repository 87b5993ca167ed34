"""Divides the functions and the test files of one change among several runs."""

from __future__ import annotations

import zlib

from .config import Config


def in_shard(name: str, config: Config) -> bool:
    number, count = config.shard or (1, 1)
    return zlib.crc32(name.encode(errors="surrogateescape")) % count == number - 1
