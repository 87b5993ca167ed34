"""Adds an entry to prek.toml, or to `[tool.prek]` in pyproject.toml, and keeps the rest as it is."""

from __future__ import annotations

import tomllib
from typing import Any

from ..errors import VerifyBotError


def load(file: str, text: str) -> dict[str, Any]:
    try:
        config = _table(file, tomllib.loads(text))
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise VerifyBotError(
            f"{file} is not valid TOML for prek: {error}. Correct it and run again."
        ) from error
    if not isinstance(config, dict) or not isinstance(config.get("repos", []), list):
        raise VerifyBotError(f"{file} has no list of `repos` for prek. Correct it and run again.")
    return config


def with_entry(file: str, text: str, entry: dict[str, Any]) -> str:
    import tomlkit

    before, document = load(file, text), tomlkit.parse(text)
    _table(file, document).setdefault("repos", tomlkit.aot()).append(entry)
    edited = tomlkit.dumps(document)
    if load(file, edited) != before | {"repos": [*before.get("repos", []), entry]}:
        raise VerifyBotError(f"cannot edit {file} safely. Add this to its `repos`:\n{tomlkit.dumps(entry)}")
    return edited


def _table(file: str, document: dict[str, Any]) -> Any:
    return document.get("tool", {}).get("prek", {}) if file == "pyproject.toml" else document
