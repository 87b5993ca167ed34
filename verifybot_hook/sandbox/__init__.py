"""Finds the project's interpreter, and starts, confines, watches and ends workers."""

from .interpreter import Interpreter, find_interpreter
from .scratch import Sandbox
from .worker import Worker, WorkerDied, WorkerError

__all__ = ["Interpreter", "Sandbox", "Worker", "WorkerDied", "WorkerError", "find_interpreter"]
