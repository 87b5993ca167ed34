"""Knows the errors that come from a wrong name or call in the code, whatever the data is."""

from __future__ import annotations

import re
import types
from collections.abc import Sequence

from ..imports import loading

WRONG_CALL = re.compile(
    r"\(\) (?:missing \d+ required|got an unexpected keyword|got multiple|takes \w+ .*given)"
)
UNKNOWN_URL = re.compile(r"is not a valid view function or pattern name|endpoint '[^']*'\. Did you mean '")


def is_slip(error: BaseException, message: str, trace: Sequence[tuple[str, int]], last_file: str) -> bool:
    """`trace` has the project's frames. The error arose in `last_file`."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"TemplateDoesNotExist", "TemplateNotFound"}:  # Unless its name was made from the request.
        return not trace or any(message in loading.read(file) for file, _ in trace)
    if type(error) is AttributeError:
        return _has_fixed_attributes(error.obj)
    if type(error) is TypeError:
        return bool(WRONG_CALL.search(message))
    if isinstance(error, NameError):  # Elsewhere it may be about an input that `eval` or a library ran.
        return loading.in_project(last_file)
    return bool(kinds & {"FieldError", "TemplateSyntaxError"} or UNKNOWN_URL.search(message))


def _has_fixed_attributes(owner: object) -> bool:
    kind = type(owner)
    if kind is types.ModuleType:
        return loading.in_project(vars(owner).get("__file__"))
    return kind.__module__ == "argparse" or loading.from_project(owner if issubclass(kind, type) else kind)
