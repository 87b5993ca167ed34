#!/usr/bin/env python3
"""`verifybot` with some of its generators, properties or variations turned off.

Give `without.py PART,PART` to score.py or real.py as --command. With no arguments it lists the parts.
"""

import sys
from functools import partial
from unittest import mock

from verifybot_hook import cli, generators
from verifybot_hook.evidence import Evidence
from verifybot_hook.generators.recipes import search
from verifybot_hook.inputs import variations

# For each generator, the attribute to replace and what takes its place.
GENERATORS = {
    "leads": ("leads.find", lambda *_: []),
    "entry_points": ("generators.entry_points.check.FINDERS", ()),
    "variations": ("generators.variations.VariationCheck.has_work", False),
    "comparisons": ("generators.variations.choosing.to_compare", lambda *_: []),
    "recipes": ("schedule.searching.Searching.priority", lambda _: None),
    "recordings": ("generators.recipes.recordings.Recordings.make", lambda *_: {}),
    "hypothesis": ("generators.hypothesis.project_tests.check", lambda *_: Evidence()),
    "growth": ("generators.recipes.growth.Growth.slower", lambda _: None),
    "moments": ("generators.recipes.search.pinned", lambda _: []),
    "walks": ("generators.recipes.walks.Walks.add", lambda *_: None),
}


def leave_out(module, table, function):
    setattr(module, table, tuple(other for other in getattr(module, table) if other is not function))


def switches():
    """For each part, a function that turns it off."""
    for name, (address, replacement) in GENERATORS.items():
        yield name, mock.patch(f"verifybot_hook.{address}", replacement).start
    for title, function in generators.GENERATORS.items():
        yield function.__name__, partial(generators.GENERATORS.pop, title)
    for function in search.PROPERTIES:
        yield function.__module__.rpartition(".")[2], partial(leave_out, search, "PROPERTIES", function)
    for function in variations.VARIATIONS:
        yield function.__name__, partial(leave_out, variations, "VARIATIONS", function)


if __name__ == "__main__":
    known = dict(switches())
    parts = sys.argv.pop(1).split(",") if sys.argv[1:] else []
    if not parts or not known.keys() >= set(parts):
        sys.exit(f"Name some of these parts: {', '.join(known)}")
    for part in parts:
        known[part]()
    sys.exit(cli.main())
