"""Asks a model within a deadline and a token cap, and recovers from what can be recovered from."""

from __future__ import annotations

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..config import DEFAULT_MODEL, Config
from ..records import Event, Notice, Traced, Usage
from .endpoint import Endpoint
from .roles import (
    COMMIT_TOKENS,
    DEEP_TOKENS,
    FOR_A_REVIEW,
    FOR_AN_URGENT_REQUEST,
    ROLES,
    SECONDS_TO_THINK,
)
from .text import clip
from .transport import Json, Recovery, Reply, RequestError, Transport

FALLBACK_MODELS = (DEFAULT_MODEL, "openai/gpt-oss-20b")
FEWEST_REPLY_TOKENS = 500
SHORTEST_REQUEST_SECONDS = 0.5
HEAD_START = 0.2  # Seconds. When a rate limit lifts, a review goes first.
RETRIES = {Recovery.RETRY: 2, Recovery.SHRINK: 4, Recovery.WAIT: 8}
SPENT = "a commit gets {} tokens; run it again for the rest, or set --max-tokens"


class Unavailable(Exception):
    """The model cannot be asked. The message is a clause that says why, and is safe to print."""


class Pause(NamedTuple):
    until: float
    problem: RequestError


class Client:
    """Thread-safe. After an outage it stays down, so that one run does not pay for it twice."""

    def __init__(
        self,
        endpoint: Endpoint,
        config: Config,
        emit: Callable[[Event], None],
        mask: Callable[[str], str],
        *,
        is_rationed: bool = False,
    ) -> None:
        """All that we say of the project goes through `mask`."""
        self.endpoint = endpoint
        self.emit = emit
        self._config, self._mask = config, mask
        is_rationed = is_rationed and config.max_tokens is None
        self._ration_size = (DEEP_TOKENS if config.is_roomy else COMMIT_TOKENS) if is_rationed else None
        self._has_reviewed = False
        self._expected = 0  # Tokens that the requests in flight are likely to take.
        self._transport = Transport(endpoint)
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, str]] = Counter()
        self._tokens: Counter[tuple[str, str]] = Counter()
        self._reserved = 0
        self._notices: dict[str, str] = {}  # One for each topic.
        self._down: dict[str, str] = {}
        self._retired: set[str] = set()
        self._without_tools: set[str] = set()
        self._paused: dict[str, Pause] = {}

    @property
    def usage(self) -> tuple[Usage, ...]:
        with self._lock:
            return tuple(
                Usage(phase=phase, model=model, requests=count, tokens=self._tokens[phase, model])
                for (phase, model), count in self._requests.items()
            )

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(message=message) for message in list(self._notices.values()))

    def chat(
        self,
        phase: str,
        messages: Sequence[Json],
        tools: Sequence[Json],
        deadline: float,
        *,
        urgent: bool = True,
    ) -> Reply:
        """The next reply, or Unavailable. The phase `review` goes to `--verify-model`, if that is set."""
        with self._noting_outages(), self._ration(phase, _size([*messages, *tools]), urgent):
            return self._insist(phase, list(map(self.masked, messages)), tools, deadline)

    def masked(self, message: Json) -> Json:
        is_about_the_project = message["role"] in ("user", "tool")
        return message | {"content": self._mask(message["content"])} if is_about_the_project else message

    def require(self, phase: str, deadline: float) -> None:
        """Raises Unavailable if a request is bound to fail, so that nobody need prepare one."""
        with self._noting_outages():
            self._wait_for(phase, deadline)

    def can_pay_for(self, text: str, *, turns: int) -> bool:
        """Whether the commit's tokens are enough to send it so many times."""
        with self._lock:
            return not self._ration_size or self._used + turns * _size(text) <= self._ration_size

    @property
    def _used(self) -> int:
        return self._tokens.total() + self._expected

    def cancel(self) -> None:
        """Frees every thread that waits for the server, once its answer is of no more use."""
        self._transport.cancelled.set()

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as reason:
            if not self._transport.cancelled.is_set():
                self._notices.setdefault("outage", f"The model was left out: {reason}.")
            raise

    @contextmanager
    def _ration(self, phase: str, prompt: int, urgent: bool) -> Iterator[None]:
        """The first request is never turned away, and nor is the first review."""
        cost, is_review = prompt + ROLES[phase].typical_reply, phase == "review"
        kept_back = 0 if is_review else FOR_A_REVIEW if urgent else FOR_A_REVIEW + FOR_AN_URGENT_REQUEST
        with self._lock:
            is_first = not (self._has_reviewed if is_review else self._used)
            if self._ration_size and not is_first and self._used + cost + kept_back > self._ration_size:
                raise Unavailable(SPENT.format(self._ration_size))
            self._has_reviewed |= is_review
            self._expected += cost
        try:
            yield
        finally:
            with self._lock:
                self._expected -= cost

    def _insist(self, phase: str, messages: list[Json], tools: Sequence[Json], deadline: float) -> Reply:
        tried: Counter[Recovery] = Counter()
        role, was_cut_off = ROLES[phase], False
        while True:
            model = self._wait_for(phase, deadline)
            # A reply that was cut off gets twice the room, and each refusal for size halves it.
            wanted = role.room * 2 if was_cut_off else role.room
            room = max(wanted // 2 ** tried[Recovery.SHRINK], FEWEST_REPLY_TOKENS * 2)
            effort = "low" if was_cut_off or deadline - time.monotonic() < SECONDS_TO_THINK else role.effort
            answer = self._send(phase, self._body(model, messages, tools, effort), room, deadline)
            if isinstance(answer, Reply):
                if was_cut_off or not answer.cut_off:
                    return answer
                was_cut_off = True
                continue
            if answer.cure is Recovery.OTHER_PARAMETERS:  # Each adjustment is learnt once, so this ends.
                continue
            tried[answer.cure] += 1
            may_retry = tried[answer.cure] <= RETRIES.get(answer.cure, 0)
            if answer.cure is Recovery.OTHER_MODEL and self.endpoint.is_groq:
                self._retired.add(model)
            elif answer.cure is Recovery.NO_TOOLS and tried[Recovery.NO_TOOLS] == 1:
                self._without_tools.add(model)
            elif may_retry and answer.cure is Recovery.SHRINK:
                messages = _shortened(messages)
            elif may_retry:
                pause = answer.wait or 0.2 * tried[answer.cure]
                self._paused[model] = Pause(time.monotonic() + pause, answer)
            else:
                # These errors concern only this request.
                if answer.cure not in (Recovery.SHRINK, Recovery.MORE_TIME):
                    self._down[model] = answer.message
                raise Unavailable(answer.message)

    def _serving(self, wanted: str) -> str:
        """On Groq each model has a quota of its own, so one that is rate-limited yields to the next."""
        models = [name for name in (wanted, *FALLBACK_MODELS) if name not in self._retired]
        if not models:
            raise Unavailable(f"{self.endpoint.host} no longer serves {wanted}; choose another with --model")
        if models[0] != wanted:
            self._notices[wanted] = (
                f"{wanted} is retired or unknown, so {models[0]} was asked. Update --model."
            )
        now = time.monotonic()

        def free_at(model: str) -> float:
            pause = self._paused.get(model)
            return max(now, pause.until) if pause and pause.problem.cure is Recovery.WAIT else now

        if not self.endpoint.is_groq:
            return wanted
        # The background check can wait, and so leaves the other model's quota to the next commit.
        return models[0] if self._config.is_deep else min(models, key=free_at)

    def _wait_for(self, phase: str, deadline: float) -> str:
        """Returns the model to ask, once it may be asked."""
        key, now = self.endpoint.key, time.monotonic()
        model = self._serving((phase == "review" and self._config.verify_model) or self._config.model)
        if model in self._down:
            raise Unavailable(self._down[model])
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise Unavailable(f"{self.endpoint.key_name} has characters that no key has; copy it again")
        start, reason = now, "the time ran out; raise --budget"
        if (pause := self._paused.get(model)) and pause.until > now:
            start, reason = pause.until + (0 if phase == "review" else HEAD_START), pause.problem.message
        if start + SHORTEST_REQUEST_SECONDS > deadline:
            raise Unavailable(reason)
        if self._transport.cancelled.wait(start - now):
            raise Unavailable("the run has ended")
        return model

    def _body(self, model: str, messages: list[Json], tools: Sequence[Json], effort: str) -> Json:
        body: Json = {"model": model, "messages": messages, "temperature": 0.2}
        if model in self._without_tools and tools:
            body["messages"] = _in_plain_words(messages, tools)
        elif tools:
            body["tools"] = list(tools)
        if "gpt-oss" in model:
            body["reasoning_effort"] = effort
        # Source may hold the key, or lone surrogates that cannot be sent.
        written = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace").decode()
        return dict(json.loads(self._transport.hide_key(written)))

    def _send(self, phase: str, body: Json, room: int, deadline: float) -> Reply | RequestError:
        prompt, line = _size(body), (phase, body["model"])
        room = self._reserve(prompt, room)
        try:
            body["max_completion_tokens" if self.endpoint.is_groq else "max_tokens"] = room
            body = self._transport.parameters.fit(body)
            if self._config.dry_run:
                shown = json.dumps(body, indent=1, ensure_ascii=False)
                self.emit(Traced("SEND", f"POST to {self.endpoint.host}\n{shown}"))
                raise Unavailable("this is a dry run, and nothing was sent")
            answer = self._transport.post(body, max(0, deadline - time.monotonic()))
            with self._lock:
                self._requests[line] += 1
                if isinstance(answer, Reply):
                    written = len(answer.text) + sum(len(call.arguments) for call in answer.calls)
                    self._tokens[line] += answer.tokens or prompt + written // 4
                elif answer.cure is Recovery.MORE_TIME:  # A rejected request still costs its tokens.
                    self._tokens[line] += prompt
            return answer
        finally:
            with self._lock:
                self._reserved -= prompt + room

    def _reserve(self, prompt: int, room: int) -> int:
        """Sets tokens aside for a request, and returns how many of them the reply may take."""
        cap = self._config.max_tokens
        with self._lock:
            if cap is not None:
                room = min(room, cap - self._tokens.total() - self._reserved - prompt)
                if room < FEWEST_REPLY_TOKENS:
                    raise Unavailable(f"the cap of {cap} tokens allows no more; raise --max-tokens")
            self._reserved += prompt + room
        return room


def _size(sent: object) -> int:
    """In tokens, roughly."""
    return len(json.dumps(sent)) // 4


def _shortened(messages: list[Json]) -> list[Json]:
    """The conversation with its long messages halved, the instructions excepted."""
    limit = max(len(message.get("content") or "") for message in messages[1:]) // 2
    return messages[:1] + [
        message | {"content": clip(message.get("content") or "", max(limit, 400))} for message in messages[1:]
    ]


def _in_plain_words(messages: list[Json], tools: Sequence[Json]) -> list[Json]:
    """The same conversation for a model that has no tool calling."""
    listed = "\n".join(json.dumps(tool["function"]) for tool in tools)
    how = 'To use a tool, reply with only ```json\n{"name": "...", "arguments": {...}}\n```'
    plain = [{"role": "system", "content": f"{messages[0]['content']}\n\nTools:\n{listed}\n{how}"}]
    for message in messages[1:]:
        calls = [json.dumps(call["function"]) for call in message.get("tool_calls", ())]
        role = "assistant" if message["role"] == "assistant" else "user"
        plain.append({"role": role, "content": "\n".join([message.get("content") or "", *calls])})
    return plain
