"""Turns the evidence of a finished search into a part of a checkpoint, and back."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..evidence import Evidence
from ..records import PropertyResult

LINES, TEXTS = ("lines_wanted", "lines_run"), ("seen_calls", "checks", "examples", "notes")


def is_finished(evidence: Evidence) -> bool:
    """A search that found something is made again, from its stored counterexample."""
    return not (evidence.cut_short or evidence.failures or evidence.unsettled or evidence.hunch)


def saved(evidence: Evidence) -> dict[str, Any]:
    return {name: list(getattr(evidence, name)) for name in (*LINES, *TEXTS)} | {
        "properties": [asdict(each) for each in evidence.properties],
        "obstacle": evidence.obstacle,
    }


def evidence_from(fields: dict[str, Any]) -> Evidence:
    values: dict[str, Any] = {name: frozenset(fields[name]) for name in LINES}
    values |= {name: tuple(fields[name]) for name in TEXTS}
    properties = tuple(PropertyResult(**each) for each in fields["properties"])
    return Evidence(**values, properties=properties, obstacle=fields["obstacle"])
