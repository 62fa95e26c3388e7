"""Policies that see only each agent's own numeric observation and mask."""

from dataclasses import dataclass

import numpy as np

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.society import CHOICES, named
from abio_env.society.state.layout import EAST, FEEDSTOCKS, KINDS, PACK, SAMPLE, SOUTH, STEPS, UNIT
from abio_env.society.views.numeric import BEARING_CELLS, CHANNELS

_LOAD = 4.5  # of feedstock to gather before going to a workspace
_LOAD_OF_ONE = 1.2
_WORTH_BUILDING, _IMPROVEMENT = 0.15, 0.15  # in a trait
_HEADING_SPAN = 0.04  # as a share of the episode
# By service: the actuators that it needs, and the field that makes a site good for it.
_NEEDS = np.array(
    [
        [1, 1, 1, 0, 0, 0],
        [1, 1, 1, 0, 1, 1],
        [1, 1, 1, 0, 0, 1],
        [1, 1, 1, 1, 0, 1],
        [1, 1, 1, 1, 0, 1],
        [1, 1, 1, 0, 0, 1],
    ],
    bool,
)
_SITE_FIELD = np.array(
    [CHANNELS.index("contamination" if kind == 3 else "moisture") for kind in range(KINDS)]
)


def _choice(label: str) -> int:
    """The first choice whose label starts so."""
    return next(index for index, choice in enumerate(CHOICES) if choice.startswith(label))


_MOVE, _HARVEST, _OPERATE, _TEST = map(_choice, ("move", "harvest", "operate", "test"))
_BUILD, _REPAIR, _WRITE, _FORK = map(_choice, ("build", "repair", "write_program", "fork_program"))
_TELL, _PUBLISH, _NOTE = map(_choice, ("communicate", "publish", "deposit_insight"))
_CLAIM, _EAT, _INSPECT = map(_choice, ("claim_task", "metabolize", "inspect"))
_RECALL, _START, _MORE, _WITHOUT, _THEN, _DROP_FIRST, _DROP_LAST = (
    _choice(f"propose_recipe {edit}")
    for edit in ("recall", "start", "more", "without", "then", "drop_first", "drop_last")
)


def _uniforms(seed: int, seen: Records, count: int, epoch: Floats | None = None) -> Floats:
    """Numbers in [0, 1) that depend only on the seed, the agent and the time (SplitMix64)."""
    moment = seen["clock"] if epoch is None else epoch.astype(np.float32)
    key = moment.view(np.uint32).astype(np.uint64) << np.uint64(32) | seen["badge"].view(np.uint32)
    bits = key[:, None] ^ np.random.SeedSequence(seed).generate_state(count, np.uint64)
    for shift, mixer in (
        (30, 0xBF58476D1CE4E5B9),
        (27, 0x94D049BB133111EB),
        (31, 0xBF58476D1CE4E5B9),
    ):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(mixer)
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53, float)


def _pick(weights: Records, draws: Floats) -> Integers:
    """An index in each row, by weight."""
    totals = weights.cumsum(1, dtype=float)
    picks: Integers = (totals > draws[:, None] * totals[:, -1:]).argmax(1)
    return picks


@dataclass(frozen=True)
class RandomPolicy:
    """Each agent takes a legal choice at random."""

    seed: int = 0

    def act(self, observations: Records, masks: Records) -> Integers:
        return _pick(masks, _uniforms(self.seed, named(observations), 1)[:, 0])


@dataclass(frozen=True)
class Scripted:
    """Gathers, climbs towards better recipes, shares them, and builds from the best that it knows.

    Each agent takes the first of a list of rules whose condition holds and whose choice is legal.
    """

    seed: int = 0

    def act(self, observations: Records, masks: Records) -> Integers:
        turn = _Rules(self.seed, named(observations), masks)
        rules = [*turn.upkeep(), *turn.sharing(), *turn.building(), *turn.research()]
        actions = turn.walk(turn.heading)
        for applies, choice in reversed(rules):
            actions = np.where(applies & (masks[turn.rows, choice] == 1), choice, actions)
        return np.where(masks[turn.rows, actions] == 1, actions, 0)


Rule = tuple[Flags | bool, Integers | int]


