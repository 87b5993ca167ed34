"""Gathers what is known of each function, makes tests of it, and runs them before they are handed over."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..agent import keeping, written
from ..changes import Change, is_test_path
from ..changes.derived import whole_files
from ..changes.layout import is_wanted
from ..config import Config
from ..errors import VerifyBotError
from ..evidence import Evidence, Target
from ..execution import WorkerDied, WorkerError
from ..experiment.plain import SEEN_STEPS, PlainRunner
from ..experiment.reproducers import TO_AN_EMPTY_FOLDER
from ..fix.workspace import CaseSet, OutOfTime, Workspace
from ..store import Store
from ..syntax import syntax
from . import for_unittest, hosted, layout, properties, scripts, tests
from .records import Exported, worst_of
from .style import Style, style_of
from .tests import Test

NEEDS_FIXTURES = "some of its tests need the project's fixtures; leave out --output to add those"
USES_FOLDERS = (
    "it uses the working folder or the home folder, where a test could overwrite your files; "
    "write one that gives it a temporary folder"
)
MOST_CALLS_WATCHED = 12  # Of each kind.


def remembered(change: Change, config: Config, *, everything: bool) -> Iterator[Target]:
    """The project's functions that have something stored to export."""
    store = Store(change.store_folder, config.cache)
    sections = (_inputs_section(everything), "added-tests", keeping.COVERING, keeping.COUNTEREXAMPLES)
    for path in change.new.paths:
        for target in whole_files(change.new, config, [path]).targets if is_wanted(path, config) else ():
            stored = (store.get(section, target.address) for section in sections)
            if any(stored) or (everything and written.load(store, target.new).properties):
                yield target


def export(change: Change, config: Config, folder: str | None, *, everything: bool) -> list[Exported]:
    """A file for each of the change's targets that has tests to keep. Nothing is written.

    Unless a `folder` is given, tests that need the project's fixtures join the files that have those.
    """
    targets = [target for target in change.targets if target.new.is_function]
    try:
        with Workspace(change, config) as workspace:
            files, served = [], []
            for target, evidence in workspace.examine(change, targets):
                file = _exported(workspace, target, evidence, folder, everything)
                is_hosted = any(hosted.candidates(workspace, target, evidence, everything))
                if file and (file.text or not is_hosted):
                    files.append(file)
                if is_hosted and folder is None:
                    served.append((target, evidence))
                elif is_hosted:
                    files.append(Exported(address=target.address, path="", text="", reason=NEEDS_FIXTURES))
            files += hosted.additions(workspace, served, everything)
            return [replace(file, reason=workspace.pool.masker.text(file.reason)) for file in files]
    except OutOfTime:
        raise VerifyBotError("the time ran out. Raise --budget, or name fewer functions.") from None


def _exported(
    workspace: Workspace, target: Target, evidence: Evidence, folder: str | None, everything: bool
) -> Exported | None:
    """None if only the tests to keep are wanted, and it has none."""
    function, style = target.new, style_of(workspace, target.new)
    stem = re.sub(r"[\W_]+", "_", f"{function.module}_{function.qualname}").strip("_").lower()
    private = "_private" if function.private else ""
    path = posixpath.normpath(posixpath.join(folder or style.folder, f"test_{stem}{private}.py"))
    owner = "" if style.uses_pytest else f"{stem.title().replace('_', '')}Tests"
    wanted = [
        *_counterexamples(workspace, target, evidence, style, everything),
        *_written_by_model(workspace, target, evidence, style, everything),
        *(_built_in(workspace, target, evidence, style) if everything else ()),
    ]
    if not (any(wanted) or everything):
        return None
    if _uses_folders(workspace, target, evidence, everything):
        return Exported(address=target.address, path=path, text="", reason=USES_FOLDERS)
    made: list[Test] = []
    for test in filter(None, wanted):
        if styled := test if style.uses_pytest else for_unittest.as_method(test):
            made.append(replace(styled, name=tests.free_name(test.name, {earlier.name for earlier in made})))

    def text_of(chosen: Sequence[Test]) -> str:
        title = f"Tests of {function.module}.{function.qualname}."
        return layout.module(title, chosen, _packages(workspace), _path_lines(workspace, target, path), owner)

    # These files get committed, so a test that spells out a local value is left out.
    made = [test for test in made if not workspace.pool.masker.would_mask(text_of([test]))]
    tree = workspace.tree.with_files({path: text_of(made).encode()})
    results = workspace.run(tree, CaseSet(home=function.path, files=[path])) if made else {}
    home = f"{path}::{owner}" if owner else path
    fates = [(test, result) for test in made if (result := worst_of(results, f"{home}::{test.name}"))]
    kept = [test for test, result in fates if result.passed or (result.failed and test.may_fail)]
    if not kept:
        errors = (f"its tests do not run: {result.error}" for result in results.values() if result.error)
        unknown = "the time ran out; raise --budget" if evidence.cut_short else "no property of it is known"
        reason = next(errors, evidence.obstacle or unknown)
        return Exported(address=target.address, path=path, text="", reason=reason)
    failing = sum(result.failed and test.may_fail for test, result in fates)
    return Exported(address=target.address, path=path, text=text_of(kept), tests=len(kept), failing=failing)


