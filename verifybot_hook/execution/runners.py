"""Reads how a project runs its tests, and what starts its framework, from its own configuration."""

from __future__ import annotations

import configparser
import functools
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, normpath

from ..changes import Tree
from ..changes.layout import Layout
from ..interpreters import Interpreter
from ..worker.protocol import Runner, RunnerKind

# In pytest's order of precedence, each with the section that makes it pytest's.
CONFIGURATIONS = {
    "pytest.toml": "pytest", ".pytest.toml": "pytest", "pytest.ini": "pytest", ".pytest.ini": "pytest",
    "pyproject.toml": "tool", "tox.ini": "pytest", "setup.cfg": "tool:pytest",
}  # fmt: skip
TEST_FILES = ("test*.py", "*_test.py")
NO_RECURSION = (
    "*.egg",
    ".*",
    "_darcs",
    "build",
    "CVS",
    "dist",
    "node_modules",
    "venv",
    "{arch}",
)  # As in pytest.
# unittest and Django have no configuration, so another pattern can only be in the command that runs them.
COMMAND_FILES = re.compile(r"pyproject\.toml|tox\.ini|setup\.cfg|Makefile|\.github/workflows/[^/]+")
PATTERN_IN_COMMAND = re.compile(
    r"""(?:unittest|(?:manage\.py|django) test)\b.* (?:-p|--pattern)[ =]\\?["']?([\w*?.-]+\.py)"""
)
SETTINGS_IN_SCRIPT = re.compile(r"""DJANGO_SETTINGS_MODULE["']\]?\s*[,=]\s*["']([\w.]+)""")


@dataclass(frozen=True)
class Suite:
    """Test files that one runner runs."""

    kind: RunnerKind
    folder: str
    options: tuple[str, ...] = ()
    import_roots: tuple[str, ...] = ()
    serialized_rollback: bool = False

    @property
    def runner(self) -> Runner:
        return Runner(self.kind, self.folder, self.options, self.serialized_rollback)


