"""One module or folder for each check. They report facts, and `judge` decides."""

from .scheduling import Checks, examine

__all__ = ["Checks", "examine"]
