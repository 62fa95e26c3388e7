"""The three wire protocols, each through its official SDK, behind one method."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import Any

from abio_baselines.llm.chat import Prompt, Reasoning, Reply, Stop, Usage
from abio_env.extras import require
from abio_env.lab.actions.reading import split_thinking
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid import responses, streams, thinking
from abio_harness.paid.failures import ProviderError, one_line
from abio_harness.paid.prices import Tariff
from abio_harness.paid.responses import Content, Json

CONNECT_TIMEOUT = 10.0  # seconds
# The HTTP client's errors that come before any model has had the request.
_TRANSIENT = ("ConnectError", "ConnectTimeout", "PoolTimeout")
_PERMANENT = ("ProxyError", "TooManyRedirects", "UnsupportedProtocol", "LocalProtocolError")


class Provider(ABC):
    """The base of a client for one provider's API.

    A subclass passes its `sdk` module and the name of that module's `client` class. It writes
    `create`, and sets `content_of` to the function that reads a response. Responses are read as
    plain JSON, because other servers stray from the SDKs' types. One that streams also sets
    `body_of`, which joins a stream's events into such a response.

    `send` makes exactly one attempt. The harness does the retrying, since it must reserve money for
    each attempt.
    """

    sdk: ModuleType
    content_of: Callable[[Json], Content]
    body_of: Callable[[Iterable[Json]], Json]

    def __init__(self, endpoint: Endpoint, sdk: ModuleType, client: str) -> None:
        self.endpoint, self.sdk, self.key = endpoint, sdk, endpoint.api_key()
        self.tariff = Tariff(endpoint)
        self.client = getattr(sdk, client)(
            api_key=self.key,
            base_url=self.base_url(),
            max_retries=0,
            timeout=sdk.Timeout(endpoint.timeout, connect=min(CONNECT_TIMEOUT, endpoint.timeout)),
        )

    def base_url(self) -> str | None:
        """The address to give the SDK. None leaves it the SDK's own."""
        return self.endpoint.base_url

    def send(self, prompt: Prompt) -> Reply:
        """The model's reply, or a ProviderError that says what to do next."""
        schema = prompt.schema if self.endpoint.structured else None
        try:
            return self._read(self.post(partial(self.create, prompt, schema)), prompt)
        except ProviderError as error:
            if error.refusal is None:
                raise
            usage = error.usage or (None if error.maybe_billed else Usage())
            return Reply(
                text="",
                model=self.endpoint.model_name,
                stop="refusal",
                category=error.refusal,
                explanation=error.line(self.key),
                usage=usage,
            )

    @abstractmethod
    def create(self, prompt: Prompt, schema: Json | None) -> Any:
        """Send the request, and return the SDK's raw response."""

    def prefix_sha256(self, prompt: Prompt) -> str | None:
        """The hash of the conversation, if a reply's thinking is valid only after that."""
        return None

    def arguments(self, history: Json, **fields: Any) -> Json:
        """The keyword arguments for an SDK's `create`, from the conversation and other `fields`.

        The spec's `extra_body` adds fields, and its nulls remove them. An object is merged with
        ours, unless it names its own `type`. The conversation, `history`, goes in `extra_body`
        too, which skips the SDK's slow conversion of its types.
        """
        extra = self.endpoint.extra_body
        for name in extra:
            own, given = fields.pop(name, None), extra[name]
            if isinstance(own, dict) and isinstance(given, dict) and "type" not in given:
                extra = extra | {name: own | given}
        body = _without_none(**history | extra)
        return _without_none(model=self.endpoint.model_name, extra_body=body, **fields)

    def post(self, create: Callable[[], Any]) -> Any:
        """The whole HTTP response to one of the SDK's raw calls, or a ProviderError."""
        try:
            response = create().http_response
        except self.sdk.APIStatusError as error:
            headers = error.response.headers
            raise ProviderError.from_status(error.status_code, error.body, headers) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            kind = type(cause).__name__
            if kind in _PERMANENT:
                raise ProviderError(f"{kind}: {cause}", "pause", maybe_billed=False) from None
            raise ProviderError(f"{kind}: {cause}", "retry", kind not in _TRANSIENT) from None
        except Exception as error:  # The SDKs wrap whatever happens once they start to send.
            library = f"{self.sdk.__name__} {self.sdk.__version__}"
            message = f"{library} would not send the request: {type(error).__name__}: {error}"
            raise ProviderError(message, "pause", maybe_billed=False) from None
        try:
            response.read()
        except Exception as error:  # The SDKs' HTTP clients differ, and so do their errors.
            raise ProviderError(f"{type(error).__name__}: {error}", "retry", True) from None
        finally:
            response.close()
        return response

    @contextmanager
    def reading(
        self, response: Any, protocol: type["Provider"]
    ) -> Iterator[tuple[Json, Content, Stop, Usage | None]]:
        """A finished reply's parts. A failure to read them, here or after, is a ProviderError."""
        try:
            streamed = "text/event-stream" in response.headers.get("content-type", "")
            events = streams.events_in(response.content)
            body = protocol.body_of(events) if streamed else response.json()
            usage = max(responses.usages(body), key=self.tariff.cost, default=None)
            if error := responses.error_in(body):
                failure = ProviderError.from_body(error, response.headers)
                began = any(map(body.get, ("output", "choices", "started")))
                raise replace(failure, usage=usage, maybe_billed=failure.maybe_billed or began)
            content = protocol.content_of(body)
            if content.stop is None:
                message = f"the server failed during the reply ({content.ending})"
                raise ProviderError(message, "retry", maybe_billed=True, usage=usage)
            yield body, content, content.stop, usage
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            message = f"the response is not in the {self.endpoint.provider} format: {response.text}"
            raise ProviderError(message, "retry", maybe_billed=True) from None

    def _read(self, response: Any, prompt: Prompt) -> Reply:
        with self.reading(response, type(self)) as (body, content, stop, usage):
            written = usage.output_tokens if usage else prompt.max_tokens
            # A local server reports a full context as if the reply had reached max_tokens.
            if "context_window" in content.ending or (
                stop == "cut_off" and written < prompt.max_tokens / 2
            ):
                message = f"the context was full after {written:,} tokens of the reply"
                raise ProviderError(message, "shorten", maybe_billed=True, usage=usage)
            answer, tagged = split_thinking(content.answer)
            reasoning = None
            whole = stop == "end" and answer.strip() and not tagged
            if content.items and whole and prompt.cache_messages:
                items = json.loads(encodable(json.dumps(content.items, ensure_ascii=False)))
                prefix = self.prefix_sha256(prompt)
                reasoning = Reasoning(items=items, tokens=written, prefix_sha256=prefix)
            return Reply(
                text=encodable(answer),
                thinking=encodable("\n\n".join(filter(None, [*content.thoughts, tagged]))),
                model=body.get("model") or self.endpoint.model_name,
                stop=stop,
                category=content.category,
                explanation=content.explanation and one_line(content.explanation, self.key),
                usage=usage,
                served=responses.served(body),
                reasoning=reasoning,
            )


