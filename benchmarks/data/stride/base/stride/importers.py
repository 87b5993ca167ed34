"""Read activities from CSV and JSON files."""

import csv
import json
from datetime import datetime
from pathlib import Path

from .models import Activity, Sport
from .units import parse_distance, parse_duration

REQUIRED_COLUMNS = {"date", "sport", "distance", "time"}

SPORT_NAMES = {
    "run": Sport.RUN,
    "running": Sport.RUN,
    "trail run": Sport.RUN,
    "ride": Sport.RIDE,
    "bike": Sport.RIDE,
    "cycling": Sport.RIDE,
}


class BadFile(Exception):
    pass


def parse_sport(text):
    try:
        return SPORT_NAMES[text.strip().lower()]
    except KeyError:
        raise ValueError(f"unknown sport {text!r}") from None


def row_to_activity(row: dict) -> Activity:
    return Activity(
        start=datetime.fromisoformat(row["date"].strip()),
        sport=parse_sport(row["sport"]),
        distance_m=parse_distance(row["distance"]),
        duration_s=parse_duration(row["time"]),
        name=row.get("name", "").strip(),
        elevation_m=row.get("elevation") or 0,
        avg_hr=row.get("hr") or None,
        gear=row.get("gear", "").strip() or None,
    )


def read_csv(path: Path) -> list[Activity]:
    activities = []
    with open(path, newline="", encoding="utf-8-sig") as f:
        reader = csv.DictReader(f, restval="")
        missing = REQUIRED_COLUMNS - set(reader.fieldnames or [])
        if missing:
            raise BadFile(f"{path.name}: missing columns: {', '.join(sorted(missing))}")
        for row in reader:
            try:
                activities.append(row_to_activity(row))
            except ValueError as e:
                raise BadFile(f"{path.name}, line {reader.line_num}: {e}") from e
    return activities


def read_json(path: Path) -> list[Activity]:
    try:
        items = json.loads(path.read_text(encoding="utf-8"))
        if not isinstance(items, list):
            raise BadFile(f"{path.name}: expected a list of activities")
        return [Activity.model_validate(item) for item in items]
    except ValueError as e:
        raise BadFile(f"{path.name}: {e}") from e


def read_file(path: Path) -> list[Activity]:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return read_csv(path)
    if suffix == ".json":
        return read_json(path)
    raise BadFile(f"{path.name}: only .csv and .json files can be imported")
