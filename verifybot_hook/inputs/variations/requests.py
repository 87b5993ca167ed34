"""Varies a test's request or command line, and aims it at a route that no test reaches."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from ...experiment import Aspect
from ...worker.protocol import Route, StepKind
from .leads import Leads, best
from .script import Edit, Script, Splice

METHODS = ("get", "post", "put", "patch", "delete")
CREDENTIALS = re.compile(r"headers|auth|cookies|HTTP_\w*(?:AUTH|KEY|TOKEN)\w*")
QUERY, BODY = ("params", "query_string", "query_params"), ("json", "data")
ODD_VALUES = ("a", "-1", "0", "", "1")
# A whole part of a path that is a number, or a field of an f-string.
ID_IN_ADDRESS = re.compile(r"""(?<=/)(?:\d+|\{[^{}]+\})(?=[/?'"])""")
UNKNOWN_ID = 9876


def credentials(script: Script, leads: Leads) -> Iterator[Edit]:
    """None at all, and those that the file's other tests send."""
    call = _request(script)
    for keyword in call.keywords if call else ():
        if keyword.arg and CREDENTIALS.fullmatch(keyword.arg):
            yield Edit(f"no {keyword.arg}", (script.removing(keyword, keyword),), Aspect.USER, 3.5)
            others = set(re.findall(rf"\b{keyword.arg}=([\w.]+)[,)]", script.others))
            for other in sorted(others - {script.text(keyword.value)})[:3]:
                is_known = other in script.scenario.names
                if is_known or re.search(rf"def test\w*\([^)]*\b{other}\b", script.others):
                    splices = (
                        script.replacing(keyword.value, other),
                        *(() if is_known else script.requiring(other)),
                    )
                    yield Edit(f"the {keyword.arg} of {other}", splices, Aspect.USER, 3.0)


def sends_credentials(script: Script) -> bool:
    return any(CREDENTIALS.fullmatch(getattr(node, "arg", None) or "") for node in ast.walk(script.act))


def partial_update(script: Script, leads: Leads) -> Iterator[Edit]:
    """PATCH shares its validation with PUT, and may leave out any key."""
    call = _request(script)
    if call and call.args and isinstance(call.func, ast.Attribute) and call.func.attr == "put":
        kept = [keyword for keyword in call.keywords if keyword.arg not in BODY]
        body = next((keyword.arg for keyword in call.keywords if keyword.arg in BODY), "data")
        arguments = ", ".join([script.text(call.args[0]), f"{body}={{}}", *map(script.text, kept)])
        splice = script.replacing(call, f"{script.text(call.func.value)}.patch({arguments})")
        yield Edit("a PATCH of no keys", (splice,), Aspect.REQUEST, 2.5)


def unknown_ids(script: Script, leads: Leads) -> Iterator[Edit]:
    """Any client can ask for a row that is not there."""
    call = _request(script)
    if call and call.args and isinstance(url := call.args[0], ast.Constant | ast.JoinedStr):
        text = script.text(url)
        for found in ID_IN_ADDRESS.finditer(text):
            splice = script.replacing(url, f"{text[: found.start()]}{UNKNOWN_ID}{text[found.end() :]}")
            yield Edit("an unknown id", (splice,), Aspect.REQUEST, 2.2)


def parameters(script: Script, leads: Leads) -> Iterator[Edit]:
    """Those that the route declares, and the keys that the changed code reads."""
    call, routes = _request(script), script.scenario.routes
    if call is None:
        return
    is_command = script.scenario.steps[script.scenario.act] is StepKind.COMMAND
    method = getattr(call.func, "attr", "")
    stored = [text for text in script.scenario.texts if len(text) < 30][:2]
    guessed = {} if is_command else {key: [*ODD_VALUES, *stored] for key, _ in best(leads.keys, 6)}
    if is_command:  # The test may run other commands first.
        words = {node.value for node in ast.walk(call) if isinstance(node, ast.Constant)}
        routes = sorted(routes, key=lambda route: (not words >= set(route.path.split()), -len(route.path)))
    route = next((route for route in routes if route.method == method), Route((), method, ""))
    for in_body, declared in ((False, {**route.leading, **route.query}), (True, route.body)):
        for name, values in {**(guessed if in_body == (method != "get") else {}), **declared}.items():
            weight = 1.2 + max(
                leads.relevance([name.strip("-").replace("-", "_")]), leads.keys.get(name, 0.0)
            )
            for rank, value in enumerate(values):
                splice = (
                    _option(script, call, name, value, name not in route.query)
                    if is_command
                    else _setting(script, call, name, value, in_body)
                )
                if splice:
                    yield Edit(f"{name}={value!r}", (splice,), Aspect.REQUEST, weight * 0.85**rank)


def aimed_at(script: Script, route: Route, texts: Sequence[str]) -> Script | None:
    """The same test, with this route in place of its main step. `texts` are values that the code suggests."""
    call = _request(script)
    is_command = script.scenario.steps[script.scenario.act] is StepKind.COMMAND
    if call is None or not isinstance(call.func, ast.Attribute) or is_command != (route.method == "invoke"):
        return None
    if is_command:
        group = [script.text(argument) for argument in call.args[:1] if not isinstance(argument, ast.List)]
        arguments = [*group, f"args={command_line(route)!r}"]
    else:
        arguments = [repr(address(route))]
        arguments += (
            [f"{route.body_keyword}={_needed(route, route.body)!r}"] if route.method[0] == "p" else []
        )
        arguments += [
            script.text(keyword) for keyword in call.keywords if CREDENTIALS.fullmatch(keyword.arg or "")
        ]
    text = f"{script.text(call.func.value)}.{route.method}({', '.join(arguments)})"
    later = [statement for statement in script.function.body if statement.lineno > script.act.lineno]
    edit = Edit(
        "", (script.replacing(call, text), *(script.replacing(statement, "pass") for statement in later))
    )
    query = {name: [*texts, *values] if "a" in values else values for name, values in route.query.items()}
    scenario = replace(
        script.scenario,
        source=script.render([edit]),
        constants={},
        status=0,
        routes=[replace(route, query=query)],
    )
    return Script(scenario, script.others)


def address(route: Route) -> str:
    """With the parameters that it requires."""
    query = _needed(route, route.query)
    return f"{route.path}?{urlencode(query)}" if query else route.path


def command_line(route: Route) -> list[str]:
    """With the arguments and options that it requires."""
    options = (word for pair in _needed(route, route.query).items() for word in pair if word is not None)
    return [*route.path.split(), *_needed(route, route.body).values(), *options]


def _needed(route: Route, declared: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    return {name: values[0] for name, values in declared.items() if name in route.required and values}


def _request(script: Script) -> ast.Call | None:
    call = script.act.value.value if isinstance(script.act.value, ast.Await) else script.act.value
    is_known = isinstance(call, ast.Call) and getattr(call.func, "attr", "") in (*METHODS, "invoke")
    return call if isinstance(call, ast.Call) and is_known and not script.is_call else None


def _setting(script: Script, call: ast.Call, name: str, value: object, in_body: bool) -> Splice | None:
    is_get = getattr(call.func, "attr", "") == "get"
    keywords = BODY if in_body else (*QUERY, "data") if is_get else QUERY
    holders = [keyword.value for keyword in call.keywords if keyword.arg in keywords]
    for holder in [*holders, *(call.args[1:2] if in_body or is_get else ())]:
        if not isinstance(holder, ast.Dict):
            return script.replacing(holder, f"{{**{script.text(holder)}, {name!r}: {value!r}}}")
        for key, old in zip(holder.keys, holder.values, strict=True):
            if key and script.text(key) == repr(name):
                return script.replacing(old, repr(value))
        return script.appending(holder, f"{name!r}: {value!r}")
    if in_body:
        return script.appending(call, f"data={{{name!r}: {value!r}}}")
    if not call.args or value is None:
        return None
    url, pair = call.args[0], urlencode({name: value})
    if isinstance(url, ast.Constant) and isinstance(url.value, str):
        path, _, query = url.value.partition("?")
        kept = [part for part in query.split("&") if part and part.partition("=")[0] != name]
        return script.replacing(url, repr(f"{path}?{'&'.join([*kept, pair])}"))
    text = script.text(url)
    return script.replacing(url, f"{text} + {('&' if '?' in text else '?') + pair!r}")


def _option(script: Script, call: ast.Call, name: str, value: object, is_leading: bool) -> Splice | None:
    lists = [
        argument
        for argument in (*call.args, *(keyword.value for keyword in call.keywords))
        if isinstance(argument, ast.List)
    ]
    if not (lists and name[0] == "-"):
        return None
    words, start = repr([name] if value is None else [name, str(value)])[1:-1], script.span(lists[0])[0] + 1
    return Splice(start, start, f"{words}, ") if is_leading else script.appending(lists[0], words)