class AnthropicMessages(Provider):
    content_of = staticmethod(responses.message_content)
    body_of = staticmethod(streams.message_body)

    def __init__(self, endpoint: Endpoint) -> None:
        import anthropic

        super().__init__(endpoint, anthropic, "Anthropic")
        self._form_of = cache(lambda schema: anthropic.transform_schema(json.loads(schema)))

    def base_url(self) -> str | None:
        """The address without `/v1`, which this SDK adds itself."""
        url = self.endpoint.base_url
        return url and url.rstrip("/").removesuffix("/v1")

    def prefix_sha256(self, prompt: Prompt) -> str:
        return thinking.anthropic_messages(prompt)[1]

    def create(self, prompt: Prompt, schema: Json | None) -> Any:
        form = schema and {"type": "json_schema", "schema": self._form_of(json.dumps(schema))}
        # The brief has a cache mark of its own, so that it stays cached when old turns are dropped.
        mark = {"type": "ephemeral"}
        arguments = self.arguments(
            {"messages": thinking.anthropic_messages(prompt)[0]},
            stream=True,
            thinking=thinking.anthropic_thinking(self.endpoint, prompt.max_tokens),
            messages=[],
            max_tokens=prompt.max_tokens,
            system=[{"type": "text", "text": prompt.system, "cache_control": mark}],
            cache_control=mark if prompt.cache_messages else None,
            service_tier="standard_only",
            output_config=_without_none(effort=self.endpoint.effort, format=form) or None,
        )
        return self.client.messages.with_raw_response.create(**arguments)


