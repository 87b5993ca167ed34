"""Whether a change says that one function's failure is meant. It reads syntax trees, so no comment counts."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable, Iterator

from ..changes import Change, is_test_path
from ..evidence import Fact, Failure, Target, Trust
from ..syntax import Function, constants_in, syntax
from ..worker.protocol import bare_name

DOCUMENTS = (".md", ".rst", ".txt")
TABLES = (".json", ".yaml", ".yml", ".toml")
REFUSALS = {"302", "401", "403", "404"}
# The words in which prose says who may do something, and what an input must be.
ACCESS = re.compile(
    r"\b(?:public\w*|any(?:one|body)|every(?:one|body)|anonymous\w*|visitors?|guests?|shared|"
    r"opens? (?:\w+ ){0,3}to|(?:may|can|allowed to) (?:now |also )?"
    r"(?:see|read|view|open|access|visit|use|call|edit|delete|download)|"
    r"(?:without|no) (?:\w+ ){0,2}(?:log|sign|auth|token|key|account)\w*)\b",
    re.IGNORECASE,
)
CONDITION = re.compile(
    r"\b(?:must|only|requires?|expects?|assumes?|needs?|rais\w+|fails?|at least|non-\w+)\b", re.IGNORECASE
)


def docstring_names_the_error(target: Target, failure: Failure) -> bool:
    """Whether it does now, and did not before."""
    fault, old = failure.fault, target.old
    return bool(
        fault and old and fault.is_named_in(target.new.docstring) and not fault.is_named_in(old.docstring)
    )


def docstring_says(target: Target, failure: Failure) -> bool:
    """Whether a sentence that its docstring gains is about this failure."""
    old = target.old.docstring if target.old else target.new.docstring
    added = [
        text for text in re.split(r"(?<=[.;])\s+|\n\s*\n", target.new.docstring) if _words(text) - _words(old)
    ]
    if failure.kind == "lost-guard":
        return any(map(ACCESS.search, added))
    if failure.kind not in ("crash", "hang"):
        return bool(added)
    fault = failure.fault
    missing = _words(fault.message) - _words(old) if fault and fault.type == "KeyError" else set()
    return failure.trust is not Trust.SEEN and any(
        CONDITION.search(text) or missing & _words(text) for text in added
    )


def document_says(change: Change, target: Target, failure: Failure) -> bool:
    """Whether a line that a document gains names the function or its address, and says who may use it."""
    names = {target.new.name, *_requested(failure)}
    spelled = re.compile(rf"(?<![\w/])(?:{'|'.join(names)})(?![\w/])")
    documents = _versions(change, (path for path in change.changed_paths if path.endswith(DOCUMENTS)))
    added = (line for now, before in documents for line in set(now.splitlines()) - set(before.splitlines()))
    return failure.kind == "lost-guard" and any(
        spelled.search(line) and ACCESS.search(line) for line in added
    )


def refusal_is_retired(change: Change, failure: Failure) -> bool:
    """Whether a test expected a request to this address to be refused, and no longer does."""
    addresses = _requested(failure)

    def refusals(test: Function | None) -> int:
        numbers = (
            (
                re.findall(r"\d+", ast.unparse(node))
                for node in ast.walk(test)
                if isinstance(node, ast.Constant | ast.Attribute)
            )
            if test
            else ()
        )
        return sum(not REFUSALS.isdisjoint(found) for found in numbers)

    return failure.kind == "lost-guard" and any(
        refusals(test) > refusals(now.get(name)) and not addresses.isdisjoint(_addresses(constants_in(test)))
        for now, before in _tests(change)
        for name, test in before.items()
    )


def input_is_retired(change: Change, target: Target, failure: Failure) -> bool:
    """Whether the input has a value that the function's tests or examples, or a data file, no longer have."""
    names = _words(target.new.qualname)

    def values(tests: dict[str, Function]) -> set[str]:
        # A test reaches a table through the functions that read it.
        about = (
            test for test in tests.values() if not target.new.is_function or names & _words(ast.unparse(test))
        )
        return constants_in(*map(_without_expected_numbers, about))

    sides = [(values(now), values(before)) for now, before in _tests(change)]
    docstrings = target.new.docstring, target.old.docstring if target.old else ""
    sides.append((_in_examples(docstrings[0]), _in_examples(docstrings[1])))
    for now, before in _versions(change, (path for path in change.changed_paths if path.endswith(TABLES))):
        sides.append(
            ({*map(repr, re.findall(r'"([^"\n]+)"', now))}, {*map(repr, re.findall(r'"([^"\n]+)"', before))})
        )
    retired = set[str]().union(*(before for _, before in sides)).difference(*(now for now, _ in sides))
    return not retired.isdisjoint(constants_in(syntax(failure.call)))


def rewrites(change: Change, test: str) -> bool:
    """Whether a statement of the test is gone, and so it expects something else. `test` is `path::name`."""
    now, before = _both_versions(change, test)
    return bool(
        now
        and before
        and {*map(ast.dump, [*before.decorator_list, *before.body])}
        - {*map(ast.dump, [*now.decorator_list, *now.body])}
    )


def adds_call(change: Change, test: str, call: str) -> bool:
    """Whether the test makes this call more often than it did. `call` is as `ast.unparse` writes it."""
    now, before = _both_versions(change, test)
    return bool(now and before and ast.unparse(now).count(call) > ast.unparse(before).count(call))


def _both_versions(change: Change, test: str) -> list[Function | None]:
    return [_functions(text).get(bare_name(test)) for text in _versions(change, [test.partition("::")[0]])[0]]


def _tests(change: Change) -> Iterator[tuple[dict[str, Function], dict[str, Function]]]:
    paths = (path for path in change.changed_paths if is_test_path(path) and path.endswith(".py"))
    return ((_functions(now), _functions(before)) for now, before in _versions(change, paths))


def _functions(text: str) -> dict[str, Function]:
    return {node.name: node for node in ast.walk(syntax(text)) if isinstance(node, Function)}


def _versions(change: Change, paths: Iterable[str]) -> list[tuple[str, str]]:
    """Each file's text now, and before."""
    return [(change.new.text(path) or "", (change.old and change.old.text(path)) or "") for path in paths]


def _without_expected_numbers(test: Function) -> ast.AST:
    """In `assert f(0) == 1`, the 1 is no input."""
    test = copy.deepcopy(test)
    for node in ast.walk(test):
        match node:
            case ast.Assert(
                test=ast.Compare(
                    ops=[ast.Eq()], comparators=[ast.Constant(value=int() | float())]
                ) as comparison
            ):
                node.test = comparison.left
    return test


def _in_examples(docstring: str) -> set[str]:
    return constants_in(*map(syntax, re.findall(r"(?m)^\s*(?:>>> )?(\S.*\(.*\))", docstring)))


def _requested(failure: Failure) -> set[str]:
    """The addresses in its call, which for an entry point is words and not source."""
    if Fact.OUR_START_UP in failure.facts:
        return _addresses(set(map(repr, re.findall(r"(?<=[ '])/[^ ']*", failure.call))))
    return _addresses(constants_in(syntax(failure.call)))


def _addresses(constants: Iterable[str]) -> set[str]:
    """A pattern for each path or name of a route among them, with any parameter in place of a number."""
    texts = (constant[1:-1].partition("?")[0] for constant in constants)
    routes = (text.removesuffix("/") for text in texts if re.fullmatch(r"/\w\S*|[\w-]+:[\w-]+", text))
    return {re.sub(r"\d+", "[^/ ]+", re.escape(route)) + "/?" for route in routes}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
