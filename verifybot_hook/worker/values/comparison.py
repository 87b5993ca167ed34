"""Compares values across processes. Reproducers carry copies of these functions, so each stands alone."""

from __future__ import annotations

import collections.abc
import contextlib
import datetime
import decimal
import enum
import gc
import io
import itertools
import linecache
import math
import os
import pathlib
import re
import shutil
import sqlite3
import sys
import tempfile
import time
import types
import zipfile
import zlib
from typing import Any


def describe(value: Any, depth: int = 0) -> Any:
    """A value as plain data, without addresses, set order or private attributes.

    "<unread>" stands for a part that was left out. An object's parts are under an attribute's name, or
    under an expression with `{}` for the object.
    """
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is int:
        return value if value.bit_length() < 2000 else ["int", value % (2**61 - 1)]
    if kind is float:
        return value if math.isfinite(value) else ["float", str(value)]
    if kind is str:
        # Each side has a scratch folder of its own, which shows in `__file__` and the working directory.
        unstable = r" at 0x[0-9a-fA-F]+|(?<=verifybot-run-).*?(?:tree|worker)-[\d/\\a-z-]*\d"
        text = re.sub(unstable, "", value) if " at 0x" in value or "verifybot-run-" in value else value
        return text if len(text) < 100_000 else f"{text[:100_000]}{zlib.crc32(ascii(text).encode())}"
    if kind is bytes and len(value) > 200:
        return ["bytes", describe(content_of(value), depth + 1)]
    if depth > 8:
        return "<unread>"
    if kind in (list, tuple):
        items = [describe(item, depth + 1) for item in value[:20_000]]
        return [kind.__name__, len(value), *abridged(items, len(value))]
    if kind in (set, frozenset):
        items = sorted([describe(item, depth + 1) for item in value], key=str)
        return ["set", len(value), *abridged(items, len(value))]
    if kind in (dict, collections.defaultdict):
        pairs = [describe(pair, depth)[2:] for pair in itertools.islice(value.items(), 20_000)]
        return ["dict", *abridged(sorted(pairs, key=str), len(value))]
    if kind is decimal.Decimal:
        return ["Decimal", str(value.normalize() + 0 if value.is_finite() else value)]
    if isinstance(value, enum.Enum):
        return [kind.__name__, value.name]
    if isinstance(value, BaseException):
        return [kind.__name__]
    if isinstance(value, type):
        return ["class", value.__name__]
    if isinstance(
        value, types.FunctionType | types.BuiltinFunctionType | types.MethodType | types.ModuleType
    ):
        return ["callable", "<unread>"]
    if isinstance(value, collections.abc.Iterator):
        items = [] if depth < 0 else list(itertools.islice(value, 64))
        return describe(items + (["<unread>"] if depth < 0 or len(items) == 64 else []), max(depth, 0) + 2)
    if frame_library(value):
        return [kind.__name__, {name: describe(part, 2) for name, part in frame_parts(value).items()}]
    return [kind.__name__, public_state(value, depth) or {"": "<unread>"}]


def abridged(items: list[Any], count: int) -> list[Any]:
    """The first descriptions, and a checksum of the rest that float noise does not change."""
    if count <= 200:
        return items
    rest = ascii(items[200:])
    if count > len(items) or "{" in re.sub(r"'[^']*'", "", rest):  # An object may have gained an attribute.
        return [*items[:200], "<unread>"]
    rounded = re.sub(
        r"(?<=[ \[])-?\d[\d.e+-]*(?=[,\]])",
        lambda n: (
            f"{round(float(n[0]), 9) + 0:.7g}"
            if "." in n[0] and not n[0].endswith(".0")
            else n[0].removesuffix(".0")
        ),
        rest,
    )
    return [*items[:200], str(zlib.crc32(rounded.encode()))]


def frame_parts(frame: Any) -> dict[str, Any]:
    """A frame, series or array as lists, by the expressions that show them."""
    library = frame_library(frame)
    parts: dict[str, Any] = {"list({}.shape)": list(frame.shape)}
    if library == "pandas":
        parts["list(map(str, {}.index))"] = list(map(str, frame.index))
    if not hasattr(type(frame), "columns"):
        reader = "to_list" if library == "polars" else "tolist"
        return parts | {"str({}.dtype)": str(frame.dtype), f"{{}}.{reader}()": getattr(frame, reader)()}
    parts["list(map(str, {}.columns))"] = list(map(str, frame.columns))
    columns = frame.get_columns() if library == "polars" else [column for _, column in frame.items()]
    for name, column in zip(frame.columns, columns, strict=True):
        parts |= {
            f"str({{}}[{name!r}].dtype)": str(column.dtype),
            f"{{}}[{name!r}].to_list()": column.to_list(),
        }
    return parts


