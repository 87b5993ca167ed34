"""Tries the inputs next to one that newly crashes, to see whether it was ever meant to work."""

from __future__ import annotations

import re

from ...evidence import Fact
from ...inputs.catalog import Catalog
from ...inputs.recipe import Node, steps
from ...inputs.trust import Departure, departures, trust_in
from ...properties.base import Trial
from ...properties.differences import changed_result
from ...worker.protocol import Fault
from .search import Search


def fact_about(search: Search, trial: Trial, fault: Fault) -> Fact | None:
    catalog, set_up = search.subject.catalog, trial.recipe.children[:-1]
    if set_up and not all(each.old and each.old.returned for each in search.pair.run([steps(*set_up)])):
        return Fact.OLD_STOPPED_EARLIER

    nearby = [
        each for each in search.corpus.mutator.neighbours(trial.recipe, 250) if _keeps_types(each, catalog)
    ]
    trials = [(each, each.old) for each in search.pair.run(nearby[:140]) if each.old and each.old.entered]
    elsewhere = any(trust_in(each, catalog) for each in search.statistics.old_crashes[str(fault)])
    if elsewhere or any(str(old.fault) == str(fault) for _, old in trials):
        return Fact.OLD_FAILS_NEARBY

    known = [*(each for each, _ in trials), *(each.trial for each in search.failing)]
    with_zero = [each for each in known if each.new.returned and re.search(r"\b0\b", each.recipe.source)]
    by_zero = "ZeroDivisionError" in fault.bases or "DivisionUndefined" in fault.message
    if by_zero and any(changed_result(each, search.subject) for each in with_zero):
        return Fact.ZERO_CHANGED

    odd = _unverified_values(trial.recipe, catalog)
    olds = [old for each, old in trials if odd and _unverified_values(each.recipe, catalog) == odd]
    if len(olds) >= 3 and sum(not old.returned for old in olds) * 2 >= len(olds):
        return Fact.OLD_REJECTS_VALUE
    return None


def _keeps_types(recipe: Node, catalog: Catalog) -> bool:
    return all(far <= Departure.SAME_TYPE for _, far in departures(recipe, catalog))


def _unverified_values(recipe: Node, catalog: Catalog) -> list[str]:
    """The values that no test has used and no annotation covers."""
    return [value.source for value, far in departures(recipe, catalog) if far]
