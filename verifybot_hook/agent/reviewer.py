"""A second opinion on a model's counterexample, from a conversation that can only read."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

from ..checks.given.given_tests import Counterexample
from ..evidence import Target
from . import prompts
from .analysis import Analysis, difference
from .client import Client, Unavailable
from .loop import Conversation
from .reading import Reader, readable_text
from .text import as_data, clip, one_line

if TYPE_CHECKING:
    from ..changes import Change
    from ..execution import Pool

SECTION = "reviews"
EXCUSES = {
    "BUG": None,
    "DOMAIN": "the reviewer finds the input out of its domain",
    "INTENDED": "the reviewer finds this intended",
    "MINOR": "the reviewer finds it minor",
    "UNSOUND": "the reviewer finds the property unsound",
}


def ask_verdict(
    conversation: Conversation, question: str, words: str, deadline: float
) -> tuple[str, str] | None:
    """The word and the rest of the reply's last `VERDICT:` line. A reply without one is sent back once."""
    for text in (question, "End with the VERDICT line."):
        reply = conversation.ask(text, deadline)
        if reply is None:
            break
        if found := re.findall(rf"(?m)^[\W_]*(?i:VERDICT)[\W_]+({words})\b[*_`]*(.*)", reply):
            return found[-1][0], one_line(found[-1][1].lstrip(" :-\u2013\u2014").rstrip("`* "))
    return None


def review(
    pool: Pool,
    client: Client | None,
    target: Target,
    example: Counterexample,
    deadline: float,
    *,
    held_before: bool,
) -> str | None:
    """Why the counterexample must not block, or None if it stands. Raises Unavailable.

    The answer is stored, so committing the same thing again cannot get a luckier one.
    """
    question = _question(pool.change, target, example, held_before)
    key = hashlib.sha256(ascii((prompts.REVIEWER, pool.config.verify_model, question)).encode()).hexdigest()
    match pool.store.get(SECTION, key):
        case {"version": 1, "excuse": str() | None as remembered}:
            return remembered
    if client is None:
        raise Unavailable("no model is in use")
    conversation = Conversation(
        client,
        phase="review",
        subject=target.new.qualname,
        instructions=prompts.REVIEWER,
        tools=Reader(lambda: pool.change.new).tools,
    )
    verdict = ask_verdict(conversation, question, "|".join(EXCUSES), deadline)
    if verdict is None:
        return "the reviewer gave no verdict"
    word, reason = verdict
    excuse = EXCUSES[word] and ": ".join(filter(None, (EXCUSES[word], reason)))
    pool.store.put(SECTION, key, {"version": 1, "excuse": excuse})
    return excuse


def _question(change: Change, target: Target, example: Counterexample, held_before: bool) -> str:
    analysis = Analysis(change, target)
    outcome = [str(example), f"last call: {example.call}", f"now: {example.now}" * bool(example.now)]
    outcome.append(f"before this change: {example.before}" * bool(example.before))
    parts = [
        f"Function `{target.new.qualname}` in {target.new.path}.",
        "Its previous version passed this test." * held_before,
        analysis.setting(),
        analysis.source(),
        as_data("description of the change", clip(change.description, 800)),
        as_data("other edits in the change", clip(_other_edits(change, target), 1500)),
        as_data("test, whose docstring quotes the project", clip(example.reproduce, 2000)),
        as_data("outcome", "\n".join(filter(None, outcome))),
    ]
    return "\n".join(filter(None, parts))


def _other_edits(change: Change, target: Target) -> str:
    """The edits outside the function, those in files that name it first."""
    edits = []
    for path in change.changed_paths[:30] if change.old else ():
        old, new = ((tree and readable_text(tree, path)) or "" for tree in (change.old, change.new))
        if path == target.new.path:
            old = old.replace(target.old.source, "") if target.old else old
            new = new.replace(target.new.source, "")
        edit = difference(old, new) if len(old) + len(new) < 200_000 else ""
        if re.search(r"(?m)^[+-].*\S", edit):
            edits.append((target.new.name not in new, f"{path}\n{clip(edit, 700)}"))
    return "\n".join(edit for _, edit in sorted(edits))
