"""A model's properties: read from its reply, made self-contained, and stored for later edits."""

from __future__ import annotations

import ast
import builtins
import hashlib
import re
import sys
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ..changes import Tree
from ..evidence import Definition
from ..generators.hypothesis.cases import DRAWING_DECORATORS, uses_hypothesis_inside
from ..generators.hypothesis.cutting import Host, cut_out, is_for_runner, statements_for
from ..store import Store
from ..syntax import Function, bound_names, last_name, locals_in, names_in, syntax
from ..worker.protocol import GivenTest
from .loop import BadCall
from .mocking import Mocking
from .quotations import where_quoted
from .refusals import refusal
from .text import fenced_blocks

SECTION = "properties"
FORMAT = 1
MOST_TESTS_A_REPLY = 4
PROVIDED = {
    "st": "from hypothesis import strategies as st",
    **{name: f"from hypothesis import {name}" for name in ("given", "example", "assume", "note")},
    "raises": """\
import contextlib
@contextlib.contextmanager
def raises(expected, match=None):
    try:
        yield
    except expected:
        return
    raise AssertionError(f"did not raise {expected}")""",
}
DRAWS_INSIDE = "its body uses Hypothesis; draw everything in @given"
OFTEN_FORGOTTEN = {
    "Decimal": "decimal",
    "Fraction": "fractions",
    "Counter": "collections",
    "timedelta": "datetime",
    "mock": "unittest",
    "patch": "unittest.mock",
}


@dataclass(frozen=True, kw_only=True)
class ModelProperty:
    """`code` is a whole pytest module, imports and all, with the one test `name`."""

    name: str
    code: str
    quote: str  # From the project. Without one, its evidence is that the old code passes it.
    # The function's hash when this property gave advice. It is dropped at the next edit.
    doubted_at: str = ""
    host: str = ""  # The project's test in whose place it runs. Then `code` may use that file's names too.

    @property
    def test(self) -> GivenTest:
        return GivenTest(name=self.name, code=self.code, host=self.host)

    @property
    def title(self) -> str:
        return f"{self.name.removeprefix('test').replace('_', ' ').strip()} (model)"


@dataclass(frozen=True)
class StoredProperties:
    model: str = ""
    properties: tuple[ModelProperty, ...] = ()
    inputs: tuple[str, ...] = ()


def read_properties(
    code: str,
    tree: Tree,
    functions: Sequence[Definition],
    host: Host | None = None,
    mocking: Mocking | None = None,
) -> dict[str, ModelProperty | str]:
    """Each test in a model's code by name, or the reason why it is refused."""
    module = _parse_reply(code)
    for node in [node for node in module.body if host and isinstance(node, ast.ClassDef)]:
        if all(getattr(member, "name", "").startswith("test") for member in node.body):
            module.body = [*(other for other in module.body if other is not node), *node.body]
    tests = [node for node in module.body if isinstance(node, Function) and node.name.startswith("test")]
    if code.strip() and not tests:
        raise BadCall("The code has no top-level function named test_*.")
    found: dict[str, ModelProperty | str] = {}
    for test in tests[:MOST_TESTS_A_REPLY]:
        own = cut_out(module, test.name)
        function, docstring = named_in(own, functions), " ".join((ast.get_docstring(test) or "").split())
        written = ModelProperty(
            name=test.name,
            code=_with_imports(own, tree, [function, *functions], host),
            quote=docstring if where_quoted(docstring, tree, function) else "",
            host=host.name if host else "",
        )
        found[test.name] = (
            refusal(ast.parse(own), function, mocking) or _unfit(written, test, host) or written
        )
    return found


def named_in(code: str, functions: Sequence[Definition]) -> Definition:
    """The function that a test is about, as far as its source tells. The first, if it names none."""
    words = set(re.findall(r"\w+", re.sub(r'(?s)""".*?"""', "", code)))
    return next(
        (function for function in functions if function.is_function and function.name in words), functions[0]
    )


