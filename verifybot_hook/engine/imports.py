"""A module that imported before and no longer does."""

from __future__ import annotations

from ..evidence import Evidence, Failure, Ground, Target, Trust
from ..properties.base import Fault
from .lab import Lab

# Anything else may come from the sandbox: a missing service, setting or file.
CODE_FAULTS = {"NameError", "ImportError", "SyntaxError", "AttributeError", "TypeError"}


def explain(lab: Lab, target: Target, fault: Fault, imported_before: bool) -> Evidence:
    module = target.new.module
    where = " at {}:{}".format(*fault.trace[-1]) if fault.trace else ""
    obstacle = (
        f"importing {module} {fault.effect}"
        if fault.effect
        else f"importing {module} raises {fault}{where}; mend that, or choose an interpreter with --python"
    )
    evidence = Evidence(obstacle=obstacle, lines_wanted=target.changed_lines)
    sure = CODE_FAULTS & set(fault.bases) and not (
        fault.effect or fault.deliberate or "NoneType" in fault.message
    )
    if not (sure and imported_before) or not lab.replay(target, "", "new").failed:
        return evidence
    failure = Failure(
        kind="import",
        ground=Ground.ALWAYS_WRONG,
        trust=Trust.SEEN,
        message=f"The module fails to import{where}. It imported before.",
        call=f"import {module}",
        reproduce=f"import importlib\n\nimportlib.import_module({module!r})\n",
        now=f"raises {fault}",
        line=next((line for path, line in reversed(fault.trace) if path == target.new.path), None),
    )
    return Evidence(failures=(failure,), lines_wanted=target.changed_lines)