def _uses_folders(workspace: Workspace, target: Target, evidence: Evidence, everything: bool) -> bool:
    """Checks gave it empty ones, and an exported test would not."""
    store = workspace.store
    refuted = [*(each.reproduce for each in evidence.failures), *keeping.counterexamples(store, target)]
    covering = [test for test in keeping.covering_tests(store, target) if not test.host]
    kinds = (
        store.get(_inputs_section(everything), target.address) or [],
        [script for test in covering for script in test.examples],
        evidence.checks if everything else (),
    )
    calls = (script for kind in kinds for script in kind[:MOST_CALLS_WATCHED])
    try:
        return any(TO_AN_EMPTY_FOLDER in script for script in refuted) or any(
            workspace.pool.replay(target, script, "new").uses_folders for script in calls
        )
    except WorkerDied:
        raise OutOfTime from None


def _counterexamples(
    workspace: Workspace, target: Target, evidence: Evidence, style: Style, everything: bool
) -> Iterator[Test | None]:
    blocking = [failure for failure in evidence.failures if workspace.pool.policy.blocks(target, failure)]
    # A test of a hang that is still there would hang too. One that fails a test has its test already.
    live = [failure for failure in blocking if "faulthandler" not in failure.reproduce and not failure.test]
    calls = [scripts.plain(failure.reproduce) for failure in live if not _is_a_test(failure.reproduce)]
    from_scripts = partial(tests.from_scripts, target.new, uses_pytest=style.uses_pytest)
    yield from from_scripts("counterexample", calls, may_fail=True)
    earlier = [] if blocking else list(_pinned(workspace, target, evidence, everything))
    yield from from_scripts("past_counterexample", _sound(workspace, target, earlier), may_fail=False)

    refuted = [failure.reproduce for failure in live if failure.kind == "model-property"]
    for script in refuted if blocking else keeping.counterexamples(workspace.store, target):
        test = properties.on_examples(script, uses_pytest=style.uses_pytest, may_fail=bool(blocking))
        yield test and replace(test, name=f"{test.name}_{'' if blocking else 'past_'}counterexample")


def _written_by_model(
    workspace: Workspace, target: Target, evidence: Evidence, style: Style, everything: bool
) -> Iterator[Test | None]:
    """Those that need no fixtures."""
    covering = [test for test in keeping.covering_tests(workspace.store, target) if not test.host]
    codes = {test.name: test.code for test in covering}
    examples = [script for test in covering for script in test.examples]
    if everything:
        stored = written.load(workspace.store, target.new).properties
        codes |= {test.name: test.code for test in stored if not (test.doubted_at or test.host)}
        examples += filter(_is_a_test, evidence.checks)
    concrete: dict[str, Test] = {}
    for test in filter(
        None, (properties.on_examples(script, uses_pytest=style.uses_pytest) for script in examples)
    ):
        concrete.setdefault(test.name, replace(test, cases=test.cases[: tests.MOST_CASES]))
    for name, code in codes.items():
        drawing = properties.with_strategies(code, name) if style.uses_hypothesis else None
        yield drawing or concrete.get(name)