class Runners:
    def __init__(self, tree: Tree, interpreter: Interpreter, variables: Mapping[str, str]) -> None:
        self._tree, self._interpreter = tree, interpreter
        self._given_settings = {**os.environ, **variables}.get("DJANGO_SETTINGS_MODULE")
        self._configuration = functools.cache(self._read_configuration)
        self._suite_in = functools.cache(self._find_suite)
        self._layout = Layout(tree)

    @functools.cached_property
    def test_files(self) -> dict[str, Suite]:
        sources = (path for path in self._tree.paths if path.endswith(".py"))
        return {path: self.suite_of(path) for path in sources if self._is_collected(path)}

    def suite_of(self, path: str) -> Suite:
        """Each project of a monorepo gets a runner of its own, which imports that project first."""
        suite = self._suite_in(dirname(path))
        roots = dict.fromkeys([*suite.import_roots, *self._layout.own_roots(dirname(path))])
        return replace(suite, import_roots=tuple(roots))

    def no_runner(self, path: str) -> Suite:
        """For scripts about this source file, which need only its imports."""
        return Suite(RunnerKind.UNITTEST, "", (), tuple(self.import_roots(path)))

    def has_test_name(self, path: str) -> bool:
        """Also true in a folder that the runner leaves out unless it is told to start there."""
        return _matches(path, self._configuration(dirname(path))[1].get("python_files") or self._patterns)

    def _is_collected(self, path: str) -> bool:
        if not self.has_test_name(path):
            return False
        folder, options = self._configuration(dirname(path))
        listed = (_within(folder, place) for place in options.get("testpaths", ()))
        starts = [
            place
            for place in listed
            if not place or place in self._tree.tracked or self._tree.has_folder(place) or "*" in place
        ]
        steps = list(_upwards(path))
        depths = (
            depth
            for depth, step in enumerate(steps)
            if any(fnmatchcase(step, start) for start in starts or [folder])
        )
        if (depth := next(depths, None)) is None:
            return False
        if self.suite_of(path).kind is not RunnerKind.PYTEST:
            return True
        # pytest leaves out nothing that it is told to start from.
        below, pruned = steps[:depth], options.get("norecursedirs", NO_RECURSION)
        ignored = [_within(folder, pattern) for pattern in _ignored(options.get("addopts", []))]
        return not (
            any(_matches(step, pruned) for step in below[1:])
            or any(fnmatchcase(step, pattern) for step in below for pattern in ignored)
        )

    @functools.cached_property
    def _patterns(self) -> list[str]:
        """Of the names of test files, where pytest's configuration gives none."""
        if any(_matches(path, TEST_FILES) for path in self._tree.paths):
            return list(TEST_FILES)  # Another pattern is for a suite that is kept apart.
        texts = map(self._text, filter(COMMAND_FILES.fullmatch, self._tree.paths))
        given = {pattern for text in texts for pattern in PATTERN_IN_COMMAND.findall(text)}
        # A pattern such as `*.py` relies on the folder that its command starts in.
        return [*TEST_FILES, *sorted(pattern for pattern in given if "test" in pattern.lower())]

    @functools.cached_property
    def _serialized_rollback(self) -> bool:
        return self._interpreter.has("django") and bool(
            self._tree.mentioning(["serialized_rollback", "django_db_serialized_rollback"], (".py",))
        )

    def _find_suite(self, folder: str) -> Suite:
        home, options = self._configuration(folder)
        manage, has_pytest = self._manage_py(folder), self._interpreter.has("pytest")
        more = [] if "python_files" in options else ["-o", f"python_files={' '.join(self._patterns)}"]
        conftests = self._conftests(folder)
        if manage is not None and not (has_pytest and self._pytest_starts_django(folder)):
            settings = self._django_settings(folder)
            if not (conftests and settings and self._interpreter.has("pytest_django")):
                return Suite(RunnerKind.DJANGO, manage, (), (manage,), self._serialized_rollback)
            more.append(f"--ds={settings}")
        if not has_pytest:
            return Suite(RunnerKind.UNITTEST, home, (), self._python_path(folder))
        if "required_plugins" in options:
            more += ["-o", "required_plugins="]
        return Suite(
            RunnerKind.PYTEST, home, tuple(more), self._python_path(folder), self._serialized_rollback
        )

    def _python_path(self, folder: str) -> tuple[str, ...]:
        home, options = self._configuration(folder)
        paths = (_within(home, path) for path in options.get("pythonpath", ()))
        return tuple(path for path in paths if not path.startswith(("..", "/")))

    def _pytest_starts_django(self, folder: str) -> bool:
        told = self._settings_for_pytest(folder) or self._given_settings
        in_conftest = any(
            re.search(r"django\.setup\(|settings\.configure\(|DJANGO_SETTINGS", self._text(each))
            for each in self._conftests(folder)
        )
        return in_conftest or (bool(told) and self._interpreter.has("pytest_django"))

    def _settings_for_pytest(self, folder: str) -> str | None:
        options = self._configuration(folder)[1]
        flag = re.search(
            r"--ds[= ](\S+)|DJANGO_SETTINGS_MODULE=(\S+)",
            " ".join([*options.get("addopts", ()), *options.get("env", ())]),
        )
        return (flag[1] or flag[2]) if flag else next(iter(options.get("django_settings_module", ())), None)

    def _django_settings(self, folder: str) -> str | None:
        manage = self._manage_py(folder)
        found = (
            SETTINGS_IN_SCRIPT.search(self._text(join(manage, "manage.py"))) if manage is not None else None
        )
        return self._given_settings or self._settings_for_pytest(folder) or (found[1] if found else None)

    def _manage_py(self, folder: str) -> str | None:
        """The folder of the nearest one above, or else of the project's only one."""
        homes = self._django_homes
        above = next((each for each in _upwards(folder) if each in homes), None)
        is_example = bool(homes) and re.search("example|demo|docs|template|sandbox", homes[0])
        return homes[0] if above is None and len(homes) == 1 and not is_example else above

    @functools.cached_property
    def _django_homes(self) -> list[str]:
        scripts = [path for path in self._tree.paths if basename(path) == "manage.py"]
        return [dirname(path) for path in scripts if "execute_from_command_line" in self._text(path)]

    def _conftests(self, folder: str) -> list[str]:
        paths = (
            join(each, name) for each in _upwards(folder) for name in ("conftest.py", "tests/conftest.py")
        )
        return [path for path in paths if path in self._tree.tracked]

    def import_roots(self, path: str) -> list[str]:
        """The folders that the project's own configuration puts on `sys.path`."""
        manage = self._manage_py(dirname(path))
        return [*self._python_path(dirname(path)), *([] if manage is None else [manage])]

    def startup(self, path: str) -> str:
        """Source that starts the framework which a module needs, if any."""
        if not self._interpreter.has("django"):
            return ""
        if settings := self._django_settings(dirname(path)):
            return (
                "import os\n\nimport django\n\n"
                f"os.environ.setdefault('DJANGO_SETTINGS_MODULE', {settings!r})\ndjango.setup()\n"
            )
        for conftest in self._conftests(dirname(path)) if self._interpreter.has("pytest") else ():
            if "settings.configure(" in self._text(conftest):
                return (
                    "import pytest\nfrom django.conf import settings\n\nif not settings.configured:\n"
                    f"    pytest.main(['--markers', '-pno:cacheprovider', '-oaddopts=', {conftest!r}])\n"
                )
        return ""

    def _text(self, path: str) -> str:
        return self._tree.text(path) or ""

    def _read_configuration(self, folder: str) -> tuple[str, Mapping[str, list[str]]]:
        """pytest's root folder for files in this one, and its options, each as a list."""
        for name, section in CONFIGURATIONS.items():
            if (path := join(folder, name)) in self._tree.tracked:
                options = _options(name, section, self._text(path).removeprefix("\ufeff"))
                if options is not None:
                    return folder, {key.lower(): _words(value) for key, value in options.items()}
        above = self._configuration(dirname(folder)) if folder else ("", {})
        # With no options anywhere, pytest's root is the nearest project, and that is where people run it.
        is_project = any(join(folder, name) in self._tree.tracked for name in ("pyproject.toml", "setup.py"))
        return (folder, {}) if is_project and not above[1] else above


def _options(name: str, section: str, text: str) -> Mapping[str, object] | None:
    """None if the file is not pytest's. One that cannot be read is left for pytest to complain of."""
    try:
        if name.endswith(".toml"):
            table = tomllib.loads(text).get(section, {})
            found = table.get("pytest") if name == "pyproject.toml" else table
            return found.get("ini_options", found) if isinstance(found, dict) else None
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError):
        return None
    return dict(parser[section]) if parser.has_section(section) else {} if "pytest" in name else None


def _words(value: object) -> list[str]:
    try:
        return list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))
    except ValueError:
        return str(value).split()


def _matches(path: str, patterns: Iterable[str]) -> bool:
    """As pytest matches `python_files` and `norecursedirs`."""
    return any(
        fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(basename(path), pattern)
        for pattern in patterns
    )


def _ignored(addopts: Sequence[str]) -> Iterator[str]:
    for word, following in zip(addopts, [*addopts[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in ("--ignore", "--ignore-glob"):
            yield value or following


def _within(folder: str, path: str) -> str:
    joined = normpath(join(folder, path))
    return "" if joined == "." else joined


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = dirname(folder)
    yield ""
