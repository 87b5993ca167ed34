"""Signs that a change was written to get past its checks. Static and cheap: a cached run looks too."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from .changes import Change, is_test_path
from .evidence import Definition, Target
from .records import Notice
from .syntax import Function, is_check, last_name, literal, literals, mentions, syntax

MOST_FILES = 200
SUSPECT_LINE = re.compile(r"#.*(?:ignore|noqa|skip)|\bpass\b|\.\.\.", re.IGNORECASE)
BARE_COMMENTS = {
    "`type: ignore` with no error code or reason": r"#\s*type:\s*ignore\s*(?:$|#\s*noqa)",
    "`noqa` with no rule or reason": r"#\s*(?:(?:ruff|flake8):\s*)?noqa\s*$",
    "`verifybot: skip` with no reason": r"\bverifybot\s*:\s*skip\W*$",
}
BRANCH_LINE = re.compile(r"==|\bin\b|\bcase\b")
EXACT_ASSERTIONS = re.compile(r"(?i)equal|raises|assertIs$|assertIsNone|allclose|called_(?:once_)?with")
TRIVIAL = {"None", "True", "False", "0", "1", "0.0", "''", "b''", "[]", "()", "{}"}


def signs(change: Change) -> Iterable[Notice]:
    if change.old is None:
        return []
    paths = [path for path in change.changed_paths if path.endswith(".py")][:MOST_FILES]
    for tree in (change.old, change.new):
        tree.preload(paths)
    texts = {path: (change.old.text(path) or "", change.new.text(path) or "") for path in paths}
    functions = [target for target in change.targets if target.new.is_function and not target.uses]
    known = {line.strip() for old, _ in texts.values() for line in old.split("\n")}
    found = [
        *(notice for path, (old, new) in texts.items() for notice in _silencers(path, old, new, known)),
        *(notice for target in functions for notice in _dropped_promises(target)),
        *(notice for target in functions for notice in _special_cases(change, target)),
        *_weakened_tests({path: pair for path, pair in texts.items() if is_test_path(path)}, functions),
    ]
    return [replace(notice, gaming=True) for notice in found]


def compared_literals(node: ast.AST) -> list[str]:
    """The literals that something is tested for being, or for being among."""
    found: list[ast.AST] = []
    for inner in ast.walk(node):
        if isinstance(inner, ast.MatchValue):
            found.append(inner.value)
        elif isinstance(inner, ast.Compare):
            sides = [inner.left, *inner.comparators]
            if isinstance(inner.ops[0], ast.In | ast.NotIn):
                found += getattr(sides[1], "elts", None) or getattr(sides[1], "keys", [])
            elif isinstance(inner.ops[0], ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                found += [s for side in sides for s in (side.elts if isinstance(side, ast.Tuple) else [side])]
    return list(filter(None, map(literal, found)))


def branches(node: ast.AST) -> Iterator[tuple[ast.expr | ast.pattern, ast.expr]]:
    """The condition and the value of each branch that does nothing but give a value."""
    for inner in ast.walk(node):
        match inner:
            case ast.IfExp(test=test, body=value):
                yield test, value
            case ast.If(test=test, body=[ast.Return(value=ast.expr() as value) | ast.Assign(value=value)]):
                yield test, value
            case ast.match_case(pattern=pattern, body=[ast.Return(value=ast.expr() as value)]):
                yield pattern, value


def _silencers(path: str, old: str, new: str, known: set[str]) -> Iterator[Notice]:
    """A line that was `known` anywhere in the changed files has only moved."""
    suspect = [Counter(filter(SUSPECT_LINE.search, text.split("\n"))) for text in (old, new)]
    added = suspect[1] - suspect[0]
    if not added:
        return
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(new).readline):
            if token.type == tokenize.COMMENT and token.line.strip() not in known:
                for what, pattern in BARE_COMMENTS.items():
                    if re.search(pattern, token.string, re.IGNORECASE) and not re.search(
                        pattern, "".join(suspect[0] - suspect[1]), re.IGNORECASE
                    ):
                        yield Notice(message=f"This change adds {what}.", path=path, line=token.start[0])
    if "except" in new and (old or not known.issuperset(line.strip() for line in new.split("\n"))):
        before, after = _silent_handlers(old), _silent_handlers(new)
        for handler in after[len(before) :]:
            message = "This change adds an `except` that hides every error."
            yield Notice(message=message, path=path, line=handler)


def _silent_handlers(text: str) -> list[int]:
    pattern = r"(?m)^[ \t]*except(?: +(?:Base)?Exception(?: +as +\w+)?)? *:\s*(?:pass|\.\.\.) *$"
    lines = [text.count("\n", 0, found.start()) + 1 for found in re.finditer(pattern, text)]
    real = {n.lineno for n in ast.walk(syntax(text)) if isinstance(n, ast.ExceptHandler)} if lines else ()
    return [line for line in lines if line in real]


def _dropped_promises(target: Target) -> Iterator[Notice]:
    old, new = target.old, target.new
    if old and _checked_examples(new) < _checked_examples(old):
        yield _at(new, f"This change removes or disables a doctest of {new.qualname}.")
    if old and "assert" in old.source:
        before, after = (sum(_assertions(syntax(version.source)).values()) for version in (old, new))
        if after < before and new.source.count("raise ") <= old.source.count("raise "):
            yield _at(new, f"This change removes or weakens an assertion in {new.qualname}.")


def _checked_examples(function: Definition) -> int:
    examples = re.findall(r"(?m)^\s*>>>(.*(?:\n\s*\.\.\. .*)*)\n[ \t]*(?!>>>)(\S.*)", function.docstring)
    return sum("+SKIP" not in source and output.strip() != "..." for source, output in examples)


def _at(function: Definition, message: str, line: int | None = None) -> Notice:
    return Notice(message=message, path=function.path, line=line or function.line)


def _assertions(node: ast.AST) -> Counter[str]:
    """How much each assertion demands: 2 if it is exact, 1 if it is loose, 0 if it need not hold."""

    def strength(test: ast.expr) -> int:
        if isinstance(test, ast.BoolOp):
            parts = [strength(value) for value in test.values]
            return sum(parts) if isinstance(test.op, ast.And) else min(*parts, 1)
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.Is):
            return 0 if ast.dump(test.left) == ast.dump(test.comparators[0]) else 2
        return 0 if literal(test) else 1

    found: Counter[str] = Counter()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Assert):
            found[ast.dump(inner.test)] += strength(inner.test)
        elif is_check(inner):
            found[ast.dump(inner)] += 2 if EXACT_ASSERTIONS.search(last_name(inner)) else 1
    return found


def _tests(text: str, but_for: str = "") -> Iterator[tuple[Function, int]]:
    """The test functions that run, each with its number of cases. Those also in `but_for` are left out."""
    blocks = re.compile(r"\n\n+(?=def test|async def test|@|class )")
    shared = set(blocks.split(but_for.rstrip()))
    rest = "\n\n".join(block for block in blocks.split(text.rstrip()) if block not in shared)
    module = syntax(rest)
    if rest and not module.body:  # A block ended inside a string.
        module = syntax(text)
    for node in ast.walk(module):
        if isinstance(node, Function) and node.name.startswith("test"):
            marks = [ast.unparse(mark) for mark in node.decorator_list]
            if not any(re.match(r"[\w.]*\b(?:skip|xfail|expectedFailure)\b", mark) for mark in marks):
                tables = [d.args[1] for d in node.decorator_list if isinstance(d, ast.Call) and d.args[1:]]
                yield node, max([1, *(len(getattr(table, "elts", ())) for table in tables)])


def _weakened_tests(texts: dict[str, tuple[str, str]], functions: list[Target]) -> Iterator[Notice]:
    """Counted over all the changed test files, so that a test that moved is not missed."""
    edited = {target.new.name: target.new for target in functions if target.old}
    demands: list[Counter[str]] = [Counter(), Counter()]
    homes: dict[str, str] = {}
    for path, pair in texts.items():
        for side, text in enumerate(pair):
            if not any(name in text for name in edited):
                continue
            for test, cases in _tests(text, but_for=pair[not side]):
                demand = cases * _assertions(test).total()
                for name in mentions(test) & edited.keys():
                    demands[side][name] += demand
                    homes.setdefault(name, path)
    for name in sorted(demands[0] - demands[1]):
        message = (
            f"This change edits {edited[name].qualname}, and removes or weakens a test's assertion of it."
        )
        yield Notice(message=message, path=homes[name])


def _special_cases(change: Change, target: Target) -> Iterator[Notice]:
    new, before = target.new, target.old.source if target.old else ""
    if not any(map(BRANCH_LINE.search, set(new.source.split("\n")) - set(before.split("\n")))):
        return
    for test, value in branches(syntax(new.source)):
        inputs, result = set(compared_literals(test)), literal(value)
        if not (result and inputs - TRIVIAL) or {*inputs, result} <= literals(syntax(before)):
            continue
        paths = [path for path in change.new.mentioning([new.name], (".py",)) if is_test_path(path)]
        for path in paths[:20]:
            if _expects(change.new.text(path) or "", new.name, inputs, result):
                line = new.first_line + test.lineno - 1 - new.source.startswith((" ", "\t"))
                what = f"a branch that returns what {path} expects for one particular input"
                yield _at(new, f"This change gives {new.qualname} {what}.", line)
                return


def _expects(text: str, name: str, inputs: set[str], result: str) -> bool:
    """Whether one test, or one row of its table, gives these inputs and expects this result."""
    for test, _ in _tests(text):
        calls = [n for n in ast.walk(test) if isinstance(n, ast.Call) and ast.unparse(n.func).endswith(name)]
        given = {value for call in calls for value in literals(call)}
        rows = [n for mark in test.decorator_list for n in ast.walk(mark)] if calls else []
        implied = {"True", "False"} if "assert" in ast.unparse(test) else set()
        if inputs <= given and result in literals(test) | implied:
            return True
        if any(isinstance(row, ast.Tuple) and {*inputs, result} <= literals(row) for row in rows):
            return True
    return False
