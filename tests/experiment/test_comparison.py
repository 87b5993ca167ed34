"""Where two observations differ, what is noise, and the assertion that tells them apart."""

import importlib
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal

import pytest
from experiment_kit import answering, returning
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook.experiment import Noise
from verifybot_hook.worker.protocol import FILES, OUTPUT, Ending, Observation
from verifybot_hook.worker.values.comparison import alike, describe, files_in
from verifybot_hook.worker.variations.observer import _as_rows


@dataclass
class Point:
    x: object
    _cache: object = None


def assertions(old, new, noise=None):
    return [found.assertion for found in (noise or Noise()).differences(old, new)]


def holds(assertion, value):
    try:
        exec(assertion, {"result": value, "alike": alike, "describe": describe})
    except Exception:
        return False
    return True


@pytest.mark.parametrize(
    ("old", "new", "assertion"),
    [
        ([1, 2], [1, 3], "result[1] == 2"),
        ([1, 2], [1], "len(result) == 2"),
        ([1], (1,), "result == [1]"),
        ({"a": {"b": None}}, {"a": {"b": 0}}, "result['a']['b'] is None"),
        ({"a": 1}, {"b": 1}, "sorted(map(str, result)) == ['a']"),
        ({1: 0, "a": 0}, {"1": 0, "a": 0}, "result == {'a': 0, 1: 0}"),
        (Point([1]), Point([2]), "result.x[0] == 1"),
        (0.5, 0.6, "abs(result - 0.5) <= 5e-10"),
        ({1}, {2}, "alike(describe(result), ['set', 1, 1])"),
    ],
)
def test_the_smallest_part_that_differs_is_asserted(old, new, assertion):
    assert assertions(returning(old), returning(new)) == [f"assert {assertion}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (0.1 * 3, 0.3),
        (float("nan"), float("nan")),
        (Decimal("1.50"), Decimal("1.5")),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (Point(1, "warm"), Point(1)),
        ("<A at 0x7f01>", "<A at 0x7f02>"),
    ],
)
def test_these_are_no_difference(old, new):
    assert assertions(returning(old), returning(new)) == []


@pytest.mark.parametrize("library", ["pandas", "polars", "numpy"])
def test_frames_are_compared_by_cell_and_dtype(library):
    module = importlib.import_module(library)

    def made(cells):
        return module.array(cells) if library == "numpy" else module.DataFrame({"kwh": cells})

    assert assertions(returning(made([1, 3])), returning(made([1, 3]))) == []
    for cells in ([1, 4], [1.0, 3.0]):
        (assertion,) = assertions(returning(made([1, 3])), returning(made(cells)))
        assert holds(assertion, made([1, 3])) and not holds(assertion, made(cells))


def test_a_frame_s_index_is_compared():
    old, new = (importlib.import_module("pandas").DataFrame({"kwh": [1]}, [first]) for first in (0, 1))
    assert assertions(returning(old), returning(new)) == ["assert list(map(str, result.index))[0] == '0'"]


@pytest.mark.parametrize("items", [[], ["a"]])
def test_a_json_list_that_becomes_null_differs(items):
    found = assertions(answering(200, {"results": items}), answering(200, {"results": None}))
    assert found == [f"assert response.json()['results'] == {items}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2025-01-01T10:00:00", "2025-01-01T11:00:00"),
        (1735725600.0, 1735729200.0),
        ("3f2a9c1e-7b4d-4e0a-9c55-0d6f1b2a3c4d", "9b1d7e02-5a6c-4f13-8e21-7c3a4b5d6e7f"),
    ],
)
def test_a_time_or_a_token_is_noise_only_once_two_runs_of_one_version_differ(old, new):
    before, now, noise = returning({"at": old, "n": 1}), returning({"at": new, "n": 2}), Noise()
    noise.learn(before, before)
    assert [found.place for found in noise.differences(before, now)] == ["result['at']", "result['n']"]
    noise.learn(before, returning({"at": new, "n": 1}))
    assert assertions(before, now, noise) == ["assert result['n'] == 1"]


def test_noise_in_one_item_is_noise_in_all():
    noise = Noise()
    noise.learn(returning([{"id": 1}]), returning([{"id": 2}]))
    assert assertions(returning([{"id": 1}, {"id": 3}]), returning([{"id": 1}, {"id": 4}]), noise) == []


def test_a_token_in_a_long_text_hides_no_other_change():
    def page(token, total):
        return returning(
            f'<form><input name="csrf" value="{token}"><p>{"Dear reader. " * 9}</p><b>{total}</b>'
        )

    noise = Noise()
    assert assertions(page("k3", 10), page("x9", 10), noise)
    noise.learn(page("k3", 10), page("q7", 10))
    assert assertions(page("k3", 10), page("x9", 10), noise) == []
    assert assertions(page("k3", 10), page("x9", 12), noise) == ["assert result.count('<b>10</b>') == 1"]


