"""What passes between an agent and a language model, whoever provides it."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, NonNegativeInt

CHARACTERS_PER_TOKEN = 3  # of anything but digits: fewer than prose's four, for JSON and names

Parsed = TypeVar("Parsed")
Stop = Literal["end", "cut_off", "off_schema", "refusal"]


def estimate_tokens(text: str) -> int:
    """Many tokenisers give each digit a token, so readings take about 1.5 characters a token."""
    digits = sum(map(text.count, "0123456789"))
    return digits + math.ceil((len(text) - digits) / CHARACTERS_PER_TOKEN)


class Reasoning(BaseModel, frozen=True):
    """A reply in its provider's own form, to be sent back so that the model keeps its thinking."""

    items: list[dict[str, Any]]
    """Anthropic's content blocks or OpenAI's output items, unchanged."""
    tokens: NonNegativeInt
    """The most that they count as input. Their text is a summary, so its length is no guide."""
    prefix_sha256: str | None = None
    """Of the conversation before them, if the provider takes them after no other."""


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str
    reasoning: Reasoning | None = None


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
    def reasoning_tokens(self) -> int:
        return sum(message.reasoning.tokens for message in self.messages if message.reasoning)

    @cached_property
    def estimated_tokens(self) -> int:
        return estimate_tokens(self.text) + self.reasoning_tokens

    @cached_property
    def sha256(self) -> str:
        messages = [{"role": each.role, "content": each.content} for each in self.messages]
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
    explanation: str | None = None
    """Of a refusal, in the provider's words."""
    usage: Usage | None = None
    served: dict[str, str] = {}
    """Service tier, speed and region, where the provider reports them."""
    cost_usd: float = 0.0
    reasoning: Reasoning | None = None

    def for_record(self) -> "Reply":
        """Without `reasoning`, which is large, encrypted and needed only to resume."""
        return self.model_copy(update={"reasoning": None})


class RequestRejectedError(Exception):
    """The provider will never take this request, though it may take others."""


class ContextOverflowError(RequestRejectedError):
    """The prompt and its reply do not fit in the model's context."""


class AgentStoppedError(Exception):
    """The agent cannot go on. The trial ends as `ending`, with no action made up for it."""

    ending: str


class RefusalError(AgentStoppedError):
    ending = "refusal"

    def __init__(self, category: str | None, explanation: str | None = None) -> None:
        why = f": {explanation}" if explanation else ""
        super().__init__(f"the model refused (category: {category or 'not given'}){why}")
        self.category = category


class MalformedError(AgentStoppedError):
    ending = "malformed"


class TokenCeilingError(AgentStoppedError):
    ending = "token_ceiling"


class OutOfMoneyError(AgentStoppedError):
    ending = "out_of_money"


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
            raise RefusalError(reply.category, reply.explanation)
        try:
            return parse(_answer(reply, taken)), reply
        except ValueError as error:
            fault = str(error)
        said = Message("assistant", reply.text.strip() or "(nothing)")  # A blank turn is rejected.
        if reply.stop == "cut_off":
            # A cut-off text may be unfinished thinking, which must not be sent back.
            said = Message("assistant", "(cut off)")
            prompt = replace(prompt, max_tokens=more_room(taken, max_tokens_limit))
        correction = (
            replace(said, reasoning=reply.reasoning),
            Message("user", f"That reply could not be used: {fault}. Reply again."),
        )
        prompt = replace(prompt, messages=prompt.messages + correction)
    raise MalformedError(f"no usable reply in {attempts} attempts; the last: {fault}")


def _answer(reply: Reply, max_tokens: int) -> str:
    if reply.stop == "cut_off":
        raise ValueError(f"it was cut off, with max_tokens at {max_tokens}")
    if reply.stop == "off_schema":
        raise ValueError("it did not match the schema")
    if reply.thinking and not reply.text.strip():
        raise ValueError(
            "it was all thinking, so either a thought never closed"
            " or the server put the whole reply in its reasoning field"
        )
    return reply.text
