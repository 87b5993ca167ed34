"""Finds commits in a CI checkout, which usually has only one, and fetches no more than is needed."""

from __future__ import annotations

import base64
import os
import subprocess
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

from ..errors import VerifyBotError
from .repository import GitError, Repository, git

DEEPENINGS = (8, 64, 512, 4096, 65536)
TIMEOUT_SECONDS = 300


class Checkout:
    """Never moves a branch, and never makes a full clone shallow."""

    def __init__(self, root: Path, server: str = "", token: str = "") -> None:
        self._root = root
        self._repository = Repository(root)
        self._environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **_credentials(server, token)}

    def commit(self, name: str) -> str | None:
        """The commit that `name` stands for, if the clone has it."""
        return self._repository.commit(name)

    def parents(self, commit: str) -> list[str]:
        # From the object itself: at the edge of a shallow clone, `rev-parse HEAD^` finds nothing.
        header = self._text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def fetch(self, name: str) -> str:
        """The commit that a hash or a full ref name on the remote stands for, fetched if it is missing."""
        is_ref = name.startswith("refs/")
        if not is_ref and self.commit(name):
            return name
        self._fetch(*(["--depth=1"] if self._is_shallow() else []), "origin", name)
        return (self.commit("FETCH_HEAD") or name) if is_ref else name

    def merge_base(self, one: str, other: str) -> str | None:
        """None if the two share no history."""
        for deepening in DEEPENINGS:
            if (found := self._repository.merge_base(one, other)) or not self._is_shallow():
                return found
            self._fetch(f"--deepen={deepening}", "origin", one, other)
        return self._repository.merge_base(one, other)

    def lines(self, path: str, commit: str) -> list[bytes]:
        """None at all, if the commit lacks the file or was not fetched."""
        try:
            return git(self._root, "cat-file", "blob", f"{commit}:{path}").splitlines()
        except GitError:
            return []

    def line_map(self, path: str, source: str, destination: str) -> Callable[[int], int]:
        """Takes a line of `path` in one commit to that line, or the nearest, in another."""
        here, lines = self.lines(path, source), self.lines(path, destination)
        if here == lines or not (here and lines):
            return lambda line: line
        opcodes = SequenceMatcher(None, here, lines).get_opcodes()

        def moved(line: int) -> int:
            for _, start, end, new_start, new_end in opcodes:
                if start < line <= end:
                    return max(1, min(new_start + line - start, new_end))
            return min(line, len(lines))

        return moved

    def _is_shallow(self) -> bool:
        return self._text("rev-parse", "--is-shallow-repository") == "true"

    def _text(self, *arguments: str) -> str:
        return git(self._root, *arguments).decode(errors="replace").strip()

    def _fetch(self, *arguments: str) -> None:
        """Not through `git()`, because it needs the token and a time limit."""
        command = ["git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", *arguments]
        try:
            done = subprocess.run(
                command, cwd=self._root, env=self._environment, capture_output=True, timeout=TIMEOUT_SECONDS
            )
            if done.returncode == 0:
                return
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        except subprocess.TimeoutExpired:
            cause = f"no answer in {TIMEOUT_SECONDS} s"
        raise VerifyBotError(
            f"could not fetch {arguments[-1]} ({cause}). Give the job `contents: read`, "
            "or check out with `fetch-depth: 0`."
        )


def _credentials(server: str, token: str) -> dict[str, str]:
    """Git settings, as variables, that send the token to `server` alone and leave it in no file."""
    if not (server and token):
        return {}
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops a header that checkout left behind: GitHub refuses a request with two.
    return git_settings(f"http.{server.rstrip('/')}/.extraheader", "", f"Authorization: basic {basic}")


def git_settings(key: str, *values: str) -> dict[str, str]:
    """The variables that add these to git's configuration."""
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(count + len(values))}
    for index, value in enumerate(values, count):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables
