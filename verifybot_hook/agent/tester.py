"""The role that suspects bugs and writes tests for them. It sees each result, and may try again."""

from __future__ import annotations

import ast
import hashlib
import time
from collections.abc import Sequence
from functools import cached_property

from ..execution.pool import Unloadable
from ..generators.hypothesis.cutting import Host
from ..syntax import syntax
from . import hosts, prompts
from .analysis import Analysis, unreached_lines
from .client import Client, Unavailable
from .confidence import MutationScore
from .loop import BadCall, Conversation, Done, Tool
from .mocking import Mocking
from .notebook import Notebook
from .reading import FileTools
from .refusals import patches, redefines
from .text import as_data, joined, one_line
from .written import read_properties

SECTION = "conversations"
MOST_ROUNDS = 3  # Of writing tests, for each thing that the model is asked.
MOST_INPUTS = 8
SHARE_FOR_A_HOST = 0.5  # Of the time left, to wait for a test of the project that reaches the function.
THOROUGH_EXAMPLES = 1000
SECONDS_TO_RUN = 0.7  # Kept back from each request: tests that cannot be run are wasted tokens.


class Tester:
    def __init__(self, client: Client, notebook: Notebook, deadline: float) -> None:
        self._client, self._notebook, self._deadline = client, notebook, deadline
        self._pool, self._function = notebook.pool, notebook.target.new
        self._host: Host | None = None
        self._rounds = 0
        self._untold: list[str] = []  # Tests that ran only after the model was given its results.
        self.has_gone_on = False  # Past the first round, to the model's own end.
        tools = [
            Tool(
                "generate_property_test",
                "Run the tests in `code`. `inputs`, only for unreached lines: each is Python source that "
                "ends in one call of the function, like \"wrap('a b', width=1)\".",
                self._generate,
                required={"code": str},
                optional={"inputs": list},
                takes_code=True,
            ),
            Tool(
                "analyze_function",
                "Show another function or class.",
                lambda name: self._analysis.source_of(name),
                required={"name": str},
            ),
            Tool("run_test", "Rerun a test on more inputs.", self._rerun, required={"name": str}),
        ]
        # A commit's tokens would not pay for the turns that reading takes.
        tools += FileTools(lambda: self._pool.change.new).tools[:2] if self._pool.config.is_roomy else []
        self._conversation = Conversation(
            client, phase="test", subject=self._function.qualname, instructions=prompts.TESTER, tools=tools
        )

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self._pool.change, self._notebook.subject.targets)

    @cached_property
    def _mocking(self) -> Mocking:
        return Mocking.of(self._pool.change)

    @property
    def was_asked(self) -> bool:
        return self._conversation.turns > 0

    def resume(self) -> None:
        """Takes up the conversation that an earlier run had about these very edits."""
        match self._pool.store.get(SECTION, self._key):
            case {"messages": list(messages), "host": str(host), "has_gone_on": bool(has_gone_on)}:
                self._conversation.resume(messages)
                self._host = hosts.named(self._notebook.tests, host) if host else None
                self.has_gone_on = has_gone_on

    def save(self) -> None:
        if self.was_asked:
            messages = list(map(self._client.masked, self._conversation.messages))
            host = self._host.name if self._host else ""
            saved = {"messages": messages, "host": host, "has_gone_on": self.has_gone_on}
            self._pool.store.put(SECTION, self._key, saved)

    @cached_property
    def _key(self) -> str:
        edits = [(target.address, target.closure_hash) for target in self._notebook.subject.targets]
        return hashlib.sha256(ascii((prompts.TESTER, self._pool.config.model, edits)).encode()).hexdigest()

    def write(self, *, urgent: bool) -> str | None:
        """Fills the notebook. Returns the model's closing words, if it had any."""
        return self._ask("", urgent=urgent)

    def reach(self) -> None:
        """Asks about the changed lines that neither the engine nor the model's tests have run."""
        request = unreached_lines(self._notebook.evidence_by_target.items())
        if request and not self._conversation.has_asked(request):
            self._ask(request)

    def go_on(self, doubts: Sequence[str]) -> None:
        """The model has its results before it, and tries what they leave open."""
        missed = unreached_lines(self._notebook.evidence_by_target.items())
        late, self._untold = [self._line(name, None) for name in self._untold], []
        self._ask(joined(*late, *doubts, missed, prompts.GO_ON))

    def strengthen(self, score: MutationScore) -> None:
        survivors = as_data("edits", "\n".join(map(str, score.survivors)))
        taken = f"Names in use: {', '.join(self._notebook.results)}." if self._notebook.results else ""
        self._ask(f"{prompts.STRENGTHEN} {taken}\n{survivors}")

    def _ask(self, request: str, *, urgent: bool = True) -> str | None:
        self._rounds = 0
        self._pool.announce(f"asking the model about {self._function.qualname}")
        self._client.require("test", self._deadline - SECONDS_TO_RUN)
        if not self.was_asked:
            # The analysis goes in the first request, which saves the turn that would ask for it.
            brief = self._analysis.brief(self._notebook.evidence, self._example())
            self._conversation.trace("ACT", f"analyze_function\nname: {self._function.qualname}")
            self._conversation.trace("OBSERVE", brief)
            request = f"{brief}\n{request}".strip()
        return self._conversation.ask(request, self._deadline - SECONDS_TO_RUN, urgent=urgent)

    def _example(self) -> str:
        """Settles where the tests will run. Raises before any token is spent on tests that could not."""
        notebook, pool, now = self._notebook, self._pool, time.monotonic()
        near = hosts.nearest(
            notebook.tests, notebook.subject, now + (self._deadline - now) * SHARE_FOR_A_HOST
        )
        is_several = any(other.new.is_function for other in notebook.subject.others)
        if near and (is_several or pool.sandbox.preload.has_database or hosts.has_surroundings(near)):
            return self._move_to(near)
        try:
            if not self._function.is_function:
                raise Unavailable("no passing test was found to start from")
            with pool.worker(notebook.target, "new"):
                pool.hypothesis_path(self._function.path)
        except (Unavailable, Unloadable):
            if spare := near or hosts.spare(notebook.tests):
                return self._move_to(spare)
            raise
        return joined(hosts.as_example(near) if near else "", str(self._mocking))

    def _move_to(self, host: Host) -> str:
        self._host = host
        return joined(hosts.as_host(self._pool.change, host), str(self._mocking))

    def _generate(self, code: str, inputs: Sequence[str] = ()) -> str | Done:
        notebook = self._notebook
        self._rounds += 1
        functions = [target.new for target in notebook.subject.targets]
        read = read_properties(code, self._pool.change.new, functions, self._host, self._mocking)
        refused = {name: reason for name, reason in read.items() if isinstance(reason, str)}
        accepted = [written for written in read.values() if not isinstance(written, str)]
        if accepted:
            self._conversation.trace("ACT", f"run_test\nname: {', '.join(test.name for test in accepted)}")
        failed_earlier = len(notebook.failed)
        refused |= notebook.run(accepted, self._deadline)
        has_failed = len(notebook.failed) > failed_earlier
        if not has_failed:
            notebook.try_inputs(filter(self._is_honest, inputs[:MOST_INPUTS]), self._deadline)
        self._untold = [written.name for written in notebook.put_off]
        told = [self._line(name, refused.get(name)) for name in read if name not in self._untold]
        lines = told or ["There was no test."]
        if has_failed or self._rounds >= MOST_ROUNDS or ((read or inputs) and not refused):
            return Done("\n".join(lines))
        if notebook.needs_surroundings and not self._host and (spare := hosts.spare(notebook.tests)):
            lines.append(self._move_to(spare))
        return "\n".join([*lines, "Send only the refused tests again, mended."] if refused else lines)

    def _rerun(self, name: str) -> str | Done:
        notebook = self._notebook
        if name not in notebook.results:
            raise BadCall("No test by that name has been accepted. Use generate_property_test.")
        written, seed = notebook.results[name].written, self._conversation.turns
        refused = notebook.run([written], self._deadline, examples=THOROUGH_EXAMPLES, seed=seed)
        line = self._line(name, refused.get(name))
        return Done(line) if notebook.results[name].counterexample else line

    def _line(self, name: str, refusal: str | None) -> str:
        # No counts: they vary with the machine, and the same content should make the same request.
        if refusal:
            return f"{name}: refused, as {one_line(refusal, 500)}."
        if (result := self._notebook.results.get(name)) is None:
            return f"{name}: not run."
        if result.counterexample:
            return f"{name}: FAILED. {result.counterexample}"
        return (
            f"{name}: held{', but ran no changed line' if self._notebook.missed_the_change(result) else ''}."
        )

    def _is_honest(self, recipe: str) -> bool:
        module: ast.Module = syntax(recipe)
        return bool(module.body) and not (redefines(module, self._function) or patches(module, None))
