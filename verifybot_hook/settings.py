"""The table of settings, and how their values are found: flags, then variables, then pyproject.toml.

To add one: a defaulted field in `Config`, a row here, and a row in docs/settings.md.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from . import saved_text
from .config import Config, DefaultBudget
from .errors import VerifyBotError

FAIL_ON = ("violation", "change", "unverified", "never")
FORMATS = ("text", "json", "markdown", "github", "sarif", "junit")
TESTS = ("block", "advise", "off")
PREFIX = "VERIFYBOT_"
VARIABLE = re.compile(r"[A-Za-z_]\w*")
OUR_SECRETS = re.compile(r"GROQ_API_KEY|VERIFYBOT_API_KEY|INPUT_\w+|GITHUB_TOKEN|ACTIONS_\w+", re.IGNORECASE)
BEFORE_CONFINEMENT = re.compile(r"(?:LD|DYLD)_\w+|PYTHON\w+|GCONV_PATH|OPENSSL_\w+", re.IGNORECASE)


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """` Did you mean X?`, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""


# Each parser takes text, or a value from TOML or from a Config, and raises ValueError(what it expected).


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("text.")
    return value.strip()


def _number(value: object) -> float:
    """NaN, which fails every range check, for what is no number."""
    try:
        return float(value) if isinstance(value, str | int | float) and type(value) is not bool else math.nan
    except (ValueError, OverflowError):
        return math.nan


def _seconds(value: object) -> float:
    if not 0 < _number(value) <= 86_400:
        raise ValueError("a number of seconds above 0 and up to 86400.")
    return _number(value)


def _count(value: object) -> int:
    if not (_number(value) >= 1 and _number(value).is_integer()):
        raise ValueError("a whole number above 0.")
    return int(_number(value))


def _fraction(value: object) -> float:
    if not 0 <= _number(value) <= 1:
        raise ValueError("a number from 0 to 1.")
    return _number(value)


def switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in {"true", "1", "yes", "on", "false", "0", "no", "off"}:
        raise ValueError("true or false.")
    return word in {"true", "1", "yes", "on"}


