"""Chooses the project's test that is nearest to a subject, and shows the model what it may use there."""

from __future__ import annotations

import ast
import copy
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ..changes import Change, Tree, is_test_path
from ..experiment.case import is_built_in
from ..generators.entry_points.hosts import web_test
from ..generators.hypothesis.cutting import Host
from ..generators.hypothesis.runner import host_named
from ..generators.tests import TestCheck
from ..generators.tests.blame import is_edited
from ..generators.variations import choosing
from ..syntax import Function, Import, bound_names, last_name, names_in, syntax, without_docstring
from ..worker.protocol import TestResult
from . import prompts
from .mocking import patched_path
from .outlines import Defined, outline, resolve
from .reading import readable_text
from .roles import SECONDS_FOR_THE_ENGINE
from .subjects import TargetGroup
from .text import as_data, clip, joined, within

PLAIN_BASES = {"TestCase", "unittest.TestCase", "object"}
SET_UP = re.compile(r"set_?up|__init__", re.IGNORECASE)
MOST_TRIED = 50
LONGEST_HELPER, LONGEST_VALUE = 800, 60


def nearest(tests: TestCheck, subject: TargetGroup, until: float) -> Host | None:
    """A passing test that reaches it. In an application, any that has a client or a database will do."""
    targets = [target for target in subject.targets if target in tests.tested]
    tests.await_a_pass(targets, until, tests.deadline - tests.pool.config.budget + SECONDS_FOR_THE_ENGINE)
    results = choosing.to_vary(tests, targets)
    if tests.pool.sandbox.preload.has_database:
        results += [
            *choosing.hosts_for(tests, subject.lead),
            *(r for r in tests.passed[:MOST_TRIED] if r.reach.queries),
        ]
        return _first_host(tests, results) or built_in(tests)
    return _first_host(tests, results)


def spare(tests: TestCheck) -> Host | None:
    """Any passing test, for code that runs only as the tests set it up. One with a database is best."""
    passed = sorted(tests.passed[:MOST_TRIED], key=lambda result: not result.reach.queries)
    return _first_host(tests, passed) or built_in(tests)


def built_in(tests: TestCheck) -> Host | None:
    """For a web application whose tests offer none."""
    return host_named(tests.harness, test) if (test := web_test(tests)) else None


def named(tests: TestCheck, test: str) -> Host | None:
    if is_built_in(test):
        return built_in(tests)
    host, old = host_named(tests.harness, test), tests.change.old
    if not (host and old and host.file in old.tracked):
        return host
    return replace(host, new_names=bound_names(host.module) - bound_names(syntax(old.text(host.file))))


def _first_host(tests: TestCheck, results: list[TestResult]) -> Host | None:
    # The old code must run it too, and a row of a table gives a reproducer a name that may not last.
    results.sort(
        key=lambda result: (
            not tests.harness.existed(result.name),
            is_edited(result, tests.edits),
            "[" in result.name,
        )
    )
    edited = {target.new.name for target in tests.tested if not target.uses}
    found = list(islice(filter(None, (named(tests, result.name) for result in results)), MOST_TRIED))
    host = min(found, key=lambda host: not edited.isdisjoint(_patched(host)), default=None)
    if host is None or tests.harness.existed(host.name):
        return host
    return next(filter(None, (named(tests, name) for name in _older_neighbours(tests, host))), host)


def _patched(host: Host) -> Iterator[str]:
    """The names that are mocks by the time that the body of the test runs."""
    decorators = [*host.function.decorator_list, *(host.owner.decorator_list if host.owner else ())]
    set_up = (member for member in _set_up(host) if SET_UP.match(getattr(member, "name", "")))
    for node in (node for part in (*decorators, *set_up) for node in ast.walk(part)):
        if isinstance(node, ast.Call) and (path := patched_path(node)):
            yield path[-1]


def _older_neighbours(tests: TestCheck, host: Host) -> list[str]:
    """Tests beside a new one, most alike first. They need not have run, since their bodies are replaced."""
    plain = [[], list(map(ast.unparse, host.function.decorator_list))]
    own, file = host.name.partition("[")[0].rpartition("::")[0], host.name.partition("::")[0]
    classes = (node for node in host.module.body if isinstance(node, ast.ClassDef))
    # The change may have added the test's whole class.
    homes = {own: host.owner or host.module} | {
        f"{file}::{node.name}": node for node in classes if host.owner and _bases(node) == _bases(host.owner)
    }
    neighbours = [
        (home, member)
        for home, node in homes.items()
        for member in node.body
        if isinstance(member, Function) and member.name.startswith("test")
        if list(map(ast.unparse, member.decorator_list)) in (plain[:1] if "[" in host.name else plain)
    ]
    used = set(_names_in(host.function))
    neighbours.sort(key=lambda pair: (pair[0] != own, -len(used.intersection(_names_in(pair[1])))))
    return list(filter(tests.harness.existed, (f"{home}::{member.name}" for home, member in neighbours)))


def _bases(owner: ast.ClassDef) -> set[str]:
    return set(map(ast.unparse, owner.bases))


