import base64

import pytest
from action_kit import BUGGY, CLEAN, check_out, open_pull_request

from verifybot_hook import VerifyBotError
from verifybot_hook.action.base import find_base
from verifybot_hook.action.trigger import read_trigger
from verifybot_hook.changes.fetching import Checkout

pytest_plugins = ["action_fixtures"]
ZEROS = "0" * 40


@pytest.fixture
def base_of(set_event):
    def find(clone, name, payload):
        set_event(name, payload)
        base = find_base(read_trigger(), Checkout(clone.root))
        assert base is None or clone.git("cat-file", "-t", base) == "commit"
        return base

    return find


def add_commits(origin, count):
    return [origin.commit(message=f"Commit {number}") for number in range(count)][-1]


def commits_in(clone):
    return clone.git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split().count("commit")


def push(branch, before, **fields):
    return {
        "ref": f"refs/heads/{branch}",
        "before": before,
        "repository": {"default_branch": "main"},
    } | fields


def test_a_pull_request_is_compared_with_what_it_was_merged_into(origin, repo, base_of):
    add_commits(origin, 5)
    event = open_pull_request(origin, {"limits.py": BUGGY}, meanwhile={"other.py": "X = 1\n"})
    assert base_of(check_out(repo, origin), "pull_request", event) == origin.git("rev-parse", "main")
    assert commits_in(repo) == 3


@pytest.mark.parametrize("depth", [1, None], ids=["shallow", "full"])
def test_a_checkout_of_the_head_is_compared_with_the_merge_base(origin, repo, base_of, depth):
    fork_point = add_commits(origin, 20)
    event = open_pull_request(origin, {"limits.py": BUGGY})
    event["pull_request"]["base"]["sha"] = add_commits(origin, 3)
    assert base_of(check_out(repo, origin, "feature", depth), "pull_request", event) == fork_point
    assert repo.git("rev-parse", "--is-shallow-repository") == str(bool(depth)).lower()
    assert commits_in(repo) < 15 if depth else commits_in(repo) == 25
    assert repo.git("for-each-ref") == ""


def test_a_checkout_without_the_pull_request_is_an_error_not_a_pass(origin, repo, base_of):
    event = open_pull_request(origin, {"limits.py": BUGGY})
    with pytest.raises(VerifyBotError, match="does not hold this pull request"):
        base_of(check_out(repo, origin, "main"), "pull_request_target", event)


def test_a_merge_group_and_a_push_name_their_base(origin, repo, make_repo, base_of):
    base = origin.git("rev-parse", "HEAD")
    group = {"merge_group": {"base_sha": base, "head_sha": add_commits(origin, 3)}}
    assert base_of(check_out(repo, origin, "main"), "merge_group", group) == base
    assert base_of(check_out(make_repo("second"), origin, "main"), "push", push("main", base)) == base
    assert commits_in(repo) == 2


@pytest.mark.parametrize("payload", [push("topic", ZEROS), push("topic", "1" * 40, forced=True)])
def test_a_new_or_rebased_branch_is_compared_with_the_default_branch(origin, repo, base_of, payload):
    fork_point = origin.git("rev-parse", "HEAD")
    origin.git("switch", "-q", "-c", "topic")
    add_commits(origin, 12)
    origin.git("switch", "-q", "main")
    origin.commit({"limits.py": CLEAN})
    assert base_of(check_out(repo, origin, "topic"), "push", payload) == fork_point


def test_the_default_branch_falls_back_to_the_parent_or_to_nothing(origin, repo, base_of):
    first = origin.git("rev-parse", "HEAD")
    assert base_of(check_out(repo, origin, "main"), "push", push("main", ZEROS)) is None
    origin.commit({"limits.py": CLEAN})
    assert base_of(check_out(repo, origin, "main"), "push", push("main", "1" * 40, forced=True)) == first


def test_the_token_goes_once_and_only_to_the_server_and_into_no_file(origin, repo, github):
    check_out(repo, origin, "main")
    repo.git("config", "remote.origin.url", f"{github.url}/acme/shop")
    with pytest.raises(VerifyBotError, match=r"could not fetch .* `contents: read`"):
        Checkout(repo.root, "http://127.0.0.1:1", "sesame").fetch("1" * 40)
    repo.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic left-by-checkout")
    with pytest.raises(VerifyBotError):
        Checkout(repo.root, github.url, "sesame").fetch("1" * 40)
    credential = base64.b64encode(b"x-access-token:sesame").decode()
    assert (github.authorizations[0], github.authorizations[-1]) == (None, [f"basic {credential}"])
    assert credential not in repo.read(".git/config")
