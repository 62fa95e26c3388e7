"""How a language model plays."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Count = Annotated[int, Field(gt=0, le=10**9, strict=True)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_tokens: Count = 2048
    attempts: int = Field(3, ge=1, le=10, strict=True)
    notes: bool = True
    memory: Literal["full", "none"] | Count = "full"
    history_token_limit: Count | None = None
    compact_at: Count | None = None
    compact_budget: Count = 1024
    token_ceiling: Count | None = None
    constitution: Literal["pinned", "evictable"] = "pinned"

    @field_validator("memory", mode="before")
    @classmethod
    def _is_a_kind_of_memory(cls, memory: object) -> object:
        if memory not in ("full", "none") and not (type(memory) is int and memory > 0):
            raise ValueError("write full, none, or the number of turns to remember")
        return memory
