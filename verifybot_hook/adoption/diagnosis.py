"""What `doctor` looks at. It changes nothing in the project, and sends nothing to a model."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from .. import api, changes, settings
from ..agent.endpoint import find_endpoint
from ..changes.setup import hooks_path, is_ignored, is_tracked, runs_hooks_at
from ..config import Config
from ..errors import VerifyBotError
from ..execution import Sandbox
from ..interpreters import find_interpreter
from ..records import Verdict
from ..reports.causes import BUDGET_ADVICE
from . import hook_config
from .hooks import ALL_STAGES, STAGES
from .trial_of_tests import TriedTests, try_tests

SECONDS = 9.0  # For the probes that run code, which run side by side.
SLOW_START = 0.5  # The share of the budget from which start-up leaves a commit too little.
TRIAL = b"def double(x: int) -> int:\n    return 2 * x\n"


class Diagnosis(NamedTuple):
    state: Literal["ok", "note", "problem"]
    fact: str
    cure: str = ""


class SetUp(NamedTuple):
    cwd: Path
    root: Path | None
    config: Config
    tests: Future[TriedTests | None]  # Two probes read this one trial.


def diagnose(cwd: Path, flags: dict[str, object]) -> Iterator[tuple[str, Diagnosis]]:
    try:
        config = settings.load(cwd, flags)
        found = settings.settings_file(cwd)
        origin = f"[tool.verifybot] in {found[0]}" if found else "no [tool.verifybot] table"
        yield "settings", Diagnosis("ok", f"{origin}; budget {config.budget:g} s, fail-on {config.fail_on}")
    except VerifyBotError as error:
        config = Config()
        yield "settings", Diagnosis("problem", str(error), "The defaults are used below.")
    root = changes.find_root(cwd)
    with _no_collection(), ThreadPoolExecutor(len(PROBES) + 1) as threads:
        has_tests = root is not None and config.tests != "off"
        tests = threads.submit(lambda: try_tests(cwd, config, SECONDS) if has_tests else None)
        project = SetUp(cwd, root, config, tests)
        answers = {topic: threads.submit(probe, project) for topic, probe in PROBES.items()}
        for topic, answer in answers.items():
            try:
                yield topic, answer.result()
            except VerifyBotError as error:
                yield topic, Diagnosis("problem", str(error))


@contextmanager
def _no_collection() -> Iterator[None]:
    """A Pool needs the collector off. Of two that overlap, the first to end would turn it back on."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _interpreter(project: SetUp) -> Diagnosis:
    root = project.root or project.cwd
    python = find_interpreter(root, project.config.python, project.cwd.relative_to(root).as_posix())
    name = "{}, Python {}.{}".format(python.path, *python.version)
    trial = Config(python=str(python.path), model="off", cache=False, budget=SECONDS)
    for function in api.run(changes.from_source(TRIAL, project.cwd, trial), trial).functions:
        if BUDGET_ADVICE in (function.reason or ""):
            fact = f"{name}, did not check a trial function within {SECONDS:g} s"
            return Diagnosis("note", fact, "If the machine is busy, try again when it is not.")
        if function.verdict is not Verdict.PASSED:
            fact = f"{name}, could not check a trial function: {function.reason or function.verdict}"
            return Diagnosis("problem", fact, "Repair that environment, or choose another with --python.")
    return Diagnosis("ok", f"{name}; a trial function ran in it")


def _confinement(project: SetUp) -> Diagnosis:
    with Sandbox(project.root or project.cwd) as sandbox:
        if sandbox.weak:
            cure = "Check only code that you trust, or use a container, or Linux 5.13 or later with Landlock."
            return Diagnosis("note", sandbox.confinement, cure)
        return Diagnosis("ok", sandbox.confinement)


def _tests(project: SetUp) -> Diagnosis:
    if project.config.tests == "off":
        return Diagnosis("ok", "off")
    if not (tried := project.tests.result()):
        return Diagnosis("note", "none were found", "Code that needs a database runs only in tests.")
    results = tried.results
    if not results:
        fact = f"none ran to its end within {SECONDS:g} s, so whether they pass in confinement is not known"
        cure = "A first run may have a database to build. Run `verifybot warm`, and then try again."
        return Diagnosis("note", fact, cure)
    failed = [result for result in results if result.failed]
    passed = sum(result.passed for result in results)
    fact = f"{passed} of the {len(results)} that were tried pass in confinement, with {tried.runner.value}"
    if passed and not failed:
        return Diagnosis("ok", fact)
    for first in failed[:1]:
        need = (first.fault and first.fault.need) or next(iter(first.needs), None)
        fact += f"; {first.name} {need or f'fails ({first.fault or first.status.value})'}"
    cure = "If they pass outside, give them what they lack with --python, env, pass-env or allow-connect."
    return Diagnosis("note" if passed or not failed else "problem", fact, cure)


