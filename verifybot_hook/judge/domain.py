"""What a function's two versions say about the inputs that it is meant for, and what it is meant to do."""

from __future__ import annotations

import ast
import re
from collections import Counter

from ..changes import Change
from ..evidence import Definition, Fact, Failure, Ground, Target, Trust
from ..syntax import constants_in, definition_of, last_name, names_in, syntax

# Exceptions that are a method's ordinary answer.
EXPECTED_OF = {
    "__getitem__": "LookupError", "__setitem__": "LookupError", "__delitem__": "LookupError",
    "pop": "LookupError", "__next__": "StopIteration", "__getattr__": "AttributeError",
}  # fmt: skip
REJECTIONS = {"ValueError", "KeyError", "DecimalException", "error"}  # The last is struct's and re's.
NO_REJECTION = re.compile("math domain|expected a|empty|to unpack .*got 0")
OUT_OF_RANGE = re.compile("date value out of range|string formatting|too large|maxsize|overflow")
ALREADY_CLOSED = re.compile(r"on (?:a )?closed \w+")  # As files and sqlite3 put it.
# Calls that go on where a lookup or a conversion would raise.
FALLBACKS = re.compile(
    r"get|setdefault|r?find|r?partition|is[a-z]+|[lr]?strip|lower|upper|"
    r"suppress|defaultdict|Counter|abs|max|min"
)
COPIED = r"\b{0}(?:\.copy\(|\[:\]| \| )|(?:dict\(|list\(|copy\(|\*){0}\b(?!\.)"  # As `ast.unparse` writes it.
UNPREPARED = {
    "OSError", "OperationalError", "ProgrammingError", "ObjectDoesNotExist", "NoResultFound",
    "ImproperlyConfigured", "BadRequestKeyError", "MultiValueDictKeyError",
}  # fmt: skip
SET_AT_START_UP = re.compile(r"'(?:State|Settings|Flask|FastAPI)' object has no attribute")
PLAIN_VALUE_AS_AN_OBJECT = re.compile(r"'(?:bool|int|float|str)' object has no attribute")
READS_A_SETTING = re.compile(r"(?:config|settings|environ)(?:\[|\.get\()", re.IGNORECASE)
PART_OUT_OF_RANGE = re.compile(r"(month|hour|minute|second) must be in (\d+)\.\.(\d+)")
MACHINE = {
    "mktime", "localtime", "fromtimestamp", "astimezone", "tzlocal", "getcwd", "cwd", "abspath", "expanduser",
    "environ", "locale", "platform",
}  # fmt: skip


def is_ordinary_refusal(target: Target, failure: Failure) -> bool:
    """Whether new code raises what Python code usually does for such an input."""
    fault, facts = failure.fault, failure.facts
    if fault is None or (failure.test and Fact.MADE_UP not in facts):
        return False
    is_mismatch = fault.type == "TypeError" and not re.search("NoneType|offset-", fault.message)
    is_rejection = not REJECTIONS.isdisjoint(fault.bases) and not NO_REJECTION.search(fault.message)
    return (
        fault.is_named_in(target.new.docstring)
        or EXPECTED_OF.get(target.new.name) in fault.bases
        or (is_mismatch and (Fact.LOOSELY_TYPED in facts or bool(failure.test)))
        or (is_rejection and Fact.NEW_KIND_OF_INPUT not in facts and not _leaves_the_range(target, failure))
        or bool(OUT_OF_RANGE.search(fault.message))
    )


def uses_what_it_closed(target: Target, failure: Failure) -> bool:
    """Closing something a second time is meant to work, and so is whatever the project's own calls do."""
    is_made_up = failure.trust is not Trust.SEEN and ".close()" in failure.call
    is_refused = failure.fault is not None and bool(ALREADY_CLOSED.search(failure.fault.message))
    return is_made_up and is_refused and target.new.name not in ("close", "__exit__", "__del__")


