"""Personal records, from whole activities (I don't have splits)."""

from dataclasses import dataclass

from .models import Activity, Sport

DISTANCES = {
    Sport.RUN: {"5k": 5000, "10k": 10000, "half": 21097.5, "marathon": 42195},
    Sport.RIDE: {"40k": 40000, "100k": 100000},
}

# GPS never agrees with the course, so allow a bit either way
SHORT = 0.99
LONG = 1.05


@dataclass
class Record:
    label: str
    distance_m: float
    time_s: int
    activity: Activity


def counts_for(activity, target_m):
    return target_m * SHORT <= activity.distance_m <= target_m * LONG


def scaled_time(activity, target_m) -> int:
    return round(activity.duration_s * target_m / activity.distance_m)


def best_times(activities: list[Activity], sport: Sport) -> list[Record]:
    records = []
    for label, target in DISTANCES[sport].items():
        tries = [a for a in activities if a.sport == sport and counts_for(a, target)]
        if tries:
            best = min(tries, key=lambda a: scaled_time(a, target))
            records.append(Record(label, target, scaled_time(best, target), best))
    return records


def longest(activities, sport) -> Activity | None:
    same_sport = (a for a in activities if a.sport == sport)
    return max(same_sport, key=lambda a: a.distance_m, default=None)
