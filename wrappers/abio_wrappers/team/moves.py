"""A team's dials, and what a move adds to an action: a pass, and a message."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from abio_env.lab.actions.verbs import parse_text
from abio_env.leniency import Number

PASS = {"verb": "pass"}


class TeamDials(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    size: Annotated[int, Field(ge=2, le=8), Number] = 3
    messages: bool = True
    message_limit: Annotated[int, Field(ge=1, le=20_000), Number] = 2000  # characters
    message_cost: Annotated[float, Field(ge=0, le=1), Number] = 0.0  # off the score
    overlap: Annotated[int, Field(ge=0), Number] = 0  # further holders of each probe and lever
    miscalibration: Annotated[float, Field(gt=-1, le=100), Number] = 0.0  # a relative error

    @field_validator("overlap")
    @classmethod
    def _is_within_the_team(cls, overlap: int, info: ValidationInfo) -> int:
        if overlap >= info.data.get("size", overlap + 1):
            raise ValueError("it must be less than the size")
        return overlap

    @property
    def names(self) -> list[str]:
        return [f"member_{number}" for number in range(self.size)]


def split_move(move: Any) -> tuple[Any, str]:
    """A move's action, which may be PASS itself, and its message as one line."""
    move = (parse_text(move) or move) if isinstance(move, str) else move
    if not isinstance(move, Mapping):
        return move, ""
    say, verb = move.get("say"), move.get("verb")
    # On one line, a message cannot pose as the lab's own readings.
    say = " ".join(say.encode(errors="replace").decode().split()) if isinstance(say, str) else ""
    if str(verb).strip().lower() == "pass" or str(move.get("pass")) in ("1", "True"):
        return PASS, say
    return {name: value for name, value in move.items() if name not in ("say", "pass")}, say
