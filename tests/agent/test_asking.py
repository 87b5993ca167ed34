"""Which functions go to the model, when, and how often."""

import json
import re
import socket

import pytest
from groq_server import GroqServer, calls, says
from harness_kit import findings, stage_edit

from verifybot_hook import changes, settings
from verifybot_hook.agent import subjects
from verifybot_hook.config import Config

PRICES = '''
    import logging

    log = logging.getLogger()
    RATE = 20

    def _tax(cents: int) -> int:
        return cents * RATE // 100

    def gross(cents: int) -> int:
        """With tax."""
        log.debug("grossed %s", cents)
        return cents + _tax(cents)

    def twice(cents: int) -> int:
        return gross(cents) * 2
'''
INDEX = '''
    class Index:
        """A name that was removed is not found."""

        def __init__(self):
            self._names = {}

        def add(self, name):
            self._names[name] = True

        def remove(self, name):
            self._names.pop(name, None)

        def has(self, name):
            return name in self._names
'''


@pytest.mark.parametrize(
    ("edits", "in_a_library", "in_an_application"),
    [
        ({"With tax.": "With its tax."}, [], []),
        ({"grossed %s": "added tax to %s"}, [], []),
        ({"grossed %s": "grossed %s %s"}, ["gross"], ["gross"]),
        ({"// 100": "// 101"}, ["_tax"], ["_tax"]),
        ({"// 100": "// 101", "cents + ": "1 + cents + "}, ["gross _tax"], ["_tax gross"]),
        ({"* 2\n": "* 3\n", "cents + ": "1 + cents + "}, ["gross", "twice"], ["gross twice"]),
        ({"= 20": "= 21"}, ["_tax <module>"], ["_tax <module>"]),
    ],
)
def test_edits_that_work_together_are_one_subject(repo, edits, in_a_library, in_an_application):
    repo.commit({"prices.py": PRICES})
    for edit in edits.items():
        stage_edit(repo, "prices.py", *edit)
    change = changes.staged(repo.root, Config())
    for is_application, expected in ((False, in_a_library), (True, in_an_application)):
        chosen = subjects.choose(change, is_application=is_application)
        assert [" ".join(target.new.qualname for target in each.targets) for each in chosen] == expected


def test_a_function_that_only_uses_a_constant_is_sent_with_that_edit(repo):
    repo.commit({"prices.py": PRICES})
    stage_edit(repo, "prices.py", "= 20", "= 10 + 10")
    with GroqServer(says("Nothing to test.")) as server:
        repo.check(env=server.env)
    assert len(server.requests) == 1 and "+RATE = 10 + 10" in server.sent


def test_a_method_with_the_same_text_in_another_class_is_not_shown_as_deleted(repo):
    view = "class {}:\n    def page_size(self):\n        return 20\n"
    repo.commit({"views.py": view.format("Board")})
    repo.stage({"views.py": view.format("Board") + view.format("Following")})
    with GroqServer(lambda _: says("Nothing to test.")) as server:
        repo.check(env=server.env)
    assert "+class Following:" in server.sent
    assert not re.search(r"(?m)^- +def page_size", server.sent)


def test_the_request_leaves_while_the_engine_works(repo):
    """The second test file goes on only once the server has had the request."""
    with GroqServer(says("Nothing to test.")) as server, socket.create_server(("127.0.0.1", 0)) as gate:
        port = gate.getsockname()[1]
        first = "from prices import twice\n\ndef test_twice():\n    assert twice(0) == 0\n"
        second = f"import socket\n{first}    assert socket.create_connection(('127.0.0.1', {port})).recv(1)\n"
        repo.commit(
            {"prices.py": PRICES, "test_prices.py": first, "test_z.py": second.replace("t_twice", "t_z")}
        )
        stage_edit(repo, "prices.py", "* 2\n", "* (1 + 1)\n")

        def open_the_gate(_):
            gate.settimeout(30)
            with gate.accept()[0] as waiting:
                waiting.send(b"!")
            gate.close()
            opened.append(True)
            return says("Nothing to test.")

        opened, server.script = [], [open_the_gate]
        result = repo.check("--allow-connect", str(port), env=server.env)
    assert opened and result.status == 0


