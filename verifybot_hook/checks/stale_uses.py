"""Proves, without a call, that a function names what is not there. Also knows such a crash when it runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..changes.signatures import CallShape, calls_of, decorators_of, definition_in, signature_of
from ..changes.stale import SIGNATURE
from ..evidence import Fact, Failure, Ground, Kind, StaleUse, Target, Trust
from ..execution import Pool
from ..worker.protocol import Fault, Undefined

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


def look_up(pool: Pool, target: Target, undefined: list[Undefined]) -> Iterator[Failure]:
    """`undefined` has the names that the target's whole module lacks."""
    new = target.new
    for use in dict.fromkeys(each for each in target.stale if each.lookup):
        values = vars(use) | {"lookup": (MAPPERS if pool.sandbox.preload.has_database else "") + use.lookup}
        script = IF_STILL_USED.format(module=new.module, names=new.qualname.split("."), **values)
        if failure := _replayed(pool, target, script, "stale-use", _message(use), use.source, use.line):
            yield failure
            return
    inside = [each for each in undefined if new.first_line <= each.line <= new.last_line]
    for each in sorted(inside, key=lambda each: each.is_guarded)[:3]:
        script = IF_STILL_READ.format(module=new.module, function=new.name, name=each.name)
        message = f"Uses the undefined name {each.name}."
        if failure := _replayed(pool, target, script, "undefined-name", message, each.name, each.line):
            yield failure.knowing(Fact.GUARDED if each.is_guarded else None)
            return
    if call := _refused_call(target):
        top, shown = new.qualname.partition(".")[0], new.qualname.removesuffix(".__init__")
        script = SIGNATURE + BINDING.format(module=new.module, top=top, name=shown, call=call)
        message = "No longer takes this call, which breaks any caller outside the project."
        if failure := _replayed(
            pool, target, script, "changed-signature", message, f"{shown}({call})", new.line
        ):
            yield replace(failure, ground=Ground.SUSPICION, fault=None)


def recognised(target: Target, failure: Failure) -> Failure:
    """A crash on a line that was suspected of a stale use is one."""
    fault = failure.fault
    if fault is None or fault.type not in SIGNS or failure.kind not in ("crash", "undefined-name"):
        return failure
    for use in target.stale:
        if (target.new.path, use.line) == tuple(*fault.trace[-1:]):
            is_sure = (
                use.is_unique and use.name.partition(".")[0] in fault.message and failure.before is not None
            )
            return replace(failure, kind="stale-use", message=_message(use)).knowing(
                Fact.NO_NAMESAKE if is_sure else None
            )
    return failure


def _message(use: StaleUse) -> str:
    return f"Still uses {use}."


def _replayed(
    pool: Pool, target: Target, script: str, kind: Kind, message: str, call: str, line: int
) -> Failure | None:
    now = pool.replay(target, script, "new")
    if now.fault is None or now.fault.need or (target.old and pool.replay(target, script, "old").failed):
        return None
    return Failure(
        kind=kind,
        ground=Ground.ALWAYS_WRONG,
        trust=Trust.SEEN,
        message=message,
        call=call,
        reproduce=pool.startup(target.new.path) + script,
        now=f"raises {now.fault}",
        line=line,
        fault=Fault(now.fault.type, name=now.fault.name, trace=[(target.new.path, line)]),
    )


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
    call = next((each for each in calls_of(took) if not each.fits(takes)), None)
    takes_self = is_method and not now.decorator_list and new.name != "__init__"
    return call and call._replace(positional=call.positional + takes_self)
