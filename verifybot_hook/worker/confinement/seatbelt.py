"""Asks macOS to confine this process for good.

It makes the call that `sandbox-exec` makes. That program could not confine a fork of the fork server, and
System Integrity Protection would take the `DYLD_` variables from it.
"""

from __future__ import annotations

import os
from typing import TypedDict


class Profile(TypedDict):
    library: str
    rules: str
    parameters: dict[str, str]


def enter(profile: Profile) -> bool:
    """False if the system refuses, as it does inside another sandbox."""
    try:
        import ctypes

        confine = ctypes.CDLL(profile["library"]).sandbox_init_with_parameters
    except (ImportError, OSError, AttributeError):
        return False
    words = [os.fsencode(word) for pair in profile["parameters"].items() for word in pair]
    parameters, error = (ctypes.c_char_p * (len(words) + 1))(*words, None), ctypes.c_char_p()
    return not confine(profile["rules"].encode(), ctypes.c_uint64(0), parameters, ctypes.byref(error))
