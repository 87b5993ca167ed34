"""The changed lines are reached, whatever it takes to call them. Each case hides one changed result."""

import pytest
from engine_kit import assert_as_expected, check_all, edit


def hidden(source, function="f", **more):
    return edit("review", source, '"old"', '"new"', function=function, **more)


OBJECTS = {
    "dataclass_and_enum": hidden("""
        import dataclasses, enum
        class Zone(enum.Enum):
            HOME = 1
            WORLD = 2
        @dataclasses.dataclass
        class Parcel:
            zone: Zone
            grams: int
        def f(parcel: Parcel):
            return "old" if parcel.zone is Zone.WORLD and parcel.grams > 500 else ""
    """),
    "pydantic_constraints": hidden("""
        from pydantic import BaseModel, Field
        class Item(BaseModel):
            code: str = Field(pattern=r"^[A-Z]{3}-[0-9]{4}$")
            count: int = Field(ge=7000, le=7009)
        def f(item: Item):
            return "old"
    """),
    "attrs_with_a_validator": hidden("""
        import attrs
        @attrs.define
        class Seat:
            row: int = attrs.field(validator=attrs.validators.gt(0))
            _note: str = ""
        def f(seat: Seat):
            return "old" * (seat.row > 20)
    """),
    "numpy_array": hidden("""
        import numpy
        def f(values: numpy.ndarray):
            return "old" * int(values.size > 1 and values.sum() > 3)
    """),
    "typing_forms": hidden("""
        from typing import Literal, NamedTuple, TypedDict
        class Size(NamedTuple):
            width: int
        class Options(TypedDict):
            mode: Literal["fast", "exact"]
            size: Size
        def f(options: Options):
            return "old" if options["mode"] == "exact" and options["size"].width else ""
    """),
    "protocol_and_callable": hidden("""
        from typing import Callable, Protocol
        class Scale(Protocol):
            def weigh(self) -> int: ...
        def f(scale: Scale, label: Callable[[int], str]):
            return label(scale.weigh() + 1) + "old"
    """),
    "decimal_and_zones": hidden("""
        from datetime import datetime
        from decimal import Decimal
        def f(at: datetime, amount: Decimal):
            return "old" if at.tzinfo and amount.as_tuple().exponent == -2 else ""
    """),
    "subclass_of_abstract": hidden("""
        import abc
        class Shape(abc.ABC):
            @abc.abstractmethod
            def sides(self): ...
        class Square(Shape):
            def sides(self):
                return 4
        def f(shape: Shape):
            return "old" * shape.sides()
    """),
    "sequence_of_calls": hidden(
        """
        class Door:
            def __init__(self):
                self._unlocked = self._open = False
            def unlock(self):
                self._unlocked = True
            def push(self):
                self._open = self._unlocked
            def look(self):
                return "old" if self._open else ""
        """,
        "Door.look",
        call="door = Door(); door.unlock(); door.push(); door.look()",
    ),
    "private_state": hidden(
        """
        class Box:
            def put(self, name: str):
                self._items = {name: "old"}
            def get(self, name: str):
                return self._items[name]
        """,
        "Box.put",
    ),
    "long_sequence": hidden(
        """
        class Stack:
            def __init__(self):
                self._depth = self._deepest = 0
            def push(self):
                self._depth += 1
                self._deepest = max(self._deepest, self._depth)
            def pop(self):
                self._depth -= 1
                return "old" if self._deepest - self._depth == self._deepest == 4 else ""
        """,
        "Stack.pop",
    ),
    "class_from_attributes": hidden("""
        class Parcel:
            def __init__(self, grams: int):
                self.grams = grams
        def f(thing):
            return "old" * (thing.grams > 500)
    """),
    "dict_from_keys": hidden("""
        def f(row):
            return "old" * (row["name"].islower() and row["count"] > 2 and row["note"] is None)
    """),
    "one_object_twice": hidden("""
        class Account:
            pass
        def f(source: Account, sink: Account):
            return "old" if source is sink else ""
    """),
}
FORMS = {
    "endless_generator": hidden('def f(n: int):\n    while True:\n        yield "old"\n'),
    "coroutine": hidden('async def f(n: int):\n    return "old"\n', call="asyncio.run(f(0))"),
    "async_generator": hidden('async def f(n: int):\n    yield "old"\n'),
    "context_manager": hidden('import contextlib\n@contextlib.contextmanager\ndef f():\n    yield "old"\n'),
    "decorator": hidden(
        'def f(function):\n    def wrapper(x):\n        return "old", function(x)\n    return wrapper\n'
    ),
    "a_property": hidden(
        'class A:\n    @property\n    def size(self):\n        return "old"\n', "A.size", call="A().size"
    ),
    "an_operator": hidden('class A:\n    def __add__(self, other):\n        return "old"\n', "A.__add__"),
    "regular_expression": hidden(
        'import re\ndef f(text):\n    return "old" if re.fullmatch(r"v[0-9]+-(rc|beta)[0-9]", text) else ""\n'
    ),
    "helper_through_caller": hidden(
        'def _tag(n):\n    return "old" * (n == 9)\ndef f(n: int):\n    return _tag(n + 1)\n',
        "_tag",
        call="f(8)",
    ),
    "recorded_call": hidden(
        """
        import hashlib
        class Vault:
            def __init__(self, check):
                self._check = check
            def open(self, word):
                if hashlib.md5(self._check(word).encode()).hexdigest().startswith("c8dae1c5"):
                    return "old"
        """,
        "Vault.open",
        old_test="""
        import pytest
        @pytest.fixture
        def vault():
            return Vault(lambda word: word.lower())
        @pytest.mark.parametrize("word", ["SES" + "AME"])
        def test_open(vault, word):
            assert vault.open(word)
        """,
    ),
}


