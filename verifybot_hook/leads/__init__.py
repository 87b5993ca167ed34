"""What reading alone says that a change breaks. A lead is a place to aim at, and never blocks by itself."""

from .leads import Lead, advice, aimed_at, find
from .templates import left_behind

__all__ = ["Lead", "advice", "aimed_at", "find", "left_behind"]
