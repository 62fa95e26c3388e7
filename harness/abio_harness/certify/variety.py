"""How often a test world's wiring is one that training has already shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from abio_env.lab.env import LabEnv
from abio_env.theories.formulas import names_in
from abio_env.theories.notation import read_theory
from abio_harness.trials.grid import derive_seed

TRAINING_WORLDS = 500
_ROUNDS = 4

Reaction = Sequence[Iterable[str]]  # the molecules on each of its sides: used, made and read


def wiring(reactions: Sequence[Reaction], hidden: Iterable[str] = ()) -> int:
    """A fingerprint that ignores names, order, laws and rates (Weisfeiler and Leman, 1968).

    Two wirings may share one, so repeats are overcounted if anything.
    """
    colours: dict[str, int] = defaultdict(int, dict.fromkeys(hidden, 1))
    shades: list[int] = []
    for _ in range(_ROUNDS):
        shades = [
            hash(tuple(tuple(sorted(colours[name] for name in side)) for side in each))
            for each in reactions
        ]
        met = defaultdict(list)
        for shade, sides in zip(shades, reactions, strict=True):
            for number, side in enumerate(sides):
                for name in side:
                    met[name].append((number, shade))
        colours = {name: hash((colours[name], *sorted(each))) for name, each in met.items()}
    return hash(tuple(sorted(shades)))


def repeated_share(task: str, dials: Mapping[str, Any], worlds: int, seed: int) -> float:
    """Of so many test worlds of a task whose key is a theory."""

    def wirings(split: str, count: int) -> list[int]:
        env, found = LabEnv(task, **{**dials, "split": split}), []
        for index in range(count):
            env.begin(derive_seed("variety", seed, index))
            found.append(_wiring_of(env))
        return found

    known = set(wirings("train", TRAINING_WORLDS))
    return sum(each in known for each in wirings("test", worlds)) / worlds


def _wiring_of(env: LabEnv) -> int:
    molecules = set(env.molecule_ids)
    reactions = [
        (reactants, products, molecules.intersection(names_in(flux.tree)))
        for reactants, products, flux in read_theory(env.key).reactions
    ]
    return wiring(reactions, env.molecule_ids[env.setup.plan.molecules :])
