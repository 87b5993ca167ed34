"""The fixer that is a model: it reads and edits a scratch copy, and has no shell."""

from __future__ import annotations

import ast
import difflib
import posixpath
from collections.abc import Sequence
from dataclasses import replace

from ..agent.claims import Auditor, Claim
from ..agent.client import Client
from ..agent.edits import of_function
from ..agent.loop import BadCall, Conversation, Done, Tool
from ..agent.prompts import DATA_RULE
from ..agent.reading import FileTools, readable_text
from ..agent.text import as_data, clip, joined, one_line
from ..changes import Tree
from ..evidence import Target
from . import acceptance, callers, cheats, patches
from .acceptance import Rejected, Verified
from .outcome import Job, Repair

INSTRUCTIONS = f"""\
You repair one fault in a Python project, in a scratch copy. Say in a line what the cause is, make the \
smallest edit that removes it with edit_file, then call propose_fix. Read only what you need. Your patch \
is verified by running it. It is refused if it edits a test, docstring, assertion or annotation, catches \
the exception, special-cases the failing input, or changes more than {cheats.MOST_LINES // 2} lines. \
Keep the purpose of the user's change, and repair forward: where it renames something or changes a \
signature or a result, update the callers that it left behind. A patch is refused if it takes back most \
of the change, removes a function, parameter or name that the change adds, or breaks the change's tests. \
If the code is right and the test is wrong, say so and edit nothing. {DATA_RULE}"""
MOST_SHOWN = 3


def find_repair(job: Job, client: Client) -> tuple[Verified, Repair] | None:
    """Each round starts from the unedited files, and is told why the earlier ones failed."""
    for _ in range(job.rounds):
        scratch = Scratch(job)
        conversation = Conversation(
            client, phase="fix", subject=job.problem.subject, instructions=INSTRUCTIONS, tools=scratch.tools
        )
        job.workspace.time_left()
        words = conversation.ask(_brief(job), job.workspace.deadline)
        if not scratch.texts:
            job.note(f"the model edited nothing{f'. It said: {one_line(words)}' if words else ''}")
            if words:
                return None
            continue
        try:
            if earlier := job.refused.get(patches.identity(scratch.texts)):
                raise Rejected(f"it repeats an earlier attempt, where {earlier}")
            verified = acceptance.verify(job.workspace, job.problem, scratch.texts)
            cause, notes = _reviewed(job, client, verified, one_line(scratch.summary or words or ""))
            return verified, job.offer(verified, cause, notes)
        except Rejected as refusal:
            job.recover(scratch.texts, refusal)
    job.note(f"the model's {job.rounds} rounds were used up; raise --max-iterations")
    return None


def _reviewed(job: Job, client: Client, verified: Verified, account: str) -> tuple[str, tuple[str, ...]]:
    """The account goes into a commit message, so it is used only if the files bear it out."""
    if not account:
        return "found by the model", ()
    edit = clip(patches.unified_diff(job.workspace.tree, verified.texts), 1500)
    claim = Claim(account, expected_evidence=f"the whole edit was\n{edit}", path=", ".join(verified.texts))
    grade = Auditor(verified.change.new, client, job.workspace.deadline).grade([claim])
    for failed in grade["failed_claims"]:
        raise Rejected(f"the reviewer finds its account untrue: {failed['reason']}")
    for unsure in grade["unverifiable_claims"]:
        return "found by the model", (f"its account ({account}) was not confirmed: {unsure['reason']}",)
    return account, ()


