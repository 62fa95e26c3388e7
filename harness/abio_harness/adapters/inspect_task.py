"""Any task, suite or spec as the Inspect AI task `abio_env/lab`."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import inspect_ai
from inspect_ai.agent import Agent, AgentState, react
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver, use_tools
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams, bash, python
from inspect_ai.util import store

from abio_harness.adapters.inspect_log import RECORD_KEY, RUN_KEY, LoggedRun
from abio_harness.common.names import proper_name
from abio_harness.common.values import describe
from abio_harness.lab_trial.trial import configure
from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.tool_trial.episode import ToolEpisode, schemas_for
from abio_harness.trials.grid import Grid
from abio_wrappers.lab_tools import FITS
from abio_wrappers.tool_calls import INSTRUCTIONS, ToolCallError, ToolSchema, tool_schemas

__all__ = ["episode_ended", "lab", "lab_tools"]

Function = TypeVar("Function", bound=Callable[..., Any])

SANDBOX_TOOLS: dict[str, Callable[..., Tool]] = {"python": python, "bash": bash}
SANDBOX_SECONDS = 120  # for one call
MAX_IDLE_REPLIES = 3  # in a row with no tool call, after which the default agent stops
# Calls that take no turn could otherwise run up a bill for ever. Inspect's option overrides this.
MESSAGES_A_TURN, SPARE_MESSAGES = 10, 100

# A sample's store holds JSON only, so it keeps a key into this table of live episodes.
_EPISODES: dict[str, ToolEpisode] = {}
_EPISODE_KEY = "abio:episode"
_NULL = {"type": "null"}


def _in_distribution(function: Function) -> Function:
    """Register under `abio_env/`, however the package was installed.

    Inspect takes the prefix from the function's package. In an editable install it finds none
    unless that package is named after the distribution.
    """
    function.__module__ = "abio_env"
    return function


@inspect_ai.task
@_in_distribution
def lab(
    task: str = "mini-v1",
    trials: int | None = None,
    seed: int | str | None = None,
    tools: str | Sequence[str] = (),
    **dials: Any,
) -> inspect_ai.Task:
    """The Inspect task `abio_env/lab`, in which a model plays the lab through tool calls.

    `task` is a task, a suite, a bundled spec or a spec's file. `trials` (worlds for each task and
    condition) and `seed` replace the spec's. `tools` may add "python" and "bash", which run in
    Inspect's sandbox, and "fit", for `check` and `fit` on `theorize`. Any other keyword is a dial.
    """
    given = [tools] if isinstance(tools, str) else tools
    names = [proper_name(name, [*SANDBOX_TOOLS, "fit"], "tool") for name in given]
    fits = FITS if "fit" in names else 0
    plan = make_tool_plan(task, "inspect", "inspect", dials, fits=fits, trials=trials, seed=seed)
    grid = plan.grid
    chosen = [SANDBOX_TOOLS[name](timeout=SANDBOX_SECONDS) for name in names if name != "fit"]
    offered = [*map(_as_tool, schemas_for(grid)), *chosen]
    turns = max(configure(t.task, t.local_dials)["max_turns"] for t in grid.first_trials())
    return inspect_ai.Task(
        dataset=[_sample(grid, position) for position in grid.playing_order()],
        setup=[
            begin_episode(lambda position: ToolEpisode(grid.trial(position))),
            use_tools(offered),
        ],
        solver=_default_agent(offered),
        cleanup=_forget_episode,
        scorer=episode_score(),
        sandbox="docker" if chosen else None,
        message_limit=SPARE_MESSAGES + MESSAGES_A_TURN * turns,
        display_name=plan.manifest.spec.name,
        metadata={RUN_KEY: LoggedRun.of(plan).model_dump_json()},
    )


def lab_tools(fit: bool = False) -> list[Tool]:
    """The lab's tools for an agent of your own. They act on the episode of the current sample.

    `fit` adds `check` and `fit`, which the task's own `tools` must also name.
    """
    return [_as_tool(schema) for schema in tool_schemas(modes=True, fits=fit)]


def episode_ended() -> bool:
    """Whether the current sample's episode is over."""
    return _episode().ended


@solver
@_in_distribution
def begin_episode(begin: Callable[[int], ToolEpisode]) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        key = uuid.uuid4().hex
        _EPISODES[key] = begin(state.metadata["position"])
        store().set(_EPISODE_KEY, key)
        _keep_record()
        return state

    return solve


@scorer(metrics=[mean(), stderr(), grouped(mean(), "task", all=False)])
@_in_distribution
def episode_score() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        record = state.store.get(RECORD_KEY)
        return Score(value=record["score"], explanation=record["terminal_reason"])

    return score


def _sample(grid: Grid, position: int) -> Sample:
    trial = grid.trial(position)
    label = [trial.task, describe(trial.condition), str(trial.index)]
    return Sample(
        input=f"{INSTRUCTIONS}\n\n{ToolEpisode(trial).opening}",
        id=position + 1,
        description=" ".join(filter(None, label)),
        metadata={"task": trial.task, "condition": trial.condition, "position": position},
    )


def _as_tool(schema: ToolSchema) -> Tool:
    # Inspect hands over the arguments unconverted only to a parameter of exactly this name.
    async def execute(**kwargs: Any) -> str:
        try:
            reply = _episode().call(schema.name, kwargs)
        except ToolCallError as error:
            raise ToolError(str(error)) from None
        _keep_record()
        return reply

    parameters = ToolParams.model_validate(_nullable(schema.parameters))
    # A `max_output` of 0 keeps Inspect from cutting the middle out of a long run's readings.
    return ToolDef(execute, schema.name, schema.description, parameters, max_output=0).as_tool()


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema, taking null for each optional field as the lab does. Inspect enforces it."""
    if "items" in schema:
        return schema | {"items": _nullable(schema["items"])}
    fields = {name: _nullable(field) for name, field in schema.get("properties", {}).items()}
    for name in fields.keys() - set(schema.get("required", ())):
        about = {key: fields[name].pop(key) for key in ("description",) if key in fields[name]}
        kinds = [kind for kind in fields[name].get("anyOf", [fields[name]]) if kind != _NULL]
        fields[name] = {"anyOf": [*kinds, _NULL], **about}
    return schema | ({"properties": fields} if fields else {})


def _default_agent(tools: list[Tool]) -> Agent:
    async def goes_on(state: AgentState) -> bool:
        replies = [m for m in state.messages if isinstance(m, ChatMessageAssistant)]
        latest = replies[-MAX_IDLE_REPLIES:]
        idle = len(latest) == MAX_IDLE_REPLIES and not any(reply.tool_calls for reply in latest)
        return not (idle or episode_ended())

    return react(prompt=None, tools=tools, submit=False, on_continue=goes_on)


def _episode() -> ToolEpisode:
    if (key := store().get(_EPISODE_KEY)) not in _EPISODES:
        raise RuntimeError("the lab's tools work only inside a sample of the task abio_env/lab")
    return _EPISODES[key]


def _keep_record() -> None:
    """A limit or an error can end a sample at any moment, so its record is always up to date."""
    store().set(RECORD_KEY, _episode().record().model_dump(mode="json"))


async def _forget_episode(state: TaskState) -> None:
    _EPISODES.pop(state.store.get(_EPISODE_KEY), None)
