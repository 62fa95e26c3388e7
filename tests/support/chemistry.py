"""Arbitrary networks, and SciPy's answer for them from equations written out independently."""

import numpy as np
from scipy.integrate import solve_ivp

from abio_env.chemistry.network import NOTHING, REACTION, Network


def network_of(levels, *reactions):
    """Each reaction gives the fields that differ from a unit flux between nothings."""
    rows = np.zeros(len(reactions), REACTION)
    for field in ("reactant", "co_reactant", "product", "co_product", "modifier"):
        rows[field] = NOTHING
    for field in ("rate", "half", "gain", "hill"):
        rows[field] = 1
    for row, fields in zip(rows, reactions, strict=True):
        for field, value in fields.items():
            row[field] = value
    return Network(np.array(levels, float), rows, np.zeros(len(levels), int), np.ones(1))


def tangle(seed, species=12, reactions=16, stiffness=1.0):
    """A closed network with every rate law. A third of its rates are up to `stiffness` faster."""
    rng = np.random.default_rng(seed)
    rows = []
    for index in range(reactions):
        a, b, c, d, modifier = rng.choice(species, 5)
        row = {"reactant": a, "product": b}
        if index < species:
            row = {"reactant": index, "product": (index + 1) % species}
        if rng.random() < 0.2:
            row |= {"co_reactant": c, "co_product": d}
        if rng.random() < 0.25:
            row |= {"modifier": modifier, "law": rng.integers(1, 5), "hill": rng.integers(1, 5)}
            row["half"] = rng.uniform(0.3, 2)
        row["rate"] = 0.3 * 10 ** rng.random() * stiffness ** (rng.random() * (index % 3 == 0))
        rows.append(row)
    return network_of(rng.uniform(0.2, 2, species), *rows)


def fluxes_of(rows, levels):
    value = np.append(levels, 1.0)
    modifier, half = value[rows["modifier"]], rows["half"]
    with np.errstate(all="ignore"):  # rows that are not in use may be all zeros
        x = (modifier / half) ** rows["hill"]
        laws = [1.0, modifier, modifier / (half + modifier), x / (1 + x), 1 / (1 + x)]
    factor = np.choose(rows["law"], laws)
    return rows["rate"] * value[rows["reactant"]] * value[rows["co_reactant"]] * factor


def radau(network, times, tolerance=1e-8):
    rows = network.reactions
    matrix = np.zeros((len(network.levels) + 1, len(rows)))
    gains = {"reactant": -1, "co_reactant": -1, "product": rows["gain"], "co_product": rows["gain"]}
    for field, gain in gains.items():
        matrix[rows[field], np.arange(len(rows))] += gain
    answer = solve_ivp(
        lambda _, levels: matrix[:-1] @ fluxes_of(rows, levels),
        (0, times[-1]),
        network.levels,
        "Radau",
        times,
        rtol=tolerance,
        atol=1e-5 * tolerance * network.levels.max(),
    )
    assert answer.success
    return answer.y.T


def error_by_peak(ours, theirs, least=1e-300):
    """The worst difference, as a share of that species' peak."""
    return (np.abs(ours - theirs) / np.maximum(np.abs(theirs).max(axis=0), least)).max()
