"""A privileged policy: it reads the map and tries recipes on the hidden chemistry for free."""

import itertools
from typing import Any

import numpy as np

from abio_baselines.society.program_search import UPKEEP
from abio_env.arrays import Floats, Integers, Records
from abio_env.society import World
from abio_env.society.state.language import Program, parse_program
from abio_env.society.state.layout import (
    CONTAMINATION,
    FEEDSTOCKS,
    HARVEST,
    HEALING,
    INTENSITY_AT,
    KINDS,
    MOISTURE,
    NONE,
    PERMEABILITY,
    PROCESS_AT,
    RECIPE_BYTES,
    SAMPLE,
    SERVICES,
    STEPS,
    STOCK,
    UNIT,
)
from abio_env.society.views import as_json

_BEAM, _ROUNDS = 2, 4
_SPEND_STORES = ("ecological_support", "self_maintenance")  # they spend what the artifact gathers
_TRACK = ["add x0 sunlight moisture", "mul x0 x0 0.5", "set_open x0"]
PROGRAMS = {
    "structural_support": [*UPKEEP],
    "ecological_support": [*UPKEEP, "emit_signal 0.05", "set_open 1"],
    "water_capture": [*UPKEEP, "set_open 1"],
    "remediation": [*UPKEEP, "reduce_contamination 0.05", "set_open 1"],
    "self_maintenance": [*UPKEEP, "reduce_contamination 0.05", "emit_signal 0.001", "set_open 1"],
    "adaptive_regulation": [*UPKEEP, *_TRACK],
}
_PARSED = [parse_program(PROGRAMS[service]) for service in SERVICES]


def best_recipes(world: World) -> Records:
    """The best recipe that a beam search finds for each trait by itself."""
    shape = len(world.names.feedstocks), len(world.names.processes)
    starts = np.zeros((shape[0] * shape[1], RECIPE_BYTES), np.uint8)
    for row, (feedstock, process) in enumerate(np.ndindex(shape)):
        starts[row, [feedstock, PROCESS_AT, INTENSITY_AT]] = 1, process, 100
    return np.array([_beam_search(world, starts, weights) for weights in np.eye(KINDS)])


def _blend(world: World, pure: Records, kind: int) -> Records:
    """A service's own trait, with some of the two that keep any artifact fed and mended."""
    weights = np.zeros(KINDS)
    weights[[PERMEABILITY, HEALING]] = 0.5 if SERVICES[kind] in _SPEND_STORES else 0.2
    weights[kind] = 1
    starts = []
    for count in (1, 2, 3):
        for parts in itertools.permutations(pure[weights > 0], count):
            steps = np.hstack([part[FEEDSTOCKS:].reshape(2, STEPS) for part in parts])
            steps = steps[:, np.argsort(steps[1] == 0, kind="stable")[:STEPS]]
            starts.append(np.hstack([np.max(parts, 0)[:FEEDSTOCKS], steps.ravel()]))
    return _beam_search(world, np.array(starts), weights)


def _beam_search(world: World, beam: Records, weights: Floats) -> Records:
    shape = len(world.names.feedstocks), len(world.names.processes)
    for _ in range(_ROUNDS):
        beam = np.unique(beam.astype(np.uint8), axis=0)
        values = world.materials.properties(beam)[:, :KINDS] @ weights
        best = beam[np.argsort(-values, kind="stable")[:_BEAM]]
        beam = np.array([new for old in best for new in _variants(old, *shape)])
    return best[0]


def _variants(recipe: Records, feedstocks: int, processes: int) -> Any:
    """The recipe, and each with one more part of a feedstock or one more step at either end."""
    yield recipe
    length = np.count_nonzero(recipe[INTENSITY_AT:])
    for feedstock in range(feedstocks):
        yield recipe + (np.arange(RECIPE_BYTES) == feedstock)
    for process, place in itertools.product(range(processes), {0, int(length)}):
        longer = recipe.copy()
        for start, value in ((PROCESS_AT, process), (INTENSITY_AT, 100)):
            steps = slice(start, start + STEPS)
            longer[steps] = np.insert(recipe[steps], place, value)[:-1]
        yield longer


class Oracle:
    """Each agent keeps one artifact standing for one service. It obeys every rule of the world."""

    def __init__(self, world: World) -> None:
        self.world = world
        pure = best_recipes(world)
        self.recipes = {kind: _blend(world, pure, kind) for kind in world.counted}
        self._distances: dict[bytes, Floats] = {}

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
        served = [self._standing(site) for site in own if state.vitals[site]["health"] > 0.6]
        # A small society's agents each cover several services.
        first, population = agent + world.dials.first_agent, world.dials.population
        services = np.roll(world.counted, -first)[::population]
        kind = next((k for k in services if self._planned(k) not in served), None)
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
            return {"op": "propose_recipe"} | as_json.recipe(world, recipe)
        if not tested:
            return self._go(me, np.flatnonzero(cells["workspace"]), {"op": "operate"})
        field = CONTAMINATION if SERVICES[kind] == "remediation" else MOISTURE
        free = np.flatnonzero((cells["walkable"] == 1) & (cells["artifact"] == 0))
        values = world.fields.initial[free, field]
        build = {"op": "build", "program": PROGRAMS[SERVICES[kind]]}
        return self._go(me, free[values >= 0.9 * values.max(initial=0)], build)

    def _planned(self, kind: int) -> tuple[bytes, Program]:
        return self.recipes[kind].tobytes(), _PARSED[kind]

    def _standing(self, site: int) -> tuple[bytes, Program]:
        built = self.world.state.artifacts[site]
        return built["recipe"].tobytes(), self.world.library.programs[built["program"]]

    def _stocked(self, feedstocks: Integers) -> Integers:
        state = self.world.state
        grows = np.isin(state.cells["feedstock"], feedstocks)
        return np.flatnonzero(grows & (state.levels[:, STOCK] * UNIT >= HARVEST))

    def _go(self, me: Records, goals: Integers, on_arrival: dict[str, Any]) -> dict[str, Any]:
        """Step towards the nearest goal, or act if already on one."""
        if me["cell"] in goals or not len(goals):
            return on_arrival
        if len(self._distances) > 64:
            self._distances.clear()
        if (key := goals.tobytes()) not in self._distances:
            self._distances[key] = self.world.paths.distances(goals)
        around = self.world.paths.neighbours(me["cell"])
        ways = {way: self._distances[key][cell] for way, cell in around.items()}
        return {"op": "move", "direction": min(ways, key=ways.__getitem__)}
