"""Which functions a staged change selects, on which lines, and what their hashes depend on."""

import pytest

from verifybot_hook import changes
from verifybot_hook.config import Config
from verifybot_hook.errors import VerifyBotError

DOUBLE = "def double(x):\n    return x * 2\n"
TRIPLED = "def double(x):\n    return x * 3\n"


@pytest.fixture
def change(repo):
    def make(before, after, **settings):
        repo.commit(before)
        repo.stage(after)
        return changes.staged(repo.root, Config(**settings))

    return make


def names(change):
    return [f"{target.new.path}::{target.new.qualname}" for target in change.targets]


def test_edited_and_new_functions_and_methods_are_targets(change):
    found = change(
        {"m.py": DOUBLE + "def same(): return 1\nclass C:\n    async def go(self): return 1\n"},
        {
            "m.py": TRIPLED
            + "def same(): return 1\nclass C:\n    async def go(self): return 2\ndef new(): pass\n"
        },
    )
    assert names(found) == ["m.py::double", "m.py::C.go", "m.py::new"]
    assert [target.old and target.old.source for target in found.targets[::2]] == [DOUBLE, None]
    assert found.targets[1].new.signature == "async def go(self)"


@pytest.mark.parametrize(
    "after",
    [
        "# A comment.\ndef double(\n    x,\n):\n    return (x\n        * 0x2)  # twice\n",
        'def double(x):\n    """Twice x."""\n    return x * 2\n',
        b"\xef\xbb\xbfdef double(x):\r\n\treturn x * 2\r\n",
        b"# coding: latin-1\n# caf\xe9\n\x0cdef double(x):\r    return x * 2",
        DOUBLE + "if __name__ == '__main__':\n    print(double(2))\n",
    ],
)
def test_what_cannot_alter_behaviour_is_no_change(change, after):
    found = change({"m.py": DOUBLE}, {"m.py": after})
    assert (found.targets, found.settled) == ((), ())


@pytest.mark.parametrize(
    "example",
    [
        ">>> double(2)\n    {}",
        "double(2) == {}",
        "double(2) returns {}",
        "For x = 2 the output should be {}.",
    ],
)
def test_an_edited_example_is_a_change(change, example):
    source = 'def double(x):\n    """Twice.\n\n    ' + example + '\n    """\n    return x * 2\n'
    assert names(change({"m.py": source.format(4)}, {"m.py": source.format(5)})) == ["m.py::double"]


@pytest.mark.parametrize(
    ("after", "lines"),
    [
        ("def f(x):\n    a = (\n        x)\n    if a:\n        a += 2\n    return a\n", {5}),
        ("def f(x):\n    a = x\n    if not a:\n        a += 1\n    return a\n", {3}),
        ("def f(x):\n    a = x\n    return a\n", {3}),
        ("def f(x):\n    a = x\n    if a:\n        a += 1\n        return a\n", {5}),
        ("def f(x=1):\n    a = x\n    if a:\n        a += 1\n    return a\n", {2}),
        ("\x0c\ndef f(x):\n    a = x\n    if a:\n        a += 1\n    return -a\n", {6}),
    ],
)
def test_changed_lines_are_those_of_the_changed_statements(change, after, lines):
    before = "def f(x):\n    a = x\n    if a:\n        a += 1\n    return a\n"
    (target,) = change({"m.py": before}, {"m.py": after.encode()}).targets
    assert target.changed_lines == lines
    assert target.new.source.startswith("def f(")


def test_a_setter_is_paired_with_the_old_setter_and_overloads_are_left_out(change):
    source = """
        class C:
            @property
            def size(self): return self._size
            @size.setter
            def size(self, value): self._size = {}
        @overload
        def f(x: {}): ...
        def f(x): return x
    """
    (target,) = change({"m.py": source.format("value", "int")}, {"m.py": source.format(0, "str")}).targets
    assert (target.new.qualname, target.new.line, target.old.line) == ("C.size", 5, 5)


def test_users_of_a_changed_constant_are_found_through_imports(change):
    files = {
        "shop/__init__.py": "from .rates import VAT\n",
        "shop/rates.py": "VAT = 20\nGROSS = 100 + VAT\ndef gross(x): return x * GROSS\n"
        "def other(VAT): return VAT\n",
        "shop/cart.py": "from . import rates\ndef total(x):\n    x += 1\n    return x * rates.VAT\n",
        "app.py": "from shop import VAT as tax\ndef show(): return tax\n",
        "late.py": "def late():\n    from shop.rates import VAT\n    return VAT\n",
        "unrelated.py": "VAT = 5\ndef rates(): return VAT\n",
        "tests/test_rates.py": "from shop.rates import VAT\ndef test_vat(): assert VAT\n",
    }
    found = change(files, {"shop/rates.py": files["shop/rates.py"].replace("20", "21")})
    assert names(found) == [
        "shop/rates.py::gross",
        "shop/cart.py::total",
        "app.py::show",
        "late.py::late",
        "shop/rates.py::<module>",
    ]
    assert (found.targets[1].uses, found.targets[1].changed_lines) == (("VAT",), {4})


