"""A society's state and read-only properties, which `World` extends."""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Records
from abio_env.chemistry.rng import key_from
from abio_env.society.actions.choices import BLANK
from abio_env.society.actions.commands import Words
from abio_env.society.actions.turn import look_around
from abio_env.society.lifecycle import initial_state
from abio_env.society.physics.artifacts import portfolio
from abio_env.society.physics.fields import Fields
from abio_env.society.physics.materials import Materials
from abio_env.society.physics.paths import Paths
from abio_env.society.physics.terrain import draw_map
from abio_env.society.setting.dials import read_dials
from abio_env.society.setting.names import draw_names
from abio_env.society.setting.scenario import load_scenario
from abio_env.society.setting.versions import VERSIONS
from abio_env.society.state.histories import Histories
from abio_env.society.state.layout import KINDS, NONE, OUTCOMES, SERVICES, State
from abio_env.society.state.programs import Library
from abio_env.society.state.records import Store
from abio_env.society.state.space import find_neighbours

Json = dict[str, Any]


class WorldBase:
    """All that the views need. `World` adds the ways to change it."""

    def __init__(self, seed: int, **dials: Any) -> None:
        key_from(seed)  # raises if it is out of range
        self.seed, self.dials = int(seed), read_dials(dials)
        self.version = VERSIONS[self.dials.version]
        self.scenario = scenario = load_scenario(self.dials.scenario)
        self.width = self.dials.width or scenario.map.width
        self.height = self.dials.height or scenario.map.height
        first, count = self.dials.first_agent, self.dials.population
        self.names = draw_names(self.seed, scenario, range(first, first + count))
        cells, self.terrain = draw_map(self.seed, scenario.map, self.names, self.width, self.height)
        self.materials = Materials(self.seed, scenario, self.names, self.version.route_steps)
        self.fields = Fields(self.seed, scenario, self.names, cells, self.terrain)
        self.library, self.store = Library(), Store(count, len(cells))
        levels = self.fields.initial
        self.state: State = initial_state(
            self.seed, self.dials, scenario, self.names, cells, levels, self.store, self.library
        )
        self.counted = [kind for kind, name in enumerate(SERVICES) if name in scenario.services]
        self._full_at = np.full(KINDS, np.inf)
        self._full_at[self.counted] = [scenario.services[SERVICES[k]].full_at for k in self.counted]

        self.commands = np.repeat(BLANK, count)  # of the last tick, as are the next two
        self.words: dict[int, Words] = {}
        self.world_events: list[Json] = []  # those that were no agent's action
        self.outcomes = np.zeros((OUTCOMES, 2, count), np.int8)  # op and reason, by tick
        self.advice: deque[dict[int, str]] = deque(maxlen=OUTCOMES)  # by tick and refused agent
        self.answered: set[tuple[int, int]] = set()  # agents, with the messages that each answered
        self.histories = Histories()
        self.specifications: dict[int, Json] = {}  # prose and citations, by artifact id
        self.sites = np.zeros(0, np.int64)  # the cells that hold artifacts
        self._sustained_total = 0.0
        self.store.make_room(self.state)
        find_neighbours(self.state)
        look_around(self.state)

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.state.cells, self.width, self.height)

    @cached_property
    def moves_to_workspace(self) -> Floats:
        """For each cell, the number of moves to the nearest workspace."""
        return self.paths.distances(np.flatnonzero(self.state.cells["workspace"]))

    @property
    def tick(self) -> int:
        return int(self.state.commons[0]["tick"])

    @property
    def alive(self) -> Records:
        return self.state.agents["alive"] == 1

    @property
    def done(self) -> bool:
        """Whether the episode is over. A copy may still be stepped, to measure it."""
        return self.tick >= self.dials.ticks or not (self.dials.respawn or self.alive.any())

    @property
    def attempts_left(self) -> int | None:
        left = int(self.state.commons[0]["attempts_left"])
        return None if left == NONE else left

    @property
    def score(self) -> float:
        """The portfolio of sustained services, averaged over the ticks so far.

        A society that dies out gets nothing for the ticks that it missed.
        """
        return self._sustained_total / max(self.tick, self.dials.ticks if self.done else 1)

    def services(self) -> dict[str, float]:
        """The sustained level of each service that counts, at the best artifact for it."""
        best = self._best_services().tolist()
        return {SERVICES[kind]: level for kind, level in zip(self.counted, best, strict=True)}

    def portfolio(self) -> float:
        """The team's reward on this tick: the average of the services' mean and their minimum."""
        return float(portfolio(self._best_services()))

    def _best_services(self) -> Floats:
        best: Floats = self.state.vitals["sustained"][self.sites].max(0, initial=0)[self.counted]
        return best
