"""A batch of episodes of one task, and how each of them begins."""

import math

import numpy as np

from abio_env.arrays import Flags, Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import scratch_for
from abio_env.chemistry.network import NO_PROGRAM, NOTHING
from abio_env.compiled import direct, fused, kernel
from abio_env.lab.batch import drafting
from abio_env.lab.moves import Ending
from abio_env.lab.rules.observing import observe
from abio_env.lab.rules.state import EPISODE, BatchState
from abio_env.lab.view import Column, View, empty_view, narrow, view_at
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import World, Worlds, empty_worlds, world_at
from abio_env.theories.protocol import release_all

_POOL_BYTES = 256 * 2**20  # worlds that do not fit are drafted again each time


class WorldPool:
    """The first of `num_worlds` worlds, kept once they have been drafted."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        own_program = setup.plan.program if setup.plan.drafts_program else NO_PROGRAM
        size = sum(array.nbytes for array in empty_worlds(1, setup.rules, own_program))
        count = min(setup.dials.num_worlds or 0, _POOL_BYTES // size)
        self.worlds = empty_worlds(count, setup.rules, setup.plan.program)
        self.ready = np.zeros(count, np.bool_)

    def __reduce__(self) -> tuple[type["WorldPool"], tuple[Setup]]:
        return WorldPool, (self.setup,)


class Batch:
    """Episodes that one thread plays. Batches of one task may share a pool."""

    def __init__(self, setup: Setup, count: int, pool: WorldPool | None = None) -> None:
        rules, program = setup.rules[0], setup.plan.program
        self.setup = setup
        self.pool = pool or WorldPool(setup)
        self.state = BatchState(
            empty_worlds(count, setup.rules, program),
            np.zeros(count, EPISODE),
            empty_view(rules, count),
            scratch_for(int(rules["all_species"]), int(rules["all_reactions"]), program),
        )
        self._missing = np.zeros(count, np.int64)

    def seed(self, row: int, seed: int) -> None:
        """Choose the seed of a row's next episode. Each later one follows from it."""
        episode = self.state.episodes[row]
        episode["seed_low"], episode["seed_high"] = rng.key_from(seed)

    def begin(self, rows: Integers) -> None:
        """Start a new episode in each of these rows."""
        rows = np.ascontiguousarray(rows, np.int64)
        plan, pool, groups = self.setup.plan, self.pool, self.setup.groups
        missing = _start_from_pool(self.state, rows, pool.worlds, pool.ready, groups, self._missing)
        if missing:
            rows = self._missing[:missing]
            drafting.batched(plan.draft)(self.state.worlds, rows, plan.arguments)
            _finish_drafts(self.state, rows, pool.worlds, pool.ready, groups)


@direct
@kernel
def _start_from_pool(
    state: BatchState,
    rows: Integers,
    pool: Worlds,
    ready: Flags,
    groups: Records,
    missing: Integers,
) -> int:
    """Start the episodes whose worlds are in the pool, and list the others for the drafter."""
    count = 0
    for row in rows:
        world, episode = world_at(state.worlds, row), state.episodes[row]
        place = _pool_row(episode, world.rules, ready)
        if place != NOTHING and ready[place]:
            drafting.copy_world(world_at(pool, place), world)
            _start(world, episode, view_at(state.views, row), groups)
        else:
            drafting.prepare(world, drafting.world_key(episode, world.rules))
            missing[count] = row
            count += 1
    return count


@direct
@kernel
def _finish_drafts(
    state: BatchState, rows: Integers, pool: Worlds, ready: Flags, groups: Records
) -> None:
    """Finish the worlds that have just been drafted, add them to the pool, and start each."""
    for row in rows:
        world, episode = world_at(state.worlds, row), state.episodes[row]
        drafting.finish(world, drafting.world_key(episode, world.rules), groups)
        place = _pool_row(episode, world.rules, ready)
        if place != NOTHING:
            # Two threads may both get here, but they write the same bytes.
            drafting.copy_world(world, world_at(pool, place))
            ready[place] = True
        _start(world, episode, view_at(state.views, row), groups)


@kernel
def _pool_row(episode: Record, rules: Record, ready: Flags) -> int:
    """Where the pool keeps this episode's world, or NOTHING."""
    number = int(np.int64(drafting.world_number(episode, rules))) if rules.num_worlds else NOTHING
    return number if number < len(ready) else NOTHING


@fused
def _start(world: World, episode: Record, view: View, groups: Records) -> None:
    rules, seed = world.rules, (episode.seed_low, episode.seed_high)
    episode.names = rng.child(seed, drafting.NAMES, rules.split)[0]
    episode.noise = rng.child(seed, drafting.NOISE, rules.split)[0]
    episode.chance = rng.child(seed, drafting.CHANCE, rules.split)[0]
    episode.seed_low, episode.seed_high = rng.child(seed, drafting.NEXT, 0)
    episode.turn = episode.rejections = episode.logged = 0
    episode.renewals = episode.sample_start = 0
    episode.spent = episode.goal = episode.harm = episode.score = episode.paid = 0.0
    episode.step = episode.model_step = 0.0
    episode.ending, episode.measured, episode.assay = Ending.RUNNING.value, NOTHING, -1.0
    release_all(world.controls)
    narrow(world, groups, view)

    episode.has_model = episode.has_chance = False
    for index in range(len(world.reactions)):
        terms = world.reaction_terms[index]
        terms.mean_rate = world.reactions[index].rate
        # The model runs each suspected reaction in proportion to how likely it is.
        world.model_reactions[index].rate *= terms.prior
        episode.has_model |= terms.modelled
        episode.has_chance |= terms.chance > 0.0
    cheapest = math.inf
    for slot in range(len(view.caps)):
        if view.slots[slot, Column.PROBE.value]:
            cheapest = min(cheapest, rules.measure_cost)
        if view.caps[slot]:
            cheapest = min(cheapest, rules.intervene_cost)
    episode.cheapest = cheapest if cheapest < math.inf else 0.0
    observe(world, episode, view)
