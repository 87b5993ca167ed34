"""FastAPI: its routes, with what their pydantic models declare."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..protocol import Route
from . import json_schema
from .base import Adapter, TestScope, module


class FastAPI(Adapter):
    def routes(self, scope: TestScope) -> Iterator[Route]:
        clients = [each for each in scope.with_globals().values() if type(each).__name__.endswith("Client")]
        apps = [
            getattr(each, "app", None) or getattr(getattr(each, "_transport", None), "app", None)
            for each in clients
        ]
        for app in [each for each in apps if isinstance(each, module("fastapi").FastAPI)][:1]:
            kept, document = app.openapi_schema, app.openapi()
            app.openapi_schema = kept
            for path, operations in document.get("paths", {}).items():
                for method, operation in operations.items():
                    yield _route(path, method, operation, document, scope)


def _route(
    path: str, method: str, operation: Mapping[str, Any], document: Mapping[str, Any], scope: TestScope
) -> Route:
    # By default an operation's id is its function's name, then its path and method.
    handler = operation.get("operationId", "").removesuffix(re.sub(r"\W", "_", path) + f"_{method}")
    parameters = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
    query = {each["name"]: json_schema.samples(each.get("schema", {}), document) for each in parameters}
    media, content = next(iter(operation.get("requestBody", {}).get("content", {"": {}}).items()))
    model = json_schema.resolved(content.get("schema", {}), document)
    body = {name: json_schema.samples(each, document) for name, each in model.get("properties", {}).items()}
    required = [*(each["name"] for each in parameters if each.get("required")), *model.get("required", ())]
    filled = re.sub(r"\{(\w+)\}", lambda found: str(scope.filled(found[1])), path)
    return Route([handler], method, filled, query, body, required, "json" if "json" in media else "data")
