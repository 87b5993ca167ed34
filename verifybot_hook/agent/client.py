"""Asks a model within a deadline and a token cap, and recovers from what can be recovered from."""

from __future__ import annotations

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..config import DEFAULT_MODEL, Config
from ..records import Event, Notice, Traced, Usage
from .endpoint import Endpoint
from .text import clip
from .transport import Cure, Json, Problem, Reply, Transport

FALLBACK_MODELS = (DEFAULT_MODEL, "openai/gpt-oss-20b")
REPLY_TOKENS = 2000
FEWEST_REPLY_TOKENS = 500
SHORTEST_REQUEST_SECONDS = 0.5
RETRIES = {Cure.RETRY: 2, Cure.SHRINK: 4, Cure.WAIT: 8}


class Unavailable(Exception):
    """The model cannot be asked. The message is a clause that says why, and is safe to print."""


class Client:
    """Thread-safe. After an outage it stays down, so that one run does not pay for it twice."""

    def __init__(self, endpoint: Endpoint, config: Config, emit: Callable[[Event], None]) -> None:
        self.endpoint = endpoint
        self.emit = emit
        self._config = config
        self._transport = Transport(endpoint)
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, str]] = Counter()
        self._tokens: Counter[tuple[str, str]] = Counter()
        self._reserved = 0
        self._notices: dict[str, str] = {}  # One for each topic.
        self._down: dict[str, str] = {}
        self._retired: set[str] = set()
        self._without_tools: set[str] = set()
        self._paused_until: dict[str, float] = {}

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

    def chat(self, phase: str, messages: Sequence[Json], tools: Sequence[Json], deadline: float) -> Reply:
        """The next reply, or Unavailable. The phase `review` goes to `--verify-model`, if that is set."""
        with self._noting_outages():
            return self._insist(phase, self._model_for(phase), list(messages), tools, deadline)

    def require(self, phase: str, deadline: float) -> None:
        """Raises Unavailable if a request is bound to fail, so that nobody need prepare one."""
        with self._noting_outages():
            self._wait_for(self._serving(self._model_for(phase)), deadline)

    def cancel(self) -> None:
        """Frees every thread that waits for the server, as after Ctrl-C."""
        self._transport.cancelled.set()

    def _model_for(self, phase: str) -> str:
        return (phase == "review" and self._config.verify_model) or self._config.model

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as reason:
            self._notices.setdefault("outage", f"The model was left out: {reason}.")
            raise

    def _insist(
        self, phase: str, wanted: str, messages: list[Json], tools: Sequence[Json], deadline: float
    ) -> Reply:
        tried: Counter[Cure] = Counter()
        while True:
            model = self._serving(wanted)
            self._wait_for(model, deadline)
            room = max(REPLY_TOKENS >> tried[Cure.SHRINK], FEWEST_REPLY_TOKENS * 2)
            answer = self._send(phase, self._body(model, messages, tools), room, deadline)
            if isinstance(answer, Reply):
                return answer
            tried[answer.cure] += 1
            may_retry = tried[answer.cure] <= RETRIES.get(answer.cure, 0)
            pause = answer.wait or 0.2 * tried[answer.cure]
            if answer.cure is Cure.OTHER_MODEL and self.endpoint.is_groq:
                self._retired.add(model)
            elif answer.cure is Cure.NO_TOOLS and tried[Cure.NO_TOOLS] == 1:
                self._without_tools.add(model)
            elif answer.cure is Cure.SHRINK:
                if not may_retry:
                    raise Unavailable(answer.message)
                messages = _shortened(messages)
            elif may_retry and time.monotonic() + pause + SHORTEST_REQUEST_SECONDS < deadline:
                self._paused_until[model] = time.monotonic() + pause
            else:
                self._down[model] = answer.message
                raise Unavailable(answer.message)

    def _serving(self, wanted: str) -> str:
        model = next((name for name in (wanted, *FALLBACK_MODELS) if name not in self._retired), None)
        if model is None:
            raise Unavailable(f"{self.endpoint.host} no longer serves {wanted}; choose another with --model")
        if model != wanted:
            self._notices[wanted] = f"{wanted} is retired or unknown, so {model} was asked. Update --model."
        return model

    def _wait_for(self, model: str, deadline: float) -> None:
        key = self.endpoint.key
        if model in self._down:
            raise Unavailable(self._down[model])
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise Unavailable(f"{self.endpoint.key_name} has characters that no key has; copy it again")
        start = max(time.monotonic(), self._paused_until.get(model, 0))
        if start + SHORTEST_REQUEST_SECONDS > deadline:
            raise Unavailable("the time ran out; raise --budget")
        if self._transport.cancelled.wait(max(0, start - time.monotonic())):
            raise Unavailable("the run was interrupted")

    def _body(self, model: str, messages: list[Json], tools: Sequence[Json]) -> Json:
        body: Json = {"model": model, "messages": messages, "temperature": 0.2}
        if model in self._without_tools:
            body["messages"] = _in_plain_words(messages, tools)
        elif tools:
            body["tools"] = list(tools)
        if "gpt-oss" in model:
            body["reasoning_effort"] = "low"
        # Source may hold the key, or lone surrogates that cannot be sent.
        written = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace").decode()
        return dict(json.loads(self._transport.hide_key(written)))

    def _send(self, phase: str, body: Json, room: int, deadline: float) -> Reply | Problem:
        prompt = len(json.dumps(body)) // 4
        room = self._reserve(prompt, room)
        try:
            body["max_completion_tokens" if self.endpoint.is_groq else "max_tokens"] = room
            if self._config.dry_run:
                shown = json.dumps(body, indent=1, ensure_ascii=False)
                self.emit(Traced("SEND", f"POST to {self.endpoint.host}\n{shown}"))
                raise Unavailable("this is a dry run, and nothing was sent")
            answer = self._transport.post(body, max(0, deadline - time.monotonic()))
            with self._lock:
                self._requests[phase, body["model"]] += 1
                if isinstance(answer, Reply):
                    written = len(answer.text) + sum(len(call.arguments) for call in answer.calls)
                    self._tokens[phase, body["model"]] += answer.tokens or prompt + written // 4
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
