"""Every request of one trial: kept, counted, and held under the trial's token ceiling."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from abio_baselines.llm.chat import (
    Message,
    OutOfMoneyError,
    Prompt,
    Reply,
    TaintedPromptError,
    TokenCeilingError,
    Usage,
)

Send = Callable[[Prompt, str], Reply]
"""Takes a prompt and a label that is unique in the trial, and the same when it is run again."""


@dataclass(frozen=True)
class Call:
    label: str
    turn: int
    purpose: str
    prompt: Prompt
    reply: Reply | None
    """None if the request was sent and failed."""

    @property
    def tokens(self) -> int:
        if self.reply is None:
            return 0
        if usage := self.reply.usage:
            return usage.input_tokens + usage.output_tokens
        return self.prompt.estimated_tokens + self.prompt.max_tokens


class Meter:
    def __init__(self, send: Send, token_ceiling: int | None) -> None:
        self.calls: list[Call] = []
        self.tokens = 0
        self.prefix = ""  # of each label, which tells a team's members apart
        self._correction = 1.0  # the largest ratio so far of billed to estimated tokens
        self._send = send
        self._ceiling = token_ceiling
        self._made: Counter[str] = Counter()

    def send(self, prompt: Prompt, turn: int, purpose: str) -> Reply:
        size = prompt.estimated_tokens
        most = math.ceil(self._correction * size) + prompt.max_tokens
        if self._ceiling and self.tokens + most > self._ceiling:
            raise TokenCeilingError(
                f"{self.tokens} tokens are used, and up to {most} more"
                f" would pass token_ceiling ({self._ceiling})"
            )
        stem = f"{self.prefix}{turn}/{purpose}"
        label = f"{stem}/{self._made[stem]}"
        self._made[stem] += 1
        try:
            reply = self._send(prompt, label)
        except Exception as error:
            if not isinstance(error, TaintedPromptError | OutOfMoneyError):
                self.calls.append(Call(label, turn, purpose, prompt, None))
            raise
        self.calls.append(Call(label, turn, purpose, prompt, reply))
        self.tokens += self.calls[-1].tokens
        if reply.usage:
            self._correction = max(self._correction, reply.usage.input_tokens / size)
        return reply

    def usage(self) -> dict[str, int]:
        counted = [call.reply.usage for call in self.calls if call.reply and call.reply.usage]
        return {
            "calls": len(self.calls),
            "tokens": self.tokens,
            "probe_tokens": sum(call.tokens for call in self.calls if call.purpose == "probe"),
        } | {kind: sum(getattr(usage, kind) for usage in counted) for kind in Usage.model_fields}

    def log(self) -> dict[str, Any]:
        """The calls as JSON. Prompts repeat their history, so each part is stored once."""
        parts: dict[str, int] = {}

        def place(text: str) -> int:
            return parts.setdefault(text, len(parts))

        calls = [
            {
                "label": call.label,
                "turn": call.turn,
                "purpose": call.purpose,
                "sha256": call.prompt.sha256,
                "system": place(call.prompt.system),
                "messages": [place(message.content) for message in call.prompt.messages],
                "schema": call.prompt.schema and place(json.dumps(call.prompt.schema)),
                "max_tokens": call.prompt.max_tokens,
                "reply": call.reply and call.reply.for_record().model_dump(),
            }
            for call in self.calls
        ]
        return {"calls": calls, "prompt_parts": list(parts)}


def prompts_of(record: Mapping[str, Any]) -> list[Prompt]:
    """The prompts that a model was sent in one trial, in order, rebuilt from its record.

    Each has `system`, `messages`, and the whole as `text`.
    """
    parts = record["prompt_parts"]
    return [
        Prompt(
            parts[call["system"]],
            tuple(
                Message("assistant" if position % 2 else "user", parts[place])
                for position, place in enumerate(call["messages"])
            ),
            call["max_tokens"],
            None if call["schema"] is None else json.loads(parts[call["schema"]]),
        )
        for call in record["calls"]
    ]
