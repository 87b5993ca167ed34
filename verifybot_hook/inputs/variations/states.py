"""Puts a test's surroundings in another state, such as its rows, settings, files and steps."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator

from ... import syntax
from ...experiment import Aspect
from ...worker.protocol import OfferKind, StepKind
from .leads import Leads
from .requests import sends_credentials
from .script import Edit, Script

OWNERS = re.compile(
    r"user|account|owner|org|team|tenant|customer|company|workspace|member|client|profile", re.IGNORECASE
)
BY_KIND = {
    OfferKind.FEWER_ROWS: (Aspect.STATE, 2.5),
    OfferKind.MORE_ROWS: (Aspect.STATE, 1.5),
    OfferKind.MANY_ROWS: (Aspect.GROWTH, 1.5),
    OfferKind.ROW_ORDER: (Aspect.STATE, 1.5),
    OfferKind.FIELD: (Aspect.STATE, 0.3),
    OfferKind.OWNER: (Aspect.STATE, 0.5),
    OfferKind.PRIVATE_ROWS: (Aspect.PRIVACY, 3.0),
    OfferKind.USER: (Aspect.USER, 3.0),
}
# Code that calls one of these may treat a symbolic link otherwise than the file itself.
LINK_CALLS = (
    "realpath",
    "resolve",
    "readlink",
    "islink",
    "is_symlink",
    "lstat",
    "lexists",
    "scandir",
    "walk",
)
READING_CALLS = ("open", "read", "read_text", "read_bytes", "load", "loads", "safe_load", "exists", "is_file")
SUBCLASSES = (
    ("a subclass", "pass"),
    ("a subclass with one argument", "def __init__(self, first):\n        super().__init__(first)"),
    (
        "a subclass with a keyword of its own",
        "def __init__(self, *arguments, own=None, **more):\n        super().__init__(*arguments, **more)",
    ),
)


def offers(script: Script, leads: Leads) -> Iterator[Edit]:
    """What the frameworks' adapters say that rows and users could be."""
    users: Counter[OfferKind] = Counter()
    for offer in (offer for offer in script.scenario.offers if offer.kind in BY_KIND):
        aspect, weight = BY_KIND[offer.kind]
        if offer.kind is OfferKind.OWNER and OWNERS.search(offer.words[-1]):
            aspect, weight = Aspect.OWNER, 2.5
        if offer.kind is OfferKind.FIELD:
            weight += (
                leads.relevance(offer.words[1:])
                + offer.statements.count("=None") / 2
                - (not offer.legitimate)
            )
        elif offer.kind is OfferKind.USER:
            users[offer.kind] += 1
            weight -= users[offer.kind] / 10
        else:
            weight += leads.relevance([*offer.words, *(f"{word}s" for word in offer.words)]) / 3
        if offer.kind is OfferKind.PRIVATE_ROWS and (script.is_call or sends_credentials(script)):
            aspect = Aspect.STATE
        splices = (script.before(script.act, offer.statements),)
        alters_rows = offer.kind not in (OfferKind.USER, OfferKind.ROW_ORDER)
        if not (offer.kind is OfferKind.USER and script.is_call):
            yield Edit(offer.label, splices, aspect, weight, offer.legitimate, offer.is_flag, alters_rows)


def settings(script: Script, leads: Leads) -> Iterator[Edit]:
    """A setting that the old code did not read is meant to make a difference, unless it has its default."""
    for offer in script.scenario.offers:
        was_read = offer.kind is OfferKind.SETTING and offer.words[0] in leads.settings_read_before
        if was_read or offer.kind is OfferKind.DEFAULT_SETTING:
            splices = (script.under(script.act, offer.statements),)
            yield Edit(
                offer.label, splices, weight=1 + leads.relevance(offer.words), legitimate=offer.legitimate
            )


def files(script: Script, leads: Leads) -> Iterator[Edit]:
    """Only for code that reads files. A program may rely on its own, so each state is a guess."""
    calls = {OfferKind.LINKED_FILE: LINK_CALLS, OfferKind.LOST_CONTENT: READING_CALLS}
    for offer in script.scenario.offers:
        if weight := leads.relevance(calls.get(offer.kind, ())):
            splices = (script.before(script.act, offer.statements),)
            yield Edit(offer.label, splices, weight=weight, legitimate=False)


def step_order(script: Script, leads: Leads) -> Iterator[Edit]:
    """Drops, repeats or swaps steps. Only for requests is every order legitimate."""
    kinds, act = script.scenario.steps, script.act
    yield Edit(
        "its main step repeated",
        (script.before(act, script.text(act)),),
        weight=2.0,
        legitimate=not script.is_call,
    )
    earlier = [(name, step) for name, step in script.steps.items() if step.lineno < act.lineno][-4:]
    for name, step in earlier:
        shown, is_request = _short(script.text(step.value)), kinds[name] is not StepKind.CALL
        dropped, again = script.replacing(step, "pass"), script.before(step, script.text(step))
        if name not in syntax.names_in(script.function, context=ast.Load):
            yield Edit(f"{shown} left out", (dropped,), weight=2.0, legitimate=is_request)
        yield Edit(f"{shown} repeated", (again,), weight=1.0, legitimate=is_request)
        early = script.before(step, script.text(act))
        yield Edit(f"its main step also before {shown}", (early,), weight=0.8, legitimate=is_request)


def subclasses(script: Script, leads: Leads) -> Iterator[Edit]:
    """Only where the changed lines ask what class they have."""
    for node in script.expressions() if leads.is_about_classes else ():
        if isinstance(node, ast.Call) and (name := script.text(node.func)) in script.scenario.classes:
            for label, body in SUBCLASSES:
                splices = (
                    script.before(script.function.body[0], f"class Custom({name}):\n    {body}"),
                    script.replacing(node.func, "Custom"),
                    *([script.appending(node, "own=1")] if "own=" in body else []),
                )
                yield Edit(f"{label} in place of {name}", splices, weight=3.0, legitimate=body == "pass")


def _short(source: str) -> str:
    return source if len(source) < 40 else f"{source.partition('(')[0]}(...)"