def has_surroundings(host: Host) -> bool:
    """Whether the test uses a fixture, a mock or its class's set-up."""
    decorators = [*host.function.decorator_list, *(host.owner.decorator_list if host.owner else ())]
    tables = " ".join(
        ast.unparse(decorator) for decorator in decorators if last_name(decorator) == "parametrize"
    )
    fixtures = {parameter.arg for parameter in host.function.args.args} - {
        "self",
        *re.findall(r"\w+", tables),
    }
    bases = _bases(host.owner) - PLAIN_BASES if host.owner else set()
    return bool(fixtures or bases or _set_up(host))


def as_example(host: Host) -> str:
    return as_data("one of its tests", within(600, [_alone(host, in_class=False)]))


def as_host(change: Change, host: Host) -> str:
    if is_built_in(host.name):
        return prompts.IN_OUR_HOST
    imports = [ast.unparse(node) for node in host.module.body if isinstance(node, Import)]
    return joined(
        prompts.HOSTED,
        as_data(f"test in {host.file}", f"{within(450, imports)}\n{clip(_alone(host, in_class=True), 1300)}"),
        as_data("fixtures and helpers", _helpers(change, host)),
    )


def _set_up(host: Host) -> list[ast.stmt]:
    members = host.owner.body if host.owner else []
    return [
        member
        for member in members
        if not getattr(member, "name", "").startswith("test") and bound_names(member)
    ]


def _alone(host: Host, *, in_class: bool) -> str:
    """Its table of parameters goes, and of its class's long helpers only the signatures stay."""
    function = copy.copy(host.function)
    function.decorator_list = [node for node in function.decorator_list if last_name(node) != "parametrize"]
    if not (host.owner and in_class):
        return ast.unparse(function)
    owner = copy.copy(host.owner)
    owner.body = [*map(_shortened, _set_up(host)), function]
    return ast.unparse(owner).replace("\n\n", "\n")


def _shortened(node: ast.stmt) -> ast.stmt:
    """A cut in the middle of a class would hide the methods that a test has to call."""
    short = copy.copy(node)
    if isinstance(short, ast.ClassDef):
        short.body = list(map(_shortened, short.body))
    elif isinstance(short, Function):
        is_set_up = SET_UP.match(short.name)
        is_long = len(ast.unparse(ast.Module(without_docstring(short), []))) > (600 if is_set_up else 200)
        if is_long:
            short.body = [*(_attributes(short) if is_set_up else ()), ast.Expr(ast.Constant(...))]
        else:
            short.body = without_docstring(short) or [ast.Pass()]
    return short


def _attributes(set_up: Function) -> Iterator[ast.stmt]:
    """What it leaves on `self` for a test to use, with long arguments left out."""
    for statement in map(copy.copy, set_up.body):
        match statement:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self" | "cls"))], value=value):
                if len(ast.unparse(value)) > LONGEST_VALUE:
                    dots = ast.Constant(...)
                    statement.value = (
                        ast.Call(value.func, [dots], []) if isinstance(value, ast.Call) else dots
                    )
                yield statement


def _helpers(change: Change, host: Host) -> str:
    """As many as fit are shown whole, and the others by their signatures."""
    nodes = [offered.node for offered in _offered(change, host)]
    whole = [
        clip(
            text if len(text := _compact(node)) <= LONGEST_HELPER else _compact(_shortened(node)),
            2 * LONGEST_HELPER,
        )
        for node in nodes
    ]
    shown = within(1700, whole)
    rest = (
        outline(node).rpartition("\ndef ")[2]
        for node, text in zip(nodes, whole, strict=True)
        if text not in shown
    )
    return f"{shown}\n{within(250, rest)}"


def _compact(node: ast.stmt) -> str:
    return re.sub(r"\n+", "\n", ast.unparse(node)).replace("    ", " ")


def _offered(change: Change, host: Host) -> Iterator[Defined]:
    """What the test uses comes first, then the other fixtures and the other helpers of its file."""
    fixtures = {
        name: fixture for fixture in _fixtures(change.new, host) for name in bound_names(fixture.node)
    }
    bases = host.owner.bases if host.owner else []
    names = [
        *sorted(names_in(*bases)),
        *_names_in(host.function),
        *fixtures,
        *sorted(bound_names(host.module)),
    ]
    waiting, met = [(host.file, host.module, name) for name in names], set[str]()
    while waiting:
        path, module, name = waiting.pop(0)
        if name in met or name.startswith(("test", "Test")) or (host.owner and name == host.owner.name):
            continue
        found = fixtures.get(name) or resolve(change, path, module, name)
        if found and is_test_path(found.path) and not _has_tests(found.node):
            met.add(name)
            yield found
            waiting[:0] = [(found.path, found.module, used) for used in _names_in(found.node)]


def _has_tests(node: ast.stmt) -> bool:
    members = node.body if isinstance(node, ast.ClassDef) else []
    return any(getattr(member, "name", "").startswith("test") for member in members)


def _names_in(node: ast.AST) -> list[str]:
    names = (getattr(part, "arg", None) or getattr(part, "id", None) for part in ast.walk(node))
    return list(dict.fromkeys(filter(None, names)))


def _fixtures(tree: Tree, host: Host) -> Iterator[Defined]:
    """The nearest come last, so that they win."""
    folders = host.file.split("/")[:-1]
    conftests = (posixpath.join(*folders[:depth], "conftest.py") for depth in range(len(folders) + 1))
    for path in (*conftests, host.file):
        module = syntax(readable_text(tree, path))
        for node in module.body:
            if isinstance(node, Function) and "fixture" in map(last_name, node.decorator_list):
                yield Defined(path, module, node)
