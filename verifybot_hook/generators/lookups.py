"""Cases that look up, without a call, what a function names. Also knows such a crash when it runs."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace

from ..changes.signatures import CallShape, calls_of, decorators_of, definition_in, signature_of
from ..changes.stale import SIGNATURE
from ..evidence import Fact, Failure, Ground, StaleUse, Target, Trust
from ..experiment import Case, Harness, Symptom
from ..worker.protocol import FindUndefined, Undefined

IF_STILL_USED = """\
import ast
import importlib
import inspect

module = importlib.import_module({module!r})
tree = ast.parse(inspect.getsource(module))
scope = tree
for name in {names!r}:
    scope = ast.Module([node for node in ast.walk(scope) if getattr(node, "name", None) == name], [])
uses = [ast.unparse(node) for node in ast.walk(scope) if isinstance(node, (ast.expr, ast.ImportFrom))]
if {source!r} in uses:
    exec({lookup!r}, dict(vars(module)))
"""
IF_STILL_READ = """\
import importlib
import inspect
import symtable


def reads(table, inside):
    inside = inside or table.get_name() == {function!r}
    names = [each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()]
    return (inside and {name!r} in names) or any(reads(each, inside) for each in table.get_children())


module = importlib.import_module({module!r})
if reads(symtable.symtable(inspect.getsource(module), module.__file__, "exec"), False):
    eval({name!r}, dict(vars(module)))
"""
# SQLAlchemy adds the attributes that a `backref` names only when its models are first used.
MAPPERS = """\
import contextlib, sys
with contextlib.suppress(Exception):
    sys.modules["sqlalchemy.orm"].configure_mappers()
"""
BINDING = "\nfrom {module} import {top}\n\nsignature({name}).bind({call})\n"
SIGNS = ("AttributeError", "TypeError", "NameError", "ImportError", "FieldError")


def stale_uses(harness: Harness, target: Target) -> Iterator[Case]:
    new, mappers = target.new, MAPPERS if harness.pool.sandbox.preload.has_database else ""
    for use in dict.fromkeys(use for use in target.stale if use.lookup):
        values = {"source": use.source, "lookup": mappers + use.lookup}
        source = IF_STILL_USED.format(module=new.module, names=new.qualname.split("."), **values)
        promise = Symptom("stale-use", Ground.ALWAYS_WRONG, message=_message(use), line=use.line)
        yield Case(source, trust=Trust.SEEN, shown=use.source, promise=promise)


def undefined_names(harness: Harness, target: Target) -> Iterator[Case]:
    new = target.new
    lacking = [
        read for read in _undefined_in(harness, new.path) if new.first_line <= read.line <= new.last_line
    ]
    for read in sorted(lacking, key=lambda read: read.is_guarded)[:3]:
        source = IF_STILL_READ.format(module=new.module, function=new.name, name=read.name)
        message = f"Uses the undefined name {read.name}."
        promise = Symptom("undefined-name", Ground.ALWAYS_WRONG, message=message, line=read.line)
        facts = frozenset([Fact.GUARDED] if read.is_guarded else [])
        yield Case(source, trust=Trust.SEEN, shown=read.name, promise=promise, facts=facts)


@functools.lru_cache(maxsize=1)
def _undefined_in(harness: Harness, path: str) -> list[Undefined]:
    """For all the file's targets at once, since the worker must parse the file for each request."""
    targets = [target for target in harness.targets if target.new.path == path and target.new.is_function]
    request = FindUndefined(targets[0].new.module, [target.new.line for target in targets])
    with harness.pool.worker(targets[0], "new") as worker:
        return worker.request(request, harness.pool.config.budget)


def refused_calls(harness: Harness, target: Target) -> Iterator[Case]:
    if call := _refused_call(target):
        top, shown = target.new.qualname.partition(".")[0], target.new.qualname.removesuffix(".__init__")
        source = SIGNATURE + BINDING.format(module=target.new.module, top=top, name=shown, call=call)
        message = "No longer takes this call, which breaks any caller outside the project."
        promise = Symptom("changed-signature", Ground.SUSPICION, message=message, line=target.new.line)
        yield Case(source, trust=Trust.SEEN, shown=f"{shown}({call})", promise=promise)


def recognised(target: Target, failure: Failure) -> Failure:
    """A crash on a line that was suspected of a stale use is one."""
    fault = failure.fault
    if fault is None or fault.type not in SIGNS or failure.kind not in ("crash", "undefined-name"):
        return failure
    for use in target.stale:
        if not use.is_lead and (target.new.path, use.line) == tuple(*fault.trace[-1:]):
            is_sure = (
                use.is_unique and use.name.partition(".")[0] in fault.message and failure.before is not None
            )
            ground = Ground.ALWAYS_WRONG if is_sure else failure.ground
            return replace(failure, kind="stale-use", ground=ground, message=_message(use))
    return failure


def _message(use: StaleUse) -> str:
    return f"Still uses {use}."


def _refused_call(target: Target) -> CallShape | None:
    """A call that a public function accepted before and now refuses. Decorated ones are skipped."""
    new, old = target.new, target.old
    if not old or new.private or new.signature == old.signature or new.module != old.module:
        return None
    now, before = definition_in(new.source), definition_in(old.source)
    if not (now and before) or decorators_of(now) - {"staticmethod", "classmethod"}:
        return None
    is_method = "." in new.qualname
    takes, took = signature_of(now, is_method=is_method), signature_of(before, is_method=is_method)
    call = next((shape for shape in calls_of(took) if not shape.fits(takes)), None)
    takes_self = is_method and not now.decorator_list and new.name != "__init__"
    return call and call._replace(positional=call.positional + takes_self)
