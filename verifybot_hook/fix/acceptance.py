"""Decides whether a patch may be offered. The same rules hold for the model's patches and for ours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..changes import Change
from ..changes.derived import edit_of
from ..evidence import MODULE, Evidence, Failure, Ground, Target
from ..judge import why_advice
from . import cheats, patches
from .bench import Bench, Suite
from .patches import Texts
from .problems import Problem, is_fault, told

MOST_DIFFERENCES = 5


class Refused(Exception):
    """The message is a clause that says why. `script` fails on the patched code, where one was found."""

    def __init__(self, reason: str, script: str | None = None) -> None:
        super().__init__(reason)
        self.script = script


@dataclass(frozen=True, kw_only=True)
class Verified:
    texts: Texts
    change: Change  # With the patch in it.
    functions: tuple[str, ...]  # The names of those that it edits.
    checked: tuple[str, ...]
    differences: tuple[str, ...]  # Other calls that give something else now.


def verify(bench: Bench, problem: Problem, texts: Texts) -> Verified:
    """Raises Refused. The cheapest checks come first."""
    if reason := cheats.refusal(bench, problem, texts):
        raise Refused(reason)
    try:
        files = patches.encoded(bench.tree, texts)
    except patches.Clash as clash:
        raise Refused(f"it cannot be written, as {clash}") from clash
    patched, edit = bench.change.with_files(files), edit_of(bench.tree, bench.config, files)
    tests = _run_cases(bench, problem, patched, edit)

    compared = bench.examine(edit, edit.targets)
    for target, evidence in compared:
        for failure in evidence.failures:
            if why_advice(failure, "violation") is None and not _restores(bench, target, failure):
                raise Refused(f"it breaks {target.new.qualname}: {told(failure)}", failure.reproduce)
    addresses = {problem.subject, *(target.address for target in edit.targets)}
    rechecked = bench.examine(patched, [target for target in patched.targets if target.address in addresses])
    for target, evidence in rechecked:
        for failure in evidence.failures:
            if _still_wrong(bench, problem, target, failure):
                raise Refused(f"{target.new.qualname} is still wrong: {told(failure)}", failure.reproduce)

    edited = [each.new.qualname for each in edit.targets if not each.uses and each.new.qualname != MODULE]
    return Verified(
        texts=texts,
        change=patched,
        functions=tuple(edited),
        checked=tuple(_checked(problem, tests, [*compared, *rechecked])),
        differences=tuple(_differences(problem, compared))[:MOST_DIFFERENCES],
    )


def _run_cases(bench: Bench, problem: Problem, patched: Change, edit: Change) -> int:
    """Returns the number of the project's tests that pass."""
    related = bench.related_tests(target.new for target in edit.targets)
    others = Suite(home=min(edit.changed_paths), files=[f for f in related if f not in problem.suite.files])
    passed: set[str] = set()
    for suite, goals in ((problem.suite, problem.goals), (others, ())):
        before = bench.run(bench.tree, suite)
        names = [*goals, *(name for name, result in before.items() if result.passed)]
        after = bench.run(patched.new, suite, names) if names else {}
        for name in names:
            result = after.get(name)
            if result is None or not result.passed:
                error = result.error if result else "it cannot be run"
                raise Refused(f"{name} {'still' if name in goals else 'now'} fails: {error}")
        passed.update(name for name in names if "::" in name)
    return len(passed)


def _fails_on(bench: Bench, side: str, target: Target, failure: Failure) -> bool:
    tree = bench.change.old if side == "old" else bench.tree
    suite = Suite(home=target.new.path, scripts={"script": failure.reproduce})
    return tree is not None and bench.run(tree, suite)["script"].failed


def _restores(bench: Bench, target: Target, failure: Failure) -> bool:
    """Whether the function did this before the change too. The faulty code is no measure of what is right."""
    had_history = any(each.old and each.address == target.address for each in bench.change.targets)
    return had_history and _fails_on(bench, "old", target, failure)


def _still_wrong(bench: Bench, problem: Problem, target: Target, failure: Failure) -> bool:
    blocks = why_advice(failure, bench.config.fail_on) is None
    if target.address != problem.subject:
        return blocks and not _fails_on(bench, "new", target, failure)
    # An old fault does not block, but it may be the very one that was to be repaired.
    asked_for = any(each.kind == failure.kind and each.inherited for each in problem.failures)
    unchanged = problem.target is not None and problem.target.old is None
    return blocks or (
        (asked_for or unchanged) and is_fault(failure) and failure.ground is not Ground.SUSPICION
    )


def _checked(problem: Problem, tests: int, found: Sequence[tuple[Target, Evidence]]) -> Iterator[str]:
    if problem.failures:
        yield "the counterexample passes"
    held = {
        (target.address, each.name): each.inputs
        for target, evidence in found
        for each in evidence.properties
        if each.held and target.new.qualname != MODULE
    }
    if any(held.values()):
        count = f"{len(held)} properties hold" if len(held) > 1 else "1 property holds"
        yield f"{count} on up to {max(held.values()):,} fresh inputs"
    elif obstacle := next((evidence.obstacle for _, evidence in found if evidence.obstacle), None):
        yield f"no property could be checked, as {obstacle.partition(';')[0]}"
    else:
        yield "the module imports"
    yield {0: "there is no related test", 1: "1 related test passes"}.get(
        tests, f"{tests} related tests pass"
    )


def _differences(problem: Problem, compared: Sequence[tuple[Target, Evidence]]) -> Iterator[str]:
    known = {failure.call for failure in problem.failures}
    for _, evidence in compared:
        for failure in evidence.failures:
            if failure.before is not None and not failure.inherited and failure.call not in known:
                yield f"{failure.call}: {failure.before} -> {failure.now}"
