"""What one run leaves for the next: passes, counterexamples, and findings that may be accepted."""

from __future__ import annotations

import functools
import hashlib
import os
from dataclasses import asdict
from pathlib import Path

from .agent import settings_key
from .changes import Change
from .config import Config
from .evidence import Evidence, Target
from .interpreters import find_interpreter
from .records import FunctionReport, PropertyResult, Verdict
from .store import Store

MOST_COUNTEREXAMPLES = 12


class Memory:
    def __init__(self, change: Change, config: Config) -> None:
        self.change, self.config = change, config
        self.store = Store(change.store_folder, config.cache)
        self._environments: dict[str, str] = {}

    def recall(self, target: Target) -> FunctionReport | None:
        saved = self.store.get("passes", self._key(target))
        try:
            return saved and FunctionReport(
                **saved["facts"],
                path=target.new.path,
                qualname=target.new.qualname,
                line=target.new.line,
                verdict=Verdict.PASSED,
                cached=True,
                properties=tuple(PropertyResult(**each) for each in saved["properties"]),
            )
        except (KeyError, TypeError):
            return None

    def keep(self, target: Target, evidence: Evidence, report: FunctionReport) -> None:
        if report.verdict is Verdict.PASSED and not report.findings and not evidence.cut_short:
            facts = {
                name: getattr(report, name) for name in ("changed_lines", "changed_lines_run", "confidence")
            }
            self.store.put(
                "passes",
                self._key(target),
                {"facts": facts, "properties": [asdict(each) for each in report.properties]},
            )
        if recipes := [failure.recipe for failure in evidence.failures if failure.recipe]:
            known = self.store.get("counterexamples", target.address) or []
            self.store.put(
                "counterexamples",
                target.address,
                list(dict.fromkeys([*recipes, *known]))[:MOST_COUNTEREXAMPLES],
            )
        # `verifybot accept` must find these even after a run with --no-cache.
        for finding in reversed(report.findings):
            facts = {name: getattr(finding, name) for name in ("kind", "call", "reproduce")}
            Store(self.change.store_folder, True).put(
                "findings", finding.id, {"path": report.path, "qualname": report.qualname, **facts}
            )

    def _key(self, target: Target) -> str:
        folder = target.new.path.rpartition("/")[0]
        if folder not in self._environments:
            config, root = self.config, self.change.root
            interpreter = find_interpreter(root, config.python, folder)
            facts = (
                _our_version(),
                interpreter.fingerprint,
                settings_key(root, config),
                config.budget,
                config.min_confidence,
                config.tests,
                sorted({**config.env, **{name: os.environ.get(name) for name in config.pass_env}}.items()),
                config.allow_connect,
            )
            self._environments[folder] = repr(facts)
        text = f"{self._environments[folder]} {target.address} {target.closure_hash}"
        return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


@functools.cache
def _our_version() -> int:
    """Installed from a git URL, two commits can share a version number, so the files are measured."""
    package = Path(__file__).parent
    sizes = sorted((file.name, file.stat().st_size) for file in package.rglob("*.py"))
    return int.from_bytes(hashlib.sha256(repr(sizes).encode()).digest()[:8])
