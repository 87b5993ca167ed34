"""Verified repairs. Nothing here touches the user's files, except `writing`."""

from .outcome import Outcome, Repair, Unrepaired
from .repairing import ROUNDS, repair

__all__ = ["ROUNDS", "Outcome", "Repair", "Unrepaired", "repair"]
