"""The cases for one route or command: as each kind of user, and with each kind of rows."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from posixpath import basename

from ...evidence import Fact, Ground
from ...experiment import Aspect, Case, Symptom, Trial
from ...experiment.requests import is_refusal
from ...inputs.variations.requests import address, command_line
from ...worker.protocol import Route, StepKind, bare_name
from .applications import Application

RESPONSE, OUTCOME = "response", "outcome"
ROWS, BARE_ROWS = "self.add_rows()", "self.add_rows(optional_columns=False)"
OWNER, STRANGER, ADMINISTRATOR = "self.log_in()", "self.log_in(2)", "self.log_in(is_administrator=True)"
FILLING, MOST_FILLING = ("init", "import|load|seed", "add|create|new"), 3
SHARE_OF_GUARDED = 0.8  # Of its siblings, for an open route to stand out. A log-in page is one of them.


def cases_for(application: Application, host: str, route: Route, routes: Sequence[Route]) -> Iterator[Case]:
    """The first is the ordinary one. Each of the others departs from it in one way.

    `routes` are the commands that both versions have.
    """
    if route.method == "invoke":
        yield _command(application, host, [route])
        if filling := _filling(routes, route):
            yield _command(application, host, [*filling, route])
        return
    rows = [ROWS] if application.has_rows else []
    user = [ADMINISTRATOR if route.is_for_staff else OWNER] if application.has_users else []
    who = " as an administrator" if route.is_for_staff else " as a user" if user else ""
    yield _request(host, route, [*rows, *user], who)
    if user:
        yield _request(host, route, rows, " as nobody", Aspect.USER)
    if rows and route.method == "get":
        yield _request(host, route, [BARE_ROWS, *user], f"{who}, with optional columns empty", Aspect.STATE)
        yield _request(host, route, user, f"{who}, with no rows", Aspect.STATE)
    if application.is_django:
        yield _request(host, route, [ROWS, STRANGER], " as another user", Aspect.USER)
    if application.is_django and route.method == "get" and not route.is_for_staff:
        yield _request(host, route, [ROWS, ADMINISTRATOR], " as an administrator", Aspect.STATE)


def as_nobody(application: Application, host: str, route: Route) -> Case:
    return _request(host, route, [ROWS] if application.has_rows else [], " as nobody", Aspect.USER)


def siblings_of(route: Route, routes: Sequence[Route]) -> list[Route]:
    """Those under the same first part of the path, or else those of the same file."""
    others = [other for other in routes if other.pattern != route.pattern]
    beside = [other for other in others if other.path.split("/")[:2] == route.path.split("/")[:2]]
    return beside or [other for other in others if other.file == route.file]


def open_to_anyone(nobody: Trial, siblings: Sequence[Trial]) -> Case | None:
    """A case that fails while a new route answers a visitor whom its siblings refuse."""
    answered = [trial.new for trial in siblings if 0 < trial.new.status(RESPONSE) != 404]
    guarded = sum(is_refusal(observation, RESPONSE) for observation in answered)
    if nobody.new.status(RESPONSE) != 200 or not guarded or guarded < SHARE_OF_GUARDED * len(answered):
        return None
    message = "A new route answers a visitor who is not logged in, where the routes beside it do not."
    return Case(
        f"{nobody.case.source}\n    assert {RESPONSE}.status_code != 200",
        nobody.case.host,
        shown=nobody.case.shown,
        promise=Symptom("entry-point", Ground.SUSPICION, message=message, now="status 200"),
    )


def _filling(routes: Sequence[Route], route: Route) -> list[Route]:
    """The program's other commands that give it some data, in the order in which a user would run them."""
    others = [other for other in routes if other.path and other.path != route.path]
    named = (other for verb in FILLING for other in others if re.match(verb, other.path.split()[-1]))
    return list(islice(named, MOST_FILLING))


def _command(application: Application, host: str, routes: Sequence[Route]) -> Case:
    """Only the last is observed."""
    *earlier, last = lines = list(map(command_line, routes))
    samples = set(map(basename, application.sample_files))
    arguments = last[len(routes[-1].path.split()) :]
    is_made_up = earlier or any(
        not (word.isdigit() or word[:1] == "-" or word in samples) for word in arguments
    )
    set_up = [f"self.invoke(args={words!r})" for words in earlier]
    return Case(
        _function(host, [*set_up, f"{OUTCOME} = self.invoke(args={last!r})"]),
        host,
        shown="; ".join(shlex.join([application.name, *words]) for words in lines),
        facts=frozenset([Fact.MADE_UP_STATE] if is_made_up else []),
        steps={OUTCOME: StepKind.COMMAND},
        act=OUTCOME,
    )


def _request(host: str, route: Route, set_up: Sequence[str], how: str, *aspects: Aspect) -> Case:
    return Case(
        _function(host, [*set_up, f"{RESPONSE} = self.client.{route.method}({address(route)!r})"]),
        host,
        shown=f"{route.method.upper()} {address(route)}{how}",
        facts=frozenset([Fact.MADE_UP_STATE] if set_up else []),
        steps={RESPONSE: StepKind.REQUEST},
        act=RESPONSE,
        aspects=aspects,
    )


def _function(host: str, statements: Sequence[str]) -> str:
    return "\n    ".join([f"def {bare_name(host)}(self):", *statements])
