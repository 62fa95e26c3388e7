"""The bonuses of `reward="shaped"`, each paid to the agent whose action made the progress."""

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.society.base import WorldBase
from abio_env.society.physics.artifacts import SUSTAIN_TICKS, portfolio
from abio_env.society.state.layout import FEEDSTOCKS, KINDS, UNIT, Op, Why
from abio_env.society.state.sets import INSTALLS, NEEDS_ARTIFACT

GATHERING = 0.5  # for the first unit held of each feedstock, which is enough for one artifact
FIRST_SAMPLE = 1.0
DISCOVERY = 16.0  # for raising every trait that counts from 0 to 1, by testing or by publishing
SERVICE = float(SUSTAIN_TICKS)  # a change in the services is paid as if it lasted this many ticks

_CHANGES_AN_ARTIFACT = INSTALLS | NEEDS_ARTIFACT


class Shaping:
    """Remembers the progress so far, so that repeating an action earns nothing more.

    It reads no untested sample and no hidden reaction, and changes nothing in the world.
    """

    def __init__(self, population: int, cells: int) -> None:
        self._held = np.zeros((population, FEEDSTOCKS), int)
        self._sampled = np.zeros(population, bool)
        self._known = np.zeros((population, KINDS), int)
        self._published = np.zeros(KINDS, int)
        self._services = np.zeros((cells, KINDS))

    def bonuses(self, world: WorldBase) -> Floats:
        """Each agent's bonus for the tick that has just been played."""
        ops = np.where(world.commands["why"] == Why.ACCEPTED.value, world.commands["op"], 0)
        return (
            self._preparation(world, ops)
            + DISCOVERY * self._discovery(world, ops)
            + SERVICE * self._service(world, ops)
        )

    def _preparation(self, world: WorldBase, ops: Integers) -> Floats:
        held = np.maximum(self._held, np.minimum(world.state.agents["pack"], UNIT))
        gathered = (held - self._held).sum(1) / UNIT * (ops == Op.HARVEST.value)
        first_sample = (ops == Op.OPERATE.value) & ~self._sampled
        self._held, self._sampled = held, self._sampled | first_sample
        bonus: Floats = GATHERING * gathered + FIRST_SAMPLE * first_sample
        return bonus

    def _discovery(self, world: WorldBase, ops: Integers) -> Floats:
        """How far a test beat its agent's best traits, or a publication the archive's."""
        state, kinds = world.state, np.arange(KINDS)
        traits, gains = state.records["properties"], np.zeros(len(ops))
        for agent in np.flatnonzero((ops == Op.TEST.value) | (ops == Op.PUBLISH.value)):
            best = self._known[agent] if ops[agent] == Op.TEST.value else self._published
            gain = np.maximum(traits[world.commands["made"][agent], :KINDS] - best, 0)
            best += gain
            gains[agent] = gain[world.counted].sum() / len(world.counted) / UNIT
        self._known = np.maximum(self._known, traits[state.agents["best"], kinds])
        return gains

    def _service(self, world: WorldBase, ops: Integers) -> Floats:
        """The portfolio of this tick's services, less what it would be without each action."""
        standing = world.state.cells["artifact"][:, None] > 0
        before, now = self._services, world.state.vitals["services"] * standing
        self._services, gains = now, np.zeros(len(ops))
        for agent in np.flatnonzero(_CHANGES_AN_ARTIFACT >> ops & 1):
            site = world.commands["site"][agent]
            others = now[world.sites[world.sites != site]].max(0, initial=0)
            levels = np.maximum(others, [before[site], now[site]])[:, world.counted]
            without, with_it = portfolio(levels)
            gains[agent] = with_it - without
        return gains
