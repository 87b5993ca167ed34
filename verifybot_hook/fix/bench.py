"""The scratch copy: runs scripts, tests and the engine on any state of the project, all confined."""

from __future__ import annotations

import functools
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..agent import Assistant
from ..changes import Change, Tree, is_test_path
from ..changes.derived import whole_files
from ..changes.layout import is_wanted
from ..config import Config
from ..engine import Lab, examine_all
from ..errors import VerifyBotError
from ..evidence import MODULE, Definition, Evidence, Target
from ..sandbox import Interpreter, Sandbox, Worker, WorkerDied, WorkerError, find_interpreter
from ..store import Store

SECONDS_A_SCRIPT, SECONDS_A_TEST = 0.5, 3.0  # Of processor time.
SECONDS_A_SUITE = 30.0
SECONDS_A_FUNCTION = 3.0  # The engine's effort, as in a check of three functions.
MOST_TEST_FILES = 8
MOST_DEATHS = 5
WARM_WORKERS = 3
TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")


class OutOfTime(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class Suite:
    """Scripts by name, and test files or single tests. `home` is a source file that they are about."""

    home: str
    scripts: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    status: str  # passed, failed, or skipped, as is a test that needs what the sandbox denies.
    error: str = ""
    seconds: float = 0.0
    lines: Mapping[str, Sequence[int]] = field(default_factory=dict)
    trace: Sequence[tuple[str, int]] = ()

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"


class Bench:
    """`change` moves on as repairs are adopted."""

    def __init__(self, change: Change, config: Config) -> None:
        self.change, self.config = change, config
        self.deadline = time.monotonic() + config.budget
        self.store = Store(change.store_folder, config.cache)
        self._sandbox = Sandbox(change.root)
        self._workers: dict[tuple[Tree, str], Worker] = {}
        self._results: dict[object, dict[str, Result]] = {}
        self.functions = functools.cache(self._functions)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sandbox.close()

    @property
    def tree(self) -> Tree:
        return self.change.new

    def time_left(self) -> float:
        if time.monotonic() >= self.deadline:
            raise OutOfTime
        return self.deadline - time.monotonic()

    def _functions(self, tree: Tree, path: str) -> list[Target]:
        """Those of a source file that may be repaired."""
        if path not in tree.tracked or not is_wanted(path, self.config):
            return []
        return [t for t in whole_files(tree, self.config, [path]).targets if t.new.qualname != MODULE]

    def footprint(self, result: Result) -> frozenset[Definition]:
        """The functions that a case ran."""
        return frozenset(
            target.new
            for path, lines in result.lines.items()
            for target in self.functions(self.tree, path)
            if any(target.new.line <= line <= target.new.last_line for line in lines)
        )

    def related_tests(self, functions: Iterable[Definition]) -> list[str]:
        """The test files that name these functions, then those that name a caller or the module."""
        own, near = set(), set()
        for function in functions:
            own |= {part for part in function.qualname.split(".") if not part.startswith(("__", "<"))}
            near.add(function.module.rpartition(".")[2])
            if function.qualname != MODULE:
                near |= {caller.qualname.partition(".")[0] for caller in self.change.callers(function)}
        paths = [path for words in (own, near) for path in self.tree.mentioning(words, (".py",))]
        return [p for p in dict.fromkeys(paths) if is_test_path(p) and TEST_FILE.search(p)][:MOST_TEST_FILES]

    def run(self, tree: Tree, suite: Suite, names: Collection[str] | None = None) -> dict[str, Result]:
        """Each case's result, from a process that has run nothing else."""
        key = tree, suite.home, *suite.scripts.items(), *suite.files, names and frozenset(names)
        if key not in self._results and (suite.scripts or suite.files):
            self._results[key] = {each["name"]: Result(**each) for each in self._run(tree, suite, names)}
        return self._results.get(key, {})

    def _run(self, tree: Tree, suite: Suite, names: Collection[str] | None) -> list[dict[str, Any]]:
        fatal: list[int] = []
        why = "it ends the process again and again"
        while len(fatal) < MOST_DEATHS:
            try:
                with self.worker(tree, suite.home) as worker:
                    answers: list[dict[str, Any]] = worker.request(
                        "run_cases",
                        self.time_left(),
                        suite=self.described(suite) | {"fatal": fatal},
                        names=None if names is None else list(names),
                        seconds=SECONDS_A_TEST if suite.files else SECONDS_A_SCRIPT,
                        patience=SECONDS_A_SUITE * (1 if names is None else 10),
                    )
                    return answers
            except WorkerDied as death:
                self.time_left()
                if death.progress < 0:
                    why = f"it {death.how}"
                    break
                fatal.append(death.progress)
            except WorkerError as error:
                why = str(error).strip().rpartition("\n")[2]
                break
        return [{"name": name, "status": "failed", "error": why} for name in (*suite.scripts, *suite.files)]

    def described(self, suite: Suite) -> dict[str, Any]:
        """The suite as a worker takes it."""
        sources = [
            *suite.scripts.values(),
            *(self.tree.text(f.partition("::")[0]) or "" for f in suite.files),
        ]
        extra_path: list[str] = []
        if any("hypothesis" in source for source in sources):
            with suppress(VerifyBotError):
                extra_path = self._sandbox.hypothesis_path(self._interpreter(suite.home))
        return {
            "scripts": suite.scripts,
            "files": suite.files,
            "extra_path": extra_path,
            "modules": [] if is_test_path(suite.home) else [self.change.module_name(suite.home)],
        }

    def _interpreter(self, home: str) -> Interpreter:
        return find_interpreter(self.change.root, self.config.python, home.rpartition("/")[0])

    @contextmanager
    def worker(self, tree: Tree, home: str) -> Iterator[Worker]:
        worker = self._workers.pop((tree, home), None) or self._sandbox.start(
            self._interpreter(home), tree, self.change.import_roots(home)
        )
        self._workers[tree, home] = worker
        if len(self._workers) > WARM_WORKERS:
            self._workers.pop(next(iter(self._workers))).close()
        with worker.forked():
            yield worker

    def examine(self, change: Change, targets: Sequence[Target]) -> list[tuple[Target, Evidence]]:
        """As `check` would, with the model's stored properties, but asking it for no new ones."""
        effort = min(max(Config.budget, SECONDS_A_FUNCTION * len(targets)), 25.0)
        config = replace(self.config, budget=effort, model="off", min_confidence=None)
        deadline = time.monotonic() + self.time_left()
        with Lab(replace(change, targets=tuple(targets)), config, self.store) as lab:
            found = list(examine_all(lab, targets, deadline))
            strengthened = dict(Assistant(lab, lambda _: None).strengthen(found, deadline))
        self.time_left()
        return [(target, strengthened[target]) for target in targets]
