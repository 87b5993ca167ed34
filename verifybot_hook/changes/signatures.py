"""Which calls a function or a dataclass takes, read from its source."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .. import syntax
from ..worker.outline import Function

Parameter = inspect.Parameter


class CallShape(NamedTuple):
    """The shape of a call, without its values."""

    positional: int
    keywords: tuple[str, ...] = ()

    @classmethod
    def of(cls, node: ast.Call) -> CallShape | None:
        """None if it unpacks arguments."""
        keywords = tuple(each.arg for each in node.keywords if each.arg)
        unpacks = len(keywords) < len(node.keywords) or any(isinstance(a, ast.Starred) for a in node.args)
        return None if unpacks else cls(len(node.args), keywords)

    def fits(self, signature: inspect.Signature) -> bool:
        with suppress(TypeError):
            signature.bind(*range(self.positional), **dict.fromkeys(self.keywords))
            return True
        return False

    def __str__(self) -> str:
        return ", ".join(["..."] * self.positional + [f"{name}=..." for name in self.keywords])


def definition_in(source: str) -> Function | None:
    """Its lines are one further down than in `source`."""
    with suppress(SyntaxError, ValueError):
        module = syntax.parse(("if True:\n" if source[:1].isspace() else "\n") + source)
        return next((node for node in ast.walk(module) if isinstance(node, Function)), None)
    return None


def decorators_of(node: Function | ast.ClassDef) -> set[str]:
    return {ast.unparse(getattr(each, "func", each)).rpartition(".")[2] for each in node.decorator_list}


def signature_of(node: Function, *, is_method: bool) -> inspect.Signature:
    """A method's is without `self` or `cls`."""
    given = node.args
    defaults = [None] * (len(given.posonlyargs) + len(given.args) - len(given.defaults)) + given.defaults
    kinds = [Parameter.POSITIONAL_ONLY] * len(given.posonlyargs) + [Parameter.POSITIONAL_OR_KEYWORD] * len(
        given.args
    )
    listed = [
        *zip([*given.posonlyargs, *given.args], kinds, defaults, strict=True),
        (given.vararg, Parameter.VAR_POSITIONAL, None),
        *(
            (each, Parameter.KEYWORD_ONLY, d)
            for each, d in zip(given.kwonlyargs, given.kw_defaults, strict=True)
        ),
        (given.kwarg, Parameter.VAR_KEYWORD, None),
    ]
    parameters = [Parameter(each.arg, kind, default=d or Parameter.empty) for each, kind, d in listed if each]
    is_bound = is_method and "staticmethod" not in decorators_of(node) and bool(kinds)
    return inspect.Signature(parameters[is_bound:])


def fields_of(node: ast.ClassDef) -> inspect.Signature | None:
    """Of a dataclass or a named tuple that inherits no fields."""
    bases = [ast.unparse(each).rpartition(".")[2] for each in node.bases]
    if bases != ["NamedTuple"] and (
        bases or decorators_of(node).isdisjoint({"dataclass", "define", "frozen"})
    ):
        return None
    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    with suppress(ValueError):  # A field with no default follows one that has one.
        return inspect.Signature(
            [
                Parameter(
                    ast.unparse(each.target),
                    Parameter.POSITIONAL_OR_KEYWORD,
                    default=each.value or Parameter.empty,
                )
                for each in fields
                if "ClassVar" not in ast.unparse(each.annotation)
            ]
        )
    return None


def calls_of(signature: inspect.Signature) -> Iterator[CallShape]:
    """Calls that it takes, the commonest first."""
    parameters = signature.parameters.values()
    named = [
        each for each in parameters if each.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    ]
    placed = [each for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    required = [each for each in parameters if each.default is Parameter.empty]
    least = CallShape(
        sum(each in required for each in placed),
        tuple(each.name for each in required if each.kind is Parameter.KEYWORD_ONLY),
    )
    yield least
    optional = [each.name for each in named if each not in required]
    optional += ["other" for each in parameters if each.kind is Parameter.VAR_KEYWORD]
    yield from (CallShape(least.positional, (*least.keywords, name)) for name in optional)
    yield CallShape(len(placed), least.keywords)
    yield CallShape(
        sum(each not in named for each in placed if each in required), tuple(each.name for each in named)
    )
