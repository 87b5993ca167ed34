"""Parsing and formatting. Everything else works in metres and seconds."""

import re
from enum import StrEnum

from .models import Sport

METRES = {"m": 1.0, "k": 1000.0, "km": 1000.0, "mi": 1609.344}


class Units(StrEnum):
    KM = "km"
    MI = "mi"


def parse_distance(text: str, default_unit: str = "km") -> float:
    """'10k', '3.1 mi', '800m' or a bare number -> metres."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]*)", text.strip().lower())
    if not match:
        raise ValueError(f"can't read distance {text!r}")
    number, unit = match.groups()
    unit = unit or default_unit
    if unit not in METRES:
        raise ValueError(f"unknown unit {unit!r}")
    return float(number) * METRES[unit]


def parse_duration(text: str) -> int:
    """'52:30' or '1:05:00' -> seconds."""
    parts = text.strip().split(":")
    if len(parts) not in (2, 3) or not all(p.isdigit() for p in parts):
        raise ValueError(f"can't read time {text!r}")
    seconds = 0
    for part in parts:
        seconds = seconds * 60 + int(part)
    return seconds


def format_duration(seconds: float) -> str:
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}:{minutes:02}:{secs:02}"
    return f"{minutes}:{secs:02}"


def format_distance(metres: float, units=Units.KM) -> str:
    return f"{metres / METRES[units]:.1f} {units}"


def format_pace(metres, seconds, units=Units.KM):
    if not metres:
        return "-"
    per_unit = seconds / (metres / METRES[units])
    return f"{format_duration(per_unit)}/{units}"


def format_speed(metres, seconds, units=Units.KM):
    if not metres:
        return "-"
    speed = metres / METRES[units] / (seconds / 3600)
    label = "mph" if units == Units.MI else "km/h"
    return f"{speed:.1f} {label}"


def format_effort(sport, metres, seconds, units=Units.KM):
    """Pace for runs, speed for rides."""
    if sport == Sport.RUN:
        return format_pace(metres, seconds, units)
    return format_speed(metres, seconds, units)
