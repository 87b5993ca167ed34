"""Writes properties and counterexamples as pytest files that need nothing of ours."""

from .exporting import Exported, export, remembered

__all__ = ["Exported", "export", "remembered"]