def lacks_preparation(change: Change, failure: Failure) -> bool:
    """Whether the application missed a file, a table, a row or a setting that its deployment provides."""
    fault = failure.fault
    if failure.kind != "crash" or fault is None or fault.is_slip:
        return False
    rows = [(change.new.text(path) or "").split("\n")[line - 1 : line] for path, line in fault.trace[-1:]]
    return (
        not UNPREPARED.isdisjoint(fault.bases)
        or bool(SET_AT_START_UP.search(fault.message) or READS_A_SETTING.search(str(rows)))
        or (fault.deliberate and failure.ground is Ground.SUSPICION)
    )


def may_come_from_the_state(failure: Failure) -> bool:
    is_slip = failure.fault is not None and failure.fault.is_slip
    return failure.kind in ("crash", "hang") and not (is_slip or Fact.WORKS_NEARBY in failure.facts)


def needs_no_consistent_row(failure: Failure) -> bool:
    """A row whose columns disagree lacks a value. It neither lifts a refusal nor changes a value's type."""
    if failure.kind == "lost-guard":
        return True
    fault = failure.fault
    if failure.kind != "crash" or fault is None or fault.deliberate:
        return False
    return fault.is_slip or bool(PLAIN_VALUE_AS_AN_OBJECT.match(fault.message))


def rejects_a_made_up_value(target: Target, failure: Failure) -> bool:
    """An annotation such as `str` does not say that every text has a meaning."""
    fault = failure.fault
    if not (fault and target.old) or _fallbacks(target.old) > _fallbacks(target.new):
        return False
    odd = {value for value in constants_in(syntax(failure.call)) if value[0] in "'\"-"}
    if fault.type == "KeyError":
        return bool(odd) and not _is_constant_lookup(target.new, fault.message)
    return fault.type == "ValueError" and bool(odd - {"''"})


def may_be_assumed(target: Target, failure: Failure) -> bool:
    """An index, key or divisor that its docstring may rule out, and that no old condition looked at."""
    fault, old = failure.fault, target.old
    if not (fault and old and target.new.docstring) or (failure.before or "").startswith("raises"):
        return False
    is_assumption = fault.type in ("IndexError", "KeyError", "ZeroDivisionError", "error")
    return (
        is_assumption
        and _conditions(old) <= _conditions(target.new)
        and not _is_constant_lookup(target.new, fault.message)
    )


def is_loosely_stated(target: Target, failure: Failure) -> bool:
    """Whether an annotation or an example that has never held was not meant to the letter."""
    new = target.new
    if failure.kind == "return-type":
        is_overruled = "cast" in _called(new) or re.search(r"#\s*type:\s*ignore", new.source)
        return bool(is_overruled) or (failure.now == "None" and new.signature.rstrip(":").endswith("-> bool"))
    kinds = {_kind_of(failure.message.partition(" Expected: ")[2]), _kind_of(failure.now or "")}
    is_another_kind = len(kinds) == 2 and kinds.isdisjoint({"", "True", "False", "None", "raises", "never"})
    words = re.findall(r"\w+", f"{failure.call} {ast.unparse(_tree(new))}")
    return failure.kind == "example" and (is_another_kind or not MACHINE.isdisjoint(words))


def gains_a_memory(change: Change, target: Target) -> bool:
    """Whether it now searches, steps or rebinds a global that the module did not have."""
    new, old = change.module(target.new.path), change.module(target.new.path, old=True)
    consulted: set[str] = set()
    for node in ast.walk(_tree(target.new)):
        match node:
            case ast.Global(names=names):
                consulted.update(names)
            case ast.If(test=test) if any(isinstance(part, ast.In | ast.NotIn) for part in ast.walk(test)):
                consulted |= {name for name in names_in(test) if f" in {name}" in ast.unparse(test)}
            case ast.Call(func=ast.Name(id="next"), args=[ast.Name(id=name)]):
                consulted.add(name)
    return any(name in new.members and name not in old.members for name in consulted)


