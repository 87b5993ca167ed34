"""Guesses an unannotated parameter's type from its name and from how the body uses it."""

from __future__ import annotations

import ast
import re

from .loading import Function
from .shapes import ANY, Shape

INT: Shape = {"type": "int"}
FLOAT: Shape = {"type": "float"}
TEXT: Shape = {"type": "str"}
LIST: Shape = {"type": "list", "item": ANY}
DICT: Shape = {"type": "dict", "key": ANY, "value": ANY}
CALLABLE: Shape = {"type": "callable", "arity": None, "returns": ANY, "awaited": False}
BY_NAME = {
    r"[nkij]|(.*_)?(count|size|index|idx|width|length|limit|num|number|step|start|stop|depth|days|id)": [INT],
    r"[xyzab]|(.*_)?(value|amount|total|price|rate|ratio)": [INT, FLOAT],
    r"s|(.*_)?(text|txt|string|str|name|word|line|prefix|suffix|sep|path|url|key|fmt|format|message)": [TEXT],
    r"f|fn|(.*_)?(func|function|callback|pred|predicate|key|op)": [CALLABLE],
    r"l|xs|lst|arr|seq|(.*_)?(items|values|list|array|iterable|numbers|nums|rows|collection)": [LIST],
    r"d|(.*_)?(dict|mapping|options|config|settings|data|obj|headers)": [DICT],
    r"(is|has|use|allow)_.*|strict|reverse|flag": [{"type": "bool"}],
    r"dt|when|now|.*_at|(.*_)?(date|datetime|timestamp)": [{"type": "datetime"}],
    r"(.*_)?(delta|duration)": [{"type": "timedelta"}],
}
BY_FUNCTION = {
    "range": [INT], "abs": [INT, FLOAT], "round": [FLOAT], "int": [TEXT, FLOAT], "float": [TEXT, INT],
    "len": [LIST, TEXT], "sum": [LIST], "sorted": [LIST], "min": [LIST, INT], "max": [LIST, INT],
    "enumerate": [LIST], "zip": [LIST], "iter": [LIST], "list": [LIST], "set": [LIST], "dict": [DICT],
    "callable": [CALLABLE],
}  # fmt: skip
BY_CLASS = {
    "int": INT,
    "float": FLOAT,
    "str": TEXT,
    "list": LIST,
    "dict": DICT,
    "Mapping": DICT,
    "Sequence": LIST,
    "tuple": {"type": "tuple", "item": ANY},
    "set": {"type": "set", "item": ANY},
    **{
        name: {"type": name}
        for name in ("bytes", "bool", "slice", "Decimal", "date", "datetime", "timedelta")
    },
}


def guess(function: Function | None, name: str) -> list[Shape]:
    found = [shape for names, shapes in BY_NAME.items() if re.fullmatch(names, name) for shape in shapes]
    for node in ast.walk(function) if function else ():
        found += _from_use(node, name)
    return found[:12]


def _from_use(node: ast.AST, name: str) -> list[Shape]:
    def is_it(part: ast.AST) -> bool:
        return isinstance(part, ast.Name) and part.id == name

    if isinstance(node, ast.Attribute) and is_it(node.value):
        owners = ((str, TEXT), (list, LIST), (dict, DICT))
        return [shape for owner, shape in owners if hasattr(owner, node.attr)]
    if isinstance(node, ast.Call):
        if is_it(node.func):
            return [CALLABLE | {"arity": len(node.args)}] * 3
        if isinstance(node.func, ast.Name) and node.args and is_it(node.args[0]):
            if node.func.id == "isinstance":
                words = re.findall(r"\w+", ast.unparse(node.args[-1]))
                return [BY_CLASS[word] for word in words if word in BY_CLASS]
            return BY_FUNCTION.get(node.func.id, [])
    if isinstance(node, ast.For | ast.comprehension) and is_it(node.iter):
        return [LIST, TEXT]
    if isinstance(node, ast.Subscript) and is_it(node.value):
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
            return [DICT]
        return [LIST, TEXT]
    if isinstance(node, ast.BinOp | ast.Compare):
        sides = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.left, *node.comparators]
        if any(map(is_it, sides)):
            kinds = [type(side.value).__name__ for side in sides if isinstance(side, ast.Constant)]
            return [BY_CLASS[kind] for kind in kinds if kind in BY_CLASS] or [INT] * isinstance(
                node, ast.BinOp
            )
    return []
