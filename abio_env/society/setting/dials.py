"""The society's dials, and the treatments that are presets of its switches."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from abio_env.society.setting.versions import VERSIONS
from abio_env.tasks.dials import validate

_NO_COMMUNICATION = ("communication",)
_NO_CULTURE = (*_NO_COMMUNICATION, "forking", "skills", "prose")
TREATMENTS = {  # the switches that each turns off
    "full": (),
    "no-communication": _NO_COMMUNICATION,
    "no-explicit-culture": _NO_CULTURE,
    "silent": (*_NO_CULTURE, "notes", "depot"),
}


class Dials(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = Field(0, ge=0, lt=len(VERSIONS), description="the N of abio/Society-vN")
    population: int = Field(16, ge=1, le=100_000, description="number of agents")
    ticks: int = Field(800, ge=1, le=10**7, description="length of an episode")
    scenario: str = Field("wetland", description="a bundled scenario, or a package's folder")
    width: int | None = Field(None, ge=8, le=512, description="in place of the scenario's")
    height: int | None = Field(None, ge=8, le=512, description="in place of the scenario's")
    treatment: Literal[*TREATMENTS] = Field(  # type: ignore[valid-type]
        "full", description="turns off a set of switches"
    )
    reward: Literal["team", "own", "shaped"] = Field(
        "team", description="whose artifacts an agent is paid for; shaped adds bonuses to team"
    )
    attempt_budget: int | None = Field(
        None, ge=0, lt=2**31, description="actions other than Wait that all agents may attempt"
    )
    first_agent: int = Field(0, ge=0, le=100_000, description="number of the first agent")
    energy: bool = Field(False, description="actions cost energy, and an agent with none dies")
    respawn: bool = Field(True, description="the dead return")
    communication: bool = Field(True, description="messages, teaching, gifts, archive and tasks")
    forking: bool = Field(True, description="programs may name a parent")
    skills: bool = Field(True, description="agents keep a library of programs")
    prose: bool = Field(True, description="an artifact's description can be read by others")
    notes: bool = Field(True, description="notes may be left on cells")
    depot: bool = Field(True, description="workspaces share a store of feedstock")
    addressing: bool = Field(True, description="a message may name its listener")
    requests: bool = Field(True, description="actions may reply to or fulfil a message")
    feedback: bool = Field(True, description="agents learn what became of their actions")
    maps: bool = Field(True, description="agents remember where they saw things")
    social: bool = Field(True, description="agents see each other")
    retrieval: Literal["relevance", "recency"] = Field(
        "relevance", description="how memories are ranked"
    )

    @field_validator("scenario", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        # Absolute, or Path("./wetland") would turn into the bundled scenario's name.
        return str(value.expanduser().absolute()) if isinstance(value, Path) else value

    def allows(self, switch: str | None) -> bool:
        """Whether a switch is on. Nothing turns back on what the treatment turns off."""
        if switch is None:
            return True
        return bool(getattr(self, switch)) and switch not in TREATMENTS[self.treatment]


def read_dials(values: dict[str, Any]) -> Dials:
    return validate(Dials, values)