def test_methods_use_class_constants_and_inherited_helpers(change):
    base = """
        class Base:
            LIMIT = {0}
            def _clip(self): return {0}
            def top(self): return self.LIMIT
    """
    child = """
        from base import Base
        class Child(Base):
            def go(self): return self._clip()
            def idle(self): pass
    """
    found = change({"base.py": base.format(1), "child.py": child}, {"base.py": base.format(2)})
    assert names(found) == [
        "base.py::Base._clip",
        "base.py::Base.top",
        "child.py::Child.go",
        "base.py::<module>",
        "base.py::Base",
    ]


def test_users_of_one_helper_are_capped(change):
    users = "".join(f"def user{number}(): return double({number})\n" for number in range(30))
    assert len(change({"m.py": DOUBLE + users}, {"m.py": TRIPLED + users}).targets) == 1 + 8


@pytest.mark.parametrize("after", [None, "def twice(x):\n    return x * 2\n"])
def test_importers_of_what_is_gone_are_targets(change, after):
    found = change({"m.py": DOUBLE, "app.py": "from m import double\n"}, {"m.py": after})
    assert "app.py::<module>" in names(found)


def test_a_plain_move_changes_no_function(change):
    found = change(
        {"a.py": DOUBLE, "whole.py": "N = 1\ndef one(): return N\n"},
        {"a.py": "", "b.py": DOUBLE, "whole.py": None, "renamed.py": "N = 1\ndef one(): return N\n"},
    )
    assert names(found) == ["a.py::<module>", "whole.py::<module>"]  # Tests may still import from these.


def test_a_moved_function_keeps_its_history_and_must_keep_its_imports(change):
    root = "def root(x):\n    return math.sqrt(x)\n"
    found = change(
        {"a.py": "import math\n" + root + DOUBLE}, {"a.py": "import math\n", "b.py": root + TRIPLED}
    )
    assert [(t.new.qualname, t.new.module, t.old.module) for t in found.targets] == [
        ("root", "b", "a"),
        ("double", "b", "a"),
        ("<module>", "a", "a"),
    ]


def test_skipped_abstract_and_unreadable_code_is_settled(change):
    found = change(
        {"README": ""},
        {
            "a.py": "def f(\n    x,\n):  # verifybot: skip\n    return 1\n",
            "b.py": "class P(Protocol):\n    def g(self): ...\n",
            "c.py": "def f(:\n",
            "d.py": DOUBLE.encode("utf-16"),
            "e.py": b"x = '\xe9'\n",
            "f.py": "x = " + "(" * 300 + ")" * 300,
            "g.py": "#" * (3 << 20),
        },
    )
    reasons = {report.path: (report.verdict, report.reason) for report in found.settled}
    assert found.targets == ()
    assert [reasons[path][0] for path in sorted(reasons)] == ["skipped"] * 2 + ["unverified"] * 5
    for path, words in {"c": "line 1", "d": "UTF-16", "e": "not UTF-8", "f": "nested", "g": "2 MB"}.items():
        assert words in reasons[f"{path}.py"][1]


def test_a_long_chain_of_operators_or_branches_is_read(change):
    branches = "".join(f"    elif x == {number}: return {number}\n" for number in range(500))
    source = f"def f(x):\n    if x: return {' + '.join(['x'] * 1500)}\n{branches}"
    assert names(change({"README": ""}, {"m.py": source})) == ["m.py::f"]


def test_too_many_functions_are_refused(change):
    with pytest.raises(VerifyBotError, match="over the limit of 5,000"):
        change({"README": ""}, {"m.py": "".join(f"def f{number}(): pass\n" for number in range(5001))})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["a/gen/x.py", "a/y_pb2.py", "z.py"]),
        ({"exclude": ("gen", "*_pb2.py")}, ["z.py"]),
        ({"exclude": ("**/z.py", "a/gen/")}, ["a/y_pb2.py"]),
        ({"include": ("./a",)}, ["a/gen/x.py", "a/y_pb2.py"]),
    ],
)
def test_patterns_and_test_files(change, settings, expected):
    paths = ["a/gen/x.py", "a/y_pb2.py", "z.py", "tests/util.py", "test_z.py", "conftest.py", "z.pyi"]
    found = change({"README": ""}, dict.fromkeys(paths, DOUBLE), **settings)
    assert [target.new.path for target in found.targets] == expected


