"""What a first observation says about each candidate, whatever the order of the slots."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from abio_env.arrays import Floats
from abio_env.chemistry.network import LAW_NAMES, modifier_factor
from abio_env.lab.view import Column
from abio_env.tasks.plan import Plan

_FLAGS = [Column.NAMED, Column.PROBE, Column.IRREVERSIBLE, Column.CANDIDATE, Column.PRIOR]
_SIZES = [Column.CAP, Column.NOMINAL, Column.GOAL, Column.CEILING, Column.HALF, Column.GAIN]
_LINKS = slice(Column.REACTANT, Column.MODIFIER + 1)
_FARTHEST = 8  # steps through the model; all beyond count alike


def describe_slots(observation: Mapping[str, Floats], plan: Plan) -> Floats:
    """A row for each slot and then each option: itself, its neighbours and the public roles."""
    table = observation["slots"]
    feeds, regulates = _graph(table)
    roles = table[:, [Column.ROLE]] == np.arange(1, len(plan.roles) + 1)
    own = np.column_stack(
        [
            table[:, [*_FLAGS, Column.COMPARTMENT, Column.HILL]],
            table[:, _LINKS] > 0,
            table[:, [Column.LAW]] == np.arange(1, len(LAW_NAMES)),
            roles,
            *(links.sum(axis) for links in (feeds, regulates) for axis in (0, 1)),
            _steps_from(roles, feeds + regulates),
            _steps_from(roles, (feeds + regulates).T),
            _magnitudes(observation, feeds),
        ]
    )
    down, up, across = (_averaging(links) for links in (feeds, feeds.T, regulates + regulates.T))
    below, above = down @ own, up @ own
    position = np.arange(len(table)) / len(table)
    local = np.column_stack([position, own, below, above, across @ own, down @ below, up @ above])

    context = np.append(np.arcsinh(observation["facts"]), _averaging(roles.T) @ own)
    rows = np.hstack([local, np.tile(context, (len(local), 1))])
    # An option has no neighbours: each gets its own columns, for what the whole world looks like.
    whole = np.concatenate(
        [[1.0], context, (_averaging(roles.T) @ below).ravel(), own.mean(axis=0)]
    )
    return np.asarray(block_diag(rows, *[whole] * len(plan.options)))


def _graph(table: Floats) -> tuple[Floats, Floats]:
    """The disclosed model as two matrices, from slot to slot: matter flows, and a modifier acts."""
    feeds, regulates = np.zeros((2, len(table), len(table)))
    for column in range(Column.REACTANT, Column.MODIFIER + 1):
        reactions = np.flatnonzero(table[:, column])
        molecules = table[reactions, column].astype(int) - 1
        if column in (Column.PRODUCT, Column.CO_PRODUCT):
            feeds[reactions, molecules] += 1
        else:
            (regulates if column == Column.MODIFIER else feeds)[molecules, reactions] += 1
    return feeds, regulates


def _averaging(links: Floats) -> Floats:
    return np.asarray(links / np.maximum(links.sum(axis=1, keepdims=True), 1))


def _steps_from(starts: Floats, links: Floats) -> Floats:
    reached, steps = starts > 0, np.zeros(starts.shape)
    for _ in range(_FARTHEST):
        steps += ~reached
        reached |= links.T @ reached > 0
    return steps


def _magnitudes(observation: Mapping[str, Floats], feeds: Floats) -> Floats:
    """Sizes and their telling ratios, as logarithms and as ranks among slots of the same kind."""
    table, molecules = observation["slots"], len(observation["readings"])
    readings = np.pad(observation["readings"], (0, len(table) - molecules))
    nominal, flux = table[:, Column.NOMINAL], _fluxes(table)
    inflow, outflow = feeds.T @ (flux * table[:, Column.GAIN]), feeds @ flux
    sizes = np.column_stack([table[:, _SIZES], readings, flux])
    cap = table[:, Column.CAP]
    pairs = [(readings, nominal), (cap, nominal), (cap, readings), (inflow, outflow)]
    ratios = np.column_stack([_log(top) - _log(bottom) for top, bottom in pairs])
    # Rounded, or the ranks of equal numbers would be those of their rounding errors.
    values = np.column_stack([_log(sizes), ratios, np.abs(ratios)]).round(6)
    ranks = np.vstack([_ranks(kind) for kind in np.split(values, [molecules])])
    return np.column_stack([np.nan_to_num(values), ranks, np.isnan(values)])


def _fluxes(table: Floats) -> Floats:
    levels = np.concatenate([[1.0], table[:, Column.NOMINAL]])
    reactant, co_reactant, _, _, modifier = levels[table[:, _LINKS].astype(int)].T
    flux: Floats = table[:, Column.NOMINAL] * table[:, Column.PRIOR] * reactant * co_reactant
    for slot in np.flatnonzero(table[:, Column.LAW]):
        law, half, hill = table[slot, [Column.LAW, Column.HALF, Column.HILL]]
        flux[slot] *= modifier_factor(int(law), modifier[slot], half, int(hill))
    return flux


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _ranks(values: Floats) -> Floats:
    """For each column: how far up it each value is, and whether it is at the top or the bottom."""
    lower = (values[:, None] > values[None]).sum(axis=1)
    higher = (values[:, None] < values[None]).sum(axis=1)
    share = (lower - higher) / np.maximum(lower + higher, 1)
    return np.column_stack([(lower - higher) / max(len(values), 1), share == 1, share == -1])
