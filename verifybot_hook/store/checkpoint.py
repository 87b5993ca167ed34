"""What a run that was cut short has done, so that the next run of the same change does the rest."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Checkpoint:
    """It holds only work that showed no fault. Each check fills its own fields, as plain JSON values."""

    tests_run: list[str] = field(default_factory=list)
    file_runs: list[str] = field(default_factory=list)  # The part of their results that is still needed.
    start_up_seconds: float = 0.0  # Of a runner and its first file, which a replay pays again.
    fruitless: dict[str, list[int]] = field(default_factory=dict)  # Variations that led nowhere, by test.
    varied: dict[str, tuple[int, list[int]]] = field(default_factory=dict)  # Count and lines, by target.
    searched: dict[str, dict[str, Any]] = field(default_factory=dict)  # The recipes' evidence, by target.
