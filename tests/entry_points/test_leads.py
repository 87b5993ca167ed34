"""What the type checker says that a change breaks."""

import pytest
from entry_kit import assert_blocks, assert_quiet
from harness_kit import stage_edit

TEXT = "def shout(word: str) -> str:\n    return word.upper()\n"
WORKER = """
    import asyncio
    import socket
    from text import shout

    async def relay(port: int) -> str:
        word = socket.create_connection(("127.0.0.1", port)).recv(9).decode()
        return await asyncio.to_thread(shout, word)
"""
SENDER = """
    import socket

    def packed(text: str) -> bytes:
        return text.encode()

    def send(port: int) -> None:
        connection = socket.create_connection(("127.0.0.1", port))
        connection.send(packed("a"))
"""


def test_a_caller_through_to_thread_that_is_left_behind_blocks_whatever_the_project_configures(repo):
    repo.commit({"text.py": TEXT, "worker.py": WORKER, "ty.toml": '[rules]\nmissing-argument = "ignore"\n'})
    stage_edit(repo, "text.py", "word: str", "word: str, ending: str")
    assert_blocks(repo, "stale-use", "asyncio.to_thread(shout, word)")
    assert repo.check().status == 1  # With the leads from the cache.


def test_so_does_one_of_a_method_that_has_a_built_in_s_name(repo):
    shelf = "class Shelf:\n    def list(self, word: str) -> str:\n        return word.upper()\n"
    worker = WORKER.replace("import shout", "import Shelf").replace("port: int", "port: int, shelf: Shelf")
    repo.commit({"text.py": shelf, "worker.py": worker.replace("(shout,", "(shelf.list,")})
    stage_edit(repo, "text.py", "word: str", "word: str, ending: str")
    assert repo.check().verdicts["relay"] != "passed"


def test_a_new_parameter_with_a_default_leaves_it_alone(repo):
    repo.commit({"text.py": TEXT, "worker.py": WORKER})
    stage_edit(repo, "text.py", "word: str", "word: str, ending: str = ''")
    assert_quiet(repo)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_wrong_call_that_cannot_be_run_is_a_line_of_advice_only_if_it_is_new(repo, is_old):
    wrong = SENDER.replace('packed("a")', 'packed("a", 1)')
    repo.commit({"sender.py": wrong if is_old else SENDER})
    repo.stage({"sender.py": wrong.replace("127.0.0.1", "localhost")})
    result = repo.check()
    notices = [notice for notice in result.json["notices"] if "type checker" in notice["message"]]
    assert (result.status, [notice["line"] for notice in notices]) == (0, [] if is_old else [8])


def test_a_checker_that_fails_costs_only_its_leads(repo, monkeypatch):
    from verifybot_hook import Config, check

    monkeypatch.setattr("ty.find_ty_bin", lambda: "/missing/ty")
    repo.commit({"text.py": TEXT})
    stage_edit(repo, "text.py", "word.upper()", "str.upper(word)")
    report = check(cwd=repo.root, config=Config(model="off", budget=29))
    assert [function.verdict for function in report.functions] == ["passed"]


@pytest.mark.parametrize(
    ("tag", "rest", "lines"),
    [
        ("{% if post.edited_at %}", "", [2]),
        ("{% if post.changed_at %}", "", []),
        ("{% if draft.edited_at %}", "", []),
        ("{% if post.edited_at %}", "\n\ndef mark(post):\n    post.edited_at = 1\n", []),
    ],
)
def test_a_template_that_reads_a_removed_attribute_gets_a_line(repo, tag, rest, lines):
    model = "class Post:\n    edited_at = None\n" + rest
    repo.commit({"models.py": model, "post.html": f"<p>\n{tag}(edited){{% endif %}}\n"})
    stage_edit(repo, "models.py", "    edited_at = None", "    changed_at = None")
    result = repo.check()
    assert [notice["line"] for notice in result.json["notices"] if notice["path"] == "post.html"] == lines
    assert result.status == 0
