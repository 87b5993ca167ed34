"""Finds what there is to start in a project. To add a framework, write a host and a function here."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename

from ... import syntax
from ...changes import is_test_path
from ...changes.layout import distance
from ...changes.packaging import PACKAGING, scripts_in
from ...evidence import Kind
from ...inputs.samples import sample_files
from ..tests import TestCheck
from ..variations.choosing import ways_into

NOT_THE_PRODUCT = re.compile(r"(?:^|/)(?:docs?|docs_src|examples?|samples?|demos?|benchmarks?)/")
PARSERS = ("argparse", "click", "typer")
LOG_IN_WORDS = ("flask_login", "login_required", "user_id")
MOST_OF_A_KIND = 3
# Each is searched for in a changed file's path.
ANY, TEMPLATES = ".", r"\.(?:html|txt|xml|jinja2?|j2)$|templatetags/"
SCHEMA, URLS = r"models|migrations/|versions/|settings", r"urls|routes|views"
DJANGO_SET_UP = rf"{SCHEMA}|admin|urls|apps\.py|forms|checks"


@dataclass(frozen=True)
class Inspection:
    function: str  # In the host.
    shown: str  # What it does, for people.
    concerns: str  # The paths whose change makes it due at once.
    is_certain: bool = True  # Otherwise what it finds is advice.
    kind: Kind = "entry-point"
    needs_own_process: bool = False


@dataclass(frozen=True)
class Application:
    name: str  # For people.
    modules: Sequence[str]  # In `worker/hosts`.
    path: str  # Its main file.
    inspections: Sequence[Inspection]
    test: str = ""  # The host's test that requests or commands take the place of.
    constants: Mapping[str, object] = field(default_factory=dict)
    has_rows: bool = False
    has_users: bool = False
    is_django: bool = False
    sample_files: Sequence[str] = ()  # The host copies them into its folder.


MIGRATIONS = (
    Inspection(
        "failing_migrations",
        "migrating a database that has rows",
        r"migrations/|versions/",
        True,
        "migration",
        needs_own_process=True,
    ),
    Inspection(
        "risky_migrations",
        "migrating a database that has rows",
        r"migrations/|versions/",
        False,
        "migration",
        needs_own_process=True,
    ),
)


def django(tests: TestCheck) -> Iterator[Application]:
    home = tests.harness.home
    if "django.setup()" not in tests.pool.startup(home):
        return
    added = [path for path in _added(tests) if "migrations/" in path and not path.endswith("__init__.py")]
    inspections = [
        Inspection("system_check_errors", "manage.py check", DJANGO_SET_UP),
        Inspection(
            "missing_migrations", "comparing the models with the migrations", SCHEMA, kind="migration"
        ),
        Inspection("broken_commands", "loading each command of manage.py", r"management/commands/"),
        Inspection("broken_templates", "compiling each template", TEMPLATES),
        Inspection(
            "unknown_names_in_templates",
            "looking up the names in each template",
            f"{TEMPLATES}|urls",
            is_certain=False,
        ),
        Inspection(
            "unconnected_receivers",
            "starting the project",
            r"apps\.py|__init__\.py|signals|receivers",
            is_certain=False,
        ),
        *(MIGRATIONS if added else ()),
    ]
    yield Application(
        "The Django project",
        ["django", "django_migrations"],
        home,
        inspections,
        "Application::test_request",
        {"NEW_FILES": added},
        has_rows=True,
        has_users=True,
        is_django=True,
    )


def web(tests: TestCheck) -> Iterator[Application]:
    inspections = [
        Inspection("start_up_errors", "starting it", ANY),
        Inspection("broken_templates", "compiling each template", TEMPLATES),
        Inspection(
            "unknown_names_in_templates",
            "looking up the names in each template",
            f"{TEMPLATES}|{URLS}",
            is_certain=False,
        ),
    ]
    frameworks = [name for name in ("Flask", "FastAPI") if _is_installed(tests, name.lower())]
    for path in _nearest(tests, frameworks, re.compile(r"\b(?:Flask|FastAPI)\(")):
        text = tests.change.new.text(path) or ""
        if name := _application_in(syntax.syntax(text)):
            yield Application(
                f"The application in {path}",
                ["web"],
                path,
                inspections,
                "Application::test_request",
                {"APPLICATION": f"{tests.change.module_name(path)}:{name}"},
                has_rows=bool(
                    tests.change.new.mentioning(["sqlalchemy", "sqlmodel", "flask_sqlalchemy"], (".py",))
                ),
                has_users="Flask(" in text and bool(tests.change.new.mentioning(LOG_IN_WORDS, (".py",))),
            )
            return


def alembic(tests: TestCheck) -> Iterator[Application]:
    files = [path for path in tests.change.new.paths if basename(path) == "alembic.ini"]
    added = [path for path in _added(tests) if "down_revision" in (tests.change.new.text(path) or "")]
    changed = tests.change.changed_paths
    models = [path for path in changed if re.search(r"sqlalchemy|sqlmodel|\bdb\.Model", _text(tests, path))]
    concerns = "|".join([SCHEMA, *map(re.escape, models)])
    inspections = [
        Inspection("several_heads", "alembic heads", concerns, kind="migration"),
        *(MIGRATIONS if added else ()),
        Inspection(
            "missing_migrations", "comparing the models with the migrations", concerns, kind="migration"
        ),
    ]
    for path in files[:1] if _is_installed(tests, "alembic") else ():
        # Flask-Migrate's needs an application around it.
        if "current_app" not in _text(tests, path.replace("alembic.ini", "env.py")):
            constants = {"CONFIGURATION": path, "NEW_FILES": added}
            yield Application(
                "Alembic", ["alembic"], tests.harness.home, inspections, "", constants, has_rows=True
            )


def celery(tests: TestCheck) -> Iterator[Application]:
    changed = (
        path for path in tests.change.changed_paths if re.search(r"(?i)celery|task", _text(tests, path))
    )
    inspections = [
        Inspection(
            "unknown_tasks", "looking up the schedule's tasks", "|".join(["tasks", *map(re.escape, changed)])
        )
    ]
    for path in _nearest(
        tests, ["Celery"] if _is_installed(tests, "celery") else [], re.compile(r"= Celery\(")
    ):
        yield Application(
            "Celery", ["celery"], path, inspections, "", {"MODULE": tests.change.module_name(path)}
        )


def console_scripts(tests: TestCheck) -> Iterator[Application]:
    change = tests.change
    for file in (path for path in change.new.paths if basename(path) in PACKAGING and not is_test_path(path)):
        if modules := {address.partition(":")[0] for address in scripts_in(change.new.text(file))}:
            named = (path for path in change.changed_paths if path.endswith(".py"))
            paths = [file, *(path for path in named if change.module_name(path) in modules)]
            inspections = [
                Inspection("broken_scripts", "looking up each script", "|".join(map(re.escape, paths)))
            ]
            if not set(paths).isdisjoint(change.changed_paths):
                yield Application(
                    f"The scripts of {file}",
                    ["console_scripts"],
                    paths[-1],
                    inspections,
                    "",
                    {"PACKAGING": file},
                )


def programs(tests: TestCheck) -> Iterator[Application]:
    """Only those whose file holds an edited function that no test covers, or a caller of one."""
    change = tests.change
    untested = [target.new for target in tests.own if target.comes_first and tests.has_missed_lines(target)]
    paths = dict.fromkeys(way.path for function in untested[:8] for way in ways_into(change, function))
    parsing = [
        path
        for path in paths
        if re.search(rf"(?:import (?:\w+, )*|from )(?:{'|'.join(PARSERS)})\b", _text(tests, path))
    ]
    files = (path for path in change.new.paths if basename(path) in PACKAGING) if parsing else ()
    scripts = [address for file in files for address in scripts_in(change.new.text(file))]
    for path in parsing[:MOST_OF_A_KIND]:
        module = change.module_name(path)
        address = next((address for address in scripts if address.startswith(f"{module}:")), None)
        if address or "__main__" in path + _text(tests, path):
            samples = sample_files(change.new, _text(tests, path))
            yield Application(
                (address or module).partition(":")[0],
                ["program"],
                path,
                [Inspection("start_up_errors", "starting it", ANY)],
                "Program::test_command",
                {"PROGRAM": address or module, "SAMPLE_FILES": samples},
                sample_files=samples,
            )


FINDERS: tuple[Callable[[TestCheck], Iterator[Application]], ...] = (
    console_scripts,
    celery,
    alembic,
    django,
    web,
    programs,
)


def _is_installed(tests: TestCheck, package: str) -> bool:
    return tests.pool.interpreter(tests.harness.home).has(package)


def _text(tests: TestCheck, path: str) -> str:
    return (tests.change.new.text(path) or "") if path.endswith(".py") else ""


def _added(tests: TestCheck) -> list[str]:
    new, old = tests.change.new, tests.change.old
    paths = (path for path in tests.change.changed_paths if path.endswith(".py") and path in new.tracked)
    return [path for path in paths if old and path not in old.tracked]


def _nearest(tests: TestCheck, words: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    """The project's files that match, nearest to the change first."""
    paths = tests.change.new.mentioning(words, (".py",)) if words else []
    own = (path for path in paths if not (is_test_path(path) or NOT_THE_PRODUCT.search(path)))
    matching = (path for path in own if pattern.search(_text(tests, path)))
    return sorted(matching, key=lambda path: (distance(path, tests.harness.home), path))[:MOST_OF_A_KIND]


def _application_in(module: ast.Module) -> str | None:
    """Its name, or that of a function which makes it from no arguments. One that is mounted comes earlier."""

    def makes_one(node: ast.AST, factories: Sequence[str] = ()) -> bool:
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
        return any(syntax.last_name(call) in ("Flask", "FastAPI", *factories) for call in calls)

    functions = [node for node in module.body if isinstance(node, ast.FunctionDef) and makes_one(node)]
    factories = [function.name for function in functions]
    values = [
        node
        for node in module.body
        if isinstance(node, ast.Assign | ast.AnnAssign) and makes_one(node, factories)
    ]
    names = [name for node in values for name in syntax.names_in(node, context=ast.Store)]
    plain = [node.name for node in functions if len(node.args.args) == len(node.args.defaults)]
    return "app" if "app" in names else next(iter([*reversed(names), *plain]), None)
