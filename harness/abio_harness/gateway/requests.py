"""A program's request, made safe to send: its cost has a bound, and it opens no network.

Only what is listed here passes, since providers keep adding features that do neither.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from abio_harness.config.spec import GatewaySpec
from abio_harness.paid.providers import AnthropicMessages, OpenAIChat, OpenAIResponses, Provider
from abio_harness.paid.responses import Json
from abio_harness.paid.thinking import LEAST_BUDGET

IMAGE_TOKENS = 50_000  # the most for one image: GPT-4o mini counts up to 48,169
TOOL_TOKENS = 1024  # for the provider's own words about tools, and about each built-in one

# These name the sender, and change nothing that the model reads. Some differ in each session.
LABELS = {"metadata", "client_metadata", "user", "safety_identifier", "prompt_cache_key"}
_COMMON = {"model", "stream", "temperature", "top_p", "tools", "tool_choice", *LABELS}
_OPENAI = {"parallel_tool_calls", "prompt_cache_retention", "stream_options", "top_logprobs"}
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ONLY: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "speed": ("standard",),
    "background": (False,),
    "modalities": (["text"],),
    "store": (False, True),  # We turn it off.
    "service_tier": ("auto", "default", "standard_only"),
}
_NESTS = ("content", "output", "tools", "source", "tool", "definition", "edits", "environment")
_BUILT_IN_TOOL = re.compile(r"(bash|text_editor|memory)_\d+|local_shell|apply_patch")
_TYPE = re.compile(
    r"message|(input_|output_|reasoning_)?text|refusal|(redacted_)?thinking|reasoning"
    r"|(input_)?image|image_url|base64|tool_(use|result|reference|addition|removal|definition)"
    r"|function|custom|namespace|additional_tools|tool_search_(call|output)"
    r"|(function|custom_tool|local_shell|apply_patch)_call(_output)?|clear_\w+"
    rf"|{_BUILT_IN_TOOL.pattern}"
)


class Route(NamedTuple):
    protocol: type[Provider]
    resource: str  # of the SDK's client
    history: str  # the field that holds the conversation
    fields: set[str]


ROUTES = {
    "/v1/messages": Route(
        AnthropicMessages,
        "messages",
        "messages",
        {"system", "thinking", "output_config", "output_format", "stop_sequences", "top_k"}
        | {"cache_control", "context_management", "diagnostics"},
    ),
    "/v1/responses": Route(
        OpenAIResponses,
        "responses",
        "input",
        {"instructions", "reasoning", "text", "include", "truncation", *_OPENAI},
    ),
    "/v1/chat/completions": Route(
        OpenAIChat,
        "chat.completions",
        "messages",
        {"reasoning_effort", "response_format", "verbosity", "stop", "seed", "logprobs", *_OPENAI}
        | {"frequency_penalty", "presence_penalty", "logit_bias", "functions", "function_call"},
    ),
}


@dataclass(frozen=True)
class Request:
    route: Route
    body: Json
    max_tokens: int
    size: int
    """The most tokens in its prompt, but for thinking that it sends back."""
    signatures: tuple[str, ...]
    """Hashes of that thinking."""
    wants_usage: bool


def routes_for(model: GatewaySpec) -> list[str]:
    return [path for path in ROUTES if (path == "/v1/messages") == (model.provider == "anthropic")]


def read_request(path: str, sent: bytes, model: GatewaySpec) -> Request:
    """The request to send in place of `sent`, or a ValueError that says why there is none."""
    route = ROUTES[path]
    try:
        body = {name: value for name, value in json.loads(sent).items() if value is not None}
        _check_fields(body, route, model)
        roots = (route.history, "system", "instructions", "tools", "context_management")
        parts = list(parts_in([body.get(name) for name in roots]))
        hidden = sum(map(_hidden_tokens, [body, *parts])) + TOOL_TOKENS * ("tools" in body)
        asked_for_usage = (body.get("stream_options") or {}).get("include_usage")
        max_tokens = _bound_reply(body, route, model)
        size = len(json.dumps(body, ensure_ascii=False, allow_nan=False).encode())
    except (AttributeError, LookupError, RecursionError, TypeError, json.JSONDecodeError):
        raise ValueError(f"the body is not a request to {path}, in JSON") from None
    wants_usage = route.protocol is not OpenAIChat or bool(asked_for_usage)
    return Request(route, body, max_tokens, size + hidden, signatures_in(parts), wants_usage)


def parts_in(value: Any) -> Iterator[Json]:
    """Each message, block and tool. Schemas and a tool's arguments are data, and are not opened."""
    if isinstance(value, list):
        for each in value:
            yield from parts_in(each)
    elif isinstance(value, dict):
        yield value
        yield from parts_in([value[name] for name in _NESTS if name in value])


