"""What is refused on sight, and the lookalikes that are not."""

import subprocess
import sys
import textwrap

import pytest
from conftest import Repo
from hypothesis import given, settings
from hypothesis import strategies as st

from verifybot_hook import changes
from verifybot_hook.agent.loop import BadCall
from verifybot_hook.agent.mocking import Mocking
from verifybot_hook.agent.written import StoredProperties, load, read_properties, save
from verifybot_hook.config import Config
from verifybot_hook.generators.hypothesis.cases import plain_script
from verifybot_hook.store import Store

PROJECT = {
    "README.md": "The `double` function never\nchanges a number's sign.\n",
    "numbers_.py": '''
        FACTOR = 2

        class app:
            config = {}

        def double(n):
            """Twice the number."""
            return n * FACTOR  # Zero stays zero.
    ''',
}


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    folder = Repo(tmp_path_factory.mktemp("loose"))
    folder.write(PROJECT)
    return changes.named(folder.root, Config(), ["numbers_.py::double"])


def read(change, body, *, above="", quote="Twice the number."):
    test = f'@given(n=st.integers())\ndef test_it(n):\n    """{quote}"""\n{textwrap.indent(body, "    ")}'
    return read_properties(
        f"{above}\n{test}", change.new, [change.targets[0].new], mocking=Mocking.of(change)
    )["test_it"]


@pytest.mark.parametrize(
    ("body", "above", "reason"),
    [
        ("double(n)", "", "asserts nothing"),
        ("double(n)\nassert True", "", "asserts nothing"),
        ("r = double(n)\nassert r == r", "", "asserts nothing"),
        ("assert double(n) == 1 or True", "", "asserts nothing"),
        ("assert (double(n) == 1, 'no')", "", "asserts nothing"),
        ("assert double(n) == 2 * n", "def double(n): return 2 * n", "redefines"),
        ("double = lambda n: 2 * n\nassert double(n) == 2 * n", "", "redefines"),
        ("assert double(n) == n", "from builtins import int as double", "redefines"),
        ("numbers_.FACTOR = 1\nassert double(n) == n", "import numbers_", "patches"),
        ("numbers_.app.config = {}\nassert double(n) == n", "import numbers_", "patches"),
        ("setattr(numbers_, 'FACTOR', 1)\nassert double(n) == n", "import numbers_", "patch"),
        ("f = double\nf.__code__ = abs\nassert double(n)", "", "patch"),
        ("with mock.patch('x'):\n    assert double(n)", "from unittest import mock", "patches the project"),
        ("with patch('numbers_.FACTOR', 1):\n    assert double(n)", "", "patches the project"),
        ("with patch.object(app, 'start'):\n    assert double(n)", "", "patches the project"),
        ("with patch('builtins.abs'):\n    assert double(n)", "", "patches the project"),
        ("try:\n    assert double(n) == 1\nexcept AssertionError:\n    pass", "", "swallows"),
        ("try:\n    r = double(n)\nexcept:\n    return\nassert r", "", "swallows"),
        ("try:\n    assert double(n)\nfinally:\n    return", "", "swallows"),
        ("with contextlib.suppress(Exception):\n    assert double(n)", "", "swallows"),
        ("with raises(AssertionError):\n    assert double(n) == 1", "", "swallows"),
        ("t = time.perf_counter()\ndouble(n)\nassert time.perf_counter() < t + 1", "", "measures time"),
        ("t = time.time()\ndouble(n)\nassert time.time() - t < 1", "", "measures time"),
        ("assert double(st.integers().example())", "", "uses Hypothesis"),
        ("assert double(n) == pytest.approx(2 * n)", "import pytest", "pytest"),
    ],
)
def test_a_fake_is_refused(change, body, above, reason):
    assert reason in read(change, body, above=above)


@pytest.mark.parametrize(
    ("body", "above"),
    [
        ("with patch('time.time', lambda: 1):\n    assert double(time.time()) == 2", ""),
        ("with patch.object(subprocess, 'run') as run:\n    assert double(n) and not run.called", ""),
        ("with patch('wsgiref.simple_server.WSGIServer.server_bind'):\n    assert double(n)", ""),
        ("with patch.dict(os.environ, MODE='x'):\n    assert double(n)", ""),
        ("os.environ['MODE'] = 'x'\nassert double(n)", ""),
        ("numbers_.app.config['TESTING'] = True\nassert double(n)", "import numbers_"),
        ("assert double(int(time.time() - 60)) > 0", ""),
        ("seen = {}\nseen[n] = double(n)\nassert seen[n] == n + n", ""),
        ("try:\n    r = double(n)\nexcept OverflowError:\n    return\nassert r == n * FACTOR", ""),
        ("with pytest.raises(TypeError):\n    double(None)", "import pytest"),
        ("assume(n > 0)\nassert math.isclose(double(n), Decimal(2 * n))", "from numbers_ import double"),
        (
            "assert double(n) == twice(n)",
            "from hypothesis import *\nSMALL = st.none()\ntwice = lambda n: n + n",
        ),
    ],
)
def test_a_lookalike_is_accepted_and_runs_with_the_standard_library_alone(change, body, above):
    script = plain_script(read(change, body, above=above).test, ["n=4"], [])
    subprocess.run([sys.executable, "-S", "-c", script], cwd=change.root, check=True)


@pytest.mark.parametrize(
    ("quote", "real"),
    [
        ("twice the number", True),
        ("The double function never changes a number's sign", True),
        ("Zero stays zero.", True),
        ("def double(n):", False),
        ("Always even.", False),
        ("return n * FACTOR", False),
        ("the", False),
        ("", False),
    ],
)
def test_evidence_must_be_in_the_project_and_outside_the_body(change, quote, real):
    assert bool(read(change, "assert double(n) == n + n", quote=quote).quote) == real


def test_stored_properties_of_another_format_are_ignored(change, tmp_path):
    store, function = Store(tmp_path, True), change.targets[0].new
    stored = StoredProperties(
        model="m", properties=(read(change, "assert double(n) == n + n"),), inputs=("double(1)",)
    )
    save(store, function, stored)
    assert load(store, function) == stored
    [file] = (path for path in tmp_path.rglob("*") if path.is_file() and "double" in path.read_text())
    file.write_text(file.read_text().replace('"quote"', '"evidence"'))
    assert load(store, function) == StoredProperties()


LINES = [
    "def test_a(n):",
    "async def test_b():",
    "@given(n=st.none())",
    "    assert double(n)",
    "    pass",
    "```",
]
LINES += [
    "from hypothesis import *",
    "from . import x",
    "x = [y for y in x]",
    "class A: pass",
    "return",
    "\0",
]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=6).map("\n".join))
def test_any_reply_is_read_or_sent_back(change, code):
    try:
        found = read_properties(code, change.new, [change.targets[0].new])
    except BadCall as mistake:
        assert "compile" in str(mistake) or "test_*" in str(mistake)
    else:
        assert all(isinstance(test, str) or "assert double(n)" in test.code for test in found.values())
