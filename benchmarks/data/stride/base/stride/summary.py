from dataclasses import dataclass
from datetime import date, timedelta

from .models import Activity


@dataclass
class Period:
    start: date
    count: int = 0
    distance_m: float = 0
    duration_s: int = 0
    elevation_m: float = 0

    def add(self, activity: Activity):
        self.count += 1
        self.distance_m += activity.distance_m
        self.duration_s += activity.duration_s
        self.elevation_m += activity.elevation_m


def week_start(day: date) -> date:
    return day - timedelta(days=day.weekday())


def weekly(activities) -> list[Period]:
    """Totals per week, oldest first. Weeks off are included as zeros."""
    weeks = {}
    for a in activities:
        monday = week_start(a.day)
        weeks.setdefault(monday, Period(monday)).add(a)
    if not weeks:
        return []

    result = []
    monday, last = min(weeks), max(weeks)
    while monday <= last:
        result.append(weeks.get(monday, Period(monday)))
        monday += timedelta(weeks=1)
    return result


def monthly(activities) -> list[Period]:
    months = {}
    for a in activities:
        first = a.day.replace(day=1)
        months.setdefault(first, Period(first)).add(a)
    return [months[first] for first in sorted(months)]
