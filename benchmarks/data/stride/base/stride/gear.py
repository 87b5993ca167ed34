from dataclasses import dataclass

from .models import Gear
from .store import Store

WARN_AT = 0.9


@dataclass
class Usage:
    gear: Gear
    distance_m: float
    uses: int

    @property
    def status(self) -> str:
        if self.gear.retired:
            return "retired"
        if not self.gear.limit_m:
            return "ok"
        if self.distance_m >= self.gear.limit_m:
            return "worn out"
        if self.distance_m >= self.gear.limit_m * WARN_AT:
            return "replace soon"
        return "ok"


def mileage(store: Store, include_retired=False) -> list[Usage]:
    activities = store.activities()
    result = []
    for gear in store.gear():
        if gear.retired and not include_retired:
            continue
        used = [a for a in activities if a.gear == gear.name]
        total = gear.initial_m + sum(a.distance_m for a in used)
        result.append(Usage(gear, total, len(used)))
    return result
