"""A model as a spec names it: who serves it, where, and at what price."""

import os
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationInfo, field_validator

from abio_env.leniency import AnyCase, Number

KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openai-chat": "OPENAI_API_KEY",
}
# The SDKs insist on a key, and go looking for credentials on disk if they get none.
NO_KEY = "no-key-needed"
# Fields of a request on which the audit of its prompt, or the bound on its cost, depends.
_GUARDED = {
    *("model", "models", "messages", "input", "instructions", "system", "prompt"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict", "n", "best_of"),
    *("stream", "background", "conversation", "previous_response_id"),
    *("tools", "plugins", "web_search_options"),
}
_DEARER = {"service_tier", "speed", "cache_control", "prompt_cache_options"}  # may only be removed

Rate = Annotated[float, Field(ge=0, allow_inf_nan=False), Number]


class Price(BaseModel):
    """Dollars per million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class Endpoint(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    price: Price | None = None
    effort: Annotated[str, AnyCase] | None = None
    temperature: Annotated[float, Field(ge=0, le=2), Number] | None = None
    structured: bool = True
    extra_body: dict[str, JsonValue] = {}
    timeout: Annotated[float, Field(gt=0, le=86_400), Number] = 600
    retry_deadline: Annotated[float, Field(ge=0, le=86_400), Number] = 600

    def __hash__(self) -> int:
        return hash((self.model, self.base_url))  # Pydantic's own fails on `extra_body`.

    @field_validator("extra_body")
    @classmethod
    def _leaves_prompt_and_price_alone(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, value in body.items():
            if name in _GUARDED or (name in _DEARER and value is not None):
                raise ValueError(f"it cannot set {name}, on which the audit or the ceiling depends")
        return body

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        provider, _, name = model.partition("/")
        if provider not in KEY_VARIABLES or not name.strip():
            raise ValueError(f"write PROVIDER/MODEL, with one of {', '.join(KEY_VARIABLES)}")
        return model

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("write an address such as http://127.0.0.1:8080/v1")
            if "@" in parts.netloc or parts.query:
                raise ValueError("it is saved with the run, so it cannot hold a login or a query")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, variable: str | None) -> str | None:
        if variable is not None and not (variable.isidentifier() and variable.isupper()):
            raise ValueError("give the name of an environment variable, in capitals, not the key")
        return variable

    @field_validator("temperature")
    @classmethod
    def _is_supported(cls, temperature: float | None, info: ValidationInfo) -> float | None:
        if temperature is not None and info.data.get("model", "").startswith("anthropic/"):
            raise ValueError("Anthropic's API takes no temperature")
        return temperature

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def model_name(self) -> str:
        return self.model.partition("/")[2]

    @property
    def key_variable(self) -> str:
        return self.api_key_env or KEY_VARIABLES[self.provider]

    def api_key(self) -> str:
        """The key from the environment. A server of one's own may need none."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and (self.base_url is None or self.api_key_env):
            raise ValueError(f"{self.model} needs a key: set {self.key_variable}")
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"{self.key_variable} holds characters that no key has")
        return key or NO_KEY
