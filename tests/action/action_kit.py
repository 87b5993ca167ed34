"""A repository on a pretend GitHub, and checkouts of it as actions/checkout makes them."""

from github_server import REPOSITORY

GOOD = '''def clamp(x: int) -> int:
    """The result is never negative."""
    return max(x, 0)
'''
BUGGY = GOOD.replace("max(x, 0)", "max(x, -1)")
CLEAN = GOOD.replace("max(x, 0)", "x if x > 0 else 0")
CHANGED = GOOD.replace("max(x, 0)", "max(x, 1)")


def open_pull_request(origin, files, *, title="Tidy up", fork=False, meanwhile=None):
    """Commits `files` on a branch, and makes GitHub's trial merge. Returns the event."""
    base = origin.git("rev-parse", "main")
    origin.git("switch", "-q", "-C", "feature", "main")
    head = origin.commit(files)
    origin.git("switch", "-q", "main")
    if meanwhile:
        origin.commit(meanwhile)
    origin.git("switch", "-q", "--detach")
    origin.git("merge", "-q", "--no-ff", "-m", "Trial merge", head)
    origin.git("update-ref", "refs/pull/7/merge", "HEAD")
    origin.git("switch", "-q", "main")
    source = {"full_name": "stranger/shop" if fork else REPOSITORY}
    return {
        "number": 7,
        "repository": {"full_name": REPOSITORY, "default_branch": "main"},
        "pull_request": {
            "number": 7,
            "title": title,
            "body": None,
            "base": {"sha": base, "ref": "main"},
            "head": {"sha": head, "ref": "feature", "repo": source},
        },
    }


def check_out(clone, origin, ref="refs/pull/7/merge", depth=1):
    clone.git("config", "remote.origin.url", origin.root.as_uri())
    clone.git("fetch", "-q", "--no-tags", *([f"--depth={depth}"] if depth else []), "origin", ref)
    clone.git("switch", "-q", "--detach", "FETCH_HEAD")
    return clone
