"""FastAPI: its routes, with what their pydantic models declare."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..protocol import Route
from . import json_schema
from .base import Adapter, TestScope, file_of, module


class FastAPI(Adapter):
    def start_ups(self, scope: TestScope) -> Iterator[str]:
        for client, app in _applications(scope).items():
            if app == f"{client}.app" and scope.with_globals()[client].portal is None:
                yield f"with {client}:"
            elif app != f"{client}.app" and scope.is_async:  # httpx never runs a lifespan.
                yield f"async with {app}.router.lifespan_context({app}):"

    def routes(self, scope: TestScope) -> Iterator[Route]:
        for client in list(_applications(scope))[:1]:
            yield from _routes(_application_of(scope.with_globals()[client]), "", scope)


def _routes(app: Any, prefix: str, scope: TestScope) -> Iterator[Route]:
    kept, document = app.openapi_schema, app.openapi()
    app.openapi_schema = kept
    # In recent versions, an included router is one entry of `routes`.
    for route in getattr(module("fastapi.routing"), "iter_route_contexts", iter)(app.routes):
        if isinstance(inner := getattr(route, "app", None), module("fastapi").FastAPI):
            yield from _routes(inner, prefix + route.path, scope)
        elif file_of(getattr(route, "endpoint", None)):
            operations = document.get("paths", {}).get(route.path_format, {})
            for method in sorted(map(str.lower, getattr(route, "methods", None) or ())):
                found = _route(
                    prefix + route.path_format, method, operations.get(method, {}), document, scope
                )
                yield replace(found, handlers=[route.endpoint.__name__], file=file_of(route.endpoint))


def _application_of(client: Any) -> Any:
    return getattr(client, "app", None) or getattr(getattr(client, "_transport", None), "app", None)


def _applications(scope: TestScope) -> dict[str, str]:
    """The expressions for each client of a FastAPI application, and for that application."""
    return {
        name: f"{name}.app" if hasattr(client, "app") else f"{name}._transport.app"
        for name, client in scope.with_globals().items()
        if type(client).__name__.endswith("Client")
        and isinstance(_application_of(client), module("fastapi").FastAPI)
    }


def _route(
    path: str, method: str, operation: Mapping[str, Any], document: Mapping[str, Any], scope: TestScope
) -> Route:
    parameters = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] == "query"]
    query = {
        parameter["name"]: json_schema.samples(parameter.get("schema", {}), document)
        for parameter in parameters
    }
    media, content = next(iter(operation.get("requestBody", {}).get("content", {"": {}}).items()))
    model = json_schema.resolved(content.get("schema", {}), document)
    body = {
        name: json_schema.samples(schema, document) for name, schema in model.get("properties", {}).items()
    }
    required = [
        *(parameter["name"] for parameter in parameters if parameter.get("required")),
        *model.get("required", ()),
    ]
    defaults = {
        parameter["name"]: json_schema.samples(parameter.get("schema", {}), document)[0]
        for parameter in operation.get("parameters", ())
        if parameter["in"] == "path" and parameter.get("schema", {}).keys() & {"format", "enum", "$ref"}
    }
    filled = re.sub(r"\{(\w+)\}", lambda found: str(scope.filled(found[1], defaults.get(found[1], 1))), path)
    return Route((), method, filled, query, body, required, "json" if "json" in media else "data", path)
