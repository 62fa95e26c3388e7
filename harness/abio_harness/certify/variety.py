"""How often a test world's wiring is one that training has already shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.network import MASS_ACTION, NOTHING
from abio_env.expressions.formulas import names_in
from abio_env.lab.env import LabEnv
from abio_env.tasks.answers.theory import TheoryAnswer
from abio_env.theories.notation import read_theory
from abio_harness.trials.grid import derive_seed

TRAINING_WORLDS = 500
_ROUNDS = 4
_SIDES = (("reactant", "co_reactant"), ("product", "co_product"), ("modifier",))

Reaction = Sequence[Iterable[str]]  # the molecules on each of its sides: used, made and read


def wiring(reactions: Sequence[Reaction], hidden: Iterable[str] = ()) -> int:
    """A fingerprint that ignores names, order, laws and rates (Weisfeiler and Leman, 1968).

    Two wirings may share one, so repeats are overcounted if anything.
    """
    colours: dict[str, int] = defaultdict(int, dict.fromkeys(hidden, 1))
    reaction_colours: list[int] = []
    for _ in range(_ROUNDS):
        reaction_colours = [
            hash(tuple(tuple(sorted(colours[name] for name in side)) for side in each))
            for each in reactions
        ]
        met = defaultdict(list)
        for colour, sides in zip(reaction_colours, reactions, strict=True):
            for number, side in enumerate(sides):
                for name in side:
                    met[name].append((number, colour))
        colours = {name: hash((colours[name], *sorted(each))) for name, each in met.items()}
    return hash(tuple(sorted(reaction_colours)))


def wirings(task: str, dials: Mapping[str, Any], worlds: int, seed: int) -> list[int]:
    """The true wiring of each of so many worlds."""
    env, found = LabEnv(task, **dials), []
    for index in range(worlds):
        env.begin(derive_seed("variety", seed, index))
        reactions = _theory(env) if isinstance(env.setup.plan.answer, TheoryAnswer) else _rows(env)
        found.append(wiring(reactions, env.molecule_ids[env.setup.plan.molecules :]))
    return found


def repeats(task: str, dials: Mapping[str, Any], worlds: int, seed: int) -> Floats:
    """For each of so many test worlds, 1 if a training world has its wiring, and otherwise 0."""
    known = wirings(task, {**dials, "split": "train"}, TRAINING_WORLDS, seed)
    return np.isin(wirings(task, {**dials, "split": "test"}, worlds, seed), known).astype(float)


def _theory(env: LabEnv) -> list[Reaction]:
    molecules = set(env.molecule_ids)
    return [
        (reactants, products, molecules.intersection(names_in(flux.tree)))
        for reactants, products, flux in read_theory(env.key).reactions
    ]


def _rows(env: LabEnv) -> list[Reaction]:
    """A reaction whose rate is zero is no part of the wiring, and nor is an unread modifier."""
    rows = env.state.worlds.reactions[0]
    rows = rows[rows["rate"] > 0]
    rows["modifier"][rows["law"] == MASS_ACTION] = NOTHING
    return [
        [[env.molecule_ids[end] for end in side if end != NOTHING] for side in sides]
        for sides in zip(*(rows[list(columns)].tolist() for columns in _SIDES), strict=True)
    ]
