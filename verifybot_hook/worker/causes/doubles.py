"""Knows the errors that come from a test's stub or fake, when it is used as the test never used it."""

from __future__ import annotations

import os
import traceback
from types import SimpleNamespace

from ..imports.loading import from_project, from_tests, in_project, is_test_file, project_modules
from .slips import WRONG_CALL

MOCK = os.path.join("unittest", "mock.py")


def is_caused_by_a_double(error: BaseException, raised: bool) -> bool:
    """`raised` says whether a `raise` or `assert` statement began it."""
    frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not any(in_project(code.co_filename) and not is_test_file(code.co_filename) for code in frames):
        return False
    if is_test_file(frames[-1].co_filename):
        # A double that raises on purpose imitates the real thing, so the project has to cope with it.
        return not raised or isinstance(error, AssertionError)
    if isinstance(error, StopIteration | StopAsyncIteration):
        return frames[-1].co_filename.endswith(MOCK)  # Its `side_effect` has no answer left.
    if type(error) is TypeError and (wrong_call := WRONG_CALL.search(str(error))):
        # The callee has no frame. The message begins with its qualified name.
        outermost = str(error)[: wrong_call.start()].partition(".")[0]
        running = {code.co_name for code in frames if is_test_file(code.co_filename)}
        return outermost in {"<lambda>", *running} or any(
            from_tests(names.get(outermost)) for names in project_modules(of_tests=True).values()
        )
    if type(error) is AttributeError:
        return _is_a_fake(error.obj if isinstance(error.obj, type) else type(error.obj))
    return False


def _is_a_fake(kind: type) -> bool:
    """A test's subclass of one of the project's classes lacks nothing that the real class has."""
    if kind is SimpleNamespace:
        tests = project_modules(of_tests=True).values()
        return any(kind.__name__ in names or "types" in names for names in tests)
    real_bases = [base for base in kind.__mro__ if from_project(base) and not from_tests(base)]
    return from_tests(kind) and not real_bases
