"""Names the route or the command through which a variation showed its symptom."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...changes import Change
from ...evidence import Target
from ...experiment.shrinking import position_of, statements_of
from ...worker.protocol import Route, StepKind
from .choosing import answers, ways_into
from .runner import VariationTrial


def way_in(
    change: Change, target: Target, trial: VariationTrial, step: str, routes: Sequence[Route]
) -> str | None:
    """None unless just one of the routes fits that step."""
    step = step or trial.case.act
    if trial.case.steps.get(step, StepKind.CALL) is StepKind.CALL:
        return None
    _, body = statements_of(trial.case)
    source = ast.unparse(body[position_of(step, body)])
    fitting = [
        route
        for route in routes
        if answers(route, trial.new.result.reach.entered) and _is_sent(route, source)
    ]
    places = [f"::{function.qualname}" for function in ways_into(change, target.new)]
    titles = {route.title for route in [route for route in fitting if answers(route, places)] or fitting}
    return titles.pop() if len(titles) == 1 else None


def _is_sent(route: Route, source: str) -> bool:
    if route.method == "invoke":
        return all(repr(word) in source for word in route.pattern.split())
    return f".{route.method}(" in source
