"""The one tool loop. A role is a set of instructions and tools on it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..records import Traced
from .client import Client
from .text import clip, fenced_blocks
from .transport import Json, Reply, ToolCall

MAX_TURNS = 10
MAX_WASTED_TURNS = 3
LONGEST_OBSERVATION = 6000
JSON_TYPES = {str: "string", int: "integer", list: "array"}
# How Qwen and SmolLM write a call. A server that does not know their template passes it on as text.
TAGGED_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)


class BadCall(Exception):
    """A tool was used wrongly. The message goes back to the model."""


@dataclass(frozen=True)
class Done:
    """A tool's answer that ends the model's part, with no further request."""

    text: str


@dataclass(frozen=True)
class Tool:
    """`run` takes the arguments by name. Their types are `str`, `int` or `list` (of strings)."""

    name: str
    description: str
    run: Callable[..., str | Done]
    required: Mapping[str, type] = field(default_factory=dict)
    optional: Mapping[str, type] = field(default_factory=dict)
    takes_code: bool = False  # Python in a plain reply is taken as this tool's `code`.

    @property
    def schema(self) -> Json:
        properties = {
            name: {"type": JSON_TYPES[kind], **({"items": {"type": "string"}} if kind is list else {})}
            for name, kind in {**self.required, **self.optional}.items()
        }
        parameters = {"type": "object", "properties": properties, "required": list(self.required)}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def call(self, written: str) -> str | Done:
        arguments = _json_object(written)
        if arguments is None:
            raise BadCall("The arguments are not a JSON object.")
        kinds = {**self.required, **self.optional}
        given = {name: value for name, value in arguments.items() if name in kinds and value is not None}
        for name, kind in kinds.items():
            if (name in given or name in self.required) and not _fits(given.get(name), kind):
                raise BadCall(f"{self.name} needs `{name}`, of type {JSON_TYPES[kind]}.")
        return self.run(**given)


class Conversation:
    """THINK, ACT, OBSERVE, for at most MAX_TURNS requests in all. `subject` labels the trace."""

    def __init__(
        self, client: Client, *, phase: str, subject: str, instructions: str, tools: Sequence[Tool]
    ) -> None:
        self._client = client
        self._phase = phase
        self._subject = subject
        self._tools = {tool.name: tool for tool in tools}
        self.messages: list[Json] = [{"role": "system", "content": instructions}]
        self._observed: list[str] = []
        self.turns = 0

    def ask(self, text: str, deadline: float, *, urgent: bool = True) -> str | None:
        """The model's closing words; None if a tool ended it or the turns ran out. Raises Unavailable."""
        self.messages[len(self.messages) if self.turns else 1 :] = [{"role": "user", "content": text}]
        schemas = [tool.schema for tool in self._tools.values()]
        wasted = 0
        while self.turns < MAX_TURNS and wasted < MAX_WASTED_TURNS:
            reply = self._client.chat(
                self._phase, self.messages, schemas, deadline, urgent=urgent or self.turns > 0
            )
            self.turns += 1
            self.trace("THINK", reply.text.strip() or f"turn {self.turns} of {MAX_TURNS}")
            self.messages.append(_echo(reply))
            calls = reply.calls or self._calls_in(reply.text)
            if not calls and reply.text.strip() and not (reply.rejected or reply.cut_off):
                return reply.text
            if not calls:
                self._observe(None, "That reply was empty, cut off or not a valid tool call. Be brief.")
            outcomes = [self._act(call) for call in calls]
            if any(isinstance(outcome, Done) for outcome in outcomes):
                return None
            wasted = 0 if any(outcomes) else wasted + 1
        return None

    def resume(self, messages: list[Json]) -> None:
        self.messages = messages
        self.turns = sum(message["role"] == "assistant" for message in messages)

    def has_asked(self, text: str) -> bool:
        return any(text in message["content"] for message in self.messages if message["role"] == "user")

    def was_shown(self, line: str) -> bool:
        """Whether a tool has shown the model this line of a file."""
        start = line.strip()[:80]
        return bool(start) and any(start in observed for observed in self._observed)

    def trace(self, step: str, text: str) -> None:
        self._client.emit(Traced(step, f"{self._subject} ({self._phase}): {text}"))

    def _act(self, call: ToolCall) -> str | Done | None:
        """What the tool answered, or None if the call was a bad one."""
        self.trace("ACT", f"{call.name}\n{_readable(call.arguments)}")
        try:
            if call.name not in self._tools:
                raise BadCall(f"There is no such tool. Use one of: {', '.join(self._tools)}.")
            outcome = self._tools[call.name].call(call.arguments)
        except BadCall as mistake:
            self._observe(call, str(mistake))
            return None
        self._observe(call, outcome.text if isinstance(outcome, Done) else outcome)
        return outcome

    def _observe(self, call: ToolCall | None, text: str) -> None:
        text = clip(text, LONGEST_OBSERVATION)
        self.trace("OBSERVE", text)
        self._observed.append(text)
        speaker = {"role": "tool", "tool_call_id": call.id} if call and call.id else {"role": "user"}
        self.messages.append({**speaker, "content": text})

    def _calls_in(self, text: str) -> tuple[ToolCall, ...]:
        """A call that the model wrote out as text: JSON, or code for the tool that takes code."""
        blocks = [content for _, content in fenced_blocks(text)]
        for block in [*TAGGED_CALL.findall(text), *(blocks or [text])]:
            written = _json_object(block)
            if written and isinstance(written.get("name"), str) and "arguments" in written:
                arguments = written["arguments"]
                as_text = arguments if isinstance(arguments, str) else json.dumps(arguments)
                return (ToolCall("", written["name"], as_text),)
        text = _raw_arguments(text)
        is_bare_code = text.lstrip().startswith(("import ", "from ", "@", "def "))
        code = "\n".join(blocks) or (text if is_bare_code else "")
        takers = [tool for tool in self._tools.values() if tool.takes_code and code.strip()]
        return tuple(ToolCall("", tool.name, json.dumps({"code": code})) for tool in takers[:1])


def _raw_arguments(text: str) -> str:
    """Groq may give a rejected call back as `{"name": ..., "arguments": <code>}`, which is not JSON."""
    found = re.fullmatch(r'\s*\{\s*"name":\s*"[\w.]+",\s*"arguments":\s*(.*)', text, re.S)
    if not found:
        return text
    code = found[1].rstrip()
    return code.removesuffix("}") if code.count("}") > code.count("{") else code


def _echo(reply: Reply) -> Json:
    """The reply as it goes back: Groq rejects any other key, and some servers arguments that are not JSON."""
    message: Json = {"role": "assistant", "content": clip(reply.text, LONGEST_OBSERVATION)}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": call.arguments if _json_object(call.arguments) else "{}",
                },
                **(
                    {"extra_content": {"google": {"thought_signature": call.signature}}}
                    if call.signature
                    else {}
                ),
            }
            for call in reply.calls
        ]
    elif not reply.text.strip():
        message["content"] = "(empty)"  # Anthropic refuses a message with no content.
    return message


def _json_object(text: str) -> Json | None:
    try:
        parsed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _fits(value: Any, kind: type) -> bool:
    items = value if isinstance(value, list) else ()
    return type(value) is kind and all(isinstance(item, str) for item in items)


def _readable(arguments: str) -> str:
    parsed = _json_object(arguments)
    return arguments if parsed is None else "\n".join(f"{name}: {value}" for name, value in parsed.items())
