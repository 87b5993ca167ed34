"""Writes counterexamples as scripts that need nothing but the project."""

from __future__ import annotations

import ast
import functools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ...inputs.parsing import expression
from ...inputs.recipe import HELPERS, Import, Node, code, const, import_lines, with_result
from ...inputs.tidying import inlined, settled, words
from ...properties.base import Probe, Trial
from ...worker.protocol import FILES, OUTPUT
from ...worker.values import comparison

HANG_SECONDS = 1.5
MEMORY_LIMIT = """\
import contextlib

with contextlib.suppress(ImportError, OSError, ValueError):  # So that it does not take all of the machine's.
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

"""
UNAWAITED = """\
import contextlib, gc, warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    with contextlib.suppress(Exception):
{body}
    gc.collect()
assert not [each for each in caught if 'never awaited' in str(each.message)]"""


def display(recipe: Node) -> str:
    source = inlined(recipe, receivers_too=True).source
    return (
        source
        if re.search(r"^(class|def|for|with|if|try|async|@)\b", source, re.MULTILINE)
        else source.replace("\n", "; ")
    )


def calling(recipe: Node, hangs: bool = False) -> str:
    return _script(recipe.imports, inlined(recipe).source, hangs)


def finding_names(recipe: Node) -> str:
    """For an input that may be refused once the undefined name is mended."""
    body = textwrap.indent(inlined(recipe).source, "    ")
    return _script(recipe.imports, f"try:\n{body}\nexcept NameError:\n    raise\nexcept Exception:\n    pass")


def asserting(probe: Probe, hangs: bool = False) -> str:
    recipe = probe.recipe if words(probe.check) & words(probe.recipe) else inlined(probe.recipe)
    body = f"{with_result(recipe).source}\nassert {probe.check.source}, result"
    return _script(recipe.imports | probe.check.imports, body, hangs)


def expecting_old(trial: Trial) -> Iterator[str]:
    """Ways to assert what the old code did, the most readable first."""
    old, recipe = trial.old, settled(trial.recipe, trial.wrap)
    if old and old.fault:
        yield _script(
            recipe.imports,
            f"try:\n{textwrap.indent(inlined(recipe).source, '    ')}\nexcept BaseException as error:\n"
            f"    assert {old.fault.type!r} in [kind.__name__ for kind in type(error).__mro__], repr(error)\n"
            f"else:\n    raise AssertionError('it raised {old.fault.type} before')",
        )
    elif old:
        if old.source and type(old.value) is not float:
            yield asserting(Probe(recipe, code("result == {}", expression(old.source))))
        if old.source:
            yield asserting(Probe(recipe, code("same(result, {})", expression(old.source), helpers=["same"])))
        elif len(old.shown) < 300 and not old.shown.startswith("<"):
            yield asserting(Probe(recipe, code("repr(result) == {}", const(old.shown))))
        before = code(repr(old.value))
        yield asserting(
            Probe(recipe, code("alike(describe(result), {})", before, helpers=["alike", "describe"]))
        )


def awaiting(recipe: Node) -> str:
    return _script(recipe.imports, UNAWAITED.format(body=textwrap.indent(inlined(recipe).source, " " * 8)))


def expecting_effect(recipe: Node, name: str, before: object, module: str) -> str:
    """`name` is OUTPUT, FILES or that of a global."""
    source = inlined(recipe).source
    if name not in (OUTPUT, FILES):
        assertion = f"assert alike(describe(module.{name}), {before!r}), module.{name}"
        check = f"if hasattr(module, {name!r}):\n    {assertion}"
        imports = recipe.imports | {(HELPERS, "alike"), (HELPERS, "describe"), ("sys", "")}
        return _script(imports, f"{source}\nmodule = sys.modules[{module!r}]\n{check}")
    helper, nothing = ("output_of", '""') if name == OUTPUT else ("files_of", "{}")
    expected = nothing if before is None else repr(before)
    body = f"def _call():\n{textwrap.indent(source, '    ')}\n\n\nresult = {helper}(_call)"
    return _script(recipe.imports | {(HELPERS, helper)}, f"{body}\nassert result == {expected}, result")


def after(startup: str, script: str) -> str:
    """The script, with source that starts the project ahead of all but its `__future__` imports."""
    future = "".join(re.findall(r"(?m)^from __future__ import .*\n", script))
    return f"{future}{startup}\n{script.replace(future, '', 1)}" if startup else script


def _script(imports: frozenset[Import], body: str, hangs: bool = False) -> str:
    wanted = frozenset(name for module, name in imports if module == HELPERS)
    head = import_lines(frozenset(each for each in imports if each[0] != HELPERS))
    if hangs:
        head = f"import faulthandler\n{head}\nfaulthandler.dump_traceback_later({HANG_SECONDS}, exit=True)\n"
    return f"{helper_source(wanted)}{head}\n{body}\n".lstrip("\n")


@functools.cache
def _helper_sources() -> tuple[dict[str, str], list[str]]:
    """Each helper without its annotations, and the modules that they import."""
    module = ast.parse(Path(comparison.__file__).read_text("utf-8"))
    for node in ast.walk(module):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("dict")
    functions = {
        n.name: ast.unparse(n) for n in module.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    return functions, [node.names[0].name for node in module.body if isinstance(node, ast.Import)]


@functools.cache
def helper_source(wanted: frozenset[str]) -> str:
    """Helpers go in a closure of their own, so that no name of the project's can collide with theirs."""
    if not wanted:
        return ""
    functions, modules = _helper_sources()
    names = list(wanted)
    for name in names:
        names += [
            other for other in functions if other not in names and re.search(rf"\b{other}\b", functions[name])
        ]
    text = "\n\n".join(source for name, source in functions.items() if name in names)
    imports = "".join(f"import {module}\n" for module in modules if f"{module.partition('.')[0]}." in text)
    listed = ", ".join(sorted(wanted))
    body = textwrap.indent(f"{imports}{text}\n\nreturn {listed}", "    ")
    return f"def _helpers():\n{body}\n\n\n{listed} = _helpers()\n\n"
