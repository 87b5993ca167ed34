"""The built-in engine: runs inputs on the old and the new code, and proves what it finds."""

from .examination import examine, examine_all
from .lab import Lab, Replay, Unloadable

__all__ = ["Lab", "Replay", "Unloadable", "examine", "examine_all"]
