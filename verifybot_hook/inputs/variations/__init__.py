"""The ways to vary a test. To add one, write a function that yields edits and list it here."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...experiment import Aspect
from . import requests, states, values
from .leads import Leads
from .script import Edit, Script

__all__ = ["VARIATIONS", "Aspect", "Edit", "Leads", "Script", "edits_for"]

VARIATIONS: tuple[Callable[[Script, Leads], Iterator[Edit]], ...] = (
    requests.credentials,
    requests.partial_update,
    requests.unknown_ids,
    requests.parameters,
    states.offers,
    states.settings,
    states.files,
    states.step_order,
    states.subclasses,
    values.scalars,
    values.containers,
)


def edits_for(script: Script, leads: Leads) -> list[Edit]:
    """The likeliest to matter first."""
    edits: dict[object, Edit] = {}
    for edit in sorted((e for vary in VARIATIONS for e in vary(script, leads)), key=lambda e: -e.weight):
        edits.setdefault(edit.splices, edit)
    return list(edits.values())
