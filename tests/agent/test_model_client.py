"""The real SDK against the loopback server: every way a request can go wrong, and the tool loop."""

import json
import time
from dataclasses import replace

import pytest
from groq_server import KEY, GroqServer, Http, calls, calls_with, error, says
from hypothesis import given, settings
from hypothesis import strategies as st

from verifybot_hook.agent.client import Client, Unavailable
from verifybot_hook.agent.endpoint import Endpoint, find_endpoint
from verifybot_hook.agent.loop import Conversation, Done, Tool
from verifybot_hook.agent.transport import Reply, read_reply
from verifybot_hook.config import Config


class Session:
    def __init__(self, server, endpoint=None, is_rationed=False, **settings):
        self.events, self.ran = [], []
        endpoint = endpoint or Endpoint(url=f"{server.url}/openai/v1", is_groq=True, key=KEY)
        self.client = Client(endpoint, Config(**settings), self.events.append, str, is_rationed=is_rationed)

    def ask(self, text="Hello.", seconds=60, phase="test"):
        tools = [
            Tool("look", "Look.", lambda at: self.ran.append(at) or f"saw {at}", required={"at": str}),
            Tool(
                "run",
                "Run.",
                lambda code: self.ran.append(code) or Done("ran"),
                {"code": str},
                takes_code=True,
            ),
        ]
        conversation = Conversation(
            self.client, phase=phase, subject="f", instructions="Be good.", tools=tools
        )
        return conversation.ask(text, time.monotonic() + seconds)

    @property
    def notices(self):
        return [notice.message for notice in self.client.notices]


def other(server):
    return Endpoint(url=f"{server.url}/v1", is_groq=False, key="")


def test_thinks_acts_and_observes():
    with GroqServer(calls("look", at="sky"), says("Blue.")) as server:
        session = Session(server)
        assert session.ask() == "Blue."
    assert [event.step for event in session.events] == ["THINK", "ACT", "OBSERVE", "THINK"]
    assert server.requests[1]["messages"][-1]["content"] == "saw sky"
    [usage] = session.client.usage
    assert (usage.phase, usage.requests) == ("test", 2) and usage.tokens > 200


def test_stops_after_ten_turns():
    with GroqServer(calls("look", at="sky")) as server:
        assert Session(server).ask() is None
    assert len(server.requests) == 10


@pytest.mark.parametrize("groq", [True, False])
@pytest.mark.parametrize(
    ("mistake", "correction"),
    [
        (calls("shell", command="ls"), "no such tool"),
        (calls_with("look", '{"at": "sk'), "not a JSON object"),
        (calls("look", at=3), "needs `at`"),
        (calls("look"), "needs `at`"),
        (says(""), "empty"),
    ],
)
def test_a_bad_call_is_corrected_and_three_end_it(groq, mistake, correction):
    with GroqServer(mistake, groq=groq) as server:
        session = Session(server, None if groq else other(server))
        assert session.ask() is None
    assert len(server.requests) == 3 and not session.ran
    assert correction in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "frame", ["%s", '{"name": "run", "arguments": %s', '{"name": "run", "arguments": %s}']
)
def test_code_is_rescued_from_a_rejected_generation(frame):
    with GroqServer(error(400, "tool_use_failed", failed_generation=frame % "def test_a(): ...")) as server:
        session = Session(server)
        session.ask()
    assert session.ran == ["def test_a(): ..."]


