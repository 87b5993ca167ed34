"""The model's part: properties that take understanding, a reviewer for their failures, and confidence.

Importing this is cheap, as a fully cached run needs `settings_key` and nothing else.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .endpoint import settings_key

if TYPE_CHECKING:
    from .assistant import Assistant

__all__ = ["Assistant", "settings_key"]


def __getattr__(name: str) -> Any:
    if name != "Assistant":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .assistant import Assistant

    return Assistant
