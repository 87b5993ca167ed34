"""Picks the model's tests that are worth keeping, and stores them for `verifybot export`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TypeVar

from ..evidence import Evidence, Target
from ..execution import Pool
from ..experiment.case import is_built_in
from ..generators.hypothesis import cases
from ..records import Notice
from ..reports.wording import plural
from ..store import Store
from .notebook import Notebook, PropertyRun

COVERING, COUNTEREXAMPLES = "covering-tests", "model-counterexamples"
MOST_COUNTEREXAMPLES = 5
LEAST_EXAMPLES = 3
Line = tuple[str, int]  # A changed statement's path, and the line on which it starts.
Key = TypeVar("Key")


@dataclass(frozen=True, kw_only=True)
class CoveringTest:
    """A model's test that runs changed lines which the project's tests do not."""

    name: str
    code: str  # With its strategies.
    host: str
    # On concrete inputs. With a host, a function for each input. Without, one script that tries them all.
    examples: Sequence[str]


def covering_tests(store: Store, target: Target) -> list[CoveringTest]:
    return [CoveringTest(**fields) for fields in store.get(COVERING, target.address) or []]


def counterexamples(store: Store, target: Target) -> list[str]:
    """The reproducers of a model's tests that have blocked. Those with a host are among the added tests."""
    return list(store.get(COUNTEREXAMPLES, target.address) or [])


def remember(notebooks: Sequence[Notebook], found: Mapping[Target, Evidence]) -> list[Notice]:
    """The project's tests must have ended. The choice is stored, as the diff is gone after the commit."""
    # `fix` and `export` examine functions too, but they prove no tests and are no check of a change.
    if not (notebooks and notebooks[0].tests.is_proving):
        return []
    pool = notebooks[0].pool
    if _remember_blocks(pool, found) or any(evidence.undecided for evidence in found.values()):
        return []
    if not pool.config.cache or pool.config.shard or pool.config.tests == "off":
        return []
    count, covered = 0, set[Line]()
    for notebook in notebooks:
        chosen, lines = _choose(notebook, covered)
        if chosen:
            pool.store.put(COVERING, notebook.target.address, list(map(asdict, chosen)))
            count, covered = count + len(chosen), covered | lines
    if not count:
        return []
    cover, them = ("covers", "it") if count == 1 else ("cover", "them")
    message = (
        f"The model wrote {plural(count, 'test')} that {cover} {plural(len(covered), 'changed line')} "
        f"which none of your tests covers. To keep {them}, run `verifybot export`."
    )
    return [Notice(message=message)]


def smallest_cover(reach: Mapping[Key, set[Line]]) -> list[Key]:
    """Keys that together reach all the lines, of which none can be spared."""
    chosen, left = list[Key](), set[Line]().union(*reach.values())
    while left:
        chosen.append(max(reach, key=lambda key: len(reach[key] & left)))
        left -= reach[chosen[-1]]
    for key in list(chosen):
        if reach[key] <= set[Line]().union(*(reach[other] for other in chosen if other != key)):
            chosen.remove(key)
    return chosen


def _remember_blocks(pool: Pool, found: Mapping[Target, Evidence]) -> bool:
    """Returns whether anything blocks."""
    is_blocked = False
    for target, evidence in found.items():
        blocking = [failure for failure in evidence.failures if pool.policy.blocks(target, failure)]
        is_blocked |= bool(blocking)
        scripts = [
            failure.reproduce for failure in blocking if failure.kind == "model-property" and not failure.test
        ]
        if scripts:
            known = dict.fromkeys([*scripts, *counterexamples(pool.store, target)])
            pool.store.put(COUNTEREXAMPLES, target.address, list(known)[:MOST_COUNTEREXAMPLES])
    return is_blocked


def _choose(notebook: Notebook, covered: set[Line]) -> tuple[list[CoveringTest], set[Line]]:
    """The tests, and the lines that they cover beyond `covered`."""
    untested = list(_untested(notebook)) if notebook.target.new.is_function else []

    def reached(ran: Mapping[str, Sequence[int]]) -> set[Line]:
        lines = {(path, span.start) for path, span in untested if set(span) & set(ran.get(path, ()))}
        return lines - covered

    held = {name: result for name, result in notebook.results.items() if not result.trial.failed}
    by_input = {
        name: {arguments: reached(ran) for arguments, ran in result.trial.sample_lines.items()}
        for name, result in held.items()
    }
    by_test = {name: set[Line]().union(*inputs.values()) for name, inputs in by_input.items()}
    chosen, lines = [], set[Line]()
    for name in smallest_cover(by_test):
        test = held[name].written.test
        if examples := _examples(notebook, held[name], smallest_cover(by_input[name])):
            chosen.append(CoveringTest(name=test.name, code=test.code, host=test.host, examples=examples))
            lines |= by_test[name]
    return chosen, lines


def _untested(notebook: Notebook) -> Iterator[tuple[str, range]]:
    """Nothing is known of a function while one of its tests is left to run, fails, or cannot run confined."""
    tests = notebook.tests
    for target in notebook.subject.targets:
        record = tests.tested.get(target)
        if record is None or target.uses or record.failed or record.lacking or tests.has_tests_left(target):
            continue
        yield from ((target.new.path, span) for span in record.missed(target))


def _examples(notebook: Notebook, result: PropertyRun, inputs: Sequence[str]) -> list[str]:
    test, trial = result.written.test, result.trial
    if is_built_in(test.host):  # The project has no file to put it in.
        return []
    if test.host:
        host = notebook.runner(result.written).host(test)
        return [cases.beside(test, host, arguments, trial.imports) for arguments in inputs] if host else []
    padded = list(dict.fromkeys([*inputs, *trial.samples]))[: max(len(inputs), LEAST_EXAMPLES)]
    script = cases.plain_script(test, padded, trial.imports)
    return [script] if script else []
