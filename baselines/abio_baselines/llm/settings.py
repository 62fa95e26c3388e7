"""How a language model plays."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from abio_env.leniency import AnyCase, Number

Count = Annotated[int, Field(gt=0, le=10**9), Number]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_tokens: Count = 2048
    attempts: Annotated[int, Field(ge=1, le=10), Number] = 3
    notes: bool = True
    memory: Annotated[Literal["full", "none"], AnyCase] | Count = "full"
    history_token_limit: Count | None = None
    compact_at: Count | None = None
    compact_budget: Count = 1024
    token_ceiling: Count | None = None
    constitution: Annotated[Literal["pinned", "evictable"], AnyCase] = "pinned"

    @field_validator("memory", mode="wrap")
    @classmethod
    def _is_a_kind_of_memory(cls, memory: object, read: ValidatorFunctionWrapHandler) -> object:
        try:
            return read(memory)
        except ValidationError:
            raise ValueError("write full, none, or the number of turns to remember") from None
