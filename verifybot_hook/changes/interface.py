"""The public signatures and the database columns that a change adds, alters or removes."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator, Mapping, Sequence

from ..evidence import is_private
from ..records import InterfaceChange
from ..syntax import last_name, syntax
from ..worker.outline import FunctionUnit
from .layout import is_test_path
from .project import Project
from .signatures import definition_in

MOST_FILES = 200
NOT_AN_INTERFACE = re.compile(r"(^|/)(migrations|versions|docs|examples|benchmarks|scripts)/")
# A framework calls these, so what their users see is a route or a command.
HANDLER_DECORATOR = re.compile(r"(^|\.)(route|get|post|put|patch|delete|command|group|callback|receiver)$")
HANDLER_PARAMETERS = re.compile(r"\((self, )?request\b")
PRIVATE_PARAMETER = re.compile(r", _\w+=\w+(?=,|$)")
MAY_HAVE_COLUMNS = re.compile(r"models\.|Field\(|Column\(|Mapped\[|SQLModel")
DJANGO_FIELD = re.compile(r"Field$|^ForeignKey$")
ONLY_FOR_PEOPLE = ("help_text", "verbose_name", "comment", "db_comment", "doc", "description")


def interface_changes(old: Project, new: Project, changed: Sequence[str]) -> list[InterfaceChange]:
    sources = (path for path in changed if path.endswith(".py") and not is_test_path(path))
    paths = [path for path in sources if not NOT_AN_INTERFACE.search(path)][:MOST_FILES]
    paths = [path for path in paths if not (old.module(path).problem or new.module(path).problem)]
    return [
        *_compared("column", _columns(old, new, paths), _columns(new, old, paths)),
        *_compared("signature", _signatures(old, new, paths), _signatures(new, old, paths)),
    ]


def _compared(
    kind: str, old: Mapping[tuple[str, str], str], new: Mapping[tuple[str, str], str]
) -> Iterator[InterfaceChange]:
    """Both are by path and name. What has only moved to another file is left out."""
    gone = {(name, text) for (path, name), text in old.items() if (path, name) not in new}
    arrived = {(name, text) for (path, name), text in new.items() if (path, name) not in old}
    for path, name in {**old, **new}:
        before, now = old.get((path, name)), new.get((path, name))
        has_moved = None in (before, now) and (name, before or now) in gone & arrived
        if before != now and not has_moved:
            yield InterfaceChange(kind=kind, name=name, before=before, now=now, path=path)


def _signatures(side: Project, other: Project, paths: Sequence[str]) -> dict[tuple[str, str], str]:
    """Of the public functions whose `def` line the other side lacks."""
    found = {}
    for path in paths:
        same = {(function["names"][0], function["signature"]) for function in other.module(path).functions}
        shared = {
            f["names"][0] for f in side.module(path).functions if (f["names"][0], f["signature"]) in same
        }
        for function in side.module(path).functions:
            name = function["names"][0]
            if name not in shared and _is_public(side, path, function):
                found[path, name] = _parameters(function["signature"])
    return found


def _is_public(project: Project, path: str, function: FunctionUnit) -> bool:
    is_handler = HANDLER_PARAMETERS.search(function["signature"]) or any(
        map(HANDLER_DECORATOR.search, function["decorators"])
    )
    name = function["names"][0]
    is_protocol = name.endswith("__") and not name.endswith(("__init__", "__call__"))
    return not (is_handler or is_protocol or project.definition(path, function).private)


def _parameters(signature: str) -> str:
    """Without annotations, which change no call."""
    function = copy.deepcopy(definition_in(f"{signature}: ..."))
    if function is None:
        return signature
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    parameters = PRIVATE_PARAMETER.sub("", ast.unparse(function.args))
    return f"{'async ' if isinstance(function, ast.AsyncFunctionDef) else ''}({parameters})"


def _columns(side: Project, other: Project, paths: Sequence[str]) -> dict[tuple[str, str], str]:
    found = {}
    for path in paths:
        module = side.module(path)
        is_edited = module.top_level_code != other.module(path).top_level_code
        if not (is_edited and MAY_HAVE_COLUMNS.search(module.text)):
            continue
        classes = {node.name: node for node in syntax(module.text).body if isinstance(node, ast.ClassDef)}
        for model in classes.values():
            for statement in model.body:
                if (column := _column(statement, model, classes)) and not is_private(column[0]):
                    found[path, f"{model.name}.{column[0]}"] = column[1]
    return found


def _column(
    statement: ast.stmt, model: ast.ClassDef, classes: Mapping[str, ast.ClassDef]
) -> tuple[str, str] | None:
    """Its name and its declaration, if Django, SQLAlchemy or SQLModel would make a column of it."""
    value: ast.expr | None
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            annotation = ""
        case ast.AnnAssign(target=ast.Name(id=name), value=value):
            annotation = ast.unparse(statement.annotation)
        case _:
            return None
    dotted = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
    maker = dotted.rpartition(".")[2]
    is_django = DJANGO_FIELD.search(maker) and (
        dotted.startswith("models.") or "Model" in map(last_name, model.bases)
    )
    is_typed = annotation.startswith("Mapped[") or (annotation and _is_in_a_table(model, classes))
    if maker.lower() == "relationship" or not (is_django or is_typed or maker in ("Column", "mapped_column")):
        return None
    return name, " = ".join(filter(None, [annotation, _declared(value)]))


def _is_in_a_table(model: ast.ClassDef, classes: Mapping[str, ast.ClassDef]) -> bool:
    """SQLModel's tables inherit columns from plain classes."""
    tables = [node for node in classes.values() if any(keyword.arg == "table" for keyword in node.keywords)]
    return any(table is model or model.name in map(last_name, table.bases) for table in tables)


def _declared(value: ast.expr | None) -> str:
    if not isinstance(value, ast.Call):
        return ast.unparse(value) if value else ""
    keywords = [keyword for keyword in value.keywords if keyword.arg not in ONLY_FOR_PEOPLE]
    return ast.unparse(ast.Call(ast.Name(last_name(value)), value.args, keywords))
