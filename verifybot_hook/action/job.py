"""Reads a step's inputs from the runner, and writes its outputs."""

from __future__ import annotations

import os

from .. import settings
from ..errors import VerifyBotError


def given(name: str) -> str:
    """An input of the Action, which action.yml passes as a variable and never inside a script."""
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def switched_on(name: str) -> bool:
    try:
        return settings.switch(given(name) or "false")
    except ValueError as expected:
        raise VerifyBotError(f"the input {name} is {given(name)!r:.60}, but must be {expected}") from None


def set_outputs(**values: object) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", newline="\n") as file:
            file.write(text)
