"""Asks git questions. Only commands are used: GitPython's own readers miss newer index and object formats."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import VerifyBotError

LINK, SUBMODULE = "120000", "160000"
# `git status` would otherwise rewrite the index, and a colour setting of `always` reaches pipes.
QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
# Magit sets the first of these, and then no pattern of ours would match.
QUIET |= {f"GIT_{mode}_PATHSPECS": "0" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
PLAIN = ("-c", "color.ui=never", "-c", "log.showSignature=false")

Entry = tuple[str, str]  # Mode and object id.


class GitError(VerifyBotError):
    def __init__(self, command: str, status: int, complaint: bytes) -> None:
        said = " ".join(os.fsdecode(complaint).replace("fatal: ", "").split()) or f"exit status {status}"
        super().__init__(f"git {command} failed: {said}")
        self.status = status


def git(root: Path, *args: str, stdin: bytes = b"") -> bytes:
    """Keeps the caller's GIT_* variables: `commit -a` and `commit PATH` stage into an index of their own."""
    try:
        from git import Git
    except ImportError as error:
        raise VerifyBotError("git was not found. Install it, and put it on PATH.") from error
    command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *PLAIN, *args]
    # Keep the wrapper: dropping it kills the process.
    running = Git(root).execute(command, as_process=True, istream=subprocess.PIPE, env=QUIET)
    output, complaint = running.communicate(stdin)
    if running.returncode:
        raise GitError(args[0], running.returncode, complaint)
    return bytes(output)


def find_root(cwd: Path) -> Path | None:
    """Asks git only when it must: with GIT_DIR set, as in hooks, git takes any folder for the top."""
    cwd = cwd.resolve()
    if "GIT_WORK_TREE" in os.environ:
        return Path(os.fsdecode(git(cwd, "rev-parse", "--show-toplevel")).rstrip("\n")).resolve()
    for folder in (cwd, *cwd.parents):
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD"):
            return folder
    return None


def store_folder(root: Path) -> Path:
    return Repository(root).common_folder / "verifybot"


@dataclass
class Status:
    """How the working tree stands against the index. A folder's path ends in a slash."""

    modified: set[str] = field(default_factory=set)
    intended: set[str] = field(default_factory=set)  # By `git add -N`.
    unmerged: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._blobs: dict[str, bytes] = {}

    def records(self, *args: str) -> list[str]:
        return os.fsdecode(git(self.root, *args)).split("\0")[:-1]

    @cached_property
    def _folders(self) -> list[Path]:
        if (self.root / ".git").is_dir() and not {"GIT_DIR", "GIT_COMMON_DIR"} & os.environ.keys():
            return [self.root / ".git"] * 2
        lines = os.fsdecode(git(self.root, "rev-parse", "--git-dir", "--git-common-dir")).split("\n")
        return [(self.root / line).resolve() for line in lines[:2]]

    @property
    def common_folder(self) -> Path:
        return self._folders[1]

    def commit(self, revision: str) -> str | None:
        try:
            found = git(
                self.root, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}"
            )
        except GitError as error:
            if error.status == 1:
                return None
            raise
        return found.decode().strip()

    def required_commit(self, revision: str) -> str:
        if found := self.commit(revision):
            return found
        raise VerifyBotError(f"git knows no commit {revision!r}. Check the name, or fetch it first.")

    def merge_base(self, base: str, head: str) -> str | None:
        commits = self.required_commit(base), self.required_commit(head)
        try:
            return git(self.root, "merge-base", *commits).decode().strip()
        except GitError:
            return None

    def merging(self) -> list[str]:
        """The commits being merged into HEAD."""
        try:
            return (self._folders[0] / "MERGE_HEAD").read_text().split()
        except OSError:
            return []

    def messages(self, old: str, new: str) -> str:
        log = git(self.root, "log", "-20", "--format=%B", "--encoding=UTF-8", f"{old}..{new}", "--")
        return log.decode("utf-8", "replace").strip()

    @cached_property
    def status(self) -> Status:
        status = Status()
        options = (
            "--no-renames",
            "--ignore-submodules=all",
            "--untracked-files=normal",
            "--ignored=matching",
        )
        for record in self.records("status", "--porcelain", "-z", *options):
            state, path = record[:2], record[3:]
            if state in ("??", "!!"):
                (status.untracked if state == "??" else status.ignored).add(path)
            elif "U" in state or state in ("AA", "DD"):
                status.unmerged.add(path)
            elif state[1] != " ":
                (status.intended if state[1] == "A" else status.modified).add(path)
        return status

    @cached_property
    def _listing(self) -> tuple[dict[str, Entry], set[str]]:
        entries, unwatched = {}, set()
        for record in self.records("ls-files", "--stage", "-v", "-z"):
            details, _, path = record.partition("\t")
            tag, mode, blob, _ = details.split(" ")
            entries[path] = mode, blob
            if tag != "H":
                unwatched.add(path)
        return entries, unwatched

    @cached_property
    def index(self) -> dict[str, Entry]:
        return {path: entry for path, entry in self._listing[0].items() if path not in self.status.intended}

    @property
    def unwatched(self) -> set[str]:
        """Files that `git status` does not compare: outside a sparse checkout, or assumed unchanged."""
        return self._listing[1]

    def entries(self, commit: str) -> dict[str, Entry]:
        entries = {}
        for record in self.records("ls-tree", "-r", "-z", commit):
            details, _, path = record.partition("\t")
            mode, _, blob = details.split(" ")
            entries[path] = mode, blob
        return entries

    def untracked_files(self) -> list[str]:
        if not any(path.endswith("/") for path in self.status.untracked):
            return sorted(self.status.untracked)
        return self.records("ls-files", "--others", "--exclude-standard", "-z")

    def blobs(self, wanted: Iterable[str]) -> dict[str, bytes]:
        """By object id, with one process for all that are not in memory yet."""
        wanted = list(dict.fromkeys(wanted))
        if missing := [blob for blob in wanted if blob not in self._blobs]:
            output, position = git(self.root, "cat-file", "--batch", stdin="\n".join(missing).encode()), 0
            for blob in missing:
                start = output.index(b"\n", position) + 1
                size = output[position:start].split()[-1]
                if not size.isdigit():
                    raise VerifyBotError(f"git cannot find the object {blob}. Run `git fsck`, or fetch it.")
                self._blobs[blob] = output[start : start + int(size)]
                position = start + int(size) + 1
        return {blob: self._blobs[blob] for blob in wanted}

    def grep(self, words: Iterable[str], suffixes: Iterable[str]) -> list[str]:
        """Tracked files that hold one of the words, as they are in the working tree."""
        options = ("-l", "-z", "-w", "-F", "-a", "--no-color", "--no-recurse-submodules", "-f", "-")
        patterns = "\n".join(words).encode()
        try:
            found = git(self.root, "grep", *options, "--", *(f"*{end}" for end in suffixes), stdin=patterns)
        except GitError as error:
            if error.status == 1:
                return []
            raise
        return os.fsdecode(found).split("\0")[:-1]