def _brief(job: Job) -> str:
    workspace, problem = job.workspace, job.problem
    failing = problem.failing(workspace.run(workspace.tree, problem.suite))
    blamed = [target for target in workspace.change.targets if target.address == problem.subject]
    targets = blamed or list(workspace.footprint(*failing).values())
    stale = callers.left_behind(workspace, problem)
    targets = [target for target in targets if target.address not in {caller.address for caller in stale}]
    errors = [f"{r.name}: {r.error}" + "".join(f"\n  at {p}:{n}" for p, n in r.trace[-3:]) for r in failing]
    tests = [goal for goal in problem.goals if goal not in problem.suite.scripts]
    sources = cheats.failing_sources(workspace, replace(problem, goals=tuple(tests[:2])))
    return joined(
        as_data("fault", clip("\n".join([f"{problem.subject}: {problem.account}", *errors[:3]]), 1500)),
        as_data("failing tests", clip("\n".join(map(ast.unparse, sources)), 1200)),
        *(as_data("source", of_function(target)) for target in targets[:MOST_SHOWN]),
        as_data("also run", ", ".join(target.address for target in targets[MOST_SHOWN:][:15])),
        *(
            f"A caller in {caller.new.path} that the change may have left behind:\n"
            + as_data("source", clip(caller.new.source, 2000))
            for caller in stale[:MOST_SHOWN]
        ),
        as_data("other such callers", ", ".join(caller.address for caller in stale[MOST_SHOWN:][:15])),
        as_data("the change, whose purpose must stay", clip(_diff_of_change(job, [*targets, *stale]), 2500)),
        as_data("its description", clip(workspace.change.description, 600)),
        (f"The user's hint: {clip(job.task, 1000)}" if job.task else ""),
        as_data(
            "earlier attempts, all rolled back", "\n".join(clip(attempt, 500) for attempt in job.tried[-6:])
        ),
    )


def _diff_of_change(job: Job, shown: Sequence[Target]) -> str:
    """The diff may be cut short, so the files that define what the shown functions use come first."""
    workspace = job.workspace
    words = {word for target in shown for word in callers.words_in(target)}
    near = [target.new.path for target in workspace.change.targets if target.new.name in words]
    lines: list[str] = []
    for path in sorted(workspace.change.changed_paths, key=lambda path: path not in near):
        if path.endswith(".py") and (text := readable_text(workspace.tree, path)):
            old, new = patches.lines_of(workspace.committed(path)), patches.lines_of(text)
            lines += difflib.unified_diff(old, new, path, path, n=2)
    return "".join(lines)


class Scratch:
    """The edits of one round, and the tools that make and try them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._tree: Tree = job.workspace.tree
        self.texts: dict[str, str] = {}
        self.summary = ""

    @property
    def tools(self) -> list[Tool]:
        return [
            *FileTools(lambda: self._tree).tools,
            Tool(
                "edit_file",
                "Replace `old_text`, which must occur exactly once in the file, with `new_text`.",
                self.edit_file,
                required={"path": str, "old_text": str, "new_text": str},
            ),
            Tool(
                "run_tests",
                "Run the failing cases and the related tests, or the test file `path`, on your edits.",
                self.run_tests,
                optional={"path": str},
            ),
            Tool(
                "propose_fix",
                "Submit your edits. `summary` is one true sentence on what was wrong and what you changed.",
                self.propose_fix,
                required={"summary": str},
            ),
        ]

    def edit_file(self, path: str, old_text: str, new_text: str) -> str:
        workspace, path = self._job.workspace, posixpath.normpath(path.strip())
        if reason := cheats.why_untouchable(workspace, path):
            self._job.note(f"an edit was refused: {reason}")
            raise BadCall(f"Refused: {reason}.")
        text = readable_text(self._tree, path) or ""
        old_text, new_text = old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n")
        if not old_text or text.count(old_text) != 1:
            raise BadCall(
                f"`old_text` occurs {text.count(old_text)} times. Quote it exactly, with no line numbers."
            )
        texts = {**self.texts, path: text.replace(old_text, new_text)}
        try:
            self._tree = patches.applied(workspace.tree, texts)
        except patches.Clash as clash:
            raise BadCall(f"The file cannot be edited: {clash}.") from clash
        self.texts = {name: text for name, text in texts.items() if text != workspace.tree.text(name)}
        return f"Edited {path}."

    def run_tests(self, path: str = "") -> str:
        suite = self._job.problem.suite
        if path.strip():
            file = posixpath.normpath(path.strip().partition("::")[0])
            runners = self._job.workspace.pool.runners(suite.home)
            if file not in self._tree.tracked or not runners.has_test_name(file):
                raise BadCall("That is not a test file of the project. Leave `path` out.")
            suite = replace(suite, scripts={}, files=[file])
        results = self._job.workspace.run(self._tree, suite).values()
        failures = [f"{result.name}: {result.error}" for result in results if result.failed]
        passed = sum(result.passed for result in results)
        details = as_data("failures", clip("\n".join(failures), 1500))
        return f"{passed} passed, {len(failures)} failed.\n{details}"

    def propose_fix(self, summary: str) -> Done:
        if not self.texts:
            raise BadCall("Nothing has been edited. Use edit_file first.")
        self.summary = summary
        return Done("Submitted.")
