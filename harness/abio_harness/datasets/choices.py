"""From a record's JSON actions back to the `Discrete` actions of the view that played them."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.actions.lexicon import Lexicon
from abio_env.lab.flat import layout as flat
from abio_env.lab.moves import Move, Verb
from abio_env.lab.view import Column
from abio_env.tasks.answers.picks import EDGE

Env = gym.Env[Any, Any]


def choices(env: Env, view: str, action: Any) -> Iterator[int]:
    """The actions that play an accepted JSON action. Step the env with each before the next."""
    lexicon = env.get_wrapper_attr("lexicon")
    move = lexicon.parse(action)
    if view == "flat":
        yield from _in_flat(lexicon, move)
        return
    action_for, sights = env.get_wrapper_attr("action_for"), env.get_wrapper_attr("sights")
    yield action_for(move)
    while move.verb == Verb.COMMIT and sights() != [None]:
        yield action_for(move)


def _in_flat(lexicon: Lexicon, move: Move) -> Iterator[int]:
    slots, first = len(lexicon.table), move.slot * flat.SLOT_ACTIONS
    if move.verb == Verb.WAIT:
        yield slots * flat.SLOT_ACTIONS + flat.WAIT
    elif move.verb == Verb.MEASURE:
        yield first + flat.MEASURE
    elif move.verb == Verb.INTERVENE:
        settings = flat.FRACTIONS * lexicon.table[move.slot, Column.CAP]
        yield first + flat.MEASURE + 1 + int(np.abs(settings - move.value).argmin())
    else:
        traits = lexicon.setup.plan.answer.traits
        picks = list(_flat_picks(move.answer, slots, traits.item_width == EDGE))
        yield from picks
        if not (picks and traits.one_item):
            yield slots * flat.SLOT_ACTIONS + flat.COMMIT


def _flat_picks(answer: Integers, slots: int, edges: bool) -> Iterator[int]:
    others = slots * flat.SLOT_ACTIONS
    for place, slot in enumerate(answer.tolist()):
        if edges and place and place % EDGE == 0:
            yield others + flat.NEXT_EDGE
        if slot >= slots:
            yield others + flat.FIRST_OPTION + slot - slots
        elif slot != NOTHING:
            is_product = edges and place % EDGE >= EDGE // 2
            yield slot * flat.SLOT_ACTIONS + (flat.PICK_PRODUCT if is_product else flat.PICK)
