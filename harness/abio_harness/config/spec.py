"""What a spec may say. Validation imports no code that it names, so a stranger's is safe."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializeAsAny,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from abio_baselines.learning.checkpoints import GENERALIST
from abio_baselines.llm.settings import Count, Settings, Words
from abio_env.chemistry.rng import SEEDS
from abio_env.leniency import AnyCase, Number
from abio_env.names import letters
from abio_env.tasks.registry import unversioned
from abio_harness.config.endpoint import Endpoint
from abio_harness.config.programs import with_bundled_program
from abio_wrappers.team.moves import TeamDials

MAX_AGENTS = 64
MAX_PROBES = 20
MAX_CELLS = 10_000  # tasks x conditions x agents
MAX_TRIALS = 5_000_000
PRIVATE_FROM = 2**64  # a smaller seed can be found by search, so it is no secret
LAWS = "laws"  # the dial that names a file of private formulas

_MEMBERS = ("builtin", "factory", "model")
_OWN_VIEWS = {"builtin": "typed", "factory": "typed", "checkpoint": "flat"}  # the rest read text

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _distinct(values: list[T]) -> list[T]:
    seen = set()
    for value in values:
        if repr(value) in seen:
            raise ValueError(f"{getattr(value, 'name', value)!s:.60} is listed twice")
        seen.add(repr(value))
    return values


Several = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_distinct)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
# Written as text, since most JSON readers round integers this large.
Seed = Annotated[int, Field(ge=0, lt=SEEDS), Number, PlainSerializer(str, when_used="json")]


class Part(BaseModel):
    """A part of a spec: unknown keys are errors, and a key left blank takes its default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class TeamSpec(Part, TeamDials):
    """The last members are the `partners`. Each of the others is the agent whose team it is."""

    partners: Annotated[list["AnyAgent"], BeforeValidator(_as_list)] = []

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if len(self.partners) >= self.size:
            raise ValueError(f"a team of {self.size} has room for {self.size - 1} partners")
        if any(partner.team for partner in self.partners):
            raise ValueError("a partner has no team of its own")
        return self


class AgentSpec(Part):
    """One agent. Unless another source is given, it is the built-in `builtin` or `name`."""

    name: Name
    builtin: Name | None = None
    factory: Name | None = None
    checkpoint: str | None = None
    # Set by `abio serve` and `abio import`, for an agent that `abio run` has no way to play.
    played_through: Literal["mcp", "inspect", "harbor"] | None = None
    view: Annotated[Literal["typed", "flat", "graph", "text"], AnyCase] | None = None
    kwargs: dict[str, Any] = {}
    team: TeamSpec | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self._sources) > 1:
            raise ValueError(f"give {' or '.join(self._sources)}, not both")
        # Whether a checkpoint plays the graph view is checked against its file.
        also = ["graph"] * (self.source in ("builtin", "checkpoint"))
        views = dict.fromkeys([self._own_view, *also])
        if self.view not in (None, *views) and not self.factory:
            raise ValueError(f"this agent plays in the {' or '.join(views)} view only")
        return self

    @property
    def _sources(self) -> list[str]:
        keys = ["builtin", "factory", "command", "checkpoint", "played_through"]
        keys += ["model"] * isinstance(self, ModelSpec)
        return [key for key in keys if getattr(self, key, None)]

    @property
    def source(self) -> str:
        """Which kind of agent this is."""
        return next(iter(self._sources), "builtin")

    @property
    def _own_view(self) -> str:
        if self.source == "builtin" and letters(self.builtin or self.name) == GENERALIST:
            return "graph"
        return _OWN_VIEWS.get(self.source, "text")

    @property
    def plays_in(self) -> str:
        """The view that this agent gets."""
        return self.view or self._own_view

    @property
    def is_held_to_graph(self) -> bool:
        """Whether this is a built-in agent whose typed actions are fitted to the Graph view's."""
        return self.source == "builtin" and self.plays_in != self._own_view

    @property
    def members(self) -> "list[AgentSpec]":
        """Its team in order, or itself alone."""
        size, partners = (self.team.size, self.team.partners) if self.team else (1, [])
        return [self] * (size - len(partners)) + partners


class MeteredSpec(AgentSpec, Endpoint):
    """An agent whose requests to its model pass the run's gate, and are on its ledger."""

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(**{key: getattr(self, key) for key in Endpoint.model_fields})


