"""From a record's JSON actions back to the `Discrete` actions of the view that played them."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from abio_env.lab.flat.actions import actions_for
from abio_env.lab.moves import Verb

Env = gym.Env[Any, Any]


def choices(env: Env, view: str, action: Any) -> Iterator[int]:
    """The actions that play an accepted JSON action. Step the env with each before the next."""
    lexicon = env.get_wrapper_attr("lexicon")
    move = lexicon.parse(action)
    if view == "flat":
        yield from actions_for(lexicon, move)
        return
    action_for, sights = env.get_wrapper_attr("action_for"), env.get_wrapper_attr("sights")
    yield action_for(move)
    while move.verb == Verb.COMMIT and sights() != [None]:
        yield action_for(move)


def rejected_choice(env: Env, view: str, action: Any) -> Iterator[int]:
    """The masked action behind a rejection, or else the first, which has the same effect.

    A record names a rejected Measure or Intervene, but not a rejected pick.
    """
    mask, move = (
        env.get_wrapper_attr("action_masks")(),
        env.get_wrapper_attr("lexicon").parse(action),
    )
    is_named = move.verb in (Verb.MEASURE, Verb.INTERVENE) and move.slot >= 0
    nearest = next(choices(env, view, action)) if is_named else None
    yield int(mask.argmin()) if nearest is None or mask[nearest] else nearest