def public_state(value: Any, depth: int) -> dict[str, Any]:
    kind = value.__class__
    slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ())]
    names = [name for name in [*getattr(value, "__dict__", ()), *slots] if not name.startswith("_")]
    readers: dict[str, Any] = {name: lambda value, name=name: getattr(value, name) for name in names}
    if isinstance(value, collections.abc.Mapping):
        readers["dict({})"] = lambda value: dict(itertools.islice(value.items(), 20_001))
    elif isinstance(value, collections.abc.Set):
        readers["set({})"] = set
    elif hasattr(kind, "tolist"):
        readers["{}.tolist()"] = kind.tolist
    elif hasattr(kind, "__len__") and hasattr(kind, "__iter__") and not isinstance(value, str | bytes):
        readers["list({})"] = lambda value: list(itertools.islice(value, 20_001))
    if depth <= 0 or not readers:
        if kind.__str__ is not object.__str__ and len(readers) == len(set(names)):
            readers["str({})"] = str
        elif kind.__repr__ is not object.__repr__ and not readers:
            readers["repr({})"] = repr
    if depth <= 0:
        properties = [name for name, member in vars(kind).items() if isinstance(member, property)]
        readers |= {name: vars(kind)[name].fget for name in properties[:10] if not name.startswith("_")}
    state = {}
    for name, read in readers.items():
        with contextlib.suppress(Exception):
            state[name] = describe(read(value), max(depth, 0) + 3)
    return state


def alike(left: Any, right: Any) -> bool:
    """Whether two descriptions agree, but for float noise and attributes that only one side has."""
    if left == right:
        return True
    if float in (type(left), type(right)) and {type(left), type(right)} <= {int, float}:
        with contextlib.suppress(OverflowError):
            return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(alike, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return all(alike(left[name], right[name]) for name in left.keys() & right.keys())
    return False


def same(left: Any, right: Any) -> bool:
    with contextlib.suppress(Exception):
        if left == right:
            return True
    return alike(describe(left), describe(right))


def near(value: Any, written: Any) -> bool:
    """Whether a value is what an example wrote, to as many decimals as it wrote."""
    if isinstance(written, float) and isinstance(value, int | float):
        decimals = -int(decimal.Decimal(repr(written)).as_tuple().exponent)
        return same(value, written) or (decimals > 1 and abs(value - written) < 10**-decimals)
    if isinstance(written, list | tuple) and isinstance(value, list | tuple):
        return len(value) == len(written) and all(map(near, value, written))
    return same(value, written) or repr(value) == repr(written)


def reads_as(text: str, written: str) -> bool:
    """Whether output matches a doctest's, with any spacing and quotes, and `...` for any text."""

    def plain(output: str) -> str:
        output = re.sub(r"<BLANKLINE>|\s|\b[ub](?=['\"])", "", output)
        return re.sub(r"0x[0-9a-fA-F]+", "...", output).replace('"', "'")

    pattern = ".*".join(map(re.escape, plain(written).split("...")))
    return re.fullmatch(pattern, plain(text)) is not None


def printed(source: str, names: dict[str, Any]) -> str:
    """What a statement shows at the interactive prompt."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(source + "\n", "<example>", "single"), names)
    return output.getvalue()


def raised(call: Any) -> str | None:
    """The names of the exception that a call raises, and of its bases."""
    try:
        call()
    except Exception as error:
        return " ".join(base.__name__ for base in type(error).__mro__)
    return None


def entered(manager: Any) -> Any:
    with manager as value:
        return value


async def collected(stream: Any) -> list[Any]:
    items = []
    async for item in stream:
        items.append(item)
        if len(items) == 64:
            break
    return items


def adds_up(parts: Any, total: Any) -> bool:
    """True also where they could not: there are none, or the total has finer digits than any of them."""

    def places(number: Any) -> int:
        return max(0, -int(decimal.Decimal(str(number)).as_tuple().exponent))

    parts = list(parts.values() if isinstance(parts, dict) else parts)
    too_fine = places(decimal.Decimal(str(total)).normalize()) > max(map(places, parts), default=0)
    return too_fine or not any(parts) or same(sum(parts), total)


def frame_library(value: Any) -> str:
    """`pandas`, `polars` or `numpy` for one of their frames, series or arrays."""
    for kind in type(value).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ("pandas", "polars", "numpy") and kind.__name__ in ("DataFrame", "Series", "ndarray"):
            return library
    return ""


def files_in(folder: Any) -> dict[str, Any]:
    """The content of each file. That of a SQLite database is its tables' rows."""
    found: dict[str, Any] = {}
    for home, _, names in os.walk(folder):
        for path in (
            os.path.join(home, name) for name in names if not name.endswith(("-wal", "-shm", "-journal"))
        ):
            with contextlib.suppress(OSError, sqlite3.Error), open(path, "rb") as file:
                data, name = file.read(1_000_000), os.path.relpath(path, folder).replace(os.sep, "/")
                found[name] = tables_in(path) if data.startswith(b"SQLite format 3\0") else content_of(data)
    return found


def tables_in(path: str) -> dict[str, Any]:
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as database:
        names = database.execute("select name from sqlite_master where type = 'table'").fetchall()
        return {name: database.execute(f'select * from "{name}" limit 1000').fetchall() for (name,) in names}


def content_of(data: bytes) -> Any:
    """Text, an archive's members, or else a size and a checksum."""
    with contextlib.suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: content_of(archive.read(name)) for name in archive.namelist()}
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode().replace("\r\n", "\n")
    return f"{len(data)} bytes of binary data, with checksum {zlib.crc32(data):08x}"