PROJECT = {
    "m.py": """
        import json
        from lib import helper, Box
        TABLE = {}
        TABLE["a"] = 1
        RATES = json.load(open("rates.json"))
        def f(x): return helper(x) + TABLE["a"] + Box().size() + RATES
        def unrelated(): return 1
    """,
    "lib.py": """
        DEEP = 3
        def helper(x): return x + DEEP
        def spare(): return 5
        class Box:
            def size(self): return 7
    """,
    "rates.json": "11",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "hits"),
    [
        ("m.py", "f(x):", "f( x ):  ", True),
        ("m.py", "return 1", "return 2", True),
        ("lib.py", "return 5", "return 6", True),
        ("lib.py", "x + DEEP", "(x+DEEP)  # Tidied.", True),
        ("lib.py", "DEEP = 3", "DEEP = 4", False),
        ("lib.py", "return 7", "return 8", False),
        ("m.py", '"a"] = 1', '"a"] = 2', False),
        ("m.py", "import json", "import yaml as json", False),
        ("rates.json", "11", "12", False),
    ],
)
def test_the_closure_hash_follows_what_a_function_depends_on(repo, change, path, old, new, hits):
    edited = {**PROJECT, "m.py": PROJECT["m.py"].replace("helper(x) +", "helper(x) -")}
    first = change(PROJECT, edited).targets[0]
    repo.stage({path: edited[path].replace(old, new)})
    (second,) = (t for t in changes.staged(repo.root, Config()).targets if t.new.qualname == "f")
    assert (first.closure_hash == second.closure_hash) is hits


def test_the_closure_hash_follows_ignored_modules(repo, change):
    repo.write({"built.py": "N = 1"})
    first = change({".gitignore": "built.py"}, {"m.py": "import built\ndef f(): return built.N"}).targets
    repo.write({"built.py": "N = 2"})
    assert changes.staged(repo.root, Config()).targets[0].closure_hash != first[0].closure_hash


def test_functions_that_call_each_other_depend_on_all_that_either_reaches(repo, change):
    source = "def a(): return b()\ndef b(): return c()\ndef c(): return a() + d()\n"
    source += "def d(): return {}\ndef e(): return b()\n"
    first = change({"README": ""}, {"m.py": source.format(1)}).targets
    repo.stage({"m.py": source.format(2)})
    second = changes.staged(repo.root, Config()).targets
    assert len({target.closure_hash for target in (*first, *second)}) == 10


def test_circular_imports_end(change):
    files = {"p/__init__.py": "from . import gone\nfrom .a import *\n", "p/a.py": "from p import *\n"}
    found = change(files, {"m.py": "import p\ndef f(): return p.gone.x + p.nowhere\n"})
    assert names(found) == ["m.py::f"]


def test_callers_are_the_nearest_public_ones(change):
    source = """
        def _leaf(): return {}
        def _middle(): return _leaf()
        def far(): return _middle()
        def near(): return _leaf()
    """
    found = change(
        {"m.py": source.format(1), "n.py": "def _leaf(): pass\ndef no(): _leaf()\n"},
        {"m.py": source.format(2)},
    )
    assert [caller.qualname for caller in found.callers(found.targets[0].new)] == ["near", "far"]


def test_changed_tests_and_further_edits(change):
    tests = "def test_a(): assert {}\ndef test_b(): assert 1\n"
    found = change(
        {"m.py": DOUBLE, "test_m.py": tests.format(1)}, {"m.py": TRIPLED, "test_m.py": tests.format(2)}
    )
    assert found.edited_tests() == {"test_m.py::test_a"}
    assert found.with_files({"m.py": DOUBLE.encode()}).targets == ()


@pytest.mark.parametrize(
    ("path", "others", "module", "root"),
    [
        ("m.py", {}, "m", ""),
        ("p/m.py", {"p/__init__.py": ""}, "p.m", ""),
        ("p/__init__.py", {}, "p", ""),
        ("src/p/m.py", {"src/p/__init__.py": ""}, "p.m", "src"),
        ("src/m.py", {}, "m", "src"),
        ("src/m.py", {"test_m.py": "from src.m import double"}, "src.m", ""),
        ("src/p/m.py", {"src/__init__.py": "", "src/p/__init__.py": ""}, "p.m", "src"),
        ("ns/m.py", {}, "ns.m", ""),
        ("src/ns/p/m.py", {"src/ns/p/__init__.py": "", "test_m.py": "import ns.p"}, "ns.p.m", "src"),
        ("backend/app/m.py", {"backend/app/__init__.py": ""}, "app.m", "backend"),
        (
            "libs/a/src/p/m.py",
            {"libs/a/pyproject.toml": "", "libs/a/src/p/__init__.py": ""},
            "p.m",
            "libs/a/src",
        ),
        ("scripts/m.py", {"scripts/run.py": "import m"}, "m", "scripts"),
        ("my tools/m.py", {}, "m", "my tools"),
        ("code/m.py", {}, "m", "code"),
    ],
)
def test_module_names(change, path, others, module, root):
    found = change({"README": "", **others}, {path: DOUBLE})
    assert (found.module_name(path), found.import_roots(path)[0]) == (module, root)
