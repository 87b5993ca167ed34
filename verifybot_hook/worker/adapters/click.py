"""click, and typer, which is built on it: their commands, with their options and arguments."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..protocol import Route
from .base import Adapter, TestScope, file_of, module

BY_TYPE = {"int": ["1", "0", "-1"], "float": ["1", "0", "-1"], "datetime": ["2025-03-01"]}


class Click(Adapter):
    def routes(self, scope: TestScope) -> Iterator[Route]:
        click, values = module("click"), [*scope.with_globals().values(), *scope.attributes]
        values += [value.cli for value in values if type(value).__name__ == "Flask"]
        values += [value.app.cli for value in values if type(value).__name__ == "FlaskCliRunner"]
        commands = (value for value in values if issubclass(type(value), click.Command))
        for command in {id(command): command for command in commands if not _is_typers(command)}.values():
            yield from _routes(command, [], scope)


class Typer(Adapter):
    def routes(self, scope: TestScope) -> Iterator[Route]:
        for value in {
            id(each): each for each in (*scope.with_globals().values(), *scope.attributes)
        }.values():
            if type(value) is module("typer").Typer:
                yield from _routes(module("typer.main").get_command(value), [], scope)
            elif _is_typers(value):
                yield from _routes(value, [], scope)


def _is_typers(value: object) -> bool:
    return type(value).__name__ in ("TyperCommand", "TyperGroup")


def _routes(command: Any, words: list[str], scope: TestScope) -> Iterator[Route]:
    switches = {} if words else _switches(command, scope)
    for name, inner in getattr(command, "commands", {}).items():
        yield from (replace(route, leading=switches) for route in _routes(inner, [*words, name], scope))
    if not command.callback or hasattr(command, "commands"):
        return
    options: dict[str, list[Any]] = {}
    arguments: dict[str, list[Any]] = {}
    required: list[str] = []
    for parameter in (parameter for parameter in command.params if parameter.expose_value):
        is_option = parameter.param_type_name == "option"
        name = max(parameter.opts, key=len) if is_option else parameter.name
        is_flag = is_option and (parameter.is_flag or parameter.count)
        (options if is_option else arguments)[name] = [None] if is_flag else _samples(parameter, scope)
        required += [name] if parameter.required else []
    path, handler = " ".join(words), inspect.unwrap(command.callback)
    yield Route(
        [handler.__name__], "invoke", path, options, arguments, required, pattern=path, file=file_of(handler)
    )


def _switches(group: Any, scope: TestScope) -> dict[str, list[Any]]:
    """Its flags, and its options with choices. Others, such as a database's path, undo the test's set-up."""
    options = [each for each in group.params if each.expose_value and each.param_type_name == "option"]
    return {
        max(option.opts, key=len): [None] if option.is_flag else _samples(option, scope)
        for option in options
        if not option.is_eager and (option.is_flag or getattr(_type_of(option), "choices", None))
    }


def _type_of(parameter: Any) -> Any:
    """Typer's own parameters have a description in place of click's type."""
    return getattr(parameter, "type", None) or parameter.type_descriptor


def _samples(parameter: Any, scope: TestScope) -> list[Any]:
    kind = _type_of(parameter)
    name = getattr(kind, "name", None) or getattr(kind.annotation, "__name__", "")
    limits = [str(value) for limit in ("min", "max") if (value := getattr(kind, limit, None)) is not None]
    # An enum's member goes by its name in click, and by its value in typer.
    word = "value" if type(parameter).__name__.startswith("Typer") else "name"
    choices = [str(getattr(choice, word, choice)) for choice in getattr(kind, "choices", None) or ()]
    typed = next((values for prefix, values in BY_TYPE.items() if name.startswith(prefix)), None)
    return [*(choices[:4] or typed or scope.texts_for(f"{parameter.name} {name}")), *limits]
