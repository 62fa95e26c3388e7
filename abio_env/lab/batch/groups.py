"""Dials that name groups of levers or assays, checked against a world that has them."""

import numpy as np

from abio_env.lab.batch.drafting import python_world
from abio_env.lab.batch.episodes import Batch
from abio_env.tasks.dials import DialError
from abio_env.tasks.setup import KINDS, Setup

# Each dial, the term that it sets, and what a group must hold for that.
_NEEDS = {
    "levers": ("cap", "a lever"),
    "irreversible_levers": ("irreversible", "a lever"),
    "assays": ("assay", "a reaction that the agent may know of"),
}


def refuse_empty_groups(setup: Setup) -> None:
    """Only the drafter knows what plays a role, so this drafts one world."""
    named = [(dial, group) for dial in _NEEDS for group in getattr(setup.dials, dial) or ()]
    if not named:
        return
    batch = Batch(setup, 1)
    batch.begin(np.zeros(1, np.int64))
    world, terms = python_world(batch.state.worlds, 0), batch.state.worlds.terms[0]
    groups = dict(zip(KINDS, (world.species_terms, world.reaction_terms), strict=True))
    groups |= {name: terms[terms["role"] == role] for role, name in enumerate(setup.plan.roles, 1)}
    for dial, group in named:
        term, need = _NEEDS[dial]
        fetches = (dial, group) == ("levers", "reactions") and setup.rules[0]["sample_cap"]
        if not (fetches or groups[group][term].any()):
            raise DialError(dial, f"nothing would read it: {group!r} does not include {need}")
