"""click: its commands, with their options and arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..protocol import Route
from .base import Adapter, TestScope, module

BY_TYPE = {"integer": ["1", "0", "-1"], "float": ["1", "0", "-1"], "datetime": ["2025-03-01"]}


class Click(Adapter):
    def routes(self, scope: TestScope) -> Iterator[Route]:
        click, values = module("click"), list(scope.with_globals().values())
        values += [each.cli for each in values if type(each).__name__ == "Flask"]
        values += [each.app.cli for each in values if type(each).__name__ == "FlaskCliRunner"]
        values += [each.cli for each in values if type(each).__name__ == "module" and "cli" in vars(each)]
        for command in {id(each): each for each in values if issubclass(type(each), click.Command)}.values():
            yield from _routes(command, [])


def _routes(command: Any, words: list[str]) -> Iterator[Route]:
    for name, inner in getattr(command, "commands", {}).items():
        yield from _routes(inner, [*words, name])
    if command.callback and not hasattr(command, "commands"):
        options = [each for each in command.params if each.param_type_name == "option"]
        query = {
            max(each.opts, key=len): [None] if each.is_flag or each.count else _samples(each)
            for each in options
        }
        body = {each.name: _samples(each) for each in command.params if each not in options}
        required = [
            max(each.opts, key=len) if each in options else each.name
            for each in command.params
            if each.required
        ]
        yield Route([command.callback.__name__], "invoke", " ".join(words), query, body, required)


def _samples(parameter: Any) -> list[Any]:
    kind = parameter.type
    limits = [str(value) for name in ("min", "max") if (value := getattr(kind, name, None)) is not None]
    choices = [str(getattr(each, "name", each)) for each in getattr(kind, "choices", ())]
    return [*(choices[:4] or BY_TYPE.get(kind.name.partition(" ")[0], ["a", ""])), *limits]
