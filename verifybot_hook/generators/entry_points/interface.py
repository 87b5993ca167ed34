"""Names routes and commands for people, and says how two listings of them differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...records import InterfaceChange
from ...worker.protocol import Route
from .applications import Application


def changes_between(
    application: Application, old: Sequence[Route], new: Sequence[Route]
) -> Iterator[InterfaceChange]:
    kind = "command" if any(route.method == "invoke" for route in (*old, *new)) else "route"
    yield from _compared(kind, _ways(application, old), _ways(application, new))
    # The options of a route that comes or goes would say nothing more.
    lasting = {(route.method, route.pattern) for route in old} & {
        (route.method, route.pattern) for route in new
    }
    before, now = (
        _options(application, [route for route in routes if (route.method, route.pattern) in lasting])
        for routes in (old, new)
    )
    yield from _compared("option", before, now)


def _compared(kind: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[InterfaceChange]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield InterfaceChange(kind=kind, name=name, before=old.get(name), now=new.get(name))


def _ways(application: Application, routes: Sequence[Route]) -> dict[str, str]:
    """Each command, and each URL with its methods."""
    methods = defaultdict(list)
    for route in routes:
        if not (route.is_for_staff and route.query):  # That is an admin's list again, with a search.
            methods[_place(application, route)].append(route.method.upper())
    # Django does not say which methods a view function takes, so both are listed for it.
    unknown = [["INVOKE"], *([["GET", "POST"]] if application.is_django else [])]
    return {
        place: "" if names in unknown else ", ".join(sorted(set(names))) for place, names in methods.items()
    }


def _options(application: Application, routes: Sequence[Route]) -> dict[str, str]:
    found: dict[str, str] = {}
    for route in routes:
        method = "" if route.method == "invoke" else f"{route.method.upper()} "
        found |= {f"{application.name} {name}": "optional" for name in route.leading}
        for name in (*route.query, *route.body):
            need = "required" if name in route.required else "optional"
            found[f"{method}{_place(application, route)} {name}"] = need
    return found


def _place(application: Application, route: Route) -> str:
    return f"{application.name} {route.pattern}".strip() if route.method == "invoke" else route.pattern
