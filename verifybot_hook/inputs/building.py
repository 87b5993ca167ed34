"""Builds values for shapes, and calls for signatures."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from random import Random
from typing import Any

from ..worker.protocol import HELPERS
from .catalog import Address, Catalog, Parameter, Shape, Signature
from .draws import DRAWN, drawn
from .fitting import within
from .literals import Literals
from .parsing import expression
from .recipe import Node, attr, builtin, call, code, const, mapping, ref

CALLBACKS = (
    "lambda *args: None", "lambda *args: True", "lambda *args: False", "lambda *args: args[0]",
    "lambda *args: args[-1]", "lambda *args: args", "lambda x, *rest: x == 1", "lambda x, *rest: x > 2",
    "lambda x, *rest: x % 2", "lambda a, b: a + b", "bool", "str", "max", "len",
)  # fmt: skip
ODDITIES = (
    "None", "None", "None", "0", "0", "''", "[]", "{}", "()", "True", "False", "1", "-1", "1.5", "'a'", "'1'",
    "b'ab'", "[None]", "[[]]", "{1, 2}", "(1, 2)", "{'a': 1}", "{1: 'a'}", "range(3)", "iter([1, 2])",
    "iter([])", "float('inf')", "float('nan')", "from collections import UserDict\nUserDict(a=1)",
    "from collections import deque\ndeque([1, 2])", "from decimal import Decimal\nDecimal('1.5')",
    "from fractions import Fraction\nFraction(1, 3)",
    "from types import SimpleNamespace\nSimpleNamespace(a=1)",
)  # fmt: skip
COMMON: list[Shape] = [{"type": name} for name in ("int", "int", "int", "str", "str", "float")]
NESTED: list[Shape] = [
    {"type": "list", "item": {"type": "any"}},
    {"type": "dict", "key": {"type": "str"}, "value": {"type": "any"}},
]
FIXED = {
    "Path": (
        "from pathlib import Path\nPath('data')",
        "from pathlib import Path\nPath('a/b.txt')",
        "from pathlib import Path\nPath('.')",
    ),
    "UUID": ("from uuid import UUID\nUUID(int=1)", "from uuid import UUID\nUUID(int=255)"),
    "tzinfo": (
        "from datetime import timezone\ntimezone.utc",
        "from datetime import timedelta, timezone\ntimezone(timedelta(hours=2))",
        "from datetime import timedelta, timezone\ntimezone(timedelta(hours=-5, minutes=-30))",
    ),
    "complex": ("0j", "1j", "2.5"),
    "bool": ("True", "False"),
    "none": ("None",),
}
NUMBERS_BY_NAME = {
    "year": (2023, 2024, 2025, 2000), "month": (1, 2, 6, 11, 12), "day": (1, 15, 28), "hour": (0, 12, 23),
    "minute": (0, 30, 59), "weekday": (0, 4, 6), "quarter": (1, 2, 4), "percent": (0, 50, 100),
    "port": (80, 443, 8080),
}  # fmt: skip
PATH_NAME = re.compile(r"path|file|dir|folder|^(?:src|source|root)$")
FOLDER_NAME = re.compile(r"dir|folder|root")
DEEPEST = 4
REPEATS = {str: 0.6, int: 0.2}  # How often a parameter gets the value that its namesake had.


class Builder:
    def __init__(self, catalog: Catalog, random: Random) -> None:
        self.catalog, self.random = catalog, random
        self.literals = Literals(random)
        # Values already in the recipe, by parameter name: its calls tend to be about the same things.
        self.nearby: dict[str, Node] = {}
        self.files: dict[str, str] = {}  # Texts by name, if the function reads files.
        self.writer: Address | None = None  # The function that writes those files.
        self.keys: dict[str, list[Shape]] = {}  # That the function looks up, and guesses at their values.

    def call(self, callee: Node, signature: Signature, depth: int = 0) -> Node:
        arguments: list[Node] = []
        by_position = True
        optional = sum(not parameter.required for parameter in signature.parameters)
        for parameter in signature.parameters:
            if parameter.kind == "rest":
                count = self.random.choice((0, 1, 1, 2, 2, 3)) * by_position
                arguments += [self.argument(callee.name, parameter, depth) for _ in range(count)]
            elif parameter.required or (
                parameter.kind != "named_rest" and self.random.random() < 1.2 / (optional + 1.4)
            ):
                value = self.argument(callee.name, parameter, depth)
                if by_position and (
                    parameter.kind == "positional" or (parameter.required and parameter.kind == "either")
                ):
                    arguments.append(value)
                elif parameter.kind != "positional":
                    arguments.append(Node("keyword", parameter.name, value))
                    by_position = False
            else:
                by_position = False
        return call(callee, *arguments)

    def argument(self, callee: str, parameter: Parameter, depth: int = 0) -> Node:
        pick, roll, earlier = self.random.choice, self.random.random(), self.nearby.get(parameter.name)
        if earlier and self.random.random() < REPEATS.get(type(earlier.value), 0):
            return earlier
        declared = parameter.declared
        if declared and declared["type"] in ("any", "unknown"):
            declared = None
        chance_of_reuse = 0.3 if declared else 0.55
        if (worked := self.catalog.worked.get((callee, parameter.name))) and roll < chance_of_reuse:
            return pick(worked)
        if suggested := self._by_name(parameter.name, declared):
            value = suggested
        elif declared:
            value = self.value(declared, depth)
        elif parameter.guesses and roll < 0.88:
            value = self.value(pick(parameter.guesses), depth)
        else:
            value = self.oddity() if roll > 0.95 else self.value({"type": "any"}, depth)
        if value.kind == "const" and depth == 0:
            self.nearby[parameter.name] = value
        return value

    def _by_name(self, name: str, declared: Shape | None) -> Node | None:
        """Mostly, for a parameter whose name says what it holds: a part of a date, or a file."""
        kinds = (
            {option["type"] for option in declared.get("options", [declared])} if declared else {"int", "str"}
        )
        numbers = NUMBERS_BY_NAME.get(name.rpartition("_")[2])
        if numbers and "int" in kinds and self.random.random() < 0.7:
            number = const(self.random.choice(numbers))
            return number if within(number, declared or {}) else None
        is_path = "Path" in kinds or ("str" in kinds and PATH_NAME.search(name))
        if not (self.files and is_path and self.random.random() < 0.7):
            return None
        file = self.random.choice(list(self.files))
        written = None if FOLDER_NAME.search(name) or self.random.random() < 0.4 else self._written_file(file)
        if written:
            return written if "Path" in kinds else builtin("str", written)
        path = f"folder_with({{{file!r}: {self.files[file]!r}}})"
        path += "" if FOLDER_NAME.search(name) else f".joinpath({file!r})"
        return expression(f"from {HELPERS} import folder_with\n{path if 'Path' in kinds else f'str({path})'}")

    def _written_file(self, file: str) -> Node | None:
        signature = self.writer and self.catalog.entry(self.writer).call
        parameters = signature.parameters if signature else ()
        path = next((parameter for parameter in parameters if PATH_NAME.search(parameter.name)), None)
        others = [parameter for parameter in parameters if parameter.required and parameter is not path]
        if not (self.writer and path) or any(PATH_NAME.search(parameter.name) for parameter in others):
            return None
        given = "str(file)" if path.declared == {"type": "str"} else "file"
        keywords = "".join(f", {parameter.name}={{}}" for parameter in others)
        arguments = [self.argument(self.writer[1], parameter, 1) for parameter in others]
        template = f"written_by(lambda file: {{}}({path.name}={given}{keywords}), {{}})"
        return code(template, ref(*self.writer), *arguments, const(file), helpers=["written_by"])

    def oddity(self) -> Node:
        return expression(self.random.choice(ODDITIES if self.random.random() < 0.9 else CALLBACKS))

    def value(self, shape: Shape, depth: int = 0) -> Node:
        kind, pick = shape["type"], self.random.choice
        if kind in DRAWN:
            return self._drawn(shape)
        if kind in FIXED:
            return expression(pick(FIXED[kind]))
        match kind:
            case "union":
                return self.value(pick(shape["options"]), depth)
            case "choice":
                return expression(pick(shape["sources"] or [None]) or "None")
            case "class" if "made" in shape and not (shape.get("ours") and self.random.random() < 0.7):
                return expression(pick([*shape["made"], *shape.get("guessed", ())]))
            case "class":
                return self.instance(tuple(shape["class"]), depth + 1) or self.oddity()
            case "callable":
                return self._callable(shape, depth)
            case "protocol":
                return self._protocol(shape, depth)
            case "record":
                fields = shape["fields"]
                names = [name for name in fields if name in shape["required"] or self.random.random() < 0.5]
                return mapping((const(name), self.value(fields[name], depth + 1)) for name in names)
            case "any" | "unknown" | "object":
                return self.value(self._some_shape(shape, depth), depth)
        if "item" in shape or "items" in shape or kind == "dict":
            return self._collection(shape, depth)
        return self._frame(shape) if kind in ("DataFrame", "Series") else self._standard(kind)

    def _some_shape(self, shape: Shape, depth: int) -> Shape:
        if shape["type"] == "object" and self.random.random() < 0.7:
            return {"type": "int"}
        nests = shape["type"] in ("any", "unknown", "object") and depth < 2 and self.random.random() < 0.3
        return self.random.choice(NESTED if nests else COMMON)

    def _drawn(self, shape: Shape) -> Node:
        kind, literals = shape["type"], self.literals
        if self.random.random() < 0.7 and "pattern" not in shape and kind not in ("date", "datetime"):
            makers: dict[str, Callable[[], object]] = {"int": literals.integer, "str": literals.text}
            made = literals.text().encode() if kind == "bytes" else makers.get(kind, literals.real)()
            node = self._written(made, shape)
            if within(node, shape):
                return node
        values = drawn(shape)
        return self._written(self.random.choice(values), shape) if values else const(None)

    def _written(self, value: Any, shape: Shape) -> Node:
        if shape["type"] == "Decimal":
            places = min(shape.get("places", 3), self.random.choice((2, 2, 2, 0, 3)))
            return call(
                ref("decimal", "Decimal"), const(f"{value:.{places}f}" if abs(value) < 1e15 else str(value))
            )
        if not isinstance(value, datetime.date):
            return const(value)
        count = 3 if shape["type"] == "date" else self.random.choice((3, 6, 6))
        parts = list(map(const, value.timetuple()[:count]))
        if isinstance(value, datetime.datetime) and len(parts) == 6 and self.random.random() < 0.5:
            parts.append(const(value.microsecond))
        if shape["type"] == "datetime" and self.random.random() < 0.3:
            parts.append(Node("keyword", "tzinfo", self.value({"type": "tzinfo"})))
        return call(ref("datetime", shape["type"]), *parts)

    def _frame(self, shape: Shape) -> Node:
        """Its columns are the keys that the function reads."""
        rows, pick = self.random.choice((0, 1, 2, 3, 3, 4)), self.random.choice

        def column() -> Node:
            item = {"type": pick(("int", "int", "float", "float", "str"))}
            return Node("list", None, *(self.value(item) for _ in range(rows)))

        columns = ((const(name), column()) for name in list(self.keys)[:8] or ["a", "b"])
        data = column() if shape["type"] == "Series" else mapping(columns)
        return call(ref(shape["library"], shape["type"]), data)

    def _standard(self, kind: str) -> Node:
        pick = self.random.choice

        def small() -> Node:
            return const(self.random.randint(-4, 9))

        match kind:
            case "timedelta":
                unit = pick(("days", "days", "hours", "minutes", "seconds", "microseconds"))
                return call(ref("datetime", kind), **{unit: const(self.literals.integer())})
            case "time":
                return call(ref("datetime", kind), const(pick((0, 9, 12, 23))), const(pick((0, 30, 59))))
            case "Fraction":
                return call(ref("fractions", kind), small(), const(pick((1, 2, 3, 10))))
            case "slice":
                return builtin(
                    kind,
                    *(pick((const(None), small())) for _ in range(2)),
                    const(pick((None, None, 2, -1, -2))),
                )
            case "range":
                return builtin(kind, small(), small())
            case "StringIO" | "BytesIO":
                return call(ref("io", kind), self.value({"type": "str" if kind == "StringIO" else "bytes"}))
            case "ndarray":
                return call(
                    ref("numpy", "array"),
                    self.value({"type": "list", "item": {"type": pick(("int", "float"))}}),
                )
        return self.oddity()

    def _collection(self, shape: Shape, depth: int) -> Node:
        kind = shape["type"]
        if "items" in shape:
            return Node("tuple", None, *(self.value(item, depth + 1) for item in shape["items"]))
        count = self.random.choice((0, 1, 1, 2, 2, 3, 3, 4, 6) if depth < 2 else (0, 1, 2))
        count = min(max(count if depth < DEEPEST else 0, shape.get("shortest", 0)), shape.get("longest", 9))
        named = kind == "dict" and shape["key"]["type"] in ("any", "str") and depth < 2
        if named and self.keys and self.random.random() < 0.5:
            names = [name for name in self.keys if self.random.random() < 0.85]
            return Node("dict", None, *(self.entry(name, shape["value"], depth + 1) for name in names))
        if kind == "dict":
            is_loose = shape["key"]["type"] in ("any", "object")
            key = self.random.choice(COMMON[2:5]) if is_loose else shape["key"]
            pairs = [
                (self.value(key, depth + 1), self.value(shape["value"], depth + 1)) for _ in range(count)
            ]
            return mapping({pair[0].source: pair for pair in pairs}.values())
        item = shape["item"]
        if item["type"] in ("any", "object"):
            item = self._some_shape(item, depth + 1)
        items = [self.value(item, depth + 1) for _ in range(count)]
        if len(items) > 1 and self.random.random() < 0.3:
            items[-1] = self.random.choice(items)
        made = Node(kind if kind in ("set", "tuple") else "list", None, *items)
        if kind == "iterator" or (kind == "iterable" and self.random.random() < 0.25):
            return builtin("iter", made)
        return builtin(kind, made) if kind == "frozenset" else made

    def entry(self, key: str, shape: Shape, depth: int) -> Node:
        """A dict's item under a key that the function looks up."""
        if shape["type"] != "any":
            value = self.value(shape, depth)
        elif self.random.random() < 0.15:
            value = const(None)
        else:
            value = self.argument("", Parameter(key, guesses=self.keys[key]), depth)
        return Node("pair", None, const(key), value)

    def _callable(self, shape: Shape, depth: int) -> Node:
        if shape["returns"]["type"] in ("any", "object") and not shape["awaited"]:
            return expression(self.random.choice(CALLBACKS))
        result = self.value(shape["returns"], depth + 1)
        if shape["awaited"]:
            result = call(attr(ref("asyncio"), "sleep"), const(0), result)
        return self._stand_in(code("lambda *args, **named: {}", result), shape)

    def _protocol(self, shape: Shape, depth: int) -> Node:
        members = {name: self.value(field, depth + 1) for name, field in shape["fields"].items()}
        return self._stand_in(call(ref("types", "SimpleNamespace"), **members), shape)

    def _stand_in(self, node: Node, shape: Shape) -> Node:
        self.catalog.stand_ins[node.source] = shape
        return node

    def instance(self, place: Address, depth: int = 0) -> Node | None:
        """One expression that makes an object: one seen before, a constructor, a factory or a subclass."""
        entry, pick, roll = self.catalog.entry(place), self.random.choice, self.random.random()
        if (
            (known := self.catalog.objects.get(place))
            and roll < 0.4
            and len((made := pick(known)).children) == 1
        ):
            return made.children[0]
        if depth > DEEPEST:
            return None
        if entry.subclasses and (entry.call is None or roll > 0.85):
            return self.instance(pick(entry.subclasses), depth + 1)
        factories = [name for name in entry.static if _makes(name, entry.methods[name], place)]
        if factories and (entry.call is None or 0.7 < roll < 0.85):
            name = pick(factories)
            return self.call(attr(ref(*place), name), entry.methods[name], depth)
        return self.call(ref(*place), entry.call, depth) if entry.call else None


def _makes(name: str, signature: Signature, place: Address) -> bool:
    named_so = name.startswith(("from", "parse", "create", "make", "new", "of", "load"))
    return not name.startswith("_") and (named_so or signature.returns.get("class") == list(place))
