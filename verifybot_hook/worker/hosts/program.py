"""Runs a command-line program in a temporary folder, which is also its home."""

import argparse
import contextlib
import importlib
import io
import os
import runpy
import shutil
import sys
import unittest
from typing import Any
from unittest import mock

from .offline import refuse_lasting_effects, temporary_folder, use_temporary_sqlite_files
from .sqlalchemy_rows import use_temporary_server_databases

PROGRAM = "module:function"  # With no function, the module is run as a script.
SAMPLE_FILES: list[str] = []
USAGE_ERROR = 2

refuse_lasting_effects(processes=True)
use_temporary_server_databases()
DATABASES = use_temporary_sqlite_files()
ROOT = os.getcwd()
sys.path[:] = map(os.path.abspath, sys.path)


class Result:
    exit_code = 0
    output = ""
    exception: Exception | None = None


class FoundParser(BaseException):
    pass


def start(arguments: list[str]) -> Any:
    module, _, function = PROGRAM.partition(":")
    with mock.patch("sys.argv", [module, *arguments]), mock.patch("sys.stdin", io.StringIO()):
        if function:
            return getattr(importlib.import_module(module), function)()
        runpy.run_module(module, run_name="__main__")
    return 0


class Program(unittest.TestCase):
    def setUp(self) -> None:
        folder = temporary_folder()
        for path in SAMPLE_FILES:
            with contextlib.suppress(OSError):
                shutil.copy(os.path.join(ROOT, path), folder)
        for name in os.listdir(DATABASES):
            os.remove(os.path.join(DATABASES, name))
        os.chdir(folder)
        self.addCleanup(os.chdir, ROOT)
        homes = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
        os.environ.update(dict.fromkeys(homes, folder))
        self.sample_files = os.listdir(folder)

    def invoke(self, args: list[str]) -> Result:
        result, output = Result(), io.TextIOWrapper(io.BytesIO(), "utf-8")
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(io.StringIO()) as errors:
            try:
                sys.exit(start(args))
            except SystemExit as ending:
                result.exit_code = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
            except Exception as error:
                result.exit_code, result.exception = 1, error
        output.seek(0)
        # The parser says there why it refused. Anything else there is a log, which is not compared.
        result.output = output.read() + (errors.getvalue() if result.exit_code == USAGE_ERROR else "")
        return result

    @property
    def parser(self) -> Any:
        """The argparse parser or the click command, caught as it begins to parse."""

        def stop(parser: Any, *_: object, **__: object) -> None:
            raise FoundParser(parser)

        with contextlib.ExitStack() as patches:
            patches.enter_context(mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop))
            for method in (
                "click.Command.main",
                "typer.core.TyperCommand.main",
                "typer.core.TyperGroup.main",
            ):
                with contextlib.suppress(ImportError):
                    patches.enter_context(mock.patch(method, stop))
            try:
                start(["--help"])
            except FoundParser as found:
                return found.args[0]
        return None

    def test_command(self) -> None:
        self.invoke(args=["--help"])


def start_up_errors() -> dict[str, str]:
    program = Program()
    program.setUp()
    error = program.invoke(["--help"]).exception
    program.doCleanups()
    if error:
        raise error
    return {}
