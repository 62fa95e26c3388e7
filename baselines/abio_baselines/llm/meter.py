"""Every request of one trial: kept, counted, and held under the trial's token ceiling."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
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
    """Probes are counted apart, under the same ceiling, so that they cannot change an ending."""

    def __init__(self, send: Send, token_ceiling: int | None) -> None:
        self.calls: list[Call] = []
        self.prefix = ""  # of each label, which tells a team's members apart
        self._send = send
        self._ceiling = token_ceiling
        self._made: Counter[str] = Counter()
        self._tokens: Counter[bool] = Counter()  # by whether they are those of probes
        # Likewise, the largest ratio so far of billed to estimated tokens.
        self._corrections: dict[bool, float] = defaultdict(lambda: 1.0)

    def send(self, prompt: Prompt, turn: int, purpose: str) -> Reply:
        size, is_probe = prompt.estimated_tokens, purpose == "probe"
        used, correction = self._tokens[is_probe], self._corrections[is_probe]
        most = math.ceil(correction * size) + prompt.max_tokens
        if self._ceiling and used + most > self._ceiling:
            raise TokenCeilingError(
                f"{used} tokens are used, and up to {most} more"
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
        self._tokens[is_probe] += self.calls[-1].tokens
        if reply.usage:
            self._corrections[is_probe] = max(correction, reply.usage.input_tokens / size)
        return reply


def record_fields(calls: Sequence[Call]) -> dict[str, Any]:
    """The calls and their usage as JSON. Prompts repeat their history, so parts are stored once."""
    parts: dict[str, int] = {}

    def place(text: str) -> int:
        return parts.setdefault(text, len(parts))

    logged = [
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
        for call in calls
    ]
    replies = [call.reply for call in calls if call.reply]
    counted = [reply.usage for reply in replies if reply.usage]
    usage = {
        "calls": len(calls),
        "tokens": sum(call.tokens for call in calls),
        "probe_tokens": sum(call.tokens for call in calls if call.purpose == "probe"),
    } | {kind: sum(getattr(each, kind) for each in counted) for kind in Usage.model_fields}
    models = list(dict.fromkeys(reply.model for reply in replies))
    return {"answered_by": models, "usage": usage, "calls": logged, "prompt_parts": list(parts)}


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
