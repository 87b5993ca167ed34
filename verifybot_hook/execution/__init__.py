"""Starts, confines, watches and ends the workers that run the project's code."""

from .pool import Pool, Side, Unloadable, place_of
from .sandbox import Sandbox
from .sessions import Session
from .worker import Death, Worker, WorkerDied, WorkerError

__all__ = [
    "Death",
    "Pool",
    "Sandbox",
    "Session",
    "Side",
    "Unloadable",
    "Worker",
    "WorkerDied",
    "WorkerError",
    "place_of",
]
