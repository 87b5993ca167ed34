"""Writes properties and counterexamples as pytest files that need nothing of ours."""

from .exporting import export, remembered
from .records import Exported

__all__ = ["Exported", "export", "remembered"]