def _built_in(workspace: Workspace, target: Target, evidence: Evidence, style: Style) -> Iterator[Test]:
    titled: dict[str, list[str]] = defaultdict(list, examples=list(evidence.examples))
    for check in evidence.checks:
        if check not in evidence.examples and not _is_a_test(check):
            titled[scripts.title_of(check)].append(check)
    sound = {title: _sound(workspace, target, group) for title, group in titled.items()}
    if any(group for title, group in sound.items() if title != "returns"):
        sound.pop("returns", None)
    for title, group in sound.items():
        yield from tests.from_scripts(target.new, title, group, may_fail=False, uses_pytest=style.uses_pytest)


def _is_a_test(script: str) -> bool:
    return re.search(r"(?m)^\s*(?:async )?def test", script) is not None


def _sound(workspace: Workspace, target: Target, group: Sequence[str]) -> list[str]:
    """The scripts that still pass when rewritten without helpers."""
    plain = {text: text for text in map(scripts.plain, group) if not scripts.needs_helpers(text)}
    results = workspace.run(workspace.tree, CaseSet(home=target.new.path, scripts=plain))
    return [name for name, result in results.items() if result.passed]


def _inputs_section(everything: bool) -> str:
    """The store's `counterexamples` include inputs that showed only a change of behaviour."""
    return "counterexamples" if everything else "faulty-inputs"


def _pinned(workspace: Workspace, target: Target, evidence: Evidence, everything: bool) -> Iterator[str]:
    """Each input that once showed a fault, with what it gives now that the fault is gone."""
    stored = workspace.store.get(_inputs_section(everything), target.address) or []
    open_now = {failure.recipe for failure in evidence.failures}
    recipes = [syntax(recipe).body for recipe in stored if recipe not in open_now]
    calls = [
        (ast.unparse(ast.Module(steps[:-1], [])), ast.unparse(steps[-1]))
        for steps in recipes
        if steps and isinstance(steps[-1], ast.Expr)
    ]
    programs, trials = [f"{start}\nresult = {call}" for start, call in calls], []
    if programs:
        with suppress(WorkerDied, WorkerError), workspace.pool.worker(target, "new") as worker:
            runner = PlainRunner(target, worker, None, workspace.deadline)
            trials = runner.outcomes(programs, SEEN_STEPS, detail=True)
    for (start, call), (outcome, _) in zip(calls, trials, strict=False):
        if outcome.fault and outcome.fault.deliberate:
            yield f"{start}\n{scripts.expecting_error(call, outcome.fault.type)}"
        elif outcome.returned and outcome.wrap in ("", "list"):
            *imports, value = (outcome.source or "").split("\n")
            value = f"pytest.approx({value})" if isinstance(outcome.value, float) else value
            check = f"assert result == {value}" if value and not outcome.used else ""
            yield "\n".join([*imports, start, f"result = {f'list({call})' if outcome.wrap else call}", check])


def _packages(workspace: Workspace) -> set[str]:
    return {workspace.change.module_name(t.new.path).partition(".")[0] for t in workspace.change.targets} | {
        path.removeprefix("src/").partition("/")[0].removesuffix(".py")
        for path in workspace.tree.paths
        if path.endswith(".py")
    }


def _path_lines(workspace: Workspace, target: Target, path: str) -> list[str]:
    """Where other tests import the package, the project has its own way to make that work."""
    package = target.new.module.partition(".")[0]
    for other in workspace.tree.mentioning([package], (".py",)):
        text = workspace.tree.text(other) or ""
        imports_it = re.search(rf"(?m)^(?:from|import) {re.escape(package)}\b", text)
        if is_test_path(other) and "/" in other and imports_it and "sys.path" not in text:
            return []
    root = workspace.change.import_roots(target.new.path)[0]
    below = f" / {root!r}" if root else ""
    return [f"sys.path.insert(0, str(Path(__file__).parents[{path.count('/')}]{below}))"]
