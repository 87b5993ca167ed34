"""Verified repairs. Nothing here touches the user's files, except `writing`."""

from .outcome import Repair, RepairReport, Unrepaired
from .repairing import ROUNDS, repair

__all__ = ["ROUNDS", "Repair", "RepairReport", "Unrepaired", "repair"]
