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
    stop: Literal["end", "cut_off", "refusal"] = "end"
    category: str | None = None
    """Of a refusal, where the provider gives one."""
    usage: Usage | None = None
    served: dict[str, str] = {}
    """Service tier, speed and region, where the provider reports them."""
    cost_usd: float = 0.0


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


def ask(
    send: Callable[[Prompt], Reply], prompt: Prompt, parse: Callable[[str], Parsed], attempts: int
) -> tuple[Parsed, Reply]:
    """Ask until `parse` takes a reply, telling the model each time what its ValueError said."""
    for _ in range(attempts):
        reply = send(prompt)
        if reply.stop == "refusal":
            raise RefusalError(reply.category)
        try:
            if reply.stop == "cut_off":
                raise ValueError(f"it was cut off, with max_tokens at {prompt.max_tokens}")
            return parse(reply.text), reply
        except ValueError as error:
            fault = str(error)
        correction = (
            # Providers reject blank turns.
            Message("assistant", reply.text.strip() or "(nothing)"),
            Message("user", f"That reply could not be used: {fault}. Reply again, briefly."),
        )
        prompt = replace(prompt, messages=prompt.messages + correction)
    raise MalformedError(f"no usable reply in {attempts} attempts; the last: {fault}")