class _Rules:
    """One tick's rules for all agents at once. Each is a condition and a choice, by agent."""

    def __init__(self, seed: int, seen: Records, masks: Records) -> None:
        self.seen, self.masks, self.rows = seen, masks, np.arange(len(seen))
        self.draws = _uniforms(seed, seen, 8).T
        self.pack = seen["pack"] * PACK / UNIT
        self.places = np.rint(seen["places"][..., 1:] * BEARING_CELLS)
        self.knows = seen["places"][..., 0] == 1
        self.distances = np.where(self.knows, np.abs(self.places).sum(2), np.inf)
        self.at_workspace = self.distances[:, FEEDSTOCKS] == 0
        # These draws change only now and then, so that an agent keeps to a course.
        slow = _uniforms(seed + 1, seen, 3, seen["clock"] // _HEADING_SPAN).T
        self.heading = slow[:2].T - seen["position"]  # towards a random point of the map
        # It builds for its own service, or the next that it has a recipe for. It studies the
        # weakest traits, and above all those that some recipe already yields a little of.
        own = (seen["badge"] * KINDS + seen["clock"] // 0.34).astype(int)
        order = (own[:, None] + np.arange(KINDS)) % KINDS
        usable = np.take_along_axis(seen["best"], order, 1) > _WORTH_BUILDING
        self.service = order[self.rows, usable.argmax(1)]
        promising = (seen["best"] > 0) & (seen["best"] < 0.6)
        self.studied = _pick(1.05 - seen["best"] + 100 * promising * seen["best"] ** 2, slow[2])
        self.best = seen["best"][self.rows, self.service]

    def walk(self, offset: Floats) -> Integers:
        """A legal step that mostly shortens the offset, and so finds its way round obstacles."""
        progress = offset @ np.array([EAST, SOUTH])
        progress /= np.abs(offset).sum(1, keepdims=True) + 1e-9
        weights = (0.01 + np.maximum(progress, 0)) * self.masks[:, _MOVE : _MOVE + 4]
        return _MOVE + _pick(weights, self.draws[0])

    def fetch(self, wanted: Flags, applies: Flags) -> list[Rule]:
        """Harvest the nearest of the wanted feedstocks whose place is known."""
        distances = np.where(wanted, self.distances[:, :FEEDSTOCKS], np.inf)
        nearest, distance = distances.argmin(1), distances.min(1)
        way = self.walk(self.places[self.rows, nearest])
        return [
            (applies & (distance == 0), _HARVEST),
            (applies & (distance > 0) & (distance < np.inf), way),
        ]

    def upkeep(self) -> list[Rule]:
        seen = self.seen
        missing = _NEEDS[self.service] & (seen["artifact_modes"] == 0)
        tends = missing.any(1) & (seen["artifact_mine"] == 1)
        hungry = seen["energy"] < 0.6
        return [
            (hungry, _EAT),
            (tends, _FORK + missing.argmax(1)),
            (tends, _WRITE + missing.argmax(1)),
            ((seen["artifact"][:, 0] == 1) & (seen["artifact_health"] < 0.5), _REPAIR),
            ((seen["artifact_mine"] == 1) & (self.draws[5] < 0.05), _INSPECT),
            (True, _TEST),
            *self.fetch(self.pack < _LOAD_OF_ONE, hungry & (seen["energy"] < 0.4)),
        ]

    def sharing(self) -> list[Rule]:
        unpublished = self.seen["best"] - self.seen["published"]
        chance, has_recipe = self.draws[1], self.best > _WORTH_BUILDING
        return [
            (unpublished.max(1) > 0.02, _PUBLISH + unpublished.argmax(1)),
            (self.seen["claim"][self.rows, self.service] == 0, _CLAIM + self.service),
            (has_recipe & (chance < 0.01), _TELL + self.service),
            (has_recipe & (chance > 0.97) & self.at_workspace, _NOTE + self.service),
        ]

    def building(self) -> list[Rule]:
        seen, rows = self.seen, self.rows
        better = self.best > seen["built"][rows, self.service] + _IMPROVEMENT
        due = (self.best > _WORTH_BUILDING) & (better | (seen["since_built"] == 1))
        short = seen["best_inputs"][rows, self.service] * 1.002 > self.pack
        ready, has_room = due & ~short.any(1), self.pack.sum(1) < PACK / UNIT
        patch = seen["patch"]
        free = patch[:, CHANNELS.index("walkable")] - patch[:, CHANNELS.index("artifact")]
        site_values = (free * (1 + patch[rows, _SITE_FIELD[self.service]])).reshape(len(rows), -1)
        south, east = np.divmod(site_values.argmax(1), patch.shape[-1])
        better_site = site_values.max(1) > site_values[:, site_values.shape[1] // 2] + 0.02
        uphill = self.walk(np.column_stack([east, south]) - patch.shape[-1] // 2.0)
        return [
            (ready & better_site, uphill),
            (ready, _BUILD + self.service),
            *self.fetch(short, due & has_room),
        ]

    def research(self) -> list[Rule]:
        seen, rows, draws = self.seen, self.rows, self.draws
        stocked = self.pack + seen["depot"] * PACK / UNIT >= SAMPLE / UNIT
        working = self.at_workspace & stocked.any(1)
        tested, inputs = seen["draft_tested"] == 1, seen["draft_inputs"] > 0
        length = np.rint(seen["draft_length"] * STEPS)

        # It varies the best recipe for the trait. With none yet, it tries blends of what it holds.
        best = seen["best"][rows, self.studied]
        has_best = (best > 0) & ~((seen["best_inputs"][rows, self.studied] > 0) & ~stocked).any(1)
        draft_is_best = has_best & (seen["draft_traits"][rows, self.studied] >= best)
        processes = self.masks[:, _THEN:_DROP_FIRST]
        then = _THEN + _pick(processes * (0.1 + (seen["draft_steps"] == 0)), draws[2])
        without = _WITHOUT + _pick(inputs, draws[3])
        variation = np.select(
            [(inputs.sum(1) > 1) & (draws[4] < 0.5), draws[4] < 0.85, draws[4] < 0.93],
            [without, then, np.full(len(rows), _DROP_FIRST)],
            _MORE + _pick(stocked, draws[3]),
        )
        lacking, unused = inputs & ~stocked, stocked & ~inputs
        fresh = ~has_best & tested
        return [
            (working & ~tested & ~lacking.any(1), _OPERATE),
            (working & draft_is_best, variation),
            (working & has_best & ~draft_is_best, _RECALL + self.studied),
            (working & lacking.any(1), _WITHOUT + lacking.argmax(1)),
            (working & (lacking.any(1) | ~inputs.any(1)), _START + _pick(stocked, draws[3])),
            (working & fresh & unused.any(1), _MORE + unused.argmax(1)),
            (working & (length > 2), _DROP_FIRST),
            (working, then),
            *self.fetch(self.pack < _LOAD_OF_ONE, self.pack.sum(1) < _LOAD),
            (
                self.knows[:, FEEDSTOCKS] & ~self.at_workspace & (self.pack.sum(1) >= _LOAD / 2),
                self.walk(self.places[:, FEEDSTOCKS]),
            ),
        ]
