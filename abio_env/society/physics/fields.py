"""The cells' own chemistry, diffusion between them, daylight and disturbances."""

import math
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.network import LINEAR, MICHAELIS, NOTHING
from abio_env.society.physics.materials import first_order_reactions, react
from abio_env.society.setting.names import Names
from abio_env.society.setting.scenario import Scenario
from abio_env.society.setting.seeds import Draw, generator, shuffled
from abio_env.society.state.layout import (
    CONTAMINATION,
    FIELDS,
    LOST,
    MOISTURE,
    NUTRIENTS,
    STOCK,
    State,
)

CELL_TOLERANCE = 1e-3
CELL_TICKS = 4  # the cells turn over in 50 ticks or more, so a longer step loses little
_TURNOVER = np.array([0.02, 0.01, 0.012])  # a tick, of moisture, nutrients and contamination
_INFLOWS = [(NOTHING, species) for species in (MOISTURE, NUTRIENTS, CONTAMINATION, STOCK)]
_OUTFLOWS = [(MOISTURE, LOST), (NUTRIENTS, LOST), (CONTAMINATION, LOST)]
_ROT, _BLIGHT = (STOCK, NUTRIENTS), (STOCK, LOST)
_NETWORK = [*_INFLOWS, *_OUTFLOWS, _ROT, _BLIGHT]
_EVAPORATION = _NETWORK.index((MOISTURE, LOST))


class Fields:
    """Every cell's chemistry. What leaves a cell goes to LOST, so that it can be counted."""

    def __init__(
        self, seed: int, scenario: Scenario, names: Names, cells: Records, terrain: Integers
    ) -> None:
        self.seed, self.climate = seed, scenario.climate
        self.schedule = 0  # which of the seed's series of disturbances is under way
        rng = generator(seed, Draw.CELLS)
        turnover = _TURNOVER * (0.8 + 0.4 * rng.random(3))
        kinds = scenario.map.terrains.values()
        settled = np.array([[getattr(kind, field) for field in FIELDS[:3]] for kind in kinds])
        feedstocks = [scenario.map.feedstocks[name] for name in names.true_feedstocks]
        # A bare cell's feedstock is NONE, which picks the last row.
        capacity, regrowth = np.array(
            [(feedstock.capacity, feedstock.regrowth) for feedstock in feedstocks] + [(0, 0)]
        )[cells["feedstock"]].T
        self.initial = np.column_stack([settled[terrain], capacity, np.zeros(len(cells))])

        network = first_order_reactions(_NETWORK)
        breakdown, blight = network[_NETWORK.index((CONTAMINATION, LOST))], network[-1]
        breakdown["law"], breakdown["half"] = MICHAELIS, 0.02 + 0.03 * rng.random()
        breakdown["modifier"] = MOISTURE if rng.random() < 0.5 else NUTRIENTS
        blight["law"], blight["modifier"] = LINEAR, CONTAMINATION
        self._reactions = np.tile(network, (len(cells), 1))
        inflows = np.column_stack([settled[terrain] * turnover, capacity * regrowth])
        outflows = np.tile(turnover, (len(cells), 1))
        self._reactions["rate"] = np.column_stack([inflows, outflows, regrowth, regrowth])
        self._inflow, self._evaporation = inflows.sum(), turnover[MOISTURE]
        self._steps = np.full(len(cells), float(CELL_TICKS))

    def sky(self, tick: int) -> tuple[float, float]:
        """Sunlight, and the temperature that lags it by an eighth of a day."""
        angle = math.tau * tick / self.climate.day
        return 0.5 + 0.5 * math.sin(angle), 0.5 + 0.3 * math.sin(angle - math.tau / 8)

    def advance(self, state: State) -> None:
        commons, ledger, levels = state.commons[0], state.ledger[0], state.levels
        if commons["tick"] % CELL_TICKS == 0:
            temperature = self.sky(commons["tick"])[1]
            self._reactions["rate"][:, _EVAPORATION] = self._evaporation * (0.5 + temperature)
            react(levels, self._reactions, self._steps, CELL_TOLERANCE, float(CELL_TICKS))
            ledger["inflow"] += self._inflow * CELL_TICKS
            ledger["outflow"] += levels[:, LOST].sum()
            levels[:, LOST] = 0
        for field, rate in self.climate.diffusion.items():
            species = FIELDS.index(field)
            grid = levels[:, species].reshape(commons["height"], commons["width"])
            levels[:, species] = diffuse(grid, rate).ravel()

    def disturb(self, state: State) -> dict[str, Any] | None:
        """Apply this tick's disturbance, if it has one, and describe it."""
        commons, ledger, kinds = state.commons[0], state.ledger[0], list(self.climate.disturbances)
        number, late = divmod(int(commons["tick"]), self.climate.period)
        if late or not number or not kinds:
            return None
        order = shuffled(generator(self.seed, Draw.WEATHER, self.schedule, 0), len(kinds))
        name = kinds[order[number % len(kinds)]]
        pulse = self.climate.disturbances[name]
        x, y = generator(self.seed, Draw.WEATHER, self.schedule, number).random(2)
        width, height = int(commons["width"]), int(commons["height"])
        distance = np.hypot(state.cells["x"] / width - x, state.cells["y"] / height - y)
        strength = 0.35 + 0.65 * np.exp(-0.5 * (distance / pulse.radius) ** 2)
        for field, share in pulse.remove.items():
            removed = share * strength * state.levels[:, FIELDS.index(field)]
            state.levels[:, FIELDS.index(field)] -= removed
            ledger["weather_removed"] += removed.sum()
        for field, amount in pulse.add.items():
            state.levels[:, FIELDS.index(field)] += amount * strength
            ledger["weather_added"] += amount * strength.sum()
        return {
            "name": name,
            "at": [int(x * width), int(y * height)],
            "load": pulse.damage * strength,
        }


def diffuse(grid: Floats, rate: float) -> Floats:
    """Exchange with the four neighbours. Nothing crosses the edge."""
    result = grid.copy()  # contiguous, and so faster to slice
    down, across = rate * (result[1:] - result[:-1]), rate * (result[:, 1:] - result[:, :-1])
    result[:-1] += down
    result[1:] -= down
    result[:, :-1] += across
    result[:, 1:] -= across
    return result
