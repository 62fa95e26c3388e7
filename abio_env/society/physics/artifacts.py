"""Artifacts as catalysts: programs gate their reactions, and their fluxes are the services."""

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry.network import MICHAELIS
from abio_env.society.physics.fields import CELL_TOLERANCE
from abio_env.society.physics.materials import first_order_reactions, react
from abio_env.society.state.language import ACTUATOR_CAP, SENSED_TRAITS, VITALS
from abio_env.society.state.layout import (
    ADHESION,
    CONTAMINATION,
    DEGRADATION,
    HEALING,
    MOISTURE,
    NUTRIENTS,
    PERMEABILITY,
    PROPERTIES,
    REPAIR_PRICE,
    RESPONSIVENESS,
    STIFFNESS,
    TOUGHNESS,
    UNIT,
    State,
)
from abio_env.society.state.programs import Library

SUSTAIN_TICKS = 64  # the memory of the moving average that makes a service "sustained"
# For each trait, the share of full activity that a material has with none of it.
_BASE_ACTIVITY = np.array([0.05, 0.02, 0.15, 0.05, 0.1, 0.05])
_SENSED = [PROPERTIES.index(name) for name in SENSED_TRAITS]

# An artifact's reactor: its cell's three fields, its two stores, and a counter behind each flux.
_STORAGE, _RESERVE, _MENDED, _CLEANED, _RELEASED, _SPILT = range(3, 9)
_REACTOR = first_order_reactions(
    [
        (MOISTURE, _STORAGE),
        (_STORAGE, _RESERVE),
        (_RESERVE, _MENDED),
        (CONTAMINATION, _CLEANED),
        (_RESERVE, _RELEASED),
        (_STORAGE, _SPILT),
        (_RESERVE, _SPILT),
    ]
)
_GROWTH = _REACTOR[1]
_GROWTH["law"], _GROWTH["modifier"], _GROWTH["half"] = MICHAELIS, NUTRIENTS, 0.1
_CATALYSTS = {0: PERMEABILITY, 2: HEALING, 3: ADHESION, 4: TOUGHNESS}  # any material can grow
_LEAKS = (0.02, 0.01)


def run_artifacts(
    state: State,
    sites: Integers,
    library: Library,
    sky: tuple[float, float],
    load: Floats | None,
    full_at: Floats,
) -> None:
    """One tick of the artifacts on the cells `sites`. `load` is a disturbance's, on each cell."""
    built, vitals = state.artifacts.take(sites), state.vitals.take(sites)
    traits = built["properties"] / UNIT
    layers, area, channels, anisotropy, branching, connectivity, curvature, modularity = (
        built["geometry"].T / UNIT
    )
    sunlight, temperature = sky
    reactor = np.zeros((len(sites), _SPILT + 1))
    reactor[:, :3] = state.levels[sites, :3]
    reactor[:, _STORAGE], reactor[:, _RESERVE] = vitals["storage"], vitals["reserve"]
    sensors = np.column_stack(
        [reactor[:, :3], np.tile(sky, (len(sites), 1))]
        + [vitals[name] for name in VITALS]
        + [traits[:, _SENSED]]
    ).clip(0, 1)
    gates = library.run(built["program"], sensors)
    gates, opening = gates[:, :-1], gates[:, -1]

    activity = _BASE_ACTIVITY + (1 - _BASE_ACTIVITY) * traits[:, : len(_BASE_ACTIVITY)]
    health = vitals["health"]
    # Whatever opens a shape to its surroundings also weakens it.
    surface = np.sqrt(area) * (0.55 + 0.4 * channels + 0.3 * branching + 0.2 * curvature)
    surface *= 1.1 - 0.1 * anisotropy - 0.1 * connectivity
    strength = (layers / 4) ** 0.25 * (1.25 - 0.25 * channels - 0.15 * branching - 0.1 * modularity)
    strength *= 0.8 + 0.2 * anisotropy + 0.2 * connectivity - 0.4 * (curvature - 0.5) ** 2
    exchange = surface * (0.5 + 0.5 * opening)
    rates = gates * health[:, None]  # a column for each of the reactor's first five steps
    rates[:, list(_CATALYSTS)] *= activity[:, list(_CATALYSTS.values())]
    rates[:, 0] *= exchange
    rates[:, 1] *= 0.5 + sunlight
    rates[:, 2] *= (0.5 + modularity) * np.minimum(1, 10 * (1 - health))  # only damage is mended
    rates[:, 3] *= exchange
    reactions = _REACTOR[None].repeat(len(sites), 0)
    reactions["rate"][:, :5], reactions["rate"][:, 5:] = rates, _LEAKS
    react(reactor, reactions, np.ones(len(sites)), CELL_TOLERANCE)

    captured = np.maximum(state.levels[sites, MOISTURE] - reactor[:, MOISTURE], 0)
    mended, cleaned, released, spilt = reactor[:, _MENDED:].T
    reactor[:, NUTRIENTS] += released
    state.levels[sites, :3] = reactor[:, :3]
    state.ledger[0]["outflow"] += (mended + cleaned + spilt).sum()

    effort = gates.mean(1) / ACTUATOR_CAP
    wear = (
        0.0002 * (0.5 + temperature) + 0.001 * effort + 0.002 * opening * sensors[:, CONTAMINATION]
    )
    if load is not None:
        wear += load[sites] * (0.3 + 0.7 * opening)
    wear *= (0.6 + 0.8 * traits[:, DEGRADATION]) * (1 - 0.5 * traits[:, TOUGHNESS]) / strength
    healed = np.minimum(mended / REPAIR_PRICE, 1 - health + wear)
    health = np.maximum(health - wear + healed, 0)
    maturity = np.minimum(1, vitals["maturity"] + rates[:, 1] * reactor[:, _STORAGE])
    ideal_opening = (sunlight + sensors[:, MOISTURE]) / 2
    tracking = np.maximum(0, 1 - 5 * np.abs(opening - ideal_opening))
    services = np.column_stack(
        [
            health * strength * activity[:, STIFFNESS] * (0.8 + 0.2 * maturity),
            released,
            captured,
            cleaned,
            healed,
            health * activity[:, RESPONSIVENESS] * tracking,
        ]
    )
    vitals["services"] = np.minimum(services / full_at, 1)
    vitals["sustained"] += (vitals["services"] - vitals["sustained"]) / SUSTAIN_TICKS
    vitals["peak"] = np.maximum(vitals["peak"], vitals["sustained"])
    vitals["health"], vitals["maturity"], vitals["opening"] = health, maturity, opening
    vitals["storage"], vitals["reserve"] = reactor[:, _STORAGE], reactor[:, _RESERVE]
    state.vitals.put(sites, vitals)


def portfolio(levels: Floats) -> Floats:
    """(mean + minimum) / 2 of the services on the last axis, so that covering them all pays."""
    value: Floats = (levels.mean(-1) + levels.min(-1)) / 2
    return value


def performance(levels: Floats) -> float:
    """One artifact's worth, from its best two services."""
    second, best = np.sort(levels)[-2:]
    return float(0.72 * best + 0.28 * second)