def test_one_bug_in_a_class_gets_one_review_and_one_finding(repo):
    repo.commit({"index.py": INDEX})
    stage_edit(
        repo, "index.py", "self._names[name] = True", "self._names[str(name).replace(chr(90), chr(122))] = 1"
    )
    stage_edit(repo, "index.py", "name in self._names", "str(name).replace(chr(90), chr(122)) in self._names")
    test = (
        'def test_{0}():\n    "A name that was removed is not found."\n'
        "    index = Index(); index.add('{0}Z'); index.remove('{0}Z')\n    assert not index.has('{0}Z')\n"
    )
    writes = calls("generate_property_test", code="".join(map(test.format, "abc")))
    with GroqServer(writes, says("VERDICT: BUG - it stays")) as server:
        result = repo.check(env=server.env)
    assert result.status == 1 and len(findings(result, "model-property")) == 1 and len(server.requests) == 2
    assert "self._names = {}" in server.requests[0]["messages"][1]["content"]


def test_of_many_functions_the_one_that_behaves_otherwise_gets_the_quota(repo):
    source = "".join(f"def add_{n}(a: int) -> int:\n    return a + {n}\n" for n in range(12))
    repo.commit({"many.py": source})
    repo.stage({"many.py": re.sub(r"a \+ (\d+)", r"\1 + a", source).replace("10 + a", "10 - a").encode()})
    with GroqServer(says("Nothing to test. " * 150)) as server:
        result = repo.check("--budget", "29", env=server.env)
    asked = [re.findall(r"add_\d+", json.dumps(body["messages"][1]))[0] for body in server.requests]
    assert asked[:2] == ["add_0", "add_10"]
    assert sum(usage["tokens"] for usage in result.json["usage"]) <= 8000
    assert any("a commit gets 8000 tokens" in note for note in result.functions["add_11"]["notes"])


def test_only_the_default_budget_may_run_over_for_a_review(repo):
    assert settings.load(repo.root).overtime == settings.validated(Config()).overtime == 5
    assert settings.load(repo.root, {"budget": "10"}).overtime == 0


def test_many_edits_in_a_tested_file_share_a_request_and_the_finding_goes_to_its_function(repo):
    source = "".join(
        f'def pad_{n}(text):\n    "Keeps the text."\n    return text + " " * {n}\n' for n in range(5)
    )
    test = "from pads import *\n\ndef test_pad():\n    assert pad_0('a') == 'a'\n"
    repo.commit({"pads.py": source, "test_pads.py": test})
    edited = source.replace("text + ", "text[:] + ").replace(
        '[:] + " " * 3', '.replace(chr(90), "") + " " * 3'
    )
    repo.stage({"pads.py": edited})
    code = 'def test_kept():\n    "Keeps the text."\n    assert pad_3("Z").strip() == "Z"\n'
    with GroqServer(calls("generate_property_test", code=code), says("VERDICT: BUG")) as server:
        first, again = repo.check(env=server.env), repo.check(env=server.env)
    for result in (first, again):
        assert [each["function"] for each in findings(result, "model-property")] == ["pad_3"]
    assert len(server.requests) == 2 and all(f"pad_{n}" in server.sent for n in range(5))


def test_a_commit_that_a_review_has_blocked_pays_for_no_other(repo):
    pad = 'def pad(text):\n    "Keeps the text."\n    return text + " "\n'
    repo.commit({"left.py": pad, "right.py": pad})
    repo.stage(
        dict.fromkeys(["left.py", "right.py"], pad.replace("text + ", 'text.replace(chr(90) * 9, "") + '))
    )
    code = 'def test_kept():\n    "Keeps the text."\n    assert pad("Z" * 9).strip()\n'

    def answer(body):
        return says("VERDICT: BUG") if is_review(body) else calls("generate_property_test", code=code)

    def is_review(body):
        return "VERDICT" in body["messages"][0]["content"]

    with GroqServer(answer) as server:
        result = repo.check(env=server.env)
    assert result.status == 1 and sum(map(is_review, server.requests)) == 1
    assert sum(each["blocking"] for each in findings(result, "model-property")) == 1