class ModelSpec(MeteredSpec, Settings):
    """A language model as an agent. Its name defaults to the model's."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_model(cls, data: Any) -> Any:
        return data | {"name": data.get("name") or data.get("model")}


class GatewaySpec(MeteredSpec):
    """A factory or a command that writes its own requests, and sends them to the gateway."""

    max_tokens: Count = 16_384  # the most in one reply

    @model_validator(mode="after")
    def _sets_no_request_options(self) -> Self:
        if self.effort or self.temperature is not None or not self.structured:
            raise ValueError("it writes its own requests: set effort, temperature and format there")
        return self


class SandboxLimits(Part):
    """Where a command runs, and what all of its processes may use together."""

    launcher: Annotated[tuple[str, ...], Words] = ()  # in place of bubblewrap
    memory_mb: Annotated[int, Field(ge=64, le=10**6), Number] = 4096
    disk_mb: Annotated[int, Field(ge=1, le=10**6), Number] = 1024
    processes: Annotated[int, Field(ge=8, le=10**5), Number] = 512  # threads included
    output_bytes: Annotated[int, Field(ge=200, le=10**7), Number] = 50_000  # kept on the record


class CommandSpec(AgentSpec):
    """A program that `sh` starts once for each trial, in a sandbox."""

    command: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=20_000)]
    files: Several[str] = []  # copied into its working folder
    mounts: Several[str] = []  # read-only
    programs: dict[Name, str] = {}  # found on PATH and mounted; each with its install step
    tools: Annotated[tuple[Annotated[Literal["fit"], AnyCase], ...], Words] = ()
    sandbox: SandboxLimits = SandboxLimits()

    @model_validator(mode="after")
    def _has_no_unused_key(self) -> Self:
        if self.kwargs:
            raise ValueError("a command takes no kwargs: put its options in the command")
        if self.mounts and self.sandbox.launcher:
            raise ValueError("a launcher makes its own mounts: add them to its options")
        return self


class GatewayCommandSpec(CommandSpec, GatewaySpec):
    """A command with a model."""


def _of_its_kind(entry: Any) -> Any:
    """An agent's entry, validated as the kind that its keys ask for."""
    if isinstance(entry, str):
        entry = {"model" if "/" in entry else "name": entry}
    if not isinstance(entry, dict):
        return entry
    entry = with_bundled_program(entry)
    has_model = entry.get("model") is not None
    if entry.keys() & {"command", "files", "mounts", "programs"}:
        return (GatewayCommandSpec if has_model else CommandSpec).model_validate(entry)
    if entry.get("factory") and has_model:
        return GatewaySpec.model_validate(entry)
    is_model = entry.keys() & ModelSpec.model_fields.keys() - AgentSpec.model_fields.keys()
    return ModelSpec.model_validate(entry) if is_model else entry


AnyAgent = Annotated[
    SerializeAsAny[AgentSpec],
    BeforeValidator(
        _of_its_kind, json_schema_input_type=AgentSpec | ModelSpec | GatewayCommandSpec
    ),
]


def _check_team(agent: AgentSpec) -> None:
    """An entry decides how its trials are run and paid for, so no partner may need more."""
    for member in agent.members:
        plays = member.source in _MEMBERS and member.plays_in in ("typed", "text")
        if not plays or isinstance(member, GatewaySpec):
            raise ValueError(
                f"{member.name} cannot be in a team: a member is a built-in agent, a model, or a"
                " factory with no model, in the typed or text view"
            )
        if _MEMBERS.index(member.source) > _MEMBERS.index(agent.source):
            raise ValueError(
                f"a {member.source} leads its team: give the team to {member.name}, and make"
                f" {agent.name} a partner"
            )