def _start_up(project: SetUp) -> Diagnosis:
    """How long the test runner takes to start and to import one test file."""
    tried = None if project.tests.exception() else project.tests.result()
    if tried is None or (tried.seconds_to_start is None and tried.results):
        return Diagnosis("ok", "not measured, as no test file was loaded")
    seconds, budget = tried.seconds_to_start, project.config.budget
    cure = (
        "Run `verifybot warm` once, so that a commit starts sooner and runs the right tests first. "
        "The background check does the rest after each commit: see `verifybot status`."
    )
    if seconds is None:
        fact = f"the tests did not start within {SECONDS:g} s; a commit's budget is {budget:g} s"
        return Diagnosis("note", fact, cure)
    fact = f"{seconds:.1f} s to start the tests, of a commit's budget of {budget:g} s"
    return Diagnosis("note", fact, cure) if seconds > SLOW_START * budget else Diagnosis("ok", fact)


def _model(project: SetUp) -> Diagnosis:
    if project.config.model == "off":
        return Diagnosis("ok", "off; no source leaves this machine")
    endpoint = find_endpoint(project.root or project.cwd, project.config)
    if endpoint is None:
        cure = "To add a model, put GROQ_API_KEY in the environment or in .env, or use --base-url."
        return Diagnosis("ok", "none, as there is no key; the built-in engine works alone", cure)
    return Diagnosis(
        "ok", f"{project.config.model} at {endpoint.host}, which will be sent source (not tried now)"
    )


def _cache(project: SetUp) -> Diagnosis:
    if project.root is None or not project.config.cache:
        return Diagnosis("ok", "off" if project.root else "none, outside a repository")
    folder = changes.store_folder(project.root)
    usable = folder if folder.exists() else folder.parent
    if not (usable.is_dir() and os.access(usable, os.W_OK)):
        return Diagnosis("problem", f"{folder} cannot be written, so every check starts cold", "Delete it.")
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    return Diagnosis(
        "ok", f"{folder}, {len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB; `verifybot clean` empties it"
    )


def _hook(project: SetUp) -> Diagnosis:
    if project.root is None:
        return Diagnosis("note", "this is not a git repository", "`verifybot verify` works without one.")
    root = project.root
    config, *ignored = hook_config.find_all(root)
    file, configured, runner = config.file, config.hook_ids & STAGES.keys(), hook_config.runner_for(root)
    for other in ignored:
        if lost := sorted(other.hook_ids - config.hook_ids):
            fact = f"prek reads {file} in place of {other.file}, and so never runs {', '.join(lost)}"
            return Diagnosis("problem", fact, f"Move those hooks to {file}.")
    if "verifybot" not in configured:
        return Diagnosis("note", f"it is not in {file}", "Run `verifybot init`.")
    wanted = [stage for hook, stages in STAGES.items() if hook in configured for stage in stages]
    active = [stage for stage in wanted if runs_hooks_at(root, stage)]
    idle = [hook for hook, stages in STAGES.items() if hook in configured and set(stages).isdisjoint(active)]
    if not idle:
        fact = f"in {file}; git has hooks for {', '.join(active)}"
        if missing := [stage for stage in ALL_STAGES if stage not in active]:
            return Diagnosis(
                "note", f"{fact}, and not {', '.join(missing)}", "Run `verifybot init --install`."
            )
        return Diagnosis("ok", fact)
    fact = f"git will not run {' and '.join(idle)}, though {file} asks for that"
    install = "`verifybot init --install`"
    if folder := hooks_path(root):
        cure = f"Call `{runner} run` from the hooks there, or unset it and run {install}."
        return Diagnosis("problem", f"{fact}, as core.hooksPath is {folder}", cure)
    return Diagnosis("problem", fact, f"Run {install}.")


def _env_file(project: SetUp) -> Diagnosis:
    if project.root is None or not (project.root / ".env").is_file():
        return Diagnosis("ok", "there is none to commit by mistake")
    if is_tracked(project.root, ".env"):
        return Diagnosis("problem", "git tracks it", "Run `git rm --cached .env`, and replace any key in it.")
    if not is_ignored(project.root, ".env"):
        return Diagnosis(
            "problem", "git does not ignore it", "Run `verifybot init`, or add it to .gitignore."
        )
    return Diagnosis("ok", "git ignores it")


PROBES: dict[str, Callable[[SetUp], Diagnosis]] = {
    "interpreter": _interpreter,
    "confinement": _confinement,
    "tests": _tests,
    "start-up": _start_up,
    "model": _model,
    "cache": _cache,
    "hook": _hook,
    ".env": _env_file,
}
