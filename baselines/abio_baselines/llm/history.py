"""What an agent still remembers of its episode."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal

from abio_baselines.llm.chat import Message, Reasoning, estimate_tokens


@dataclass(frozen=True)
class Entry:
    """What the agent was shown, and its reply if it made one."""

    shown: str
    reply: str = ""
    reasoning: Reasoning | None = None

    @cached_property
    def tokens(self) -> int:
        """An estimate, for the text alone."""
        return estimate_tokens(self.shown + self.reply)


@dataclass
class History:
    memory: Literal["full", "none"] | int
    token_limit: int | None
    entries: list[Entry] = field(default_factory=list)

    def window(self) -> list[Entry]:
        """The newest entries that both limits allow."""
        most = {"full": len(self.entries), "none": 0}.get(str(self.memory), self.memory)
        kept: list[Entry] = []
        tokens = 0
        for entry in reversed(self.entries):
            tokens += entry.tokens
            if len(kept) == most or (self.token_limit is not None and tokens > self.token_limit):
                break
            kept.append(entry)
        return kept[::-1]


def newer_half(entries: list[Entry]) -> list[Entry]:
    """The newest entries that hold at most half of the tokens.

    Dropping much at once keeps the prompt's start, and so its cache, the same for many turns.
    """
    sizes = [entry.tokens + (entry.reasoning.tokens if entry.reasoning else 0) for entry in entries]
    half = sum(sizes) / 2
    dropped = next(n for n, total in enumerate(accumulate(sizes), 1) if total >= half)
    return entries[dropped:]


def as_messages(entries: list[Entry]) -> tuple[Message, ...]:
    """The entries as user and assistant messages in strict turn, as many chat templates need."""
    messages: list[Message] = []
    for entry in entries:
        unanswered = [messages.pop().content] if messages and messages[-1].role == "user" else []
        messages.append(Message("user", "\n\n".join([*unanswered, entry.shown])))
        if entry.reply:
            messages.append(Message("assistant", entry.reply, entry.reasoning))
    return tuple(messages)
