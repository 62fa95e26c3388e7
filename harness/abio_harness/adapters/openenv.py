"""A task as an OpenEnv environment, for trainers that reach their worlds over a socket."""

import uuid
from functools import partial
from typing import Any

import gymnasium as gym
from fastapi import FastAPI
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import ConfigDict, Field

from abio_env.tasks.registry import get_task
from abio_harness.common.version import VERSION
from abio_wrappers import LabTools
from abio_wrappers.tool_calls import THEORY_TOOLS, TOOL_NAMES, action_schema, tool_schemas

__all__ = ["LabAction", "LabEnvironment", "LabObservation", "make_app"]


def _advertised(modes: bool = False, fits: bool = False) -> dict[str, Any]:
    schema, tools = action_schema(modes), {tool.name: tool for tool in tool_schemas(modes, fits)}
    schema["properties"]["verb"]["enum"] = list(tools)
    schema["properties"]["actions"] = {
        "type": "array",
        "description": f"For run. {tools['run'].description}",
    }
    if fits:
        about = " ".join(f"For {name}. {tools[name].description}" for name in THEORY_TOOLS)
        theory = tools["fit"].parameters["properties"]["theory"]
        schema["properties"]["theory"] = theory | {"description": about}
    return schema


class LabAction(Action):  # type: ignore[misc]
    """One action as the brief shows it, or the verb `run` with a list of them."""

    # Any object is let through. A model's mistake is a rejected action, not a failed rollout.
    model_config = ConfigDict(extra="allow", json_schema_extra=_advertised())

    verb: Any = None

    def as_actions(self) -> Any:
        fields = self.model_dump(exclude={"metadata"}, exclude_unset=True)
        if self.verb == "run" and fields.keys() <= {"verb", "actions"}:
            return fields.get("actions")
        # verifiers puts a reply that is no JSON object, prose and all, in the one required field.
        if fields.keys() == {"verb"} and self.verb not in TOOL_NAMES:
            return self.verb if isinstance(self.verb, list) else [self.verb]
        return [fields]


class LabObservation(Observation):  # type: ignore[misc]
    text: str = Field(description="The brief at first, then what each step brings.")


class LabEnvironment(Environment):  # type: ignore[misc]
    """One task. Resets with the same seed, and on `theorize` the same level, share a world."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, task: str, fits: int = 0, **dials: Any) -> None:
        super().__init__()
        self._task = get_task(task)
        self._tools = LabTools(gym.make(gym.spec(self._task.env_id("text")), **dials), fits)
        self._state = State()

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        level: int | None = None,
        **others: Any,
    ) -> LabObservation:
        # OpenEnv silently drops any keyword that this signature does not take.
        if others:
            raise ValueError(
                f"reset takes seed, episode_id and level, not {', '.join(others):.200}."
                " Dials are set when the server starts, with --dial NAME=VALUE"
            )
        text = self._tools.reset(seed, level)  # A refused level leaves the episode as it was.
        self._state = State(episode_id=episode_id or uuid.uuid4().hex)
        return LabObservation(text=text)

    def step(self, action: LabAction, timeout_s: float | None = None) -> LabObservation:
        paid = self._tools.reward
        if self._tools.fits and action.verb in THEORY_TOOLS and hasattr(action, "theory"):
            text = getattr(self._tools, action.verb)(action.theory)
        else:
            text = self._tools.run(action.as_actions())
        self._state.step_count += 1
        return LabObservation(text=text, done=self._tools.ended, reward=self._tools.reward - paid)

    @property
    def state(self) -> State:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        name = self._task.env_id("text")
        return EnvironmentMetadata(name=name, description=self._task.summary, version=VERSION)

    def close(self) -> None:
        self._tools.env.close()


def make_app(task: str, max_open: int = 128, fits: int = 0, **dials: Any) -> FastAPI:
    """The ASGI application that serves `task` over OpenEnv. Other keywords are its dials.

    Each connection has an environment of its own, up to `max_open` at once. `fits` is as in
    LabTools.
    """
    make = partial(LabEnvironment, task, fits, **dials)
    schema = _advertised(bool(get_task(task).configure(**dials).plan.modes), bool(fits))
    advertised = type("LabAction", (LabAction,), {"model_config": {"json_schema_extra": schema}})
    rehearsal = make()  # so that no client waits for the compiler
    rehearsal.reset()
    rehearsal.step(LabAction(verb="wait"))
    application: FastAPI = create_fastapi_app(
        make, advertised, LabObservation, max_concurrent_envs=max_open
    )
    return application
