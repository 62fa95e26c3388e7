"""What passes between an agent and a language model, whoever provides it."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, NonNegativeInt

# Fewer than prose's four, because readings are mostly digits.
CHARACTERS_PER_TOKEN = 3

Parsed = TypeVar("Parsed")
Stop = Literal["end", "cut_off", "refusal"]


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class Prompt:
    """One request. `schema` is a JSON Schema for the reply: an object with every key required."""

    system: str
    messages: tuple[Message, ...]
    max_tokens: int
    schema: dict[str, Any] | None = None
    cache_messages: bool = True
    """False if no later request starts with these messages, so that caching them cannot pay."""

    @cached_property
    def text(self) -> str:
        """Every word that the model reads."""
        schema = [json.dumps(self.schema)] if self.schema else []
        return "\n\n".join([self.system, *(message.content for message in self.messages), *schema])

    @cached_property
    def sha256(self) -> str:
        messages = [vars(message) for message in self.messages]
        canonical = json.dumps([self.system, messages, self.max_tokens, self.schema])
        return hashlib.sha256(canonical.encode()).hexdigest()


class Usage(BaseModel, frozen=True):
    """Tokens as the provider counted them. Input includes both kinds of cached token."""

    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cache_read_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt = 0


class Reply(BaseModel, frozen=True):
    text: str
    """The answer, without any thinking."""
    thinking: str = ""
    model: str
    """The model that answered, as the provider names it."""
    stop: Stop = "end"
    category: str | None = None
    """Of a refusal, where the provider gives one."""
    usage: Usage | None = None
    served: dict[str, str] = {}
    """Service tier, speed and region, where the provider reports them."""
    cost_usd: float = 0.0


class RequestRejectedError(Exception):
    """The provider will never take this request, though it may take others."""


class AgentStoppedError(Exception):
    """The agent cannot go on. The trial ends as `ending`, with no action made up for it."""

    ending: str


class RefusalError(AgentStoppedError):
    ending = "refusal"

    def __init__(self, category: str | None) -> None:
        super().__init__(f"the model refused (category: {category or 'not given'})")
        self.category = category


class MalformedError(AgentStoppedError):
    ending = "malformed"


class TokenCeilingError(AgentStoppedError):
    ending = "token_ceiling"


class TaintedPromptError(AgentStoppedError):
    ending = "taint"

    def __init__(self, hits: list[str]) -> None:
        super().__init__(f"a prompt was held back, because it would reveal: {', '.join(hits)}")
        self.hits = hits


def more_room(max_tokens: int, limit: int) -> int:
    """The `max_tokens` with which a reply that was cut off is asked for again."""
    return max(max_tokens, min(2 * max_tokens, limit))


def ask(
    send: Callable[[Prompt], Reply],
    prompt: Prompt,
    parse: Callable[[str], Parsed],
    attempts: int,
    max_tokens_limit: int = 0,
) -> tuple[Parsed, Reply]:
    """Ask until `parse` takes a reply, telling the model each time what its ValueError said."""
    taken = prompt.max_tokens
    for _ in range(attempts):
        try:
            reply = send(prompt)
        except RequestRejectedError:
            if prompt.max_tokens == taken:
                raise
            # The larger `max_tokens` was refused, so go back to the last that was accepted.
            prompt, max_tokens_limit = replace(prompt, max_tokens=taken), taken
            reply = send(prompt)
        taken = prompt.max_tokens
        if reply.stop == "refusal":
            raise RefusalError(reply.category)
        try:
            return parse(_answer(reply, taken)), reply
        except ValueError as error:
            fault = str(error)
        said = reply.text.strip() or "(nothing)"  # Providers reject blank turns.
        if reply.stop == "cut_off":
            # A cut-off text may be unfinished thinking, which must not be sent back.
            said, prompt = (
                "(cut off)",
                replace(prompt, max_tokens=more_room(taken, max_tokens_limit)),
            )
        correction = (
            Message("assistant", said),
            Message("user", f"That reply could not be used: {fault}. Reply again."),
        )
        prompt = replace(prompt, messages=prompt.messages + correction)
    raise MalformedError(f"no usable reply in {attempts} attempts; the last: {fault}")


def _answer(reply: Reply, max_tokens: int) -> str:
    if reply.stop == "cut_off":
        raise ValueError(f"it was cut off, with max_tokens at {max_tokens}")
    if reply.thinking and not reply.text.strip():
        raise ValueError(
            "it was all thinking, so either a thought never closed"
            " or the server put the whole reply in its reasoning field"
        )
    return reply.text
