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
