"""The state of a batch of episodes, and what each part of the rules asks of it."""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry import rng
from abio_env.compiled import kernel
from abio_env.lab.view import View
from abio_env.tasks.world import Worlds

ROUNDING = 1e-9  # so that three costs of 0.1 fit a budget of 0.3

EPISODE = np.dtype(
    [(name, np.uint64) for name in ("seed_low", "seed_high", "names", "noise", "chance")]
    + [(name, np.int64) for name in ("turn", "rejections", "logged", "ending", "measured")]
    + [("renewals", np.int64), ("sample_start", np.int64)]
    + [(name, np.float64) for name in ("spent", "cheapest", "assay", "goal", "harm", "score")]
    + [(name, np.float64) for name in ("paid", "step", "model_step")]
    + [("has_model", np.bool_), ("has_chance", np.bool_)],
    align=True,
)


class BatchState(NamedTuple):
    """The whole state of a batch of episodes."""

    worlds: Worlds
    episodes: Records
    views: View
    scratch: Floats


class Result(NamedTuple):
    """What came of one move."""

    reason: int
    ending: int
    turn: int
    change: float  # how far an Intervene moved its lever: a secret, as it tells the true level
    cost: float  # the harm done during this step
    score: float
    reward: float


@kernel
def exhausted(episode: Record, rules: Record) -> bool:
    """Whether this is the last turn for want of money. A sample may be watched to its end."""
    return bool(episode.spent + episode.cheapest > rules.budget + ROUNDING and not rules.samples)


@kernel
def sample_life(episode: Record, rules: Record) -> int:
    """The turns for which the world can still be watched. It gives its last readings at zero."""
    if not rules.samples:
        return int(rules.max_turns)
    return int(episode.sample_start + rules.sample_turns - episode.turn)


@kernel
def luck(episode: Record, purpose: int) -> float:
    """A uniform draw of this turn: 0 for the audit, 1 for showing it, 2 for chance reactions."""
    return rng.uniform_at(episode.chance, 4 * episode.turn + purpose)