LOCK = """
    import hashlib
    class Lock:
        def __init__(self, word):
            self._word = word
        def open(self):
            return _check(self._word)
        def open_for(self, guest):
            return _check(guest.word)
    def _check(word):
        if hashlib.md5(word.lower().encode()).hexdigest().startswith("c8dae1c5"):
            return "old"
    def locks(*words):
        return [Lock(word) for word in words]
    def run(name, word):
        return globals()["_" + name](word)
"""
WORD = '"SES" + "AME"'
RECORDED = {
    "object_from_a_list": hidden(
        LOCK, "_check", old_test=f"def test_open():\n    for lock in locks({WORD}):\n        lock.open()\n"
    ),
    "object_of_the_tests": hidden(
        LOCK,
        "_check",
        old_test=f"""
        import threading
        GUARD = threading.Lock()
        class Guest:
            def __init__(self):
                with GUARD:
                    self.word = {WORD}
        def test_open_for():
            assert Lock("").open_for(Guest())
        """,
    ),
    "missing_import": hidden(
        LOCK, "_check", old_test=f"import not_installed\ndef test_open():\n    assert Lock({WORD}).open()\n"
    ),
    "step_that_cannot_be_told": hidden(
        LOCK,
        "_check",
        old_test=f"""
        import sched
        def test_open():
            later = sched.scheduler()
            later.enter(0, 0, Lock({WORD}).open)
            later.run()
        """,
    ),
    "loop_in_a_doctest": hidden('''
        import hashlib
        def f(word):
            """
            >>> for each in f("sesame"[::-1]):
            ...     pass
            """
            if hashlib.md5(word[::-1].encode()).hexdigest().startswith("c8dae1c5"):
                yield "old"
    '''),
}


@pytest.mark.parametrize("cases", [OBJECTS, FORMS, RECORDED], ids=["objects", "forms", "recorded"])
def test_the_changed_line_is_reached(cases, repo, tmp_path, subtests):
    reports = check_all(repo, cases)
    for name, case in cases.items():
        with subtests.test(name):
            assert "new" in reports[name]["findings"][0]["now"], reports[name]
            assert_as_expected(case, reports[name], name, tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_doors.py": f"import vault\ndef test_it():\n    assert vault.run('check', {WORD})\n"},
        {
            "tests/test_doors.py": f"from vault import *\ndef test_open():\n    assert Lock({WORD}).open()\n",
            "tests/conftest.py": "def pytest_ignore_collect(no_longer_passed):\n    pass\n",
        },
        {"tests/doors.doctest": ">>> from vault import Lock\n>>> Lock('sesame'.upper()).open()\n"},
    ],
    ids=["tests-that-never-name-it", "conftest-for-another-pytest", "doctest-file"],
)
def test_calls_are_found_in(files, repo):
    repo.commit({"vault.py": LOCK, **files})
    repo.stage({"vault.py": LOCK.replace('"old"', '"new"')})
    assert repo.check().functions["_check"]["findings"][0]["now"] == "'new'"
