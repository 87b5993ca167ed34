"""Varies the values that a test writes out."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...experiment import Aspect
from ...worker.protocol import StepKind
from .leads import Leads, best
from .script import Edit, Script

# Their arguments name code, or set up a mock's insides.
NAMING = re.compile(
    r"(?:^|\.)(?:patch|object|setattr|getattr|hasattr|reverse|url_for|open|importorskip|import_module|range|"
    r"sleep|Mock|MagicMock|AsyncMock|filter|order_by)$"
)
LONG_TEXT = 12


def scalars(script: Script, leads: Leads) -> Iterator[Edit]:
    routes = script.scenario.routes
    commands = {word for route in routes if route.method == "invoke" for word in route.path.split()}
    for node in script.expressions():
        if not isinstance(node, ast.Constant) or not (place := _Place.of(script, node, leads)):
            continue
        if place.is_sent and node.value in commands:
            continue
        value = node.value
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.decode("latin-1")
            options: list[tuple[object, float]] = [
                (other if isinstance(value, str) else other.encode("latin-1", "replace"), weight)
                for other, weight in _texts(text, leads)
            ]
        elif isinstance(value, bool):
            options = [(not value, 1.5)]
        elif isinstance(value, int | float):
            options = [(0, 1.6), (-1, 1.2), (value + 1, 0.5), (value - 1, 0.5), (value * 100, 0.4)]
            for number, weight in best(leads.numbers, 5):
                is_alike = len(str(number)) == len(str(value)) > 2  # Such as two status codes.
                options += [(number, weight / 2 + (2 if is_alike else 0)), (number + 1, weight / 4)]
        else:
            continue
        for other, weight in options:
            if other != value:
                # Nothing says which numbers a call accepts. Recipes read its annotations and docs for that.
                legitimate = place.is_sent or (isinstance(value, str) and bool(other))
                yield place.edit(f"{_brief(other)} for {_brief(value)}", repr(other), weight, legitimate)


def containers(script: Script, leads: Leads) -> Iterator[Edit]:
    for node in script.expressions():
        if not (place := _Place.of(script, node, leads)):
            continue
        if isinstance(node, ast.Dict):
            yield from _keys(script, node, place, leads)
        elif isinstance(node, ast.List) and isinstance(node.ctx, ast.Load) and node.elts:
            items = [script.text(item) for item in node.elts]
            forms = {"an empty list": [], "one item": items[:1], "an item twice": [*items, items[0]]}
            for label, kept in (forms | {"the list reversed": items[::-1]}).items():
                if kept != items:
                    legitimate = place.is_sent or (not kept and leads.drops_a_guard)
                    weight = 1.5 if not kept or (place.is_sent and len(kept) > len(items)) else 0.8
                    yield place.edit(label, f"[{', '.join(kept)}]", weight, legitimate)
        elif isinstance(node, ast.Call) and not place.is_sent:
            for keyword in node.keywords:
                if keyword.arg and (weight := leads.relevance([keyword.arg])):
                    splices = (script.removing(keyword, keyword),)
                    yield Edit(f"no {keyword.arg}", splices, Aspect.VALUE, weight / 2, False)


def _keys(script: Script, node: ast.Dict, place: _Place, leads: Leads) -> Iterator[Edit]:
    """A key may be missing from any request, and from other data only if the old code asked for it."""
    for key, value in zip(node.keys[:20], node.values, strict=False):
        if isinstance(key, ast.Constant) and isinstance(name := key.value, str):
            weight = (0.7 + leads.relevance([name])) * place.weight
            legitimate = place.is_sent or name in leads.keys_read_before
            yield Edit(f"no {name}", (script.removing(key, value),), place.aspect, weight, legitimate)
            emptied = (script.replacing(value, "None"),)
            yield Edit(f"{name} null", emptied, place.aspect, weight * 0.9, place.is_sent)
    if node.keys and node.keys[0]:
        item = f"'other': {script.text(node.values[0])}"
        yield Edit("another key", (script.appending(node, item),), place.aspect, place.weight, place.is_sent)


def _texts(text: str, leads: Leads) -> Iterator[tuple[str, float]]:
    middle = len(text) // 2
    yield from [("", 1.3), (text[:-1], 0.8), (f"{text}x", 0.8), (text.swapcase(), 0.5), (f" {text} ", 0.5)]
    for other, weight in best(leads.texts, 5):
        yield other, weight / (2 if len(text) < LONG_TEXT else 5)
        yield f"{text} {other}", weight / 5
    for mark, weight in best(leads.marks, 5):
        yield text + mark, weight / 2.5
        yield text[:middle] + mark + text[middle:], weight / 3
    # Each run of punctuation is made longer, shorter, or split by a space.
    for run in list(re.finditer(r"[^\w\s]+", text))[:6]:
        weight = 0.3 + max(leads.marks.get(mark, 0.0) for mark in run[0]) / 2
        for other in (run[0] + run[0][-1], run[0][:-1], f"{run[0][:-1]} {run[0][-1]}"):
            yield text[: run.start()] + other + text[run.end() :], weight


class _Place:
    """Where a value stands in the test."""

    def __init__(self, script: Script, node: ast.expr, weight: float, is_sent: bool) -> None:
        self._script, self._node, self.weight = script, node, weight
        self.is_sent = is_sent  # It is part of a request or a command line.
        self.aspect = Aspect.REQUEST if is_sent else Aspect.VALUE

    @classmethod
    def of(cls, script: Script, node: ast.expr, leads: Leads) -> _Place | None:
        """None where it is no input."""
        around, parent = list(script.ancestors(node)), script.parents[node]
        call = next((outer for outer in around if isinstance(outer, ast.Call)), None)
        is_key = node in getattr(parent, "keys", ()) or node is getattr(parent, "slice", None)
        statement = next(outer for outer in around if isinstance(outer, ast.stmt))
        requests = [
            step for name, step in script.steps.items() if script.scenario.steps[name] is not StepKind.CALL
        ]
        is_sent = statement in requests
        is_address = is_sent and isinstance(parent, ast.Call) and node in parent.args[:1]
        if is_key or (is_address and not isinstance(node, ast.List)):
            return None
        if (
            call
            and NAMING.search(script.text(call.func))
            and not (is_sent and call.func in _verbs(statement))
        ):
            return None
        name = script.text(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
        feeds_act = bool(name) and re.search(rf"\b{re.escape(name)}\b", script.text(script.act)) is not None
        is_plain_data = feeds_act and call is None
        if "headers" in [getattr(outer, "arg", "") for outer in around] or f"headers={name}" in script.text(
            script.act
        ):
            return None
        if (
            isinstance(parent, ast.BinOp)
            and isinstance(parent.op, ast.Div)
            and node is parent.right
            and "'" in script.text(node)
        ):
            return None  # It names one of the test's own files.
        labels = [getattr(parent, "arg", None) or name]
        if isinstance(parent, ast.Dict) and (key := parent.keys[parent.values.index(node)]):
            labels.append(script.text(key).strip("'"))
        weight = (1.0 if feeds_act else 0.6) + leads.relevance(labels) / 3
        return cls(script, node, weight, is_sent or (is_plain_data and not script.is_call))

    def edit(self, label: str, source: str, weight: float, legitimate: bool) -> Edit:
        text = f"({source})" if source[0] == "-" and self._is_operand else source
        splices = (self._script.replacing(self._node, text),)
        return Edit(label, splices, self.aspect, weight * self.weight, legitimate)

    @property
    def _is_operand(self) -> bool:
        return isinstance(self._script.parents[self._node], ast.BinOp | ast.UnaryOp | ast.Attribute)


def _verbs(step: ast.stmt) -> list[ast.expr]:
    """`client.patch` sends a request, where any other `patch` makes a mock."""
    call = getattr(step, "value", None)
    call = call.value if isinstance(call, ast.Await) else call
    return [call.func] if isinstance(call, ast.Call) else []


def _brief(value: object) -> str:
    return text if len(text := repr(value)) < 30 else f"{text[:12]}...{text[-12:]}"