def signatures_in(parts: Iterable[Json]) -> tuple[str, ...]:
    names = ("signature", "encrypted_content", "data")
    sealed = (str(part[name]) for part in parts for name in names if part.get(name))
    return tuple(hashlib.sha256(each.encode(errors="replace")).hexdigest()[:16] for each in sealed)


def _check_fields(body: Json, route: Route, model: GatewaySpec) -> None:
    if body.get("model") != model.model_name:
        raise ValueError(
            f"the only model here is {model.model_name}, not {body.get('model')!r:.80}"
        )
    if not isinstance(body.get(route.history), list | str):
        raise ValueError(f"{route.history} is missing")
    for name in body.keys() - _COMMON - route.fields - {route.history, *_REPLY_LIMITS}:
        if body[name] not in _ONLY.get(name, ()):
            raise _not_allowed(f"{name:.80} = {body[name]!r:.80}")
        del body[name]
    if (body.get("reasoning") or {}).get("mode") not in (None, "standard"):
        raise _not_allowed("reasoning.mode")
    if isinstance(choice := body.get("tool_choice"), dict):
        for tool in parts_in(choice.get("tools")):
            _hidden_tokens(tool)


def _hidden_tokens(part: Json) -> int:
    """The most tokens that a part costs beyond its bytes, or a ValueError if it may not pass."""
    is_plain = part.keys() & {"role", "name", "edits", "model"}  # as a message, a tool or the body
    kind = part.get("type") or ("text" if is_plain else "a part with no type")
    if not (_TYPE.fullmatch(kind) or (kind, part.get("execution")) == ("tool_search", "client")):
        raise _not_allowed(f"{kind:.80}")
    if (part.get("cache_control") or {}).get("ttl") not in (None, "5m"):
        raise _not_allowed("a cache that lasts over five minutes")
    link = part.get("image_url") or "data:"
    address = link if isinstance(link, str) else link["url"]
    if part.get("file_id") or part.get("audio") or not address.startswith("data:"):
        raise _not_allowed("a link to a file")
    if "image" in kind:
        return max(0, IMAGE_TOKENS - len(json.dumps(part)))
    return TOOL_TOKENS if _BUILT_IN_TOOL.fullmatch(kind) or kind == "tool_search" else 0


def _not_allowed(what: str) -> ValueError:
    return ValueError(f"{what} is not allowed: it could open the network, or its cost has no bound")


def _bound_reply(body: Json, route: Route, model: GatewaySpec) -> int:
    """Set the reply's limit, the tier and the entry's `extra_body` in place. Return the limit."""
    asked = [body.pop(name) for name in _REPLY_LIMITS if name in body]
    if not all(type(each) is int and each > 0 for each in asked):
        raise ValueError("a reply's limit must be a whole number above zero")
    limit: int = min([model.max_tokens, *asked])
    if route.protocol is AnthropicMessages:
        body |= {"max_tokens": limit, "service_tier": "standard_only"}
        if (body.get("thinking") or {}).get("budget_tokens", 0) >= limit:  # The API rejects that.
            budget = {"budget_tokens": limit // 2}
            body["thinking"] = body["thinking"] | budget if limit >= 2 * LEAST_BUDGET else None
    elif route.protocol is OpenAIResponses:
        body |= {"max_output_tokens": limit, "service_tier": "default", "store": False}
    else:
        body |= OpenAIChat.limits(model, limit)
        if body.get("stream"):
            body["stream_options"] = {"include_usage": True}
    body |= model.extra_body
    for name in [name for name, value in body.items() if value is None]:
        del body[name]
    return limit
