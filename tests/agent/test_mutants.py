import ast
import inspect
import textwrap

import pytest

from verifybot_hook.evidence import Definition
from verifybot_hook.mutants import mutants


def definition(line):
    blank = dict.fromkeys(["path", "module", "qualname", "source", "signature", "docstring", "ast_hash"], "")
    return Definition(line=line, first_line=line, last_line=line, **blank)


def bodies(text, lines=None):
    return [
        mutant.text.split("\n")[mutant.line - 1].strip() for mutant in mutants(text, definition(1), lines)
    ]


def test_edits_only_the_chosen_lines_and_keeps_the_rest():
    text = "def f(a):\n    é = 'é'; b = a < 3  # why\n    return b + 1\n"
    assert bodies(text, {2}) == [
        "é = ''; b = a < 3  # why",
        "é = 'é'; b = a <= 3  # why",
        "é = 'é'; b = a > 3  # why",
        "é = 'é'; b = a < 4  # why",
        "é = 'é'; b = a < 2  # why",
    ]


def test_brackets_keep_the_meaning():
    found = bodies("def f(a, b):\n    return a * abs(a - b) - (a + 1) * b\n")
    assert "return a * (a - b) - (a + 1) * b" in found
    assert "return (a or b) or c" in bodies("def f(a, b, c):\n    return a and b or c\n")


def test_leaves_docs_signatures_and_messages_alone():
    assert bodies('def f(a: "x" = 1):\n    """Doc."""\n    raise ValueError("no")\n') == ["pass"]


@pytest.mark.parametrize("module", [textwrap, ast])
def test_every_mutant_of_real_code_compiles_and_keeps_its_line_numbers(module):
    functions = [
        f for _, f in inspect.getmembers(module, inspect.isfunction) if not f.__name__.startswith("_")
    ]
    made = 0
    for function in functions:
        text = inspect.getsource(function)
        for mutant in mutants(text, definition(1)):
            assert ast.dump(ast.parse(mutant.text)) != ast.dump(ast.parse(text))
            assert mutant.text.count("\n") == text.count("\n")
            made += 1
    assert made > 20
