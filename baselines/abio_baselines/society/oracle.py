"""A privileged policy: it reads the map and tries recipes on the hidden chemistry for free."""

import itertools
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from abio_env.arrays import Floats, Integers, Records
from abio_env.society import World, views
from abio_env.society.layout import (
    CONTAMINATION,
    DIRECTIONS,
    EAST,
    FEEDSTOCKS,
    HARVEST,
    HEALING,
    INTENSITY_AT,
    MOISTURE,
    NONE,
    PERMEABILITY,
    PROCESS_AT,
    RECIPE_BYTES,
    SAMPLE,
    SERVICES,
    SOUTH,
    STEPS,
    STOCK,
    UNIT,
)
from abio_env.society.materials import Materials

_BEAM, _ROUNDS = 4, 9
_BODY = ["collect_water 0.05", "grow 0.05", "sub x0 1 health", "heal x0"]
_TRACK = ["add x0 sunlight moisture", "mul x0 x0 0.5", "set_open x0"]
PROGRAMS = {
    "structural_support": _BODY,
    "ecological_support": [*_BODY, "emit_signal 0.05", "set_open 1"],
    "water_capture": [*_BODY, "set_open 1"],
    "remediation": [*_BODY, "reduce_contamination 0.05", "set_open 1"],
    "self_maintenance": [*_BODY, "reduce_contamination 0.05", "emit_signal 0.001", "set_open 1"],
    "adaptive_regulation": [*_BODY, *_TRACK],
}


def best_recipe(materials: Materials, feedstocks: int, processes: int, weights: Floats) -> Records:
    """The recipe that a beam search finds best by a weighted sum of properties."""
    beam = np.zeros((feedstocks * processes, RECIPE_BYTES), np.uint8)
    for row, (feedstock, process) in enumerate(
        itertools.product(range(feedstocks), range(processes))
    ):
        beam[row, [feedstock, PROCESS_AT, INTENSITY_AT]] = 1, process, 100
    for _ in range(_ROUNDS):
        beam = np.unique(beam, axis=0)
        beam = beam[np.argsort(-(materials.properties(beam) @ weights), kind="stable")[:_BEAM]]
        best = beam[0]
        beam = np.array([new for old in beam for new in _variants(old, feedstocks, processes)])
    return best


def _variants(recipe: Records, feedstocks: int, processes: int) -> Any:
    yield recipe
    length = np.count_nonzero(recipe[INTENSITY_AT:])
    for feedstock in range(feedstocks):
        yield recipe + (np.arange(RECIPE_BYTES) == feedstock)
    for process, place in itertools.product(range(processes), {0, length}):
        longer = recipe.copy()
        for start, value in ((PROCESS_AT, process), (INTENSITY_AT, 100)):
            longer[start : start + STEPS] = np.insert(recipe[start : start + STEPS], place, value)[
                :-1
            ]
        yield longer


class Oracle:
    """Each agent keeps one artifact standing for one service. It obeys every rule of the world."""

    def __init__(self, world: World) -> None:
        self.world = world
        names, cells = world.names, world.state.cells
        self.recipes = {}
        for kind in world.counted:
            weights = np.zeros(len(SERVICES) + 2)
            weights[[PERMEABILITY, HEALING]] = 0.35  # these keep any artifact mended
            weights[kind] = 1
            self.recipes[kind] = best_recipe(
                world.materials, len(names.feedstocks), len(names.processes), weights
            )
        open_cells = np.flatnonzero(cells["walkable"])
        east = open_cells[cells["x"][open_cells] < world.width - 1]
        south = open_cells[cells["y"][open_cells] < world.height - 1]
        edges = np.hstack([[east, east + 1], [south, south + world.width]])
        edges = edges[:, cells["walkable"][edges[1]] == 1]
        self._graph = csr_array((np.ones(edges.shape[1]), tuple(edges)), shape=(len(cells),) * 2)
        self._routes: dict[bytes, Floats] = {}

    def act(self, observations: Records, masks: Records) -> list[dict[str, Any]]:
        return [self._decide(agent) for agent in range(len(observations))]

    def _decide(self, agent: int) -> dict[str, Any]:
        world, state = self.world, self.world.state
        me, cells = state.agents[agent], state.cells
        if world.dials.energy and me["energy"] < 3000:
            edible = np.flatnonzero(state.commons[0]["edible"])
            for feedstock in edible[me["pack"][edible] >= HARVEST]:
                return {"op": "metabolize", "feedstock": world.names.feedstocks[feedstock]}
            return self._go(me, self._stocked(edible), {"op": "harvest"})
        own = world.sites[state.artifacts["builder"][world.sites] == agent]
        served = [
            state.artifacts["recipe"][site].tobytes()
            for site in own
            if state.vitals[site]["health"] > 0.6
        ]
        # A small society's agents each cover several services.
        duties = np.roll(world.counted, -agent - world.dials.first_agent)[:: world.dials.population]
        kind = next((k for k in duties if self.recipes[k].tobytes() not in served), None)
        if kind is None:
            return {"op": "wait"}

        recipe, draft = self.recipes[kind], state.records[me["draft"]]
        drafted = np.array_equal(draft["recipe"], recipe)
        tested = drafted and draft["finder"] != NONE
        if me["sample_count"]:
            return {"op": "test"}
        parts = recipe[:FEEDSTOCKS].astype(int)
        short = np.flatnonzero(me["pack"] < parts * (UNIT + SAMPLE * (not tested)) // parts.sum())
        if len(short):
            return self._go(me, self._stocked(short), {"op": "harvest"})
        if not drafted:
            return {"op": "propose_recipe"} | views.recipe(world, recipe)
        if not tested:
            return self._go(me, np.flatnonzero(cells["workspace"]), {"op": "operate"})
        field = CONTAMINATION if SERVICES[kind] == "remediation" else MOISTURE
        free = np.flatnonzero((cells["walkable"] == 1) & (cells["artifact"] == 0))
        merit = world.fields.initial[free, field]
        build = {"op": "build", "program": PROGRAMS[SERVICES[kind]]}
        return self._go(me, free[merit >= 0.9 * merit.max(initial=0)], build)

    def _stocked(self, feedstocks: Integers) -> Integers:
        state = self.world.state
        grows = np.isin(state.cells["feedstock"], feedstocks)
        return np.flatnonzero(grows & (state.levels[:, STOCK] * UNIT >= HARVEST))

    def _go(self, me: Records, goals: Integers, on_arrival: dict[str, Any]) -> dict[str, Any]:
        """Step towards the nearest goal, or act if already on one."""
        if me["cell"] in goals or not len(goals):
            return on_arrival
        if len(self._routes) > 64:
            self._routes.clear()
        if (key := goals.tobytes()) not in self._routes:
            self._routes[key] = csgraph.dijkstra(self._graph, False, goals, min_only=True)
        world, (x, y) = self.world, views.at(self.world, me["cell"])
        left = self._routes[key].reshape(world.height, world.width)
        ways = {
            way: left[y + south, x + east]
            for way, east, south in zip(DIRECTIONS, EAST, SOUTH, strict=True)
            if 0 <= x + east < world.width and 0 <= y + south < world.height
        }
        return {"op": "move", "direction": min(ways, key=ways.__getitem__)}
