"""What a recipe yields: its feedstock is incubated in a hidden network, one step at a time."""

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NO_PROGRAM, NOTHING, REACTION
from abio_env.society.physics.routes import draw_reactions
from abio_env.society.setting.names import Names
from abio_env.society.setting.scenario import WASTE, Scenario
from abio_env.society.state.layout import (
    FEEDSTOCKS,
    INTENSITY_AT,
    KINDS,
    PROCESS_AT,
    STEPS,
    TRAITS,
    UNIT,
)

_HANDLING_LOSS = 0.03  # of everything, for each unit of intensity: long recipes cost quality
_HALF_TRAIT = 0.25  # traits saturate, so a blend of two products gives more than half of each


def first_order_reactions(steps: list[tuple[int, int]]) -> Records:
    """Reactions between pairs of species, with their rates still zero."""
    reactions = np.zeros(len(steps), REACTION)
    reactions["half"] = reactions["gain"] = reactions["hill"] = 1
    reactions["co_reactant"] = reactions["co_product"] = reactions["modifier"] = NOTHING
    reactions["reactant"], reactions["product"] = zip(*steps, strict=True)
    return reactions


class Materials:
    """The recipe network of one world. Species: feedstock slots, traits, waste, then the rest."""

    def __init__(
        self, seed: int, scenario: Scenario, names: Names, route_steps: int | None
    ) -> None:
        chemistry = scenario.chemistry
        listed = chemistry.reactions or draw_reactions(
            seed if chemistry.seed is None else chemistry.seed,
            list(scenario.map.feedstocks),
            chemistry.processes,
            chemistry.route_steps or route_steps,
        )
        unused = [str(slot) for slot in range(len(names.true_feedstocks), FEEDSTOCKS)]
        species = [*names.true_feedstocks, *unused, *TRAITS, WASTE]
        species += sorted({reaction.product for reaction in listed} - set(species))
        self._species = len(species)
        self._reactions = first_order_reactions(
            [
                (species.index(reaction.reactant), species.index(reaction.product))
                for reaction in listed
            ]
        )
        self._reactions["rate"] = [reaction.rate for reaction in listed]
        self._process = np.array([names.true_processes.index(r.process) for r in listed])

    def properties(self, recipes: Records) -> Integers:
        """Each recipe's properties, in thousandths."""
        levels = np.zeros((len(recipes), self._species))
        levels[:, :FEEDSTOCKS] = recipes[:, :FEEDSTOCKS]
        levels /= levels.sum(1, keepdims=True)
        intensities = recipes[:, INTENSITY_AT:] / 100
        reactions = self._reactions[None].repeat(len(recipes), 0)
        for step in range(STEPS):
            if not intensities[:, step].any():
                break
            running = self._process == recipes[:, PROCESS_AT + step, None]
            reactions["rate"] = self._reactions["rate"] * running * intensities[:, step, None]
            react(levels, reactions, np.zeros(len(recipes)), 1e-6)
        waste = FEEDSTOCKS + KINDS
        kept = np.exp(-_HANDLING_LOSS * intensities.sum(1))
        shares = levels[:, FEEDSTOCKS:waste] * kept[:, None]
        traits = (1 + _HALF_TRAIT) * shares / (_HALF_TRAIT + shares)
        unreacted = levels[:, :FEEDSTOCKS].sum(1) + levels[:, waste + 1 :].sum(1)
        values = np.column_stack([traits, unreacted, kept * (1 - levels[:, waste])])
        thousandths: Integers = np.rint(UNIT * values).astype(np.int64)
        return thousandths


def react(
    levels: Floats, reactions: Records, steps: Floats, tolerance: float, duration: float = 1.0
) -> None:
    """Advance a batch in place."""
    if not advance(levels, reactions, NO_PROGRAM, duration, steps, tolerance).all():
        raise ArithmeticError("the society's chemistry could not be integrated")
