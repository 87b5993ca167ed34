"""Groups the functions that were not run by cause, so that a report says each cause once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from ..records import FunctionReport

BUDGET_ADVICE = "raise --budget"
OUT_OF_TIME = "the time ran out"
UNSETTLED = "before that was settled"
# What differs between functions that have the same cause and the same cure.
PARTICULARS = (
    (r"\blines? \d+(, \d+)*(, \.\.\.)?(?=;)", "a changed line"),
    (r"^(importing \S+|loading \S+|in \S+ it) needs ", "it needs "),
)


def without_budget_advice(text: str) -> str:
    text = text.replace(f"; {BUDGET_ADVICE}, or ", "; ")
    return re.sub(f"; (run again to go on, or )?{BUDGET_ADVICE}", "", text)


def reason_of(function: FunctionReport) -> str:
    return without_budget_advice(function.reason or "no reason was given")


def by_cause(
    functions: Iterable[FunctionReport], is_general: bool = False
) -> list[tuple[str, list[FunctionReport]]]:
    """A failure that was not settled comes first, and then the causes with the most functions.

    A cause keeps the particulars that its functions share, unless it `is_general`.
    """
    groups = defaultdict(list)
    for function in functions:
        groups[_cause(function)].append(function)
    ordered = sorted(groups.items(), key=lambda group: (UNSETTLED not in group[0], -len(group[1])))
    return [(cause if is_general else _shared_reason(group) or cause, group) for cause, group in ordered]


def _shared_reason(functions: list[FunctionReport]) -> str | None:
    reasons = set(map(reason_of, functions))
    return reasons.pop() if len(reasons) == 1 else None


def _cause(function: FunctionReport) -> str:
    reason = reason_of(function)
    if (function.reason or "").endswith(BUDGET_ADVICE) and UNSETTLED not in reason:
        return OUT_OF_TIME
    for pattern, general in PARTICULARS:
        reason = re.sub(pattern, general, reason)
    return reason
