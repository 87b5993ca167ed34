"""What one run leaves for the next: passes, unfinished work, counterexamples, and findings to accept."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict
from io import FileIO
from typing import TYPE_CHECKING

from .agent import settings_key
from .changes import Change, readings
from .config import Config
from .evidence import Evidence, Target
from .interpreters import find_interpreter, surroundings
from .records import FunctionReport, InterfaceChange, PropertyResult, Verdict
from .store import Ledger, Store

if TYPE_CHECKING:
    from .judge import Policy

MOST_COUNTEREXAMPLES = 12


class Cache:
    def __init__(self, change: Change, config: Config) -> None:
        self.change, self.config = change, config
        self.store = Store(change.store_folder, config.cache)
        self._environments: dict[str, str] = {}
        python_path = {**os.environ, **config.env}.get("PYTHONPATH", "")
        self._surroundings = functools.cache(
            lambda interpreter: surroundings.fingerprint(interpreter, change.root, python_path)
        )
        self._edits: dict[str, set[str] | None] = {}
        self._passes: dict[Target, FunctionReport] = {}
        self.opened_earlier: Collection[str] = ()

    def recall(self, target: Target) -> FunctionReport | None:
        saved = self.store.get("passes", self._key(target)) or {}
        try:
            if saved["budget"] < self.config.budget:  # More time may find more.
                return None
            edits = self._edits_since(saved["reading"])
            if edits is None or target.new.name in edits:
                return None
            return FunctionReport(
                **saved["facts"],
                path=target.new.path,
                qualname=target.new.qualname,
                line=target.new.line,
                verdict=Verdict.PASSED,
                cached=True,
                properties=tuple(PropertyResult(**each) for each in saved["properties"]),
            )
        except (AttributeError, KeyError, TypeError):  # A missing or damaged entry.
            return None

    def routes_and_commands(self, listed: Sequence[InterfaceChange]) -> list[InterfaceChange]:
        """How they changed. A run that did not start the application takes that from an earlier one."""
        if listed:
            self.store.put("interfaces", self._change_key(), list(map(asdict, listed)))
            return list(listed)
        return [InterfaceChange(**saved) for saved in self.store.get("interfaces", self._change_key()) or []]

    def ledger(self) -> Ledger:
        """Empty, unless this very change has been worked on, with whatever budget."""
        match self.store.get("ledgers", self._change_key()):
            case {"reading": reading, "entries": entries} if readings.is_exact(reading, self.change):
                self.opened_earlier = reading["new"]
                return Ledger(entries)
        return Ledger()

    def keep(self, target: Target, evidence: Evidence, report: FunctionReport, policy: Policy) -> None:
        if report.verdict is Verdict.PASSED and not report.findings and not evidence.cut_short:
            self._passes[target] = report
        if recipes := [failure.recipe for failure in evidence.failures if failure.recipe]:
            known = self.store.get("counterexamples", target.address) or []
            self.store.put(
                "counterexamples",
                target.address,
                list(dict.fromkeys([*recipes, *known]))[:MOST_COUNTEREXAMPLES],
            )
        # The inputs above include those that only showed a change, which make no regression test.
        faults = (
            failure
            for failure in evidence.failures
            if policy.is_fault(target, failure) or policy.blocks(target, failure)
        )
        if recipes := [failure.recipe for failure in faults if failure.recipe]:
            known = dict.fromkeys([*recipes, *(self.store.get("faulty-inputs", target.address) or [])])
            self.store.put("faulty-inputs", target.address, list(known)[:MOST_COUNTEREXAMPLES])
        if added := [
            asdict(test)
            for found in evidence.failures
            if policy.rule(target, found).blocks and (test := found.added_test)
        ]:
            known = [
                each for each in self.store.get("added-tests", target.address) or [] if each not in added
            ]
            self.store.put("added-tests", target.address, [*added, *known][:MOST_COUNTEREXAMPLES])
        # `verifybot accept` must find these even after a run with --no-cache.
        for finding in reversed(report.findings):
            facts = {name: getattr(finding, name) for name in ("kind", "call", "reproduce")}
            Store(self.change.store_folder, True).put(
                "findings", finding.id, {"path": report.path, "qualname": report.qualname, **facts}
            )

    def finish(self, opened: Collection[str], ledger: Ledger) -> None:
        """At the end of the run, when all that it opened is known."""
        if not (self.config.cache and (self._passes or ledger.entries)):
            return
        reading = readings.take(self.change, {*opened, *self.opened_earlier})
        self.store.put("ledgers", self._change_key(), {"reading": reading, "entries": ledger.entries})
        name = hashlib.sha256(ascii(reading).encode()).hexdigest()
        self.store.put("readings", name, reading)
        for target, report in self._passes.items():
            facts = {
                each: getattr(report, each) for each in ("changed_lines", "changed_lines_run", "confidence")
            }
            properties = [asdict(each) for each in report.properties]
            saved = {"facts": facts, "properties": properties, "reading": name, "budget": self.config.budget}
            self.store.put("passes", self._key(target), saved)

    def _edits_since(self, name: str) -> set[str] | None:
        if name not in self._edits:
            reading = self.store.get("readings", name)
            self._edits[name] = readings.edits_since(reading, self.change) if reading else None
        return self._edits[name]

    def _change_key(self) -> str:
        """A longer budget may add users of what changed, so only the edits count."""
        edited = [target for target in self.change.targets if not target.uses] or self.change.targets
        return " ".join(
            f"{self._environment(target)} {target.address} {target.closure_hash}" for target in edited
        )

    def _key(self, target: Target) -> str:
        text = f"{self._environment(target)} {target.address} {target.closure_hash}"
        return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()

    def _environment(self, target: Target) -> str:
        folder = target.new.path.rpartition("/")[0]
        if folder not in self._environments:
            config, root = self.config, self.change.root
            interpreter = find_interpreter(root, config.python, folder)
            facts = (
                _our_version(),
                interpreter.fingerprint,
                self._surroundings(interpreter),
                settings_key(root, config),
                config.min_confidence,
                config.tests,
                sorted({**config.env, **{name: os.environ.get(name) for name in config.pass_env}}.items()),
                config.allow_connect,
                config.shard,
            )
            self._environments[folder] = repr(facts)
        return self._environments[folder]


@functools.cache
def _our_version() -> str:
    """Installed from a git URL, two commits can share a version number, so the files are read."""
    digest, listing = hashlib.sha256(), os.walk(os.path.dirname(__file__))
    for path in sorted(
        f"{folder}/{name}" for folder, _, names in listing for name in names if name.endswith(".py")
    ):
        with FileIO(path) as file:  # Three times as quick as pathlib, on a path that every run takes.
            digest.update(file.readall())
    return digest.hexdigest()
