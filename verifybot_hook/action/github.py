"""Posts the check run and the comment through GitHub's REST API."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from typing import Any, TypedDict
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from .. import __version__
from ..reports.annotations import Annotation
from ..reports.github import truncated

BODY_BYTES = 65_000  # A comment and a check run's summary take 65,535 characters.
ANNOTATIONS_PER_REQUEST = 50
MAX_ANNOTATIONS = 500
MAX_PAGES = 100
TIMEOUT_SECONDS = 15
LEVELS = {"error": "failure", "warning": "warning", "notice": "notice"}


class Suggestion(TypedDict):
    path: str
    first_line: int
    last_line: int
    body: str


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class GitHub:
    def __init__(self, api_url: str, repository: str, token: str) -> None:
        self._api_url = api_url.rstrip("/")
        self._repository = f"/repos/{repository}"
        self._token = token

    def post_check_run(
        self,
        name: str,
        sha: str,
        conclusion: str,
        title: str,
        summary: str,
        annotations: Sequence[Annotation],
    ) -> None:
        if len(annotations) > MAX_ANNOTATIONS:
            summary += f"\n_Truncated: {len(annotations) - MAX_ANNOTATIONS} annotations were left out._\n"
        rows = [_annotation(annotation) for annotation in annotations[:MAX_ANNOTATIONS]]
        first, *later = [
            {"title": title, "summary": summary, "annotations": rows[start : start + ANNOTATIONS_PER_REQUEST]}
            for start in range(0, len(rows) or 1, ANNOTATIONS_PER_REQUEST)
        ]
        body = {
            "name": name,
            "head_sha": sha,
            "status": "completed",
            "conclusion": conclusion,
            "output": first,
        }
        created, _ = self._request("POST", f"{self._repository}/check-runs", body)
        for output in later:  # An update appends its annotations.
            self._request("PATCH", f"{self._repository}/check-runs/{_id(created)}", {"output": output})

    def put_comment(self, number: int, marker: str, text: str, *, create: bool) -> None:
        """Update our comment that starts with `marker`. If there is none, `create` says whether to add it."""
        body = {"body": f"{marker}\n{text}"}
        for comment in self._comments(f"issues/{number}"):
            if str(comment.get("body")).startswith(marker) and self._is_ours(comment.get("user")):
                if comment["body"] != body["body"]:
                    self._request("PATCH", f"{self._repository}/issues/comments/{_id(comment)}", body)
                return
        if create:
            self._request("POST", f"{self._repository}/issues/{number}/comments", body)

    def suggest(self, number: int, sha: str, text: str, suggestions: Sequence[Suggestion]) -> None:
        """As one review, which GitHub takes whole or refuses whole. It is not repeated on a later run."""
        earlier = {(c.get("path"), c.get("line"), c.get("body")) for c in self._comments(f"pulls/{number}")}
        comments = list(map(_review_comment, suggestions))
        if not all((comment["path"], comment["line"], comment["body"]) in earlier for comment in comments):
            review = {"commit_id": sha, "event": "COMMENT", "body": text, "comments": comments}
            self._request("POST", f"{self._repository}/pulls/{number}/reviews", review)

    def _comments(self, subject: str) -> Iterator[dict[str, Any]]:
        for page in range(1, MAX_PAGES + 1):
            # The address in `Link` is not followed, so that the token goes nowhere but the API.
            path = f"{self._repository}/{subject}/comments?per_page=100&page={page}"
            comments, links = self._request("GET", path)
            if not isinstance(comments, list):
                raise ApiError("the reply was not a list of comments")
            yield from (comment for comment in comments if isinstance(comment, dict))
            if 'rel="next"' not in links:
                return

    def _is_ours(self, author: object) -> bool:
        """Anyone can paste the marker, and could later rewrite a verdict that we put in their comment."""
        if not isinstance(author, dict):
            return False
        if author.get("type") == "Bot":
            return True
        try:
            me, _ = self._request("GET", "/user")
        except ApiError:  # Only a person's token has a user.
            return False
        return isinstance(me, dict) and me.get("login") == author.get("login")

    def _request(self, method: str, path: str, body: object = None) -> tuple[object, str]:
        """The reply and its `Link` header."""
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": f"verifybot/{__version__}",
        }
        try:
            data = None if body is None else json.dumps(body).encode()
            request = Request(self._api_url + path, data, headers, method=method)
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response), response.headers.get("Link", "")
        except HTTPError as error:
            error.close()
            raise ApiError(f"GitHub answered {error.code}", error.code) from None
        except (OSError, HTTPException, ValueError) as error:
            # Only the type: the message about a malformed header would quote the token.
            raise ApiError(f"GitHub gave no usable answer ({type(error).__name__})") from None


def _id(reply: object) -> int:
    number = reply.get("id") if isinstance(reply, dict) else None
    if not isinstance(number, int):
        raise ApiError("the reply had no id")
    return number


def _review_comment(suggestion: Suggestion) -> dict[str, object]:
    first, last = suggestion["first_line"], suggestion["last_line"]
    comment = {"path": suggestion["path"], "line": last, "side": "RIGHT", "body": suggestion["body"].rstrip()}
    return comment | ({"start_line": first, "start_side": "RIGHT"} if first < last else {})


def _annotation(annotation: Annotation) -> dict[str, object]:
    return {
        "path": annotation.path,
        "start_line": annotation.line,
        "end_line": annotation.line,
        "annotation_level": LEVELS[annotation.level],
        "title": annotation.title,
        "message": truncated(annotation.text),
    }
