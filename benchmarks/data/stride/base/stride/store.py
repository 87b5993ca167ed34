import os
import sqlite3
from datetime import date, timedelta
from pathlib import Path

from .models import Activity, Gear, Sport

SCHEMA = """
CREATE TABLE IF NOT EXISTS activities (
    id INTEGER PRIMARY KEY,
    start TEXT NOT NULL,
    sport TEXT NOT NULL,
    distance_m REAL NOT NULL,
    duration_s INTEGER NOT NULL,
    name TEXT NOT NULL,
    elevation_m REAL NOT NULL,
    avg_hr INTEGER,
    gear TEXT,
    UNIQUE (start, sport)
);
CREATE TABLE IF NOT EXISTS gear (
    name TEXT PRIMARY KEY,
    sport TEXT NOT NULL,
    initial_m REAL NOT NULL,
    limit_m REAL,
    retired INTEGER NOT NULL
);
"""

INSERT_ACTIVITY = """
INSERT OR IGNORE INTO activities
    (start, sport, distance_m, duration_s, name, elevation_m, avg_hr, gear)
VALUES
    (:start, :sport, :distance_m, :duration_s, :name, :elevation_m, :avg_hr, :gear)
"""


def default_path() -> Path:
    return Path(os.environ.get("STRIDE_DB") or Path.home() / ".stride.db")


class Store:
    def __init__(self, path):
        # fastapi may open and use the connection on different threads
        self.conn = sqlite3.connect(path, check_same_thread=False)
        self.conn.row_factory = sqlite3.Row
        self.conn.executescript(SCHEMA)

    def close(self):
        self.conn.close()

    def add(self, activity: Activity) -> int | None:
        """Returns the new id, or None if the activity was already there."""
        with self.conn:
            cur = self.conn.execute(INSERT_ACTIVITY, activity.model_dump(mode="json"))
        return cur.lastrowid if cur.rowcount else None

    def add_many(self, activities) -> int:
        """Returns how many were new."""
        return sum(self.add(a) is not None for a in activities)

    def get(self, activity_id: int) -> Activity | None:
        row = self.conn.execute(
            "SELECT * FROM activities WHERE id = ?", (activity_id,)
        ).fetchone()
        return Activity(**row) if row else None

    def delete(self, activity_id: int) -> bool:
        with self.conn:
            cur = self.conn.execute("DELETE FROM activities WHERE id = ?", (activity_id,))
        return cur.rowcount > 0

    def activities(
        self,
        sport: Sport | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[Activity]:
        """Oldest first. Both dates are inclusive."""
        sql = "SELECT * FROM activities WHERE 1"
        params = []
        if sport:
            sql += " AND sport = ?"
            params.append(sport.value)
        if since:
            sql += " AND start >= ?"
            params.append(since.isoformat())
        if until:
            sql += " AND start < ?"
            params.append((until + timedelta(days=1)).isoformat())
        rows = self.conn.execute(sql + " ORDER BY start", params)
        return [Activity(**row) for row in rows]

    def add_gear(self, gear: Gear):
        try:
            with self.conn:
                self.conn.execute(
                    "INSERT INTO gear VALUES (:name, :sport, :initial_m, :limit_m, :retired)",
                    gear.model_dump(mode="json"),
                )
        except sqlite3.IntegrityError:
            raise ValueError(f"there is already gear called {gear.name!r}") from None

    def gear(self) -> list[Gear]:
        return [Gear(**row) for row in self.conn.execute("SELECT * FROM gear ORDER BY name")]

    def retire_gear(self, name: str) -> bool:
        with self.conn:
            cur = self.conn.execute("UPDATE gear SET retired = 1 WHERE name = ?", (name,))
        return cur.rowcount > 0
