"""Reads annotations that Python 3.14 evaluates late, and that may name what only a type checker imports."""

from __future__ import annotations

import inspect
from typing import Any

AS_TEXT = 4  # annotationlib.Format.STRING
_inspect: Any = inspect  # The options for a format are new in 3.14, where alone a NameError comes.


def signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except NameError:
        signature: inspect.Signature = _inspect.signature(function, annotation_format=AS_TEXT)
        return signature


def annotations_of(owner: Any) -> dict[str, Any]:
    try:
        return inspect.get_annotations(owner)
    except NameError:
        return dict(_inspect.get_annotations(owner, format=AS_TEXT))
