"""A program's requests and replies as text, for the audit, the record and `abio verify`.

Each request repeats the ones before it, so every distinct part is stored once, as `[role, text]`.
"""

import hashlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from abio_baselines.llm.chat import Reply, Usage
from abio_harness.gateway.requests import LABELS, Request
from abio_harness.paid.ledger import Bill
from abio_harness.paid.responses import Json
from abio_harness.paid.truncation import PromptText
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import MAX_LINE_BYTES, Record

Part = tuple[str, str]  # role and text

MAX_BYTES = MAX_LINE_BYTES // 2
_PLACE_BYTES = 6  # of a part's number, in JSON
_CALL_BYTES = 200
_NOT_TEXT = {"type", "role", "status", "phase", "index", "cache_control", "caller"}
_NOT_TEXT |= {"id", "call_id", "tool_use_id", "tool_call_id", "signature", "encrypted_content"}
_UNLABELLED = {"text", "content", "output", "function", "tool_calls"}
_THINKING = re.compile(r'"(redacted_)?thinking"|"reasoning\w*"(?!: null)|</think')


def text_of(value: Any) -> str:
    """The words in a message, a block or a list of them."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if value.get("type") in ("image", "input_image", "image_url", "redacted_thinking"):
        return f"[{value['type']} {_sha256(value.get('source') or value)[:16]}]"
    lines = []
    for name, field in value.items():
        is_data = name in ("input", "tools", "action") and not isinstance(field, str)
        if name not in _NOT_TEXT and (text := _json(field) if is_data else text_of(field)):
            lines.append(text if name in _UNLABELLED else f"{name}: {text}")
    return "\n".join(lines)


def parts_of(request: Request) -> list[Part]:
    fields = {name: value for name, value in request.body.items() if name not in LABELS}
    history = fields.pop(request.route.history)
    system = text_of([fields.pop("system", None), fields.pop("instructions", None)])
    tools = fields.pop("tools", None)
    parts = [("settings", _json(fields)), ("tools", _json(tools) if tools else "")]
    items = history if isinstance(history, list) else [history]
    turns = [(role, text_of(list(group))) for role, group in itertools.groupby(items, _role_of)]
    return [part for part in [*parts, ("system", system), *turns] if part[1]]


def prompt_text(request: Request, parts: list[Part]) -> PromptText:
    """Servers may drop old thinking, rewrite tools, and drop what the program asks them to."""
    body = request.body
    if body.get("truncation") == "auto" or "clear_tool" in str(body.get("context_management")):
        return PromptText([], is_kept=False)
    texts = [part[1] * (part[0] in ("system", "user", "tool")) for part in parts]
    has_thinking = _THINKING.search(json.dumps(body[request.route.history]))
    return PromptText(list(zip(parts, texts, strict=True)), is_kept=not has_thinking)


def sha256_of(parts: Sequence[Sequence[str]]) -> str:
    return _sha256(parts)


class Conversation:
    """The gateway's lock guards it."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        self._calls: list[Json] = []
        self._places: dict[Part, int] = {}
        self._asked: Counter[str] = Counter()
        self._bytes = 0

    def __contains__(self, part: Part) -> bool:
        return part in self._places

    def add(self, parts: list[Part], sha256: str) -> Json:
        """A new call. Its label counts the same request's repeats, so it holds after a resume."""
        size = sum(len(json.dumps(part)) for part in parts if part not in self)
        size += _CALL_BYTES + _PLACE_BYTES * len(parts)
        if self._bytes + size > MAX_BYTES:
            raise ValueError(f"this trial's conversation is at its limit of {MAX_BYTES:,} bytes")
        self._bytes += size
        label = f"request/{self._asked[sha256]}"
        self._asked[sha256] += 1
        places = list(map(self._place, parts))
        self._calls.append({"label": label, "sha256": sha256, "parts": places, "reply": None})
        return self._calls[-1]

    def answer(self, call: Json, reply: Reply) -> None:
        call["reply"] = self._place(("assistant", reply.text))
        self.replies.append(reply)

    def fields(self) -> Json:
        return {
            "conversation": {"parts": list(map(list, self._places)), "calls": self._calls},
            "usage": _usage(self.replies),
            "answered_by": list(dict.fromkeys(reply.model for reply in self.replies)),
        }

    def _place(self, part: Part) -> int:
        return self._places.setdefault(part, len(self._places))


def mismatch(trial: Trial, record: Record, bill: Bill) -> str | None:
    """How a record's conversation differs from what the ledger says was bought."""
    if record.extra("prompts_dropped"):
        return None
    replies = []
    try:
        parts = record.extra("conversation")["parts"]
        for number, call in enumerate(record.extra("conversation")["calls"], 1):
            if sha256_of([parts[place] for place in call["parts"]]) != call["sha256"]:
                return f"its request {number} does not match its hash"
            if call["reply"] is not None:
                bought = bill.reply(trial.key, call["label"], call["sha256"])
                if not bought or parts[call["reply"]] != ["assistant", bought.text]:
                    return f"the reply to its request {number} is not the ledger's"
                replies.append(bought)
    except (LookupError, TypeError):
        return "its conversation is damaged"
    return None if dict(record).get("usage") == _usage(replies) else "its usage is not the ledger's"


def _usage(replies: Iterable[Reply]) -> dict[str, int]:
    counted = [reply.usage or Usage() for reply in replies]
    kinds = {kind: sum(getattr(usage, kind) for usage in counted) for kind in Usage.model_fields}
    return {"calls": len(counted), "tokens": kinds["input_tokens"] + kinds["output_tokens"]} | kinds


def _role_of(item: Any) -> str:
    if not isinstance(item, dict):
        return "user"
    default = "tool" if str(item.get("type")).endswith("_output") else "assistant"
    return str(item.get("role") or default)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _sha256(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