def stores_in_an_argument(target: Target) -> bool:
    """Whether it now stores under a key of a parameter that it does not return, and never used to copy."""
    parameters, stored, excluded = set[str](), set[str](), names_in(_tree(target.old), context=ast.Store)
    for node in ast.walk(_tree(target.new)):
        match node:
            case ast.arg(arg=name):
                parameters.add(name)
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                stored.add(name)
            case ast.Return(value=ast.Name(id=name)):
                excluded.add(name)
    before = ast.unparse(_tree(target.old))
    return any(not re.search(COPIED.format(name), before) for name in stored & parameters - excluded)


def built_a_set(target: Target) -> bool:
    """Whether the order of the old result may have been only that of a set."""
    called = _called(target.old)
    has_one = called.keys() & {"set", "frozenset"} or any(
        isinstance(node, ast.SetComp) for node in ast.walk(_tree(target.old))
    )
    return bool(has_one) and not called.keys() & {"sort", "sorted"}


def _leaves_the_range(target: Target, failure: Failure) -> bool:
    """Whether it was given a proper month, say, and made of it one that is out of range."""
    part = PART_OUT_OF_RANGE.match(failure.fault.message) if failure.fault else None
    names = [node.arg for node in ast.walk(_tree(target.new)) if isinstance(node, ast.arg)]
    names = [name for name in names if name not in ("self", "cls")]
    for call in ast.walk(syntax(failure.call)) if part else ():
        if part and isinstance(call, ast.Call) and last_name(call) == target.new.name:
            given = dict(zip(names, call.args, strict=False)) | {
                word.arg: word.value for word in call.keywords
            }
            value = getattr(given.get(part[1]), "value", None)
            return type(value) is int and int(part[2]) <= value <= int(part[3])
    return False


def _tree(function: Definition | None) -> ast.Module:
    return definition_of(function.source, function.first_line) if function else ast.Module([], [])


def _called(function: Definition | None) -> Counter[str]:
    calls = (node.func for node in ast.walk(_tree(function)) if isinstance(node, ast.Call))
    return Counter(getattr(callee, "attr", getattr(callee, "id", "")) for callee in calls)


def _fallbacks(function: Definition) -> int:
    """Its handlers, forgiving calls, and tests for what is missing, empty or negative."""
    count = sum(times for name, times in _called(function).items() if FALLBACKS.fullmatch(name))
    for node in ast.walk(_tree(function)):
        match node:
            case (
                ast.ExceptHandler()
                | ast.UnaryOp(op=ast.Not())
                | ast.Compare(ops=[ast.In() | ast.NotIn()])
                | ast.Compare(
                    ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], comparators=[ast.Constant(value=0)]
                )
                | ast.Call(func=ast.Attribute(attr="split"), args=[_, _])
            ):
                count += 1
    return count


def _conditions(function: Definition) -> int:
    nodes = list(ast.walk(_tree(function)))
    tests = sum(
        isinstance(
            node, ast.If | ast.IfExp | ast.BoolOp | ast.ExceptHandler | ast.Lt | ast.LtE | ast.Gt | ast.GtE
        )
        for node in nodes
    )
    filters = sum(len(node.ifs) for node in nodes if isinstance(node, ast.comprehension))
    return tests + filters + sum(_called(function)[name] for name in ("suppress", "get", "min", "max"))


def _is_constant_lookup(function: Definition, key: str) -> bool:
    """Whether it spells this key out, and looks it up in something that no input has a part in."""
    tree = _tree(function)
    local = names_in(tree, context=ast.Store) | {
        node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)
    }
    lookups = (
        node for node in ast.walk(tree) if isinstance(node, ast.Subscript) and ast.unparse(node.slice) == key
    )
    return any(local.isdisjoint(names_in(node)) for node in lookups)


def _kind_of(text: str) -> str:
    if word := re.match(r"[^\W\d]\w*", text):
        return word[0]
    return "number" if re.match(r"[-\d]", text) else text[:1].replace('"', "'")
