"""The ways a test can be worthless that show in its source. Each rule gives its reason, or None."""

from __future__ import annotations

import ast
import re

from ..evidence import Definition
from ..syntax import Function, bound_names, is_check, last_name, locals_in, mentions, names_in
from .mocking import Mocking, patched_path

PATCHING = {"setattr", "delattr", "globals", "exec", "patch", "monkeypatch", "mock", "reload", "settrace"}
MOCKING = {"mock"}  # Where patches are allowed, so are the objects to patch with.
INNARDS = {"__code__", "__globals__", "__defaults__", "__kwdefaults__", "__builtins__", "__setattr__"}
CATCH_ALLS = {"AssertionError", "Exception", "BaseException"}
SETTINGS = re.compile(r"config|settings")  # A test may give the project other settings, as its users do.
STOPWATCH = r"\b(?:perf_counter|monotonic|process_time|timeit)(?:_ns)?\b|\btime(?:_ns)?\(\) - [a-z_]"


def asserts_nothing(test: ast.Module) -> str | None:
    checks = filter(is_check, ast.walk(test))
    is_empty = all(isinstance(check, ast.Assert) and _always_true(check.test) for check in checks)
    return "it asserts nothing that can be false" if is_empty else None


def measures_time(test: ast.Module) -> str | None:
    """Its outcome would depend on how busy the machine is."""
    if re.search(STOPWATCH, ast.unparse(test)):
        return "it measures time; count calls or queries instead"
    return None


def redefines(test: ast.Module, function: Definition) -> str | None:
    name = function.qualname.partition(".")[0]
    for node in ast.walk(test):
        is_binding = isinstance(node, Function | ast.ClassDef | ast.Name) and name in bound_names(node)
        is_alias = isinstance(node, ast.alias) and node.asname == name != node.name
        if is_binding or is_alias:
            return f"it redefines `{name}`; the real one is already imported"
    return None


def patches(test: ast.Module, mocking: Mocking | None) -> str | None:
    """With no `mocking`, it may patch nothing."""
    calls = {call: patched_path(call) for call in ast.walk(test) if isinstance(call, ast.Call)}
    for call, path in calls.items():
        if path is not None and not (mocking and mocking.allows(call)):
            return f"it patches the project's own code with `{ast.unparse(call)[:80]}`"
    callees = {node for call, path in calls.items() if path for node in ast.walk(call.func)}
    own = locals_in(test)
    forbidden = (PATCHING - MOCKING if mocking else PATCHING) - own
    for node in ast.walk(test):
        match node:
            case ast.Attribute(attr=name) if name in INNARDS | {"reload", "settrace"}:
                return f"it could patch the code with `{name}`"
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                root = _root_name(node) or ""
                is_setting = any(map(SETTINGS.fullmatch, ast.unparse(node.value).split("[")[0].split(".")))
                if root not in own and not (mocking and (is_setting or root in mocking.outside)):
                    return f"it patches `{ast.unparse(node)}`"
            case ast.Import() | ast.ImportFrom():
                if not mocking and re.search(r"\bmock\b", ast.unparse(node)):
                    return "it uses mocks"
            case ast.Name(id=name) if name in forbidden and node not in callees:
                return f"it could patch the code with `{name}`"
    return None


def swallows(test: ast.Module, function: Definition) -> str | None:
    def matters(body: list[ast.stmt]) -> bool:
        return function.name in mentions(*body) or any(map(is_check, ast.walk(ast.Module(body, []))))

    for node in ast.walk(test):
        if isinstance(node, ast.Try | ast.TryStar) and matters(node.body):
            broad = [h for h in node.handlers if h.type is None or names_in(h.type) & CATCH_ALLS]
            quiet = any(not isinstance(handler.body[-1], ast.Raise | ast.Assert) for handler in broad)
            if quiet or any(isinstance(n, ast.Return) for last in node.finalbody for n in ast.walk(last)):
                return "it swallows its own failure; catch only a specific, documented exception"
        if isinstance(node, ast.With) and matters(node.body):
            calls = (call for item in node.items for call in ast.walk(item) if isinstance(call, ast.Call))
            guards = [call for call in calls if last_name(call) in ("suppress", "raises", "assertRaises")]
            if any(names_in(*call.args) & CATCH_ALLS for call in guards):
                return "it swallows its own failure; expect only a specific, documented exception"
    return None


def refusal(test: ast.Module, function: Definition, mocking: Mocking | None = None) -> str | None:
    return (
        redefines(test, function)
        or patches(test, mocking)
        or swallows(test, function)
        or measures_time(test)
        or asserts_nothing(test)
    )


def _always_true(condition: ast.expr) -> bool:
    match condition:
        case ast.Constant(value=value):
            return bool(value)
        case ast.Tuple(elts=[_, *_]):
            return True
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(map(_always_true, values))
        case ast.Compare(left=ast.Name(id=left), comparators=[ast.Name(id=right)]):
            return left == right
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, ast.Name(id="object")]):
            return True
    return not names_in(condition)


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", None)
