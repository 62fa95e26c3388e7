"""The society under PettingZoo's two interfaces."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from abio_env.arrays import Records
from abio_env.reset_options import refuse_unknown_options
from abio_env.society.actions.choices import CHOICES
from abio_env.society.actions.commands import MAX_ACTION_CHARACTERS
from abio_env.society.setting.dials import read_dials
from abio_env.society.setting.names import agent_names
from abio_env.society.setting.scenario import load_scenario
from abio_env.society.setting.versions import VERSIONS
from abio_env.society.state.layout import FEEDSTOCKS, KINDS, LOST
from abio_env.society.views.numeric import WIDTH
from abio_env.society.views.text_view import TextView
from abio_env.society.world import World

ByAgent = dict[str, Any]
_PRINTABLE = "\n" + "".join(map(chr, range(32, 127)))
_MAX_OBSERVATION_CHARACTERS = 1_000_000
# Of a cell: walkable, workspace, agents, artifact health, fields and stock, feedstock, services.
_STATE_CHANNELS = 4 + LOST + FEEDSTOCKS + KINDS


class SocietyEnv(ParallelEnv):  # type: ignore[misc]
    """`view` is "numeric" or "text". Either takes numeric choices and JSON actions alike.

    `world` is the `World` under way, which is not for agents. `max_cycles` is PettingZoo's name
    for the dial `ticks`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": VERSIONS[0].env_id,
        "render_modes": ["rgb_array"],
        "render_fps": 20,
        "is_parallelizable": True,
    }

    def __init__(
        self,
        view: str = "numeric",
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **dials: Any,
    ) -> None:
        if view not in ("numeric", "text"):
            raise ValueError(f"view is 'numeric' or 'text', not {view!r}")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode is None or 'rgb_array', not {render_mode!r}")
        self.view, self.render_mode = view, render_mode
        self.dials = read_dials(dials if max_cycles is None else dials | {"ticks": max_cycles})
        self.metadata = self.metadata | {"name": VERSIONS[self.dials.version].env_id}
        self.max_cycles = self.dials.ticks
        first, land = self.dials.first_agent, load_scenario(self.dials.scenario).map
        self.possible_agents = agent_names(range(first, first + self.dials.population))
        self.agents: list[str] = []
        self._indices = {name: index for index, name in enumerate(self.possible_agents)}
        self._spaces: dict[str, tuple[spaces.Space[Any], spaces.Space[Any]]] = {}
        grid = (self.dials.height or land.height, self.dials.width or land.width)
        self.state_space = spaces.Box(0, np.inf, (*grid, _STATE_CHANNELS), np.float32)
        self._seeds = seeding.np_random()[0]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces_of(agent)[0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces_of(agent)[1]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        refuse_unknown_options(options)
        world_seed = int.from_bytes(self._seeds.bytes(16)) if seed is None else int(seed)
        self.world = World(world_seed, **self.dials.model_dump() | {"ticks": self.max_cycles})
        self._texts = TextView(self.world)
        if seed is not None:
            self._seeds = seeding.np_random(world_seed)[0]
        self.agents = self.possible_agents.copy()
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise RuntimeError("no episode is under way: call reset()")
        if unknown := actions.keys() - self._indices.keys():
            raise ValueError(f"there is no agent called {min(map(repr, unknown))}")
        world, indices = self.world, {agent: self._indices[agent] for agent in self.agents}
        paid = world.step({index: actions.get(agent) for agent, index in indices.items()}).tolist()
        observations = self._observe()
        gone = (~world.alive & (not self.dials.respawn)).tolist()
        out_of_time = world.tick >= world.dials.ticks
        infos: ByAgent = {agent: {} for agent in indices}
        for agent, index in indices.items():
            if self.dials.feedback:
                infos[agent]["outcome"] = world.outcome(index)
            if world.done:
                infos[agent]["score"] = world.score
        self.agents = [agent for agent, i in indices.items() if not (gone[i] or out_of_time)]
        return (
            observations,
            {agent: paid[index] for agent, index in indices.items()},
            {agent: gone[index] for agent, index in indices.items()},
            {agent: out_of_time and not gone[index] for agent, index in indices.items()},
            infos,
        )

    def state(self) -> Records:
        world, state = self.world, self.world.state
        cells, standing = state.cells, (state.cells["artifact"] > 0)[:, None]
        channels = [
            cells["walkable"],
            cells["workspace"],
            np.bincount(state.agents["cell"][world.alive], minlength=len(cells)),
            state.vitals["health"][:, None] * standing,
            state.levels[:, :LOST],
            cells["feedstock"][:, None] == np.arange(FEEDSTOCKS),
            state.vitals["sustained"] * standing,
        ]
        return np.column_stack(channels).astype(np.float32).reshape(self.state_space.shape)

    def render(self) -> Records | None:
        return self.world.render() if self.render_mode else None

    def _observe(self) -> ByAgent:
        if self.view == "text":
            return {
                agent: {"observation": self._texts.text(self._indices[agent])}
                for agent in self.agents
            }
        observations, masks = self.world.observe()
        return {
            agent: {"observation": observations[index], "action_mask": masks[index]}
            for agent, index in ((agent, self._indices[agent]) for agent in self.agents)
        }

    def _spaces_of(self, agent: str) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        if agent not in self._spaces:
            seen, action = view_spaces(self.view)
            parts = {"observation": seen}
            if self.view == "numeric":
                parts["action_mask"] = spaces.Box(0, 1, (len(CHOICES),), np.int8)
            self._spaces[agent] = spaces.Dict(parts), action
        return self._spaces[agent]


class _CopyingWrapper(OrderEnforcingWrapper):  # type: ignore[misc]
    """PettingZoo's conversion keeps each observation and info, and would hand out the originals."""

    def observe(self, agent: str) -> Any:
        return copy.deepcopy(super().observe(agent))

    def last(self, observe: bool = True) -> tuple[Any, ...]:
        *rest, info = super().last(observe)
        return (*rest, copy.deepcopy(info))


def view_spaces(view: str) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """One agent's observation space, without its mask, and its action space."""
    if view != "text":
        return spaces.Box(-1, 1, (WIDTH,), np.float32), spaces.Discrete(len(CHOICES))
    seen = spaces.Text(_MAX_OBSERVATION_CHARACTERS, charset=_PRINTABLE)
    return seen, spaces.Text(MAX_ACTION_CHARACTERS, min_length=0, charset=_PRINTABLE)


def parallel_env(**settings: Any) -> SocietyEnv:
    """The society as a PettingZoo `ParallelEnv`, in which all agents act at once.

    `view` is "numeric" (the default) or "text", and `render_mode` may be "rgb_array". Any other
    keyword is a dial, such as `population` or `version`.
    """
    return SocietyEnv(**settings)


def env(**settings: Any) -> AECEnv:
    """The society as a PettingZoo `AECEnv`, with the same settings as `parallel_env`.

    Agents act in turn, and the world steps once the last of them has acted.
    """
    return _CopyingWrapper(parallel_to_aec_wrapper(SocietyEnv(**settings)))
