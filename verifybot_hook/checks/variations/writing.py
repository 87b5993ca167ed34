"""Writes a variation as a test that a person can paste, and as a script that runs it."""

from __future__ import annotations

import ast
import re
import textwrap

from ... import syntax
from ...inputs.variations import Edit
from ...inputs.variations.script import INDENT
from ...worker.protocol import PRINTED, bare_name
from ..recipes.reproducers import UNAWAITED, helper_source
from ..tests import reproducers
from ..tests.harness import Harness
from .symptoms import Refusal, VariationRun, VariationSymptom

MOST_WORDS = 6
EXPECTATIONS = {
    "crash": "does_not_crash",
    "hang": "returns",
    "lost-guard": "is_refused",
    "slower": "needs_no_more_queries",
    "unawaited": "awaits_its_calls",
}
CAPTURING = "import contextlib, io\noutput = contextlib.redirect_stdout(io.StringIO()).__enter__()"
REFUSING = """\
try:
{body}
except Exception as error:
    assert {name!r} in [kind.__name__ for kind in type(error).__mro__]
else:
    raise AssertionError('it raised {name} before')"""
SWAPPING = """
import ast
import importlib.machinery

VARIATION = {test}
FILE = os.path.realpath({file!r})
get_code = importlib.machinery.SourceFileLoader.get_code


def with_variation(loader, name):  # The test keeps its class, decorators and fixtures, and gets this body.
    if os.path.realpath(loader.path) != FILE:
        return get_code(loader, name)
    module, variation = ast.parse(loader.get_data(loader.path)), ast.parse(VARIATION).body[0]
    for node in ast.walk(module):
        if type(node) is type(variation) and node.name == variation.name:
            node.args, node.body = variation.args, variation.body
    return compile(module, loader.path, "exec", dont_inherit=True)


importlib.machinery.SourceFileLoader.get_code = with_variation
os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "") + " --assert=plain\""""


def as_test(run: VariationRun, symptom: VariationSymptom) -> str:
    """It ends with the step that shows the symptom, and an assertion that held on the old code."""
    script, edits = run.script, list(run.edits)
    step = script.steps.get(symptom.step)
    later = [each for each in script.function.body if step and each.lineno > step.lineno]
    splices = [script.replacing(each, "pass") for each in later]
    if step and symptom.kind == "slower":
        splices.append(script.before(step, script.scenario.counting))
    if PRINTED in symptom.ending:
        splices.append(script.before(script.function.body[0], CAPTURING))
    if "tmp_path" in symptom.ending:
        splices += script.requiring("tmp_path")
    text = script.render([*edits, Edit("", tuple(splices))], [symptom.ending] if symptom.ending else [])
    function = syntax.parse(text).body[0]
    assert isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
    function.body = [each for each in function.body if not isinstance(each, ast.Pass)]
    _drop_unused_names(function, set(script.scenario.steps))
    if symptom.kind == "unawaited":
        body = textwrap.indent("\n".join(map(ast.unparse, function.body)), 2 * INDENT)
        function.body = syntax.parse(UNAWAITED.format(body=body)).body
    elif isinstance(symptom.detail, Refusal):
        body = textwrap.indent(ast.unparse(function.body[-1]), INDENT)
        function.body[-1:] = syntax.parse(REFUSING.format(body=body, name=symptom.detail.type)).body
    return ast.unparse(function)


def titled(test: str, run: VariationRun, symptom: VariationSymptom) -> str:
    """The test under a name of its own, which says what is varied and what should hold."""
    host, labels = bare_name(run.script.scenario.test), (edit.label for edit in run.edits if edit.label)
    words = re.findall(r"[a-z0-9]+", " and ".join(labels).lower())[:MOST_WORDS]
    name = "_".join(
        [host, *(["with", *words] if words else []), EXPECTATIONS.get(symptom.kind, "is_unchanged")]
    )
    return test.replace(f"def {host}(", f"def {name}(", 1)


def _drop_unused_names(function: ast.FunctionDef | ast.AsyncFunctionDef, steps: set[str]) -> None:
    read = {
        each.id
        for each in ast.walk(function)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
    }
    for position, statement in enumerate(function.body):
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in steps - read:
            function.body[position] = ast.Expr(statement.value)


def as_script(harness: Harness, host: str, test: str, hang_limit: float | None) -> str:
    """Runs `test`, a function with the name of the project's test `host`, in its place."""
    if "alike(describe(" in test:
        head, _, body = test.partition("\n")
        test = f"{head}\n{textwrap.indent(helper_source(frozenset({'alike', 'describe'})), INDENT)}{body}"
    quoted = repr(test) if '"""' in test or test.endswith("\\") else f'r"""\n{test}\n"""'
    prelude = SWAPPING.format(test=quoted, file=host.partition("::")[0])
    if hang_limit:
        prelude += reproducers.giving_up_after(hang_limit + 0.5, bare_name(host))
    return reproducers.running(harness, host, prelude)
