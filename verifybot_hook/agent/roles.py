"""What each phase may ask of the model, and how one commit's tokens are shared among them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Role:
    effort: str  # Reasoning comes out of the room, and takes most of the time.
    room: int  # Groq counts all of it when it admits a request.
    typical_reply: int = 700


ROLES = {
    "test": Role("low", 1500),
    "difference": Role("low", 1200),
    "review": Role("medium", 2000, 300),
    "fix": Role("medium", 3000),
}
SECONDS_TO_THINK = 5.0  # With less time than this left, every role thinks little.
# The model waits no longer than this for what the engine can tell it. Its rounds take minutes too.
SECONDS_FOR_THE_ENGINE = 60.0

# A commit gets a minute of the free tier's quota. Requests stop short of it, so that a review still fits.
COMMIT_TOKENS = 8000
DEEP_TOKENS = 40_000  # With time for further rounds. It leaves most of a day's quota to later commits.
FOR_A_REVIEW, FOR_AN_URGENT_REQUEST = 2100, 1200
