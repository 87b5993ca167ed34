"""Opening hours and free times. Nothing here touches the database."""

from datetime import datetime, time, timedelta

from django.utils import timezone

STEP = timedelta(minutes=30)
DURATIONS = {
    "checkup": timedelta(minutes=30),
    "vaccination": timedelta(minutes=30),
    "dental": timedelta(minutes=90),
}
WEEKDAY_HOURS = (time(9), time(17))
SATURDAY_HOURS = (time(9), time(12))


def opening_hours(day):
    """When the clinic opens and closes on a day, or None if it stays shut."""
    if day.weekday() == 6:
        return None
    opens, closes = SATURDAY_HOURS if day.weekday() == 5 else WEEKDAY_HOURS
    return (
        timezone.make_aware(datetime.combine(day, opens)),
        timezone.make_aware(datetime.combine(day, closes)),
    )


def within_hours(start, end):
    hours = opening_hours(timezone.localdate(start))
    return hours is not None and hours[0] <= start and end <= hours[1]


def clashes(start, end, busy):
    """Whether a visit overlaps any of the (start, end) pairs in busy."""
    return any(start < busy_end and busy_start < end for busy_start, busy_end in busy)


def free_starts(day, duration, busy):
    hours = opening_hours(day)
    if hours is None:
        return []
    start, closes = hours
    found = []
    while start + duration <= closes:
        if not clashes(start, start + duration, busy):
            found.append(start)
        start += STEP
    return found