def patterns(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError('a list of patterns, such as ["migrations/*"].')
    return tuple(item.strip() for item in items if item.strip())


def _items(value: object, expected: str) -> list[str]:
    items = re.split(r"[,\n]", value) if isinstance(value, str) else [value] if type(value) is int else value
    if not isinstance(items, list | tuple) or not all(type(item) in (str, int) for item in items):
        raise ValueError(expected)
    return [text for item in items if (text := str(item).strip())]


def _variable_names(value: object) -> tuple[str, ...]:
    expected = 'a list of variable names, such as ["DATABASE_URL"].'
    names = _items(value, expected)
    if not all(map(VARIABLE.fullmatch, names)):
        raise ValueError(expected)
    if refused := [name for name in names if OUR_SECRETS.fullmatch(name)]:
        raise ValueError(f"a list without {refused[0]}, which tested code never gets.")
    return tuple(names)


def _variables(value: object) -> dict[str, str]:
    expected = 'a table of variables, such as {DEBUG = "1"}, or NAME=VALUE in a flag.'
    if not isinstance(value, Mapping):
        lines = value.split("\n") if isinstance(value, str) else value
        if not isinstance(lines, list | tuple) or not all("=" in str(line) for line in lines if line):
            raise ValueError(expected)
        value = dict(str(line).split("=", 1) for line in lines if line)
    if not all(
        VARIABLE.fullmatch(name) and type(text) in (str, int) and "\0" not in str(text)
        for name, text in value.items()
    ):
        raise ValueError(expected)
    # The interpreter reads these as it starts, before it is confined.
    if refused := [name for name in value if BEFORE_CONFINEMENT.fullmatch(name)]:
        raise ValueError(f"a table without {refused[0]}. Set that in your shell, and name it in pass-env.")
    return {name: str(text) for name, text in value.items()}


def _services(value: object) -> tuple[str, ...]:
    expected = 'a list of loopback ports or socket paths, such as [5432, "/run/postgresql"].'
    items = [re.sub(r"^(?:localhost|127\.0\.0\.1):", "", item) for item in _items(value, expected)]
    if not all(
        item.startswith("/") or (re.fullmatch("[0-9]{1,5}", item) and 0 < int(item) < 65536) for item in items
    ):
        raise ValueError(expected)
    return tuple(dict.fromkeys(items))


def _shard(value: object) -> tuple[int, int]:
    parts = value if isinstance(value, tuple) else str(value).split("/")
    try:
        index, count = map(_count, parts)
    except ValueError:
        index, count = 1, 0
    if not index <= count <= 1000:
        raise ValueError("I/N with I from 1 to N and N up to 1000, such as 2/4.")
    return index, count


def _url(value: object) -> str:
    if not _text(value).startswith(("http://", "https://")):
        raise ValueError("an address that starts with http:// or https://.")
    return _text(value)


def _one_of(choices: tuple[str, ...]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise ValueError(f"one of {', '.join(choices)}.{suggestion(word, choices)}")
        return word

    return parse


class Setting(NamedTuple):
    key: str
    parse: Callable[[object], Any]
    metavar: str
    help: str
    in_file: bool = True

    @property
    def field(self) -> str:
        return self.key.replace("-", "_")

    @property
    def repeats(self) -> bool:
        return self.parse in (patterns, _variables, _variable_names, _services)

    @property
    def variable(self) -> str:
        return PREFIX + self.field.upper()

    def read(self, value: object, origin: str) -> Any:
        try:
            return self.parse(value)
        except ValueError as expected:
            raise VerifyBotError(f"{origin} is {value!r:.60}, but must be {expected}") from None


SETTINGS = (
    Setting("python", _text, "PATH", "the project's interpreter"),
    Setting("budget", _seconds, "SECONDS", "time for the whole run"),
    Setting("fail-on", _one_of(FAIL_ON), "WHAT", f"what blocks: {', '.join(FAIL_ON)}"),
    Setting("include", patterns, "PATTERN", "check only the files that match"),
    Setting("exclude", patterns, "PATTERN", "leave out the files that match"),
    Setting("tests", _one_of(TESTS), "WHAT", f"what a test that the change breaks does: {', '.join(TESTS)}"),
    Setting("env", _variables, "NAME=VALUE", "a variable to give the tested code"),
    Setting("pass-env", _variable_names, "NAME", "a variable of yours to pass on to the tested code"),
    Setting("allow-connect", _services, "PORT", "a loopback port or socket path that tests may reach"),
    Setting("shard", _shard, "I/N", "check only part I of N of the functions", in_file=False),
    Setting("cache", switch, "", "reuse passing verdicts"),
    Setting("model", _text, "NAME", "the model that writes properties, or off"),
    Setting("verify-model", _text, "NAME", "the model that reviews them"),
    # Never from a file: a cloned repository could otherwise send the user's key and source anywhere.
    Setting("base-url", _url, "URL", "an OpenAI-compatible server to use in place of Groq", in_file=False),
    Setting("max-tokens", _count, "N", "stop asking the model after this many tokens"),
    Setting("min-confidence", _fraction, "0..1", "below this, ask the model for stronger properties"),
    Setting("dry-run", switch, "", "show what would be sent to the model, and send nothing"),
    Setting("format", _one_of(FORMATS), "NAME", f"the report's format: {', '.join(FORMATS)}"),
    Setting("properties", switch, "", "also list the properties that held"),
    Setting("trace", switch, "", "show the agent's steps on standard error"),
)
BY_KEY = {setting.key: setting for setting in SETTINGS}


def find_values(cwd: Path, flags: Mapping[str, object] | None = None) -> dict[str, Any]:
    """The value of each setting that is set anywhere, by field name. `flags` is by field name too."""
    given = {
        setting.field: setting.read(value, f"--{setting.key}")
        for setting in SETTINGS
        if (value := (flags or {}).get(setting.field)) is not None
    }
    values = _from_variables(os.environ) | given
    if "python" in values:
        values["python"] = _anchored(values["python"], cwd)
    return _from_file(cwd) | values


def load(cwd: Path, flags: Mapping[str, object] | None = None, **defaults: Any) -> Config:
    values: dict[str, Any] = defaults | find_values(cwd, flags)
    return Config(**{field.name: values[field.name] for field in fields(Config) if field.name in values})


def validated(config: Config) -> Config:
    """A Config that was made in Python, held to the same rules as the other sources."""
    values = {field.name: getattr(config, field.name) for field in fields(Config)}
    for setting in SETTINGS:
        if not isinstance(values.get(setting.field), DefaultBudget | None):
            values[setting.field] = setting.read(values[setting.field], f"Config.{setting.field}")
    return Config(**values)


def _anchored(python: str, folder: Path) -> str:
    """A path made absolute without following links, which would leave its venv. A bare name stays."""
    python = os.path.expanduser(python)
    return (
        os.path.abspath(folder / python) if os.path.dirname(python) or (folder / python).exists() else python
    )


def _lookup(name: str, value: object, origin: str) -> tuple[Setting, Any] | None:
    """The setting that `name` spells, and its value. `no-cache = true` means `cache = false`."""
    key = name.strip().lower().replace("_", "-")
    if key in BY_KEY:
        return BY_KEY[key], BY_KEY[key].read(value, origin)
    negated = BY_KEY.get(key.removeprefix("no-"))
    return (negated, not negated.read(value, origin)) if negated and negated.parse is switch else None


def _from_variables(environ: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for variable, text in environ.items():
        if not variable.startswith(PREFIX) or not text.strip():
            continue
        name = variable.removeprefix(PREFIX)
        if found := _lookup(name, text, variable):
            values[found[0].field] = found[1]
        # Only a near miss is an error: the prefix may be in use for something that is not a setting.
        elif hint := suggestion(name, (setting.field.upper() for setting in SETTINGS), cutoff=0.8):
            raise VerifyBotError(f"{variable} is not a setting.{hint.replace('mean ', 'mean ' + PREFIX)}")
    return values


def settings_file(cwd: Path) -> tuple[Path, dict[str, object]] | None:
    """The nearest pyproject.toml with a [tool.verifybot] table, no higher than the repository's root."""
    for folder in (cwd, *cwd.parents):
        path = folder / "pyproject.toml"
        if path.is_file() and (table := _table_in(path)) is not None:
            return path, table
        if (folder / ".git").exists():
            break
    return None


def _table_in(path: Path) -> dict[str, object] | None:
    data = saved_text.read_bytes(path)
    if b"verifybot" not in data.replace(b"\0", b""):
        return None  # A file that says nothing to us is not ours to find fault with.
    import tomllib

    try:
        tools = tomllib.loads(saved_text.decode(data, path).replace("\f", "")).get("tool")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise VerifyBotError(f"{path} is not valid TOML: {error}. Correct it and run again.") from error
    table = tools.get("verifybot") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise VerifyBotError(f"{path}: tool.verifybot must be a table. Write it as [tool.verifybot].")
    return table


def _from_file(cwd: Path) -> dict[str, Any]:
    path, table = settings_file(cwd) or (cwd, {})
    values = {}
    for name, value in table.items():
        found = _lookup(name, value, f"{path}: {name}")
        if found is None:
            keys = [setting.key for setting in SETTINGS if setting.in_file]
            hint = suggestion(name, keys) or f" The settings are {', '.join(keys)}."
            raise VerifyBotError(f"{path}: [tool.verifybot] has no setting {name!r}.{hint}")
        setting, parsed = found
        if not setting.in_file:
            raise VerifyBotError(
                f"{path}: {setting.key} cannot be set in a repository's files. "
                f"Remove it, and use --{setting.key} or {setting.variable}."
            )
        if setting.field in values:
            raise VerifyBotError(f"{path}: {setting.key} is set twice, in two spellings. Remove one.")
        values[setting.field] = _anchored(parsed, path.parent) if setting.key == "python" else parsed
    return values