class ProbeSpec(Part):
    """A side question. `{role}` in it stands for the world's name for that role."""

    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    timing: Annotated[Literal["every_turn", "after_action", "at_commit"], AnyCase] = "at_commit"
    # What a right answer says, or that for each level of an axis. No agent sees it.
    expect: str | dict[str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_question(cls, data: Any) -> Any:
        return {"question": data} if isinstance(data, str) else data


class ContrastSpec(Part):
    """The one comparison that the experiment is designed to answer: first level minus second."""

    axis: Name = "agent"
    between: Annotated[Several[Any], Field(min_length=2, max_length=2)]
    where: dict[str, Any] = {}  # holds `task`, `agent` or other axes at one level
    metric: Name = "score"
    effect_size: Annotated[float, Field(ge=0.01, le=10), Number] = 0.5
    alpha: Annotated[float, Field(ge=1e-6, lt=1)] = 0.05
    power: Annotated[float, Field(gt=0, le=0.9999)] = 0.8

    @property
    def named_levels(self) -> list[tuple[str, Any]]:
        return [*((self.axis, level) for level in self.between), *self.where.items()]


class Spec(Part):
    """A sweep: every task, under every condition, by every agent, on `trials` worlds."""

    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name
    description: str = ""
    task: Annotated[Several[Name], Field(min_length=1)]
    team: TeamSpec | None = None  # for each agent that has none of its own
    agents: Annotated[Several[AnyAgent], Field(min_length=1, max_length=MAX_AGENTS)]
    dials: dict[str, Any] = {}
    axes: dict[str, Annotated[Several[Any], Field(min_length=1)]] = {}
    unmatched: Several[Name] = []
    trials: Annotated[int, Field(ge=1), Number]
    repeats: Annotated[int, Field(ge=1, le=1000), Number] = 1  # plays of each world
    seed: Seed = 0
    on_error: Annotated[Literal["record", "raise"], AnyCase] = "record"
    trial_timeout: Annotated[float, Field(gt=0), Number] | None = None  # in seconds
    trial_cpu_seconds: Annotated[float, Field(gt=0), Number] | None = None
    trial_cost_usd: Annotated[float, Field(gt=0), Number] | None = None
    readout: Several[Name] = []
    probes: Annotated[Several[ProbeSpec], Field(max_length=MAX_PROBES)] = []
    contrast: ContrastSpec | None = None
    cost_ceiling_usd: Annotated[float, Field(gt=0), Number] | None = None

    @field_validator("agents")
    @classmethod
    def _in_their_teams(cls, agents: list[AgentSpec], info: ValidationInfo) -> list[AgentSpec]:
        if team := info.data.get("team"):
            agents = [agent.model_copy(update={"team": agent.team or team}) for agent in agents]
        for agent in (agent for agent in agents if agent.team):
            _check_team(agent)
            if "society" in map(unversioned, info.data.get("task", [])):
                raise ValueError("a team plays the lab's tasks, and society is not one")
        return agents

    @property
    def entrants(self) -> list[AgentSpec]:
        """The agents, and then their partners, each named after its team."""
        return self.agents + [
            partner.model_copy(update={"name": f"{agent.name}, partner {number}"})
            for agent in self.agents
            for number, partner in enumerate(agent.team.partners if agent.team else [], 1)
        ]

    @property
    def cells(self) -> int:
        return len(self.task) * len(self.agents) * math.prod(map(len, self.axes.values()))

    @property
    def per_cell(self) -> int:
        return self.trials * self.repeats

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.cells > MAX_CELLS:
            raise ValueError(f"axes: the grid is over the limit of {MAX_CELLS:,} cells")
        if self.cells * self.per_cell > MAX_TRIALS:
            raise ValueError(f"trials: the grid is over the limit of {MAX_TRIALS:,} trials")
        return self

    @property
    def has_private_seed(self) -> bool:
        return self.seed >= PRIVATE_FROM

    @property
    def is_private(self) -> bool:
        """Whether its worlds are a secret, by its seed or by a file of private rate laws."""
        return self.has_private_seed or any(dial == LAWS and x for dial, x in self.settings())

    @property
    def models(self) -> list[ModelSpec]:
        return [agent for agent in self.agents if isinstance(agent, ModelSpec)]

    @property
    def paid(self) -> list[MeteredSpec]:
        """The models, and the factories and commands that have one."""
        return [agent for agent in self.entrants if isinstance(agent, MeteredSpec)]

    @property
    def commands(self) -> list[CommandSpec]:
        return [agent for agent in self.agents if isinstance(agent, CommandSpec)]

    @property
    def all_axes(self) -> dict[str, list[Any]]:
        """In the grid's order, with `task` and `agent` counted as axes."""
        named = {"task": self.task, "agent": [agent.name for agent in self.agents]}
        return {"task": self.task} | self.axes | named

    def levels(self, axis: str) -> list[Any]:
        return self.all_axes.get(axis, [])

    def with_tasks(self, rename: Callable[[str], str]) -> Self:
        """The same spec, with each task renamed wherever it stands."""
        update: dict[str, Any] = {"task": list(map(rename, self.task))}
        if self.contrast:
            contrast = self.contrast.model_copy(deep=True)
            if contrast.axis == "task":
                contrast.between[:] = [rename(str(task)) for task in contrast.between]
            if "task" in contrast.where:
                contrast.where["task"] = rename(str(contrast.where["task"]))
            update["contrast"] = contrast
        return self.model_copy(update=update)

    def settings(self) -> list[tuple[str, Any]]:
        """Every value that any dial takes."""
        varied = [(dial, level) for dial, levels in self.axes.items() for level in levels]
        return [*self.dials.items(), *varied]