class OpenAIProvider(Provider):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, require("openai", "openai"), "OpenAI")

    def caching_system_alone(self, prompt: Prompt, key: str, text_type: str) -> Json | None:
        """The history for a one-off message, on a model that charges for writing to its cache."""
        if prompt.cache_messages or not self.tariff.lists_cache_writes:
            return None
        explicit = {"mode": "explicit"}
        part = {"type": text_type, "text": prompt.system, "prompt_cache_breakpoint": explicit}
        turns = [{"role": "system", "content": [part]}, *_turns(prompt)]
        return {key: turns, "prompt_cache_options": explicit}


class OpenAIResponses(OpenAIProvider):
    content_of = staticmethod(responses.response_content)
    body_of = staticmethod(streams.response_body)

    def create(self, prompt: Prompt, schema: Json | None) -> Any:
        arguments = self.arguments(
            self.caching_system_alone(prompt, "input", "input_text")
            or {"instructions": prompt.system, "input": thinking.openai_input(prompt)},
            stream=True,
            max_output_tokens=prompt.max_tokens,
            store=False,  # In this protocol a server keeps what it is not told to drop.
            service_tier="default",  # A project may default to a dearer tier.
            text=schema and {"format": {"type": "json_schema", **_strict(schema)}},
            reasoning=thinking.openai_reasoning(self.endpoint),
            temperature=self.endpoint.temperature,
        )
        return self.client.responses.with_raw_response.create(**arguments)


class OpenAIChat(OpenAIProvider):
    content_of = staticmethod(responses.completion_content)
    body_of = staticmethod(streams.completion_body)

    @staticmethod
    def limits(endpoint: Endpoint, max_tokens: int) -> Json:
        """OpenAI's own models reject `max_tokens`; some other servers ignore its successor."""
        if endpoint.base_url:
            return {"max_tokens": max_tokens}
        return {"max_completion_tokens": max_tokens, "service_tier": "default"}

    def create(self, prompt: Prompt, schema: Json | None) -> Any:
        arguments = self.arguments(
            self.caching_system_alone(prompt, "messages", "text")
            or {"messages": [{"role": "system", "content": prompt.system}, *_turns(prompt)]},
            messages=[],
            stream=True,
            stream_options={"include_usage": True},
            store=False if self.client.base_url.host.endswith(".openai.com") else None,
            response_format=schema and {"type": "json_schema", "json_schema": _strict(schema)},
            reasoning_effort=self.endpoint.effort,
            temperature=self.endpoint.temperature,
            **self.limits(self.endpoint, prompt.max_tokens),
        )
        return self.client.chat.completions.with_raw_response.create(**arguments)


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


def _strict(schema: Json) -> Json:
    return {"name": "reply", "schema": schema, "strict": True}


def _without_none(**options: Any) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def encodable(text: str) -> str:
    """The text with any lone surrogate replaced, since one can be neither stored nor sent."""
    return text.encode(errors="replace").decode()
