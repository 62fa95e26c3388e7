"""Every step that a network might have, under every rate law."""

import numpy as np

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.laws import ACTIVATION, INHIBITION, LAWS, LINEAR, MASS_ACTION
from abio_env.chemistry.network import NOTHING, REACTION

_HALVES = (0.8, 1.3)  # of a modifier's resting level
_NUMBERS = np.array([(law.basal, law.induced, law.saturation) for law in LAWS])
_MASS_ACTION_SHARE = 0.5  # the prior chance that a step has no modifier


class Library:
    """An entry's rate is its resting flow, in pools of its source a turn, or of a supply's target.

    Levels are multiples of the resting ones. Entries with one source and one law share a `flux`.
    """

    def __init__(self, possible: Flags, resting: Floats) -> None:
        """`possible` is by source and target, with NOTHING last. Volumes are taken to be equal."""
        count = len(resting)
        self._resting = resting
        self._fluxes = np.array(
            [(source, *law) for source in range(count) for law in _laws(source, count)]
            + [(NOTHING, MASS_ACTION, NOTHING, 1, 1.0)],
            [*((name, int) for name in ("reactant", "law", "modifier", "hill")), ("half", float)],
        )
        sources, laws, modifiers = (self._fluxes[name] for name in ("reactant", "law", "modifier"))
        targets = np.append(np.arange(count), NOTHING)
        may_regulate = (targets != NOTHING) & (targets != modifiers[:, None])
        allowed = possible[sources] & (may_regulate | (laws == MASS_ACTION)[:, None])
        self.flux, places = allowed.nonzero()
        self.sources, self.targets = sources[self.flux], targets[places]
        self.modifiers = modifiers[self.flux]
        self.ends = self.sources % (count + 1) * (count + 1) + places  # into `possible`, flattened
        self.is_step = (self.sources != NOTHING) & (self.targets != NOTHING)
        self.is_mass_action = laws[self.flux] == MASS_ACTION

        amounts = np.append(resting, 1.0)
        self.gains = amounts[self.sources] / amounts[self.targets] * (self.targets != NOTHING)
        self.gains[self.sources == NOTHING] = 1.0
        pools = np.eye(count + 1, count)
        self.stoichiometry = pools[self.targets] * self.gains[:, None] - pools[self.sources]

        # Saturation, catalysis, activation and inhibition are equally likely, whoever modifies.
        kinds = np.where(modifiers == sources, len(LAWS), laws)
        rivals = np.bincount(kinds)[kinds][self.flux] / count
        chances = np.where(
            self.is_mass_action, _MASS_ACTION_SHARE, (1 - _MASS_ACTION_SHARE) / 4 / rivals
        )
        self.law_costs = -np.log(chances) * self.is_step

    def deviations(self, levels: Floats) -> Floats:
        """By row of levels and by flux, flux/resting flux - 1."""
        levels, fluxes = np.pad(levels, ((0, 0), (0, 1)), constant_values=1.0), self._fluxes
        factors = _factors(fluxes, levels[:, fluxes["modifier"]]) / _factors(fluxes, np.ones(1))
        return np.asarray(levels[:, fluxes["reactant"]] * factors - 1)

    def reactions(self, entries: Integers, rates: Floats) -> Records:
        """These entries as the kernel's rows, for rates in pools a unit of time."""
        rows, fluxes = np.zeros(len(entries), REACTION), self._fluxes[self.flux[entries]]
        for name in fluxes.dtype.names or ():
            rows[name] = fluxes[name]
        sources, targets = self.sources[entries], self.targets[entries]
        rows["product"], rows["co_reactant"], rows["co_product"] = targets, NOTHING, NOTHING
        resting = np.append(self._resting, 1.0)
        rows["half"] *= np.where(rows["law"] == LINEAR, 1.0, resting[rows["modifier"]])
        rows["rate"] = rates / _factors(rows, resting[rows["modifier"]])
        rows["rate"] *= np.where(sources == NOTHING, resting[targets], 1.0)
        rows["gain"] = 1.0
        return rows


def _laws(source: int, count: int) -> list[tuple[int, int, int, float]]:
    """Each law, modifier, Hill coefficient and half that a step from this source might have."""
    laws = [(MASS_ACTION, NOTHING, 1, 1.0), *((INHIBITION, source, 1, half) for half in _HALVES)]
    for other in set(range(count)) - {source}:
        laws += [(LINEAR, other, 1, 1.0)]
        laws += [(law, other, 2, half) for law in (ACTIVATION, INHIBITION) for half in _HALVES]
    return laws


def _factors(rows: Records, levels: Floats) -> Floats:
    """`modifier_factor`, for many rows at once."""
    basal, induced, saturation = _NUMBERS[rows["law"]].T
    ratios = (levels / rows["half"]) ** rows["hill"]
    return np.asarray((basal + induced * ratios) / (1 + saturation * ratios))
