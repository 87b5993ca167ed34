"""The built-in engine: runs inputs on the old and the new code, and proves what it finds."""

from .lab import Lab, Replay, Unloadable
from .scheduling import examine, examine_all

__all__ = ["Lab", "Replay", "Unloadable", "examine", "examine_all"]
