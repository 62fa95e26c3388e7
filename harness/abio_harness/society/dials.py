"""A study's dials: the world's, and those of planning and of the assays."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from abio_env.society.setting.dials import TREATMENTS, Dials
from abio_env.tasks.dials import DialError, validate

# The treatments in which each agent has a world to itself, and what of those worlds is scored.
CONTROLS = {"independent": "the best of them", "pooled": "all their artifacts together"}

_KNOCKOUT = r"artifact_\d{1,10}(\.program)?|program_[0-9a-f]{24}"


def _knockout(text: str) -> str:
    names = [name.strip() for name in text.lower().split("+")]
    named = all(re.fullmatch(_KNOCKOUT, name) for name in names)
    if not named and names not in (["artifacts"], ["programs"]):
        raise ValueError(
            "write artifacts, programs, or any of artifact_3, artifact_3.program and a program's"
            " id, joined by +"
        )
    return " + ".join(names)


_Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class StudyDials(Dials):
    treatment: Literal[*TREATMENTS, *CONTROLS] = Field(  # type: ignore[valid-type]
        "full", description="a set of switches, or a control made of solo worlds"
    )
    plan_every: int = Field(50, ge=1, le=10**7, description="ticks between a model's plans")
    plan_length: int = Field(12, ge=1, le=64, description="the most actions in a plan")
    replan_on_events: bool = Field(False, description="plan early after a surprise")
    call_budget: NonNegativeInt | None = Field(None, description="model calls for all agents")
    context_limit: int = Field(
        30_000, ge=1, le=10**7, description="the most characters in a prompt; never passed"
    )
    snapshot_every: PositiveInt = Field(100, description="ticks between a trace's snapshots")
    checkpoints: Annotated[tuple[PositiveInt, ...], _Listed] = Field(
        (), max_length=100, description="ticks at which the assays run, besides the last"
    )
    holdout_schedules: int = Field(3, ge=0, le=100, description="series of held-out disturbances")
    holdout_ticks: int = Field(144, ge=1, le=10**5, description="length of each series")
    knockout_ticks: int = Field(0, ge=0, le=10**5, description="length of each knockout; 0: none")
    knock_out: Annotated[tuple[Annotated[str, AfterValidator(_knockout)], ...], _Listed] = Field(
        ("artifacts",), min_length=1, max_length=100, description="what each knockout takes away"
    )
    remove: Annotated[tuple[NonNegativeInt, ...], _Listed] = Field(
        (), description="agents, counted from 0, who only wait in a second replay"
    )

    def worlds(self) -> list["StudyDials"]:
        """The worlds of one trial: the society, or a solo world for each agent with its share."""
        if self.treatment not in CONTROLS:
            return [self]

        def share(total: int | None, agent: int) -> int | None:
            return None if total is None else len(range(agent, total, self.population))

        return [
            self.model_copy(
                update={
                    "treatment": "full",
                    "population": 1,
                    "first_agent": self.first_agent + agent,
                    "attempt_budget": share(self.attempt_budget, agent),
                    "call_budget": share(self.call_budget, agent),
                }
            )
            for agent in range(self.population)
        ]

    def of_world(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Dials.model_fields}


def read_study_dials(values: dict[str, Any]) -> StudyDials:
    dials = validate(StudyDials, values)
    if max(dials.checkpoints, default=0) > dials.ticks:
        raise DialError("checkpoints", f"the episode has only {dials.ticks} ticks")
    if "knock_out" in values and not dials.knockout_ticks:
        raise DialError("knock_out", "set knockout_ticks too, to say how long each knockout lasts")
    if max(dials.remove, default=0) >= dials.population:
        raise DialError("remove", f"the agents are 0 to {dials.population - 1}")
    if dials.remove and dials.treatment in CONTROLS:
        raise DialError(
            "remove", f"the {dials.treatment} control has no society to remove them from"
        )
    return dials
