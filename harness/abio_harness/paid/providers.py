"""The three wire protocols, each through its official SDK, behind one method."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, Literal

from pydantic import ValidationError

from abio_baselines.llm.chat import Prompt, Reply, Usage
from abio_env.extras import require
from abio_harness.asking.endpoint import Endpoint
from abio_harness.paid.failures import ProviderError

CONNECT_TIMEOUT = 10.0  # seconds
# OpenAI reports some refusals as errors.
POLICY_CODES = ("bio_policy", "cyber_policy", "invalid_prompt", "content_filter")

Stop = Literal["end", "cut_off", "refusal"]


class Provider(ABC):
    """Makes exactly one attempt for each `send`: the gate retries, since it holds the money."""

    sdk: ModuleType

    def __init__(self, endpoint: Endpoint, sdk: ModuleType, client: str) -> None:
        self.endpoint, self.sdk, self.key = endpoint, sdk, endpoint.api_key()
        self.client = getattr(sdk, client)(
            api_key=self.key,
            base_url=self.base_url(),
            max_retries=0,
            timeout=sdk.Timeout(endpoint.timeout, connect=min(CONNECT_TIMEOUT, endpoint.timeout)),
        )

    def base_url(self) -> str | None:
        return self.endpoint.base_url

    def send(self, prompt: Prompt) -> Reply:
        try:
            response = self.create(prompt, prompt.schema if self.endpoint.structured else None)
        except self.sdk.APIStatusError as error:
            if (code := getattr(error, "code", None)) in POLICY_CODES:
                name = self.endpoint.model_name
                return Reply(text="", model=name, stop="refusal", category=code, usage=Usage())
            headers = error.response.headers
            raise ProviderError.from_status(error.status_code, error.body, headers) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            kind = type(cause).__name__
            sent = kind not in ("ConnectError", "ConnectTimeout")
            raise ProviderError(f"{kind}: {cause}", "retry", maybe_billed=sent) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise ProviderError("the response was not JSON", "retry", maybe_billed=True) from None
        try:
            return self.read(response)
        except (AttributeError, LookupError, TypeError, ValidationError):  # SDKs do not validate.
            message = f"the response was not in the {self.endpoint.provider} format"
            raise ProviderError(message, "retry", maybe_billed=True) from None

    @abstractmethod
    def create(self, prompt: Prompt, schema: dict[str, Any] | None) -> Any: ...

    @abstractmethod
    def read(self, response: Any) -> Reply: ...

    def reply(
        self,
        response: Any,
        text: str,
        stop: Stop,
        category: str | None,
        usage: Usage | None,
        **served: str | None,
    ) -> Reply:
        return Reply(
            text=text.encode(errors="replace").decode(),  # Half a surrogate pair cannot be resent.
            model=response.model or self.endpoint.model_name,
            stop=stop,
            category=category,
            usage=usage,
            served=_given(**served),
        )


class AnthropicMessages(Provider):
    def __init__(self, endpoint: Endpoint) -> None:
        import anthropic

        super().__init__(endpoint, anthropic, "Anthropic")
        self._form_of = cache(lambda schema: anthropic.transform_schema(json.loads(schema)))

    def base_url(self) -> str | None:
        """Unlike OpenAI's, this SDK adds `/v1` itself."""
        url = self.endpoint.base_url
        return url and url.rstrip("/").removesuffix("/v1")

    def create(self, prompt: Prompt, schema: dict[str, Any] | None) -> Any:
        form = schema and {"type": "json_schema", "schema": self._form_of(json.dumps(schema))}
        output_config = _given(effort=self.endpoint.effort, format=form)
        return self.client.messages.create(
            model=self.endpoint.model_name,
            max_tokens=prompt.max_tokens,
            # One cache mark for the history, and one for the brief, which outlives a moving window.
            **_given(cache_control={"type": "ephemeral"} if prompt.cache_messages else None),
            system=[
                {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
            ],
            messages=_turns(prompt),
            service_tier="standard_only",
            **_given(output_config=output_config or None),
        )

    def read(self, response: Any) -> Reply:
        stops: dict[str, Stop] = {
            "refusal": "refusal",
            "max_tokens": "cut_off",
            "model_context_window_exceeded": "cut_off",
            "schema_enforcement_failed": "cut_off",
        }
        counted = response.usage
        read = getattr(counted, "cache_read_input_tokens", None) or 0
        written = getattr(counted, "cache_creation_input_tokens", None) or 0
        fresh = getattr(counted, "input_tokens", None)
        total = None if fresh is None else fresh + read + written
        return self.reply(
            response,
            # Thinking blocks are bound to an unedited history, so they are never kept or sent back.
            "".join(block.text for block in response.content if block.type == "text"),
            stops.get(response.stop_reason, "end"),
            getattr(response.stop_details, "category", None),
            _usage(total, getattr(counted, "output_tokens", None), read, written),
            **{
                key: getattr(counted, key, None)
                for key in ("service_tier", "speed", "inference_geo")
            },
        )


class OpenAIProvider(Provider):
    """The history goes in `extra_body`, which spares it the SDK's slow walk through its types."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, require("openai", "openai"), "OpenAI")

    @staticmethod
    def usage(counted: Any, asked: str, answered: str) -> Usage | None:
        details = getattr(counted, f"{asked}_details", None)
        return _usage(
            getattr(counted, asked, None),
            getattr(counted, answered, None),
            getattr(details, "cached_tokens", None) or 0,
            getattr(details, "cache_write_tokens", None) or 0,
        )


class OpenAIResponses(OpenAIProvider):
    def create(self, prompt: Prompt, schema: dict[str, Any] | None) -> Any:
        effort = self.endpoint.effort
        return self.client.responses.create(
            model=self.endpoint.model_name,
            max_output_tokens=prompt.max_tokens,
            instructions=prompt.system,
            extra_body={"input": [{"type": "message", **turn} for turn in _turns(prompt)]},
            store=False,
            service_tier="default",  # A project may default to a dearer tier.
            **_given(
                text=schema and {"format": {"type": "json_schema", **_strict(schema)}},
                reasoning=effort and {"effort": effort},
                temperature=self.endpoint.temperature,
            ),
        )

    def read(self, response: Any) -> Reply:
        messages = [item for item in response.output if item.type == "message"]
        parts = [part for message in messages for part in message.content]
        refusals = [part.refusal for part in parts if part.type == "refusal"]
        text = "".join(refusals or [part.text for part in parts if part.type == "output_text"])
        cause = getattr(response.error, "code", None) or getattr(
            response.incomplete_details, "reason", None
        )
        stop: Stop = "cut_off" if response.status == "incomplete" else "end"
        if refusals or cause in POLICY_CODES:
            stop = "refusal"
        elif response.status == "failed":
            raise ProviderError(f"the response failed: {cause}", "retry", maybe_billed=True)
        usage = self.usage(response.usage, "input_tokens", "output_tokens")
        category = cause if cause in POLICY_CODES else None
        return self.reply(response, text, stop, category, usage, service_tier=response.service_tier)


class OpenAIChat(OpenAIProvider):
    def create(self, prompt: Prompt, schema: dict[str, Any] | None) -> Any:
        # OpenAI's own models reject `max_tokens`; some other servers ignore its successor.
        limits = (
            {"max_tokens": prompt.max_tokens}
            if self.endpoint.base_url
            else {"max_completion_tokens": prompt.max_tokens, "service_tier": "default"}
        )
        return self.client.chat.completions.create(
            model=self.endpoint.model_name,
            messages=[],
            extra_body={
                "messages": [{"role": "system", "content": prompt.system}, *_turns(prompt)]
            },
            store=False,
            **limits,
            **_given(
                response_format=schema and {"type": "json_schema", "json_schema": _strict(schema)},
                reasoning_effort=self.endpoint.effort,
                temperature=self.endpoint.temperature,
            ),
        )

    def read(self, response: Any) -> Reply:
        message, finish = response.choices[0].message, response.choices[0].finish_reason
        category = finish if finish in POLICY_CODES else None
        stop: Stop = "cut_off" if finish == "length" else "end"
        if message.refusal or category:
            stop = "refusal"
        text = message.refusal or message.content or ""
        usage = self.usage(response.usage, "prompt_tokens", "completion_tokens")
        return self.reply(response, text, stop, category, usage, service_tier=response.service_tier)


PROVIDERS: dict[str, Callable[[Endpoint], Provider]] = {
    "anthropic": AnthropicMessages,
    "openai": OpenAIResponses,
    "openai-chat": OpenAIChat,
}


def connect(endpoint: Endpoint) -> Provider:
    """A client for `endpoint`. Needs its key and its SDK, but sends nothing."""
    return PROVIDERS[endpoint.provider](endpoint)


def _turns(prompt: Prompt) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in prompt.messages]


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "reply", "schema": schema, "strict": True}


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _usage(asked: int | None, answered: int | None, read: int, written: int) -> Usage | None:
    """None unless the counts can be believed: a server that does not count reports zeros."""
    if not asked or answered is None or read + written > asked:
        return None
    return Usage(
        input_tokens=asked,
        output_tokens=answered,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
