"""From a spec's entry to the policy that acts for all of a society's agents."""

from functools import partial
from typing import Any, cast

from abio_baselines import AgentContext
from abio_baselines.society import POLICIES, Policy, make_policy
from abio_baselines.society.text_adapter import TextAdapter
from abio_env.society import World
from abio_env.society.envs import view_spaces
from abio_harness.config.spec import GatewaySpec
from abio_harness.trials.agents import find_factory
from abio_harness.trials.grid import Trial


def build_policy(trial: Trial, world: World) -> Policy:
    builtins = {name: partial(_built_in, name, world) for name in POLICIES}
    view = "text" if trial.agent.factory and trial.agent.view == "text" else "flat"
    context = AgentContext(trial.task, view, *view_spaces(view), trial.agent_seed)
    policy: Any = find_factory(trial, builtins)(context)
    return TextAdapter(world, policy) if view == "text" else cast(Policy, policy)


def check_policy(trial: Trial, world: World) -> None:
    """Raise ValueError if the entry is no policy. A user's factory is found, and not called."""
    if trial.agent.checkpoint or trial.spec.probes:
        raise ValueError("a society takes neither a checkpoint nor probes")
    if isinstance(trial.agent, GatewaySpec):
        raise ValueError("the gateway is for the lab: a society takes a model or a factory alone")
    if not trial.agent.factory:
        build_policy(trial, world)
    elif trial.agent.view not in (None, "flat", "text"):
        raise ValueError("a society's policy plays in the flat view or the text view")
    else:
        find_factory(trial, {})


def _built_in(name: str, world: World, context: AgentContext) -> Any:
    return make_policy(name, world, context.seed)
