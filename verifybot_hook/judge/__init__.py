"""Decides what blocks. Checks report facts, and one table of rules weighs them."""

from .causes import Causes
from .rules import RULES, blocks, is_fault, rule_for
from .verdicts import declares_refactor, finding_id, judge

__all__ = ["RULES", "Causes", "blocks", "declares_refactor", "finding_id", "is_fault", "judge", "rule_for"]