def test_a_model_without_tools_uses_fenced_blocks():
    looks = says('```json\n{"name": "look", "arguments": {"at": "sea"}}\n```')
    with GroqServer(looks, says("Here:\n```python\nx = 1\n```"), groq=False, tools=False) as server:
        session = Session(server, other(server), model="small")
        session.ask()
    assert session.ran == ["sea", "x = 1\n"]
    assert ["tools" in body for body in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("reply", "line", "requests"),
    [
        (error(401, "invalid_api_key", f"Bad key {KEY}"), "check GROQ_API_KEY", 1),
        (error(403), "refused access (403)", 1),
        (error(400, None, f"No good: {KEY}\n\x1b[2J"), "answered 400: No good: [key]", 1),
        (error(500), "failing or busy (500)", 3),
        (error(498), "failing or busy (498)", 3),
        (Http(502, "<html>Bad gateway</html>"), "failing or busy (502)", 3),
        (
            Http(200, "<html>Sign in</html>", {"Content-Type": "text/html"}),
            "not answer like a model server",
            1,
        ),
        (Http(200, '{"choices": null}'), "not answer like a model server", 1),
        (Http(307, "", {"Location": "/elsewhere"}), "answered 307", 1),
        (
            error(429, None, "on tokens per day (TPD)", {"retry-after": "3600"}),
            "per day is reached; retry in 3600",
            2,
        ),
        (error(429, None, "Please try again in 2m26.4s."), "retry in 146 s", 2),
        (
            error(
                429, None, "", {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1h2m"}
            ),
            "retry in 3720 s",
            2,
        ),
    ],
)
def test_an_outage_is_one_line_and_is_not_paid_for_twice(reply, line, requests):
    with GroqServer(reply) as server:
        session = Session(server)
        for _ in range(2):
            with pytest.raises(Unavailable):
                session.ask()
    [notice] = session.notices
    assert line in notice and KEY not in notice and notice.isprintable()
    assert len(server.requests) == requests


@pytest.mark.parametrize("reply", [Http(silent=True), Http(drip=True)])
def test_silence_ends_with_the_budget(reply):
    with GroqServer(reply) as server, pytest.raises(Unavailable, match="did not answer in time"):
        Session(server).ask(seconds=2)


def test_a_server_that_is_gone_is_named():
    with GroqServer(says("")) as server:
        session = Session(server)
    with pytest.raises(Unavailable, match=r"could not reach 127\.0\.0\.1"):
        session.ask()


@pytest.mark.parametrize(
    "hiccup",
    [
        error(503),
        error(429, None, "", {"x-ratelimit-reset-tokens": "57ms"}),
        error(400, "output_parse_failed"),
    ],
)
def test_a_hiccup_is_retried_quietly(hiccup):
    with GroqServer(hiccup, says("Fine.")) as server:
        session = Session(server)
        assert (session.ask(), session.notices) == ("Fine.", [])


def test_the_limit_of_a_minute_is_reported_without_the_organisation():
    with GroqServer(says("Fine."), requests_a_minute=1) as server:
        session = Session(server)
        session.ask(), session.ask()
        with pytest.raises(Unavailable, match="requests per minute") as raised:
            session.ask(seconds=20)
    assert "org_" not in str(raised.value)


def test_a_rate_limit_moves_on_to_the_fallback_model_s_own_quota():
    with GroqServer(says("Fine."), tokens_a_minute=1750) as server:
        session = Session(server)
        assert session.ask() == session.ask() == "Fine." and not session.notices
    assert [body["model"].rpartition("-")[2] for body in server.requests] == ["120b", "120b", "20b"]


def test_each_role_has_its_own_effort_and_room():
    with GroqServer(says("Fine.")) as server:
        session = Session(server)
        session.ask(), session.ask(phase="review"), session.ask(phase="review", seconds=4.9)
    asked = [(body["reasoning_effort"], body["max_completion_tokens"]) for body in server.requests]
    assert asked == [("low", 1500), ("medium", 2000), ("low", 2000)]


def test_a_reply_that_ran_out_of_room_is_asked_for_again_with_more():
    cut_off = Http(200, json.dumps({"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}))
    with GroqServer(cut_off, says("Fine.")) as server:
        assert Session(server).ask(phase="review") == "Fine."
    first, second = server.requests
    assert (second["max_completion_tokens"], second["reasoning_effort"]) == (4000, "low")
    assert second["messages"] == first["messages"]


def test_a_commit_s_tokens_run_out_for_tests_and_never_for_a_review():
    with GroqServer(says("Fine."), tokens_a_minute=10**6) as server:
        session = Session(server, is_rationed=True)
        session.ask("word " * 4500)
        with pytest.raises(Unavailable, match="a commit gets 8000 tokens"):
            session.ask()
        assert session.ask(phase="review") == "Fine."
        capped = Session(server, is_rationed=True, max_tokens=20_000)
        assert capped.ask("word " * 4500) == capped.ask() == "Fine."


def test_a_request_that_is_too_large_is_shrunk():
    with GroqServer(says("Fine.")) as server:
        assert Session(server).ask("word " * 9000) == "Fine."
    assert len(json.dumps(server.requests[-1])) < len(json.dumps(server.requests[0]))
    with GroqServer(says("Fine."), tokens_a_minute=100) as server, pytest.raises(Unavailable, match="larger"):
        Session(server).ask()


def test_a_retired_model_falls_back_and_says_so():
    with GroqServer(error(400, "model_decommissioned"), says("Fine.")) as server:
        session = Session(server, model="llama-3.3-70b-versatile")
        assert session.ask() == session.ask() == "Fine."
    assert [body["model"].rpartition("-")[2] for body in server.requests] == [
        "versatile",
        "120b",
        "20b",
        "20b",
    ]
    assert session.notices == [
        "llama-3.3-70b-versatile is retired or unknown, so openai/gpt-oss-20b was asked. Update --model."
    ]


def test_another_server_is_not_asked_for_groqs_models():
    with GroqServer(error(404, None, "model 'x' not found"), groq=False) as server:
        with pytest.raises(Unavailable, match="choose one with --model"):
            Session(server, other(server)).ask()
        assert len(server.requests) == 1


def test_another_server_gets_nothing_meant_for_groq(tmp_path, monkeypatch):
    with GroqServer(says("Fine."), groq=False) as server, GroqServer(says("")) as groq:
        for name, value in {
            **groq.env,
            "GROQ_CUSTOM_HEADERS": f"X-Gateway: {KEY}\nAuthorization: {KEY}",
        }.items():
            monkeypatch.setenv(name, value)
        assert Session(server, find_endpoint(tmp_path, Config(base_url=server.url))).ask() == "Fine."
    assert KEY not in str(server.headers[0]) and not groq.requests


def test_the_key_is_kept_out_of_prompts_and_replies():
    with GroqServer(says(f"It is {KEY}")) as server:
        assert Session(server).ask(f"KEY = '{KEY}' \ud800") == "It is [key]"
    assert KEY not in server.sent


def test_a_mangled_key_is_not_sent_or_shown():
    with GroqServer(says("")) as server:
        endpoint = replace(Session(server).client.endpoint, key="gsk_secret\nvalue")
        with pytest.raises(Unavailable, match="copy it again") as raised:
            Session(server, endpoint).ask()
    assert not server.requests and "secret" not in str(raised.value)


def test_the_token_cap_holds():
    with GroqServer(calls("look", at="sky")) as server:
        session = Session(server, max_tokens=1500)
        with pytest.raises(Unavailable, match="cap of 1500 tokens"):
            session.ask()
    assert 0 < session.client.usage[0].tokens <= 1500


def test_a_dry_run_shows_exactly_what_a_real_one_sends():
    with GroqServer(says("Fine.")) as server:
        session = Session(server, dry_run=True)
        with pytest.raises(Unavailable, match="dry run"):
            session.ask()
        assert not server.requests and not session.client.usage
        Session(server).ask()
    [event] = session.events
    assert event.step == "SEND" and json.loads(event.text.partition("\n")[2]) == server.requests[0]


def test_reviews_go_to_the_verify_model_and_are_counted_apart():
    with GroqServer(says("Fine.")) as server:
        session = Session(server, verify_model="qwen/qwen3.8-27b")
        session.ask(), session.ask(phase="review")
    expected = [("test", "openai/gpt-oss-120b"), ("review", "qwen/qwen3.8-27b")]
    assert [(usage.phase, usage.model) for usage in session.client.usage] == expected


KEYS = st.sampled_from(["choices", "message", "content", "tool_calls", "function", "arguments", "usage"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(JSON, JSON)
def test_any_json_is_a_reply_or_nothing(message, usage):
    reply = read_reply(json.dumps({"choices": [{"message": message}], "usage": usage}))
    assert reply is None or (isinstance(reply, Reply) and isinstance(reply.text, str))
