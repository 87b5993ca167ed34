"""A module that cannot be imported, and whether this change is to blame."""

from __future__ import annotations

from ..evidence import Evidence, Failure, Ground, Target, Trust
from ..properties.base import Fault
from .lab import Lab

# Anything else may come from the sandbox: a missing service, setting or file.
CODE_FAULTS = {"NameError", "ImportError", "SyntaxError", "AttributeError", "TypeError"}


def explain(lab: Lab, target: Target, fault: Fault, imported_before: bool) -> Evidence:
    module, lost = target.new.module, _lost_module(lab, target, fault)
    where = " at {}:{}".format(*fault.trace[-1]) if fault.trace else ""
    sure = CODE_FAULTS & set(fault.bases) and not (
        fault.effect or fault.deliberate or "NoneType" in fault.message
    )
    if not ((sure or lost) and imported_before and lab.replay(target, "", "new").failed):
        cause = fault.effect or f"raises {fault}{where}; mend that, or choose an interpreter with --python"
        obstacle = f"importing {module} fails. {lost}" if lost else f"importing {module} {cause}"
        return Evidence(obstacle=obstacle, lines_wanted=target.changed_lines)
    failure = Failure(
        kind="import",
        ground=Ground.ALWAYS_WRONG,
        trust=Trust.SEEN,
        message=f"The module fails to import{where}. It imported before. {lost or ''}".strip(),
        call=f"import {module}",
        reproduce=f"import importlib\n\nimportlib.import_module({module!r})\n",
        now=f"raises {fault}",
        line=next((line for path, line in reversed(fault.trace) if path == target.new.path), None),
    )
    return Evidence(failures=(failure,), lines_wanted=target.changed_lines)


def _lost_module(lab: Lab, target: Target, fault: Fault) -> str | None:
    """Says so if the missing module is the project's own, rather than a package to install."""
    change = lab.change
    if fault.type != "ModuleNotFoundError" or not fault.name:
        return None
    for root in change.import_roots(target.new.path):
        for ending in (".py", "/__init__.py"):
            path = f"{root}/{fault.name.replace('.', '/')}{ending}".lstrip("/")
            if change.new.read(path) is None and change.old and change.old.read(path) is not None:
                return f"This change removes {path}."
            if change.new.read(path) is None and (change.root / path).is_file():
                return f"{path} is not in the commit: git add it."
    return None
