"""Keeps the values of ignored and untracked files, and of `pass-env`, out of all that is shown or sent.

Checks see the real values. Only finished text is masked, so no verdict and no finding's id depends on it.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .. import own_faults
from ..records import Finding
from . import values
from .search import ValueIndex

if TYPE_CHECKING:
    from ..changes import Tree

Record = TypeVar("Record")
MASK = "***"
EXPLANATION = f"# {MASK} stands for a value from a file that git does not track, or from `pass-env`.\n"
MOST_BYTES = 1 << 20  # Of each file.
MOST_BYTES_UNOPENED = 64 << 10
SETTINGS_FILE = re.compile(r"\.(?:py|json|toml|ya?ml|ini|cfg|conf|properties)$")
KEY_FILE = re.compile(r"\.(?:pem|key)$|secret|token|passw|credential", re.IGNORECASE)
# Fields that programs act on. Tested code has no say in them.
UNMASKED_FIELDS = {
    "id", "kind", "rule", "path", "qualname", "shown_under", "step", "fail_on", "base", "phase", "model",
    "patch",
}  # fmt: skip


class Masker:
    """Thread-safe. `opened` gives the files that tested code has opened so far."""

    def __init__(
        self, tree: Tree, pass_env: Collection[str] = (), opened: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._tree, self._pass_env, self._opened = tree, pass_env, opened
        self._lock = threading.RLock()
        self._index = ValueIndex()
        self._seen: set[str] = set()
        self._is_public: dict[str, bool] = {}
        self._has_started = False
        own_faults.maskers.add(self)

    def text(self, text: str) -> str:
        with self._lock:
            self.learn(self._opened())
            return self._masked(text)

    def record(self, record: Record) -> Record:
        """A dataclass or a tuple of them, with all the text in it masked."""
        with self._lock:
            self.learn(self._opened())
            return cast(Record, self._masked_value(record))

    def would_mask(self, text: str) -> bool:
        return self.text(text) != text

    def learn(self, opened: Iterable[str]) -> None:
        """Takes the values of those files that are this machine's own."""
        with self._lock:
            if not self._has_started:
                self._has_started = True
                self._learn_unopened()
            for path in set(opened) - self._seen:
                self._seen.add(path)
                if self._tree.is_local(path):
                    # Untracked source that is being checked must keep its ordinary literals.
                    is_checked = path.endswith(".py") and path in self._tree.tracked
                    self._add(self._values_in(path, MOST_BYTES), only_secrets=is_checked)

    def _learn_unopened(self) -> None:
        """What a child process or native code reads is not seen, so named secrets count in any case."""
        self._add(((name, os.environ.get(name, "")) for name in self._pass_env), only_secrets=False)
        tree = self._tree
        for path in tree.loose_files:
            is_key = KEY_FILE.search(path.rpartition("/")[2]) is not None and path not in tree.tracked
            if is_key or SETTINGS_FILE.search(path):
                self._add(self._values_in(path, MOST_BYTES_UNOPENED), only_secrets=not is_key)
        for path in tree.env_files:
            self._add(self._values_in(path, MOST_BYTES_UNOPENED), only_secrets=True)
            self._add(values.in_file(path, tree.read(path) or b""), only_secrets=True)

    def _values_in(self, path: str, most_bytes: int) -> Iterable[values.Named]:
        file = self._tree.root / path
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            return ()
        with file.open("rb") as opened:
            return values.in_file(path, opened.read(most_bytes))

    def _add(self, found: Iterable[values.Named], *, only_secrets: bool) -> None:
        self._index.add(
            {part for pair in found for part in values.worth_masking(*pair, only_secrets=only_secrets)}
        )

    def _masked(self, text: str) -> str:
        matches = self._index.matches(text)
        if unknown := {match.value for match in matches} - self._is_public.keys():
            public = self._tree.publishes(unknown)
            self._is_public |= {value: value in public for value in unknown}
        pieces, position = [], 0
        for match in sorted(match for match in matches if not self._is_public[match.value]):
            if match.start >= position:
                pieces += [text[position : match.start], MASK]
            position = max(position, match.end)
        return "".join([*pieces, text[position:]])

    def _masked_value(self, value: Any) -> Any:
        if type(value) is str:
            return self._masked(value)
        if type(value) is tuple:
            return tuple(map(self._masked_value, value))
        if not is_dataclass(value) or isinstance(value, type):
            return value
        names = (field.name for field in fields(value) if field.name not in UNMASKED_FIELDS)
        masked = {name: self._masked_value(getattr(value, name)) for name in names}
        if isinstance(value, Finding) and masked["reproduce"] != value.reproduce:
            masked["reproduce"] = EXPLANATION + masked["reproduce"]
        return replace(value, **masked)
