"""Commits given contents of a few files, and leaves the rest of the index as it is."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..errors import VerifyBotError
from .repository import GitError, Repository, git


class Committer:
    """Made before the work starts, so that what would stop the commit is said at once."""

    def __init__(self, repository: Repository | None) -> None:
        if repository is None:
            raise VerifyBotError("there is no git repository to commit to. Use --apply instead.")
        if repository.merging() or repository.status.unmerged:
            raise VerifyBotError("a merge is in progress. Use --apply, and commit the merge yourself.")
        self._repository, self._root = repository, repository.root
        self._head = repository.commit("HEAD")
        self.made: str | None = None  # Set even if an interruption follows the commit.

    def commit(self, files: Mapping[str, bytes], message: str) -> None:
        """The user's hooks run. If the files are as HEAD has them, they are only staged."""
        if self._repository.commit("HEAD") != self._head:
            raise VerifyBotError("another commit was made meanwhile. Run this again.")
        entries = "".join(self._entry(path, content) for path, content in files.items())
        with tempfile.TemporaryDirectory(prefix="verifybot-index-") as folder:
            index = Path(folder, "index")
            self._git_with(index, "read-tree", self._head or "--empty")
            before = self._git_with(index, "write-tree")
            self._git_with(index, "update-index", "-z", "--index-info", stdin=entries)
            unchanged = self._git_with(index, "write-tree") == before
            try:
                if not unchanged:
                    self._git_with(index, "commit", "--quiet", "--file=-", stdin=message)
            finally:
                head = self._repository.commit("HEAD")
                self.made = head if head != self._head else None
                if self.made or unchanged:
                    git(self._root, "update-index", "-z", "--index-info", stdin=os.fsencode(entries))

    def _entry(self, path: str, content: bytes) -> str:
        blob = git(self._root, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
        mode = self._repository.index.get(path, ("100644", ""))[0]
        return f"{mode} {blob.decode().strip()}\t{path}\0"

    def _git_with(self, index: Path, *args: str, stdin: str = "") -> bytes:
        running = subprocess.Popen(
            ["git", *args],
            cwd=self._root,
            env={**os.environ, "GIT_INDEX_FILE": str(index)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        try:
            output, complaint = running.communicate(os.fsencode(stdin))
        except KeyboardInterrupt:
            running.communicate()  # A hook may have set unstaged edits aside, and must put them back.
            raise
        if running.returncode:
            raise GitError(args[0], running.returncode, (output + complaint)[-2000:])
        return output