def load(store: Store, function: Definition) -> StoredProperties:
    """The stored properties for this signature and docstring, even if the body has changed."""
    saved = store.get(SECTION, _key(function))
    try:
        if saved is None or saved["version"] != FORMAT:
            return StoredProperties()
        properties = [ModelProperty(**fields) for fields in saved["properties"]]
        for written in properties:
            cut_out(ast.parse(written.code), written.name)
        current = tuple(p for p in properties if p.doubted_at in ("", function.ast_hash))
        return StoredProperties(saved["model"], current, tuple(map(str, saved["inputs"])))
    except (LookupError, TypeError, SyntaxError, ValueError):
        return StoredProperties()


def save(store: Store, function: Definition, stored: StoredProperties) -> None:
    store.put(SECTION, _key(function), {"version": FORMAT, **asdict(stored)})


def _key(function: Definition) -> str:
    promise = (function.path, function.qualname, function.signature, " ".join(function.docstring.split()))
    return hashlib.sha256(ascii(promise).encode()).hexdigest()


def _parse_reply(code: str) -> ast.Module:
    code = "\n".join(block for _, block in fenced_blocks(code)) or code
    # The project may have no pytest, and a reproducer must run there.
    code = re.sub(
        r"(?m)^from pytest import raises$", "", textwrap.dedent(code).replace("pytest.raises", "raises")
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
            compile(ast.unparse(module), "<test>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadCall(f"The code does not compile: {error}") from error
    return module


def _with_imports(code: str, tree: Tree, functions: Sequence[Definition], host: Host | None) -> str:
    module = ast.parse(code)
    imported = [
        name for node in ast.walk(module) if isinstance(node, ast.alias) for name in bound_names(node)
    ]
    free = names_in(module).difference(locals_in(module), imported, bound_names(module))
    homes = {
        name: function.module
        for function in reversed(functions)
        if function.path.endswith(".py")
        for name in (*bound_names(syntax(tree.text(function.path))), function.qualname.partition(".")[0])
    }
    header, in_host = list[str](), bound_names(host.module) if host else set()
    if host:  # The old code runs it in the old version of the host's file.
        needed = statements_for(host.module.body, free & host.new_names)
        header += (ast.unparse(node) for node in needed if not bound_names(node).isdisjoint(host.new_names))
    for name in sorted(free - (in_host - PROVIDED.keys())):
        if name == "raises" and "pytest" in in_host:
            header.append("from pytest import raises")
        elif name in PROVIDED and name != functions[0].qualname:
            header.append(PROVIDED[name])
        elif name in homes:
            header.append(_import(name, homes[name]))
        elif name in OFTEN_FORGOTTEN:
            header.append(_import(name, OFTEN_FORGOTTEN[name]))
        elif (name in sys.stdlib_module_names and not hasattr(builtins, name)) or (host and name == "pytest"):
            header.append(f"import {name}")
    module.body = [node for node in module.body if getattr(node, "module", "") != "__future__"]
    return "\n".join([*header, "", ast.unparse(module), ""])


def _import(name: str, module: str) -> str:
    if all(part.isidentifier() for part in module.split(".")):
        return f"from {module} import {name}"
    return f"{name} = __import__({module!r}, fromlist=['*']).{name}"


def _unfit(written: ModelProperty, test: Function, host: Host | None) -> str | None:
    if host is None and "pytest" in names_in(ast.parse(written.code)):
        return "pytest is not available"
    if (
        host
        and isinstance(test, ast.AsyncFunctionDef)
        and not isinstance(host.function, ast.AsyncFunctionDef)
    ):
        return "it is async, and the test that it replaces is not"
    if host and any(
        not is_for_runner(d) and last_name(d) not in DRAWING_DECORATORS for d in test.decorator_list
    ):
        return "it has a decorator other than @given and @example"
    return DRAWS_INSIDE if uses_hypothesis_inside(written.test, host) else None
