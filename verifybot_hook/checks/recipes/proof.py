"""What every proof needs: inputs that stay trusted, and a script that replays."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...evidence import Trust
from ...execution import Death
from ...execution.pool import Pool, Side
from ...inputs.recipe import Node
from ...inputs.trust import trust_in
from ...properties.base import Trial
from ...properties.differences import USES_SETS
from .circumstances import Circumstances
from .search import Search


class RecipeProof:
    def __init__(self, pool: Pool, search: Search) -> None:
        self.pool, self.search, self.circumstances = pool, search, Circumstances(pool.change, search)
        self.subject, self.pair, self.target = search.subject, search.pair, search.subject.target

    def run_trusted(self, recipes: Sequence[Node], least: Trust, most: int | None = None) -> list[Trial]:
        """Shrinking may turn a seen input into a valid one, but no further."""
        floor, catalog = min(least, Trust.VALID), self.subject.catalog
        trusts = [(recipe, trust_in(recipe, catalog)) for recipe in recipes]
        trusted = [recipe for recipe, trust in trusts if trust is not None and trust >= floor]
        return [] if self.pair.late else self.pair.run(trusted[:most])

    def replays(self, script: str, passes_before: bool, hangs: bool = False) -> bool:
        pool, target = self.pool, self.target
        sides: list[Side] = ["new", "old"] if passes_before else ["new"]
        sources = f"{target.new.source}\n{target.old.source if target.old else ''}"
        # Two texts in a set come out in the same order under every other hash seed.
        uses_sets = not hangs and USES_SETS.search(sources) and re.search("['\"]", script)
        # Each further seed costs a new interpreter, with all its imports.
        seeds = (
            range(1, 5)
            if uses_sets
            else [int(bool(USES_SETS.search(pool.change.new.text(target.new.path) or "")))]
        )
        for hash_seed in seeds:
            with pool.workers(target, sides, hash_seed):
                pass  # Both sides import at once.
            now = pool.replay(target, script, "new", hash_seed)
            if not (now.failed and now.entered) or now.timed_out or (hangs and now.death is not Death.EXITED):
                return False
            if passes_before and pool.replay(target, script, "old", hash_seed).failed:
                return False
        return True
