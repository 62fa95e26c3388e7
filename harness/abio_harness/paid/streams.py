"""A streamed response, put together as the body that it would have had unstreamed.

A stream that breaks off gives a body with an `error` and no `usage`, since its counts so far are
not what will be billed.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from abio_harness.paid.responses import Json

_BROKEN = {"message": "the stream ended before the reply did"}
_STREAMED = {"text", "thinking", "signature", "partial_json"}  # fields of a block
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def events_in(stream: bytes) -> Iterator[Json]:
    """The JSON of each server-sent event. Bytes are split, as text would split at U+2028 too."""
    data: list[bytes] = []
    for line in [*stream.splitlines(), b""]:
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif not line:
            if (text := b"\n".join(data).strip()) not in (b"", b"[DONE]"):
                yield json.loads(text)
            data = []


def message_body(events: Iterable[Json]) -> Json:
    """Anthropic's Messages."""
    body: Json = {}
    blocks: dict[int, Json] = defaultdict(dict)
    error = _BROKEN
    for event in events:
        match event.get("type"):
            case "message_start":
                body = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block = blocks[event["index"]]
                for name in event["delta"].keys() & _STREAMED:
                    block[name] = block.get(name, "") + event["delta"][name]
            case "content_block_stop":
                with suppress(KeyError, ValueError):  # A call that was cut off stays as text.
                    block = blocks[event["index"]]
                    block["input"] = json.loads(block["partial_json"] or "{}")
                    del block["partial_json"]
            case "message_delta":
                # These counts are totals, and one that is left out keeps its first value.
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                usage = counts and (body.get("usage") or {}) | counts
                body |= event["delta"] | {"usage": usage}
            case "message_stop":
                return body | {"content": list(blocks.values())}
            case "error" | None:
                error = event.get("error") or event
    return {"error": error, "started": bool(body)}


def response_body(events: Iterable[Json]) -> Json:
    """OpenAI's Responses."""
    items: list[Json] = []
    error, started = _BROKEN, False
    for event in events:
        kind = event.get("type")
        if kind in _LAST_EVENTS:
            # The SDK says to send back each item as its own `done` event gave it.
            body: Json = event["response"]
            return body | {"output": items} if items else body
        if kind in ("error", None):
            error = event.get("error") or event
        if kind == "response.output_item.done":
            items.append(event["item"])
        started |= kind == "response.output_item.added"
    return {"error": error, "started": started}


def completion_body(events: Iterable[Json]) -> Json:
    """OpenAI's Chat Completions."""
    body: Json = {}
    choice: Json = {}
    pieces: dict[str, list[Any]] = defaultdict(list)
    for event in events:
        body |= {name: value for name, value in event.items() if value}
        for part in event.get("choices") or ():
            choice |= {name: value for name, value in part.items() if value}
            for name, piece in (part.get("delta") or {}).items():
                pieces[name] += [piece] if piece else []
    if not choice.get("finish_reason"):
        error = body.get("error") or choice.get("error") or _BROKEN
        return {"error": error, "started": bool(choice)}
    message = {name: _joined(parts) for name, parts in pieces.items()}
    if pieces["tool_calls"]:
        message["tool_calls"] = _tool_calls(message["tool_calls"])
    return body | {"choices": [choice | {"message": message}]}


def _tool_calls(deltas: Any) -> list[Json]:
    calls: dict[int, dict[str, str]] = defaultdict(lambda: {"name": "", "arguments": ""})
    for delta in deltas:
        call = calls[delta.get("index", 0)]
        for name in call:
            call[name] += (delta.get("function") or {}).get(name) or ""
    return [{"function": call} for call in calls.values()]


def _joined(pieces: list[Any]) -> str | list[Any]:
    """One field's deltas. Some servers mix text with lists of typed parts."""
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    lists = (
        each if isinstance(each, list) else [{"type": "text", "text": each}] for each in pieces
    )
    return [part for parts in lists for part in parts]
