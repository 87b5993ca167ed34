"""VerifyBot finds the functions that a change touches and tries to break them.

The names in `__all__` are the public API. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import check, verify
    from .config import Config
    from .errors import VerifyBotError
    from .records import (
        Checked,
        Event,
        Finding,
        Finished,
        FunctionReport,
        InterfaceChange,
        Notice,
        PropertyResult,
        Report,
        Started,
        TestCount,
        Traced,
        Usage,
        Verdict,
    )

__version__ = "0.1.0"
__all__ = [
    "Checked",
    "Config",
    "Event",
    "Finding",
    "Finished",
    "FunctionReport",
    "InterfaceChange",
    "Notice",
    "PropertyResult",
    "Report",
    "Started",
    "TestCount",
    "Traced",
    "Usage",
    "Verdict",
    "VerifyBotError",
    "check",
    "verify",
]
_HOMES = {"check": "api", "verify": "api", "Config": "config", "VerifyBotError": "errors"}

if not TYPE_CHECKING:  # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES.get(name, 'records')}", __name__), name)
