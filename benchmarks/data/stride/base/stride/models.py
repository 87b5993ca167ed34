from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field, field_validator


class Sport(StrEnum):
    RUN = "run"
    RIDE = "ride"


class Activity(BaseModel):
    id: int | None = None
    start: datetime
    sport: Sport
    distance_m: float = Field(ge=0)  # 0 for the turbo trainer
    duration_s: int = Field(gt=0)
    name: str = ""
    elevation_m: float = 0
    avg_hr: int | None = None
    gear: str | None = None

    @field_validator("start")
    @classmethod
    def wall_clock(cls, value: datetime):
        # I only care what the clock said where I was
        return value.replace(tzinfo=None, microsecond=0)

    @property
    def day(self):
        return self.start.date()


class Gear(BaseModel):
    name: str
    sport: Sport
    initial_m: float = 0  # distance it had before I started logging
    limit_m: float | None = None
    retired: bool = False
