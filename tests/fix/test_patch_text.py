"""Edits as text and bytes."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifybot_hook.changes import Tree
from verifybot_hook.fix import imports, patches
from verifybot_hook.fix.writing import PatchWriter

TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "é\n", "\n", "\f\n"]), min_size=1, max_size=8).map("".join)


@settings(derandomize=True, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_an_edit_keeps_the_encoding_and_the_line_ends(before, after, ending, encoding):
    data, expected = (text.replace("\n", ending).encode(encoding) for text in (before, after))
    assert patches.transplant(before, after, data) == expected


def test_an_edit_goes_beside_other_edits_but_not_over_them():
    assert patches.transplant("a\nb\n", "a\nB\n", b"new\nA\nb\n") == b"new\nA\nB\n"
    with pytest.raises(patches.Clash):
        patches.transplant("a\nb\n", "a\nB\n", b"a\nmine\n")


@pytest.mark.parametrize(
    ("before", "unparsed", "expected"),
    [
        ('x = (a+1)<f("b")\n', "x = a + 1 <= f('b')\n", 'x = (a+1)<=f("b")\n'),
        ("x = sum(i for i in y) / n\n", "x = sum((i for i in y)) // n\n", "x = sum(i for i in y) // n\n"),
        ("x = (a  # why\n  and b)\n", "x = (a or b\n)\n", "x = (a  # why\n  or b)\n"),
    ],
)
def test_a_repair_keeps_the_style_of_its_line(before, unparsed, expected):
    assert patches.in_the_style_of(before, unparsed) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from math import pi\n", "from math import pi, sqrt\n"),
        ('"""Doc."""\n\nx = 1\n', '"""Doc."""\n\nfrom math import sqrt\n\nx = 1\n'),
        ("#!/bin/python\n# Why.\nx = 1\n", "#!/bin/python\nfrom math import sqrt\n\n# Why.\nx = 1\n"),
        (
            "from __future__ import annotations\n",
            "from __future__ import annotations\nfrom math import sqrt\n",
        ),
    ],
)
def test_where_an_import_goes(text, expected):
    assert imports.with_import(text, "from math import sqrt") == expected
    compile(ast.parse(expected), "", "exec")


def test_an_interruption_after_writing_puts_the_files_back(tmp_path):
    file = tmp_path / "a.py"
    file.write_text("x = 1\n")
    file.chmod(0o750)
    with pytest.raises(KeyboardInterrupt), PatchWriter(Tree(tmp_path, {"a.py"})).applied({"a.py": "x = 2\n"}):
        assert file.read_text() == "x = 2\n"
        raise KeyboardInterrupt
    assert (file.read_text(), file.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (
        "x = 1\n",
        0o750,
        [file],
    )