def steps_of(call: Any) -> int:
    """The lines that a call runs, the items of each list that those lines search, and those it returns."""
    steps, searched = [0], {}

    def count(frame: Any, event: str, _: Any) -> Any:
        if event == "line":
            place = frame.f_code.co_filename, frame.f_lineno
            if place not in searched:
                # A comprehension's line runs once for each item, and only its condition does so too.
                text = re.sub(r".*\bfor\b.*?\bin\b.*?(\bif\b|$)", "", linecache.getline(*place))
                operand = r"\bin ([\w.]+(?:\[[\w +-]*:[\w +-]*\])?)(?![\w.(\[])"
                found = re.findall(rf"{operand}|([\w.]+)\.(?:index|count)\(", text)
                searched[place] = [max(pair) for pair in found]
            steps[0] += 1
            for name in searched[place]:
                with contextlib.suppress(Exception):
                    value = eval(name, frame.f_globals, frame.f_locals)
                    steps[0] += len(value) if type(value) in (list, tuple) else 0
        return count

    call()  # The first run may fill caches and import modules.
    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        result = call()
    finally:
        sys.settrace(earlier)
    return steps[0] + (len(result) if type(result) in (list, tuple, set, dict) else 0)


def set_clock(*moment: Any) -> None:
    """Stops the clock at a year, month, day, hour and minute of local time."""
    use_clock(datetime.datetime(*moment).timestamp, os.getcwd())


def use_clock(read: Any, project: str) -> None:
    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(read(), tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    replace_everywhere({"time": read, "time_ns": lambda: int(read() * 1e9)}, project)
    # A subclass would break isinstance for values made earlier, so the built-in classes are edited.
    with contextlib.suppress(Exception):
        import ctypes

        gc.get_referents(vars(datetime.datetime))[0].update(now=classmethod(now), utcnow=classmethod(utcnow))
        gc.get_referents(vars(datetime.date))[0].update(
            today=classmethod(lambda cls: cls.fromtimestamp(read()))
        )
        for kind in (datetime.date, datetime.datetime):
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def replace_everywhere(functions: dict[str, Any], project: str) -> None:
    """Of the `time` module, also where the project has imported them by name."""
    originals = {id(getattr(time, name)): function for name, function in functions.items()}
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if module is time or str(names.get("__file__")).startswith(project):
            names.update({name: originals[id(old)] for name, old in names.items() if id(old) in originals})


def folder_with(files: Any) -> Any:
    """A temporary folder that holds these texts and nothing else. The same texts give the same path."""
    folder = pathlib.Path(tempfile.gettempdir(), f"sample-files-{zlib.crc32(ascii(files).encode())}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    for name, text in files.items():
        (folder / os.path.basename(name)).write_text(text, "utf-8")
    return folder


def written_by(write: Any, name: str) -> Any:
    """The path of a temporary file, which `write` has been given."""
    path = folder_with({}) / os.path.basename(name)
    write(path)
    return path


def with_rows(connection: Any) -> Any:
    """Gives each table of a SQLite connection two rows, whose texts also read as dates.

    The second has nulls where it may. A row that a constraint refuses is left out.
    """
    tables = connection.execute("select name from sqlite_master where type = 'table'").fetchall()
    for number, table in itertools.product((1, 2), (row[0] for row in tables)):
        values = []
        for _, _, kind, is_required, _, is_key in connection.execute(f'pragma table_info("{table}")'):
            is_number = re.search("INT|REAL|FLOA|DOUB|NUM|DEC|BOOL", kind.upper())
            value = number if is_number else f"2025-03-0{number}"
            values.append(value if number == 1 or is_required or is_key else None)
        with contextlib.suppress(sqlite3.Error):
            connection.execute(f'insert into "{table}" values ({", ".join("?" * len(values))})', values)
    return connection
