"""Reads the rest of a change for what it says about a function: its docstring, documents and tests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..changes import Change, is_test_path
from ..evidence import Definition, Fact, Target
from ..worker.protocol import Fault
from .tests.selection import test_bodies

DOCUMENTS = (".md", ".rst", ".txt")
TABLES = (".json", ".yaml", ".yml", ".toml")
WAITING = re.compile(r"\b(?:sleep|wait\w*)\(|\btimeout\b")
# Texts, numbers, None, and containers with nothing in them.
LITERAL = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|-?\d+(?:\.\d+)?\b|None\b|\[\]|\{\}|\(\))""")
# Ways to go on where a lookup or a conversion would raise.
FALLBACK = re.compile(
    r"\bexcept\b|suppress\(|\.(?:get|setdefault|r?find|r?partition|is[a-z]+|[lr]?strip|lower|upper)\(|"
    r"defaultdict|Counter|\bif .*\b(?:in|not) |[<>]=? 0\b|\b(?:abs|max|min)\(|\.split\(.+, .*1\)"
)
QUOTED = re.compile(r'"[^"\n]+"')


def facts_about(change: Change, target: Target) -> Iterator[Fact]:
    if target.old and _words(target.new.docstring) - _words(target.old.docstring):
        yield Fact.DOCSTRING_EDITED
    added = _added_lines(target.new, target.old)
    if target.old and _comments(target.new) - _comments(target.old):
        yield Fact.COMMENT_ADDED
    if WAITING.search(added):
        yield Fact.WAITS
    if target.old and target.new.is_function and _callers_gain_checks(change, target):
        yield Fact.CALLERS_GUARD
    named = {word for word in _words(target.new.qualname.replace("_", " ")) if len(word) > 3}
    for now, before in _versions(change, (path for path in change.changed_paths if path.endswith(DOCUMENTS))):
        edited = set(now.lower().split("\n")) ^ set(before.lower().split("\n"))
        if any(word in line for line in edited for word in named):
            yield Fact.DOCS_EDITED


def remembers(change: Change, target: Target) -> bool:
    """Whether a new line searches, steps or rebinds a global that the module did not have."""
    new, old = change.module(target.new.path), change.module(target.new.path, old=True)
    asked = re.findall(
        r"(?:\bif .* in (?=\w+:)|\bnext\(|\bglobal )(\w+)", _added_lines(target.new, target.old)
    )
    return any(name in new.members and name not in old.members for name in asked)


def writes_on_purpose(target: Target) -> bool:
    """Whether a new line stores under a key of a parameter that is not returned, and was never copied."""
    before = target.old.source if target.old else ""
    return any(
        re.search(rf"\b{name}\b", target.new.signature)
        and not re.search(rf"return {name}\b(?![.\[])", target.new.source)
        and not re.search(rf"\b{name}(?: = |\.copy\(|\[:\]| \| )|(?:dict\(|list\(|copy\(|\*){name}\b", before)
        for name in re.findall(r"\b(\w+)\[[^]]+\] = ", _added_lines(target.new, target.old))
    )


def rejects_a_made_up_value(target: Target, fault: Fault, source: str) -> bool:
    """`source` has the input. An annotation such as `str` does not say that every text has a meaning."""
    if not target.old or len(FALLBACK.findall(target.old.source)) > len(FALLBACK.findall(target.new.source)):
        return False
    odd = [each for each in _literals(source) if each[0] in "'-"]
    if fault.type == "KeyError":
        return bool(odd)
    return fault.type == "ValueError" and any(each != "''" for each in odd)


def may_assume(target: Target, fault: Fault) -> bool:
    """An index, key or divisor that its docstring may rule out, and that no old condition looked at."""
    return (
        bool(target.old and target.new.docstring)
        and fault.type in ("IndexError", "KeyError", "ZeroDivisionError", "error")  # The last is struct's.
        and _conditions(target.old) <= _conditions(target.new)
    )


def _conditions(function: Definition | None) -> int:
    code = re.sub(r'(?s:""".*?""")|# .*', "", function.source) if function else ""
    return len(re.findall(r"\b(?:if|elif|or|and|except|suppress|get|min|max)\b|[<>]", code))


def _callers_gain_checks(change: Change, target: Target) -> bool:
    edited = {each.new: each.old for each in change.targets if each.old and not each.uses}
    if len(edited) < 2 or not (callers := change.callers(target.new)):
        return False
    return all((old := edited.get(each)) and _checks(each) > _checks(old) for each in callers)


def _checks(function: Definition) -> int:
    return len(re.findall(r"^\s*(?:if|elif|except|assert)\b", function.source, re.MULTILINE))


def _added_lines(new: Definition, old: Definition | None) -> str:
    before = set(map(str.strip, old.source.split("\n"))) if old else set()
    return "\n".join(line for line in new.source.split("\n") if line.strip() not in before)


def _comments(definition: Definition) -> set[str]:
    """The comments of several words, without directives to tools."""
    return set(re.findall(r"(?:^| )# ((?:[\w',-]+:? ){3}.*)", definition.source, re.MULTILINE))


def removes_a_test(change: Change) -> bool:
    return any(test_bodies(before).keys() - test_bodies(now).keys() for now, before in _tests(change))


def rewrites(change: Change, test: str) -> bool:
    """Whether a line of the test is gone, and so it expects something else. `test` is `path::name`."""
    path, name = test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]
    [(now, before)] = _versions(change, [path])
    return bool(_lines(test_bodies(before).get(name, "")) - _lines(now))


def is_retired(change: Change, target: Target, call: str) -> bool:
    """Whether the call has a value that its tests or examples, or a data file, no longer have."""
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, target.new.qualname.split('.')))})\b")
    if not target.new.is_function:
        names = re.compile("")  # A test reaches a table through the functions that read it.
    texts = [(target.new.docstring, target.old.docstring if target.old else "")]
    for versions in (each for each in _tests(change) if target.new.package in "".join(each)):
        now, before = (" ".join(filter(names.search, _definitions(text))) for text in versions)
        texts.append((now, before))
    for versions in _versions(change, (path for path in change.changed_paths if path.endswith(TABLES))):
        texts.append((" ".join(QUOTED.findall(versions[0])), " ".join(QUOTED.findall(versions[1]))))
    kept, had = (_literals(" ".join(side)) for side in zip(*texts, strict=True))
    return not _literals(call).isdisjoint(had - kept)


def _tests(change: Change) -> list[tuple[str, str]]:
    return _versions(change, (p for p in change.changed_paths if is_test_path(p) and p.endswith(".py")))


def _versions(change: Change, paths: Iterable[str]) -> list[tuple[str, str]]:
    """Each file's text now, and before."""
    return [(change.new.text(path) or "", (change.old and change.old.text(path)) or "") for path in paths]


def _definitions(text: str) -> list[str]:
    """Each function with its decorators, roughly."""
    return re.split(r"\n\s*\n(?=\s*(?:@|def |async def |class ))", text)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text.lower()))


def _lines(text: str) -> set[str]:
    return {"".join(line.replace("'", '"').split()) for line in text.split("\n")[1:]}


def _literals(text: str) -> set[str]:
    """An empty pair of brackets after a name or a bracket is a call, and no value."""
    return {each.replace('"', "'") for each in LITERAL.findall(text.replace(")()", ")"))}
