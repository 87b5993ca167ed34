"""A GitHub REST API on loopback, which pages comments and enforces permissions and size limits."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

REPOSITORY = "acme/shop"
WRITE_TOKEN, READ_TOKEN, PERSONAL_TOKEN = "ghs_canwrite0000", "ghs_readonly0000", "ghp_personal0000"
BOT, OWNER = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "owner", "type": "User"}
USERS = {WRITE_TOKEN: BOT, READ_TOKEN: BOT, PERSONAL_TOKEN: OWNER}


class GitHubServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.check_runs, self.requests, self.authorizations = [], [], [], []
        self.reviews, self.diff_lines = [], range(1, 1000)  # A review may comment only on those.
        self.outage = None  # (status, body) to answer everything with.
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_comment(self, body, user):
        self.comments.append({"id": len(self.comments), "body": body, "user": user})
        return self.comments[-1]

    def answer(self, method, path, query, token, body):
        """The status, the reply, and the `Link` header if there is one."""
        if token not in USERS:
            return 401, {"message": "Bad credentials"}
        if (path == "/user" and USERS[token] is BOT) or (method != "GET" and token == READ_TOKEN):
            return 403, {"message": "Resource not accessible by integration"}
        if not fits(body):
            return 422, {"message": "Validation Failed"}
        route = f"{method} {path.removeprefix(f'/repos/{REPOSITORY}')}"
        if route == "GET /user":
            return 200, USERS[token]
        if route == "GET /issues/7/comments":
            size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
            link = f'<{self.url}{path}?per_page={size}&page={page + 1}>; rel="next"'
            return (
                200,
                self.comments[(page - 1) * size : page * size],
                link * (page * size < len(self.comments)),
            )
        if route == "POST /issues/7/comments":
            return 201, self.add_comment(body["body"], USERS[token])
        if found := re.fullmatch(r"PATCH /issues/comments/(\d+)", route):
            self.comments[int(found[1])].update(body)
            return 200, self.comments[int(found[1])]
        if route == "GET /pulls/7/comments":
            return 200, [comment for review in self.reviews for comment in review["comments"]]
        if route == "POST /pulls/7/reviews":
            spans = [(comment.get("start_line"), comment["line"]) for comment in body["comments"]]
            if not all(last in self.diff_lines and (first or 0) < last for first, last in spans):
                return 422, {"message": "Line could not be resolved"}
            self.reviews.append(body)
            return 200, {"id": len(self.reviews)}
        if route == "POST /check-runs":
            self.check_runs.append(body)
            return 201, {"id": len(self.check_runs) - 1}
        if found := re.fullmatch(r"PATCH /check-runs/(\d+)", route):
            self.check_runs[int(found[1])]["output"]["annotations"] += body["output"]["annotations"]
            return 200, {"id": int(found[1])}
        return 404, {"message": "Not Found"}


def fits(body):
    output = body.get("output", {"title": "", "summary": ""})
    annotations = output.get("annotations", [])
    return (
        len(body.get("body", "")) <= 65_536
        and {"title", "summary"} <= output.keys()
        and len(output["summary"]) <= 65_535
        and len(annotations) <= 50
        and all(
            a["annotation_level"] in {"notice", "warning", "failure"}
            and 1 <= a["start_line"] <= a["end_line"]
            and len(a["title"]) <= 255
            and len(a["message"].encode()) <= 65_536
            for a in annotations
        )
    )


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        answer = self.server.outage or self.server.answer(
            self.command, url.path, parse_qs(url.query), token, body
        )
        status, reply, *link = answer
        self.server.requests.append((self.command, url.path, status))
        self.server.authorizations.append(self.headers.get_all("Authorization"))
        self.send_response(status)
        if any(link):
            self.send_header("Link", link[0])
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        """The requests are in `server.requests`."""
