"""How a language model plays."""

import shlex
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from abio_env.leniency import AnyCase, Number

Count = Annotated[int, Field(gt=0, le=10**9), Number]

ROOM_FACTOR = 4  # max_tokens_limit over max_tokens, by default


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


Words = BeforeValidator(_words)


class SandboxSettings(BaseModel):
    """Where a model's Python runs, and its limits."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    launcher: Annotated[tuple[str, ...], Words] = ()
    """A command that starts Python in a sandbox. Without one, bubblewrap does."""
    calls: Annotated[int, Field(ge=1, le=1000), Number] = 20  # an episode
    seconds: Annotated[float, Field(gt=0, le=3600), Number] = 60  # of processor time, a call
    memory_mb: Annotated[int, Field(ge=512, le=10**6), Number] = 2048
    output_bytes: Annotated[int, Field(ge=200, le=100_000), Number] = 4000  # a call


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_tokens: Count = 8192
    max_tokens_limit: Count | None = None
    system: Annotated[str, Field(max_length=100_000)] = ""
    attempts: Annotated[int, Field(ge=1, le=10), Number] = 3
    notes: bool = True
    memory: Annotated[Literal["full", "none"], AnyCase] | Count = "full"
    history_token_limit: Count | None = None
    compact_at: Count | None = None
    compact_budget: Count = 1024
    token_ceiling: Count | None = None
    constitution: Annotated[Literal["pinned", "evictable"], AnyCase] = "pinned"
    tools: Annotated[tuple[Annotated[Literal["python", "fit"], AnyCase], ...], Words] = ()
    sandbox: SandboxSettings = SandboxSettings()

    @property
    def most_tokens(self) -> int:
        """How far `max_tokens` may grow after replies that are cut off."""
        return self.max_tokens_limit or ROOM_FACTOR * self.max_tokens

    @field_validator("tools")
    @classmethod
    def _in_one_order(cls, tools: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(tools), reverse=True))

    @field_validator("max_tokens_limit")
    @classmethod
    def _is_no_less_than_max_tokens(cls, limit: int | None, info: ValidationInfo) -> int | None:
        if limit is not None and limit < (least := info.data.get("max_tokens", 0)):
            raise ValueError(f"it cannot be under max_tokens, which is {least}")
        return limit

    @field_validator("sandbox")
    @classmethod
    def _has_a_use(cls, sandbox: SandboxSettings, info: ValidationInfo) -> SandboxSettings:
        if sandbox != SandboxSettings() and "python" not in info.data.get("tools", ["python"]):
            raise ValueError("it has no use without tools: [python]")
        return sandbox

    @field_validator("memory", mode="wrap")
    @classmethod
    def _is_a_kind_of_memory(cls, memory: object, read: ValidatorFunctionWrapHandler) -> object:
        try:
            return read(memory)
        except ValidationError:
            raise ValueError("write full, none, or the number of turns to remember") from None
