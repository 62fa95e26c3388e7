"""What a response says, in each of the three protocols: the answer, the thinking and the tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from abio_baselines.llm.chat import Stop, Usage
from abio_harness.paid.failures import refusal_in

Json = dict[str, Any]

_CUT_OFF = re.compile("length|max_(output_)?tokens|context_window|incomplete")
_SERVER_FAILED = re.compile("error|abort|fail|cancel|timeout|overload|insufficient|queued|progress")
_THOUGHT_PARTS = ("thinking", "reasoning", "reasoning_text", "summary_text")


@dataclass(frozen=True)
class Content:
    answer: str
    thoughts: list[str]
    ending: str
    """The server's own word for why the reply stopped."""
    refused: bool = False
    category: str | None = None
    explanation: str | None = None
    items: list[Json] = field(default_factory=list)
    """The reply in the provider's form, if its text alone would lose thinking or a phase."""

    @property
    def stop(self) -> Stop | None:
        """None if the server failed before the model had finished."""
        if self.refused or refusal_in(self.ending):
            return "refusal"
        if self.ending == "schema_enforcement_failed":
            return "off_schema"
        if _CUT_OFF.search(self.ending):
            return "cut_off"
        return None if _SERVER_FAILED.search(self.ending) else "end"


def message_content(body: Json) -> Content:
    ending = body.get("stop_reason") or ""
    details, blocks = body.get("stop_details") or {}, body["content"]
    why = details.get("category"), details.get("explanation")
    thought = isinstance(blocks, list) and any("thinking" in block["type"] for block in blocks)
    # The API writes blank text blocks, and rejects them.
    items = [each for each in blocks if each.get("text", "thinking").strip()] if thought else []
    return Content(*_answer_and_thoughts(blocks), ending, ending == "refusal", *why, items)


def response_content(body: Json) -> Content:
    parts: list[Json] = []
    thoughts: list[str] = []
    for item in body["output"]:
        if item["type"] == "message" and item.get("phase") in (None, "final_answer"):
            parts += item["content"]
        elif item["type"] in ("message", "reasoning"):
            thoughts += _texts(item.get("content") or item.get("summary"))
    answer, inline = _answer_and_thoughts(parts)
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    ending = (body.get("incomplete_details") or {}).get("reason") or body.get("status") or ""
    # Nothing is stored, so a reasoning item that holds only its id cannot be sent back.
    items = [
        each for each in body["output"] if each.get("encrypted_content") or each.get("content")
    ]
    if all(item["type"] == "message" and not item.get("phase") for item in items):
        items = []
    why = refusal_in(ending), refusal or None
    return Content(refusal or answer, thoughts + inline, ending, bool(refusal), *why, items)


def completion_content(body: Json) -> Content:
    choice = body["choices"][0]
    message, ending = choice["message"], (choice.get("finish_reason") or "").lower()
    answer, inline = _answer_and_thoughts(message.get("content") or "")
    # A server that has two of these fields puts the same text in both.
    fields = ("reasoning_content", "reasoning", "thinking", "reasoning_details")
    thoughts = next(filter(None, (list(_texts(message.get(name))) for name in fields)), [])
    refusal = message.get("refusal")
    if not (ending or answer or refusal):
        ending = "aborted, with no finish_reason"
    why = refusal_in(ending), refusal or None
    return Content(refusal or answer, thoughts + inline, ending, bool(refusal), *why)


def error_in(body: Json) -> Any:
    """The error that a response holds in spite of its status, if any."""
    if body.get("object") == "error":
        return body
    return body.get("error") or (body.get("choices") or [{}])[0].get("error")


def usages(body: Json) -> list[Usage]:
    """Each way to read the response's token counts, or none if they cannot be believed.

    There are two where a total holds tokens that its parts do not: they are input or output.
    """
    counts = body.get("usage") or {}
    if "prompt_tokens" in counts:
        asked_as, answered_as = "prompt_tokens", "completion_tokens"
    else:
        asked_as, answered_as = "input_tokens", "output_tokens"
    asked, answered = counts.get(asked_as), counts.get(answered_as)
    if asked is None or answered is None:
        return []
    cached = counts.get(f"{asked_as}_details") or {}
    read, written = cached.get("cached_tokens") or 0, cached.get("cache_write_tokens") or 0
    if asked_as == "input_tokens" and not cached:  # Anthropic counts these beside the input.
        read = counts.get("cache_read_input_tokens") or 0
        written = counts.get("cache_creation_input_tokens") or 0
        asked += read + written
    elif read + written > asked:
        asked += read + written
    if not asked:  # A server that does not count reports zeros.
        return []
    details = counts | (counts.get(f"{answered_as}_details") or {})
    thought = details.get("reasoning_tokens") or details.get("thinking_tokens") or 0
    if thought > answered:  # Then it is no part of that count.
        answered += thought
    stray = max(0, (counts.get("total_tokens") or 0) - asked - answered)
    return [
        Usage(input_tokens=i, output_tokens=o, cache_read_tokens=read, cache_write_tokens=written)
        for i, o in dict.fromkeys([(asked, answered + stray), (asked + stray, answered)])
    ]


def served(body: Json) -> dict[str, str]:
    """The service tier, speed and region, where they are reported."""
    fields = body | (body.get("usage") or {})
    keys = ("service_tier", "speed", "inference_geo")
    return {key: fields[key] for key in keys if isinstance(fields.get(key), str)}


def _answer_and_thoughts(content: str | list[Json]) -> tuple[str, list[str]]:
    """The answer and the thoughts in a message's content."""
    if isinstance(content, str):
        return content, []
    answer = "".join(_texts([part for part in content if part["type"] in ("text", "output_text")]))
    return answer, list(_texts([part for part in content if part["type"] in _THOUGHT_PARTS]))


def _texts(value: Any) -> Iterator[str]:
    """The text in a string, a typed part, or a list of parts."""
    if isinstance(value, dict):
        keys = ("text", "thinking", "reasoning", "summary")
        yield from _texts([value.get(key) for key in keys])
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)
    elif isinstance(value, str) and value:
        yield value