def test_output_that_begins_is_a_difference():
    found = assertions(returning(1), returning(1, effects={OUTPUT: "debug\n"}))
    assert found == ["assert printed_text.getvalue() == ''"]


def after_writing(folder, write, *arguments):
    folder.mkdir()
    write(folder / "data", *arguments)
    return returning(None, effects={FILES: describe(files_in(folder))})


def database(path, name, page_size=4096):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"pragma page_size = {page_size}")
        connection.execute("create table person (name)")
        connection.execute("insert into person values (?)", [name])


def archive(path, name, year=2020):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(zipfile.ZipInfo("names.txt", (year, 1, 1, 0, 0, 0)), name)


@pytest.mark.parametrize(("write", "other_layout"), [(database, 1024), (archive, 2024)])
def test_databases_and_archives_are_compared_by_content(tmp_path, write, other_layout):
    old = after_writing(tmp_path / "old", write, "Ann")
    assert assertions(old, after_writing(tmp_path / "same", write, "Ann", other_layout)) == []
    (found,) = Noise().differences(old, after_writing(tmp_path / "new", write, "Bo"))
    assert (found.before, found.now) == ("Ann", "Bo")


@pytest.mark.parametrize(
    "write", [database, archive, lambda path, name: path.write_bytes(b"\0\xff" + name.encode())]
)
def test_the_assertion_about_a_binary_file_holds_and_shows_no_bytes(tmp_path, monkeypatch, write):
    old, new = after_writing(tmp_path / "old", write, "Ann"), after_writing(tmp_path / "new", write, "Bo")
    (assertion,) = assertions(old, new)
    assert "\\x" not in assertion
    monkeypatch.chdir(tmp_path / "old")
    exec(assertion, {"files_in": files_in})
    monkeypatch.chdir(tmp_path / "new")
    with pytest.raises(AssertionError):
        exec(assertion, {"files_in": files_in})


@pytest.mark.parametrize(("before", "now"), [(b"one", b"two"), (b"\0one", b"\0two")], ids=["text", "binary"])
def test_the_assertion_about_a_file_in_a_test_s_folder_holds(tmp_path, before, now):
    def observed(content):
        (tmp_path / "data").write_bytes(content)
        return returning(None, effects={"files_in(tmp_path)": describe(files_in(tmp_path))})

    new, old = observed(now), observed(before)
    (assertion,) = assertions(old, new)
    exec(assertion, {"files_in": files_in, "tmp_path": tmp_path})
    observed(now)
    with pytest.raises(AssertionError):
        exec(assertion, {"files_in": files_in, "tmp_path": tmp_path})


def test_long_bytes_are_a_size_and_a_checksum():
    old, new = bytes(range(256)), bytes(reversed(range(256)))
    (assertion,) = assertions(returning(old), returning(new))
    assert "256 bytes of binary data" in assertion and "\\x" not in assertion
    assert holds(assertion, old) and not holds(assertion, new)


KEYS = st.sampled_from(["a", "b", "{}", "it's", 2, None])
LONG_TEXTS = st.lists(st.sampled_from(["<p>" + "a" * 60, "<p>" + "b" * 60, "", " c"]), max_size=5).map(
    "\n".join
)
SCALARS = (
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | st.text("a'\n", max_size=2) | LONG_TEXTS
)
VALUES = st.recursive(
    SCALARS | st.frozensets(KEYS, max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.tuples(inner)
        | st.dictionaries(KEYS, inner, max_size=2)
        | st.builds(Point, inner)
    ),
    max_leaves=4,
)
# The two values mostly differ at the top, so they are also put inside a common shell.
SHELLS = st.sampled_from([lambda x: x, lambda x: [0, x], lambda x: {"a": x, "b": 0}, Point])


@seed(1)
@settings(max_examples=300, database=None, deadline=None)
@given(VALUES, VALUES, SHELLS)
def test_every_assertion_holds_on_the_old_value_and_fails_on_the_new(old, new, shell):
    old, new = shell(old), shell(new)
    assert assertions(returning(old), returning(old)) == []
    for assertion in assertions(returning(old), returning(new)):
        assert holds(assertion, old) and not holds(assertion, new), assertion


def test_a_new_column_is_no_difference_between_the_rows_of_several_tables():
    def tables(**row):
        rows = _as_rows(describe({"shelf.Book": [row]}))
        return Observation(Ending.RETURNED, effects={"self.rows()": rows})

    assert not any(Noise().differences(tables(id=1), tables(id=1, size=2)))
    assert [found.before for found in Noise().differences(tables(id=1), tables(id=2, size=2))] == [1]
