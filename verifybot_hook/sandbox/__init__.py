"""Finds the project's interpreter, and starts, confines, watches and ends workers."""

from .interpreter import LOCAL_NAMES, Interpreter, find_interpreter, is_environment
from .scratch import Sandbox
from .worker import Worker, WorkerDied, WorkerError

__all__ = [
    "LOCAL_NAMES",
    "Interpreter",
    "Sandbox",
    "Worker",
    "WorkerDied",
    "WorkerError",
    "find_interpreter",
    "is_environment",
]
