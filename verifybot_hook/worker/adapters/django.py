"""Django: its models, users, mail and URLs."""

from __future__ import annotations

import contextlib
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..imports import loading
from ..protocol import Offer, OfferKind, Route
from . import django_databases, django_rows, tables
from .base import FIRST_UUID, Adapter, TestScope, caught, file_of, module

MOST_TABLES, MOST_USERS = 10, 5
PARAMETERS = (FIRST_UUID, "a", "2025", "03", "2025-03-01")
BY_FIELD: dict[str, list[Any]] = {
    "Integer": [1, 0, -1], "Decimal": [1, 0, -1], "Float": [1, 0, -1], "Boolean": [True, False],
    "DateTime": ["2025-03-01 10:00"], "Date": ["2025-03-01"], "Email": ["someone@example.com"],
    "URL": ["https://example.com/"], "ModelChoice": [1], "Related": [1],
}  # fmt: skip


class Django(Adapter):
    counting = (
        "from django.db import connection as database\nfrom django.test.utils import CaptureQueriesContext\n"
        "queries = CaptureQueriesContext(database).__enter__()"
    )

    def install(self) -> None:
        cursor = module("django.db.backends.utils").CursorWrapper
        execute = cursor._execute

        def counted(cursor: Any, sql: object, *arguments: Any) -> Any:
            self.note_query(sql)
            return execute(cursor, sql, *arguments)

        cursor._execute = counted
        failed = module("django.core.signals").got_request_exception
        failed.connect(lambda **_: caught.extend(filter(None, sys.exc_info()[1:2])), weak=False)
        django_databases.install(self.role, self.watcher)

    def _models(self) -> list[Any]:
        models = module("django.apps").apps.get_models() if self.statements else ()
        return [
            model for model in models if loading.from_project(model) and self.uses_table(model._meta.db_table)
        ][:MOST_TABLES]

    def offers(self, scope: TestScope) -> Iterator[Offer]:
        rows = django_rows.DjangoRows(scope)
        clients = scope.instances(module("django.test").Client)
        is_a_visitor = bool(clients) and not any(map(_is_signed_in, clients.values()))
        for table in filter(None, map(rows.table, self._models())):
            yield from tables.offers_for(table, rows, is_a_visitor) if table.rows else ()
            yield from rows.first_relations(table)
        for client in clients:
            yield Offer(OfferKind.USER, "nobody logged in", f"{client}.logout()")
            for user, source in users(scope):
                yield Offer(OfferKind.USER, f"{user} logged in", f"{client}.force_login({source})")

    def views(self, scope: TestScope) -> Iterator[str]:
        for name in filter(None, map(scope.class_name, self._models())):
            yield f"list({name}._base_manager.order_by('pk').values())"
        mail = scope.name("django.core", "mail")
        yield f"[(sent.to, sent.subject, sent.body) for sent in {mail}.outbox]"

    def routes(self, scope: TestScope) -> Iterator[Route]:
        for pattern, view in views_by_pattern() if scope.instances(module("django.test").Client) else ():
            if hasattr(view, "model_admin"):
                yield from _admin_pages(pattern, view, scope)
            elif not hasattr(view, "cls"):
                yield from _requests(pattern, view, scope)


def _is_signed_in(client: Any) -> bool:
    """The last two are Django REST framework's ways."""
    tokens, user = getattr(client, "_credentials", None), getattr(client.handler, "_force_user", None)
    return bool(client.cookies or client.defaults or getattr(client, "headers", None) or tokens or user)


def _requests(pattern: str, view: Any, scope: TestScope) -> Iterator[Route]:
    owner = getattr(view, "view_class", None)
    handler = owner or (view if hasattr(view, "__name__") else type(view))  # A feed is an instance.
    fields = getattr(getattr(owner, "form_class", None), "base_fields", {})
    required = [name for name, field in fields.items() if field.required]
    for method in ("get", "post") if file_of(handler) else ():
        if owner is None or hasattr(owner, method):
            body = {name: samples(field) for name, field in fields.items()} if method == "post" else {}
            yield replace(route_to(pattern, handler, method, scope), body=body, required=required)


def _admin_pages(pattern: str, view: Any, scope: TestScope) -> Iterator[Route]:
    admin = view.model_admin
    handler = type(admin) if file_of(type(admin)) else admin.model
    if file_of(handler) and view.__name__ in ("changelist_view", "add_view", "change_view"):
        names = [type(admin).__name__, admin.model.__name__]
        page = replace(route_to(pattern, handler, "get", scope), handlers=names, is_for_staff=True)
        yield page
        if view.__name__ == "changelist_view" and admin.search_fields:
            yield replace(page, query={"q": ["a"]}, required=["q"], pattern=f"{page.pattern}?q=")


def users(scope: TestScope) -> Iterator[tuple[str, str]]:
    """Each user that the test has made, and one with no rights at all, with source that gives them."""
    with contextlib.suppress(Exception):
        model = module("django.contrib.auth").get_user_model()
        name, key = scope.class_name(model), model.USERNAME_FIELD
        for login in model._default_manager.values_list(key, flat=True)[:MOST_USERS]:
            yield str(login), f"{name}._default_manager.get({key}={str(login)!r})"
        yield "a new user", f"{name}._default_manager.create({key}='someone@example.com')"


def views_by_pattern(patterns: Iterable[Any] | None = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for entry in module("django.urls").get_resolver().url_patterns if patterns is None else patterns:
        pattern = prefix + entry.pattern.regex.pattern.lstrip("^")
        if hasattr(entry, "url_patterns"):
            yield from views_by_pattern(entry.url_patterns, pattern)
        elif "<format>" not in pattern:
            yield pattern, entry.callback


def route_to(pattern: str, handler: Any, method: str, scope: TestScope) -> Route:
    """Each parameter gets the first value that the pattern accepts."""
    template, names = module("django.utils.regex_helper").normalize(pattern)[0]
    options = itertools.product(*([scope.filled(name), *PARAMETERS] for name in names))
    paths = [template % dict(zip(names, values, strict=True)) for values in itertools.islice(options, 300)]
    path = next((path for path in paths if re.match(pattern, path)), paths[0])
    declared = template % {name: f"<{name}>" for name in names}
    return Route([handler.__name__], method, f"/{path}", pattern=f"/{declared}", file=file_of(handler))


def samples(field: Any) -> list[Any]:
    """Values for a field of a form or a serializer."""
    kinds = [kind.__name__ for kind in type(field).__mro__]
    ordinary = next(
        (BY_FIELD[name] for kind in kinds for name in BY_FIELD if kind.endswith(f"{name}Field")), None
    )
    choices = [] if ordinary else [key for key in dict(getattr(field, "choices", ())) if key]
    limits = [
        value for name in ("min_value", "max_value") if (value := getattr(field, name, None)) is not None
    ]
    return [
        value if type(value) in (int, bool) else str(value)
        for value in (*(ordinary or choices[:4] or ["a"]), *limits, "")
    ]
