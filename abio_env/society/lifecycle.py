"""A world's first state, and its agents' births and deaths."""

from typing import Any

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.society.actions.operations import OPERATIONS
from abio_env.society.physics.terrain import draw_homes
from abio_env.society.setting.dials import Dials
from abio_env.society.setting.names import Names
from abio_env.society.setting.scenario import Scenario
from abio_env.society.state.layout import (
    AGENT,
    ARTIFACT_CONTINUOUS,
    ARTIFACT_DISCRETE,
    COMMONS,
    FULL_ENERGY,
    INHERITED_SKILLS,
    LEDGER,
    NONE,
    RESPAWN_TICKS,
    UNIT,
    UPKEEP,
    State,
)
from abio_env.society.state.programs import Library
from abio_env.society.state.records import Store
from abio_env.society.state.space import find_neighbours


def initial_state(
    seed: int,
    dials: Dials,
    scenario: Scenario,
    names: Names,
    cells: Records,
    levels: Floats,
    store: Store,
    library: Library,
) -> State:
    commons, ledger = np.zeros(1, COMMONS), np.zeros(1, LEDGER)
    commons["width"], commons["height"] = cells[-1]["x"] + 1, cells[-1]["y"] + 1
    commons["processes"] = len(names.processes)
    commons["attempts_left"] = NONE if dials.attempt_budget is None else dials.attempt_budget
    for switch in ("energy", "skills", "maps", "social"):
        commons[switch] = dials.allows(switch)
    for op, row in OPERATIONS.items():
        commons["enabled"][0, op], commons["cost"][0, op] = dials.allows(row.switch), row.cost
    for slot, name in enumerate(names.true_feedstocks):
        commons["edible"][0, slot] = scenario.map.feedstocks[name].edible
    ledger["initial"] = levels.sum()
    homes = draw_homes(seed, cells, dials.first_agent, dials.population)
    return State(
        commons=commons,
        agents=_newborn(np.arange(dials.population), homes),
        cells=cells,
        levels=levels.copy(),
        artifacts=np.zeros(len(cells), ARTIFACT_DISCRETE),
        vitals=np.zeros(len(cells), ARTIFACT_CONTINUOUS),
        records=store.rows,
        free=store.free,
        programs=library.rows,
        ledger=ledger,
    )


def live_and_die(state: State, respawn: bool, names: list[str]) -> list[dict[str, Any]]:
    """Charge upkeep. The dead lose their packs and all but a few verified programs."""
    agents, tick, events = state.agents, state.commons[0]["tick"], []
    agents["energy"] -= UPKEEP * agents["alive"]
    for index in np.flatnonzero((agents["alive"] == 1) & (agents["energy"] <= 0)):
        old = agents[index].copy()
        state.ledger[0]["scrapped"] += old["pack"].sum() / UNIT
        kept = old["skills"][old["verified"] == 1][-INHERITED_SKILLS:]
        agents[index] = _newborn(np.array([index]), old["home"])[0]
        reborn = agents[index]
        reborn["alive"] = reborn["energy"] = 0
        reborn["returns_at"] = tick + RESPAWN_TICKS if respawn else NONE
        reborn["skills"][: len(kept)], reborn["verified"][: len(kept)] = kept, 1
        reborn["skill_count"], reborn["donated"] = len(kept), old["donated"]
        events.append({"event": "died", "agent": names[index]})
    for index in np.flatnonzero(agents["returns_at"] == tick):
        agents[index]["alive"], agents[index]["energy"] = 1, FULL_ENERGY
        events.append({"event": "respawned", "agent": names[index]})
    if events:
        find_neighbours(state)
    return events


def _newborn(indices: Integers, homes: Integers) -> Records:
    agents = np.zeros(len(indices), AGENT)
    agents["index"], agents["cell"], agents["home"] = indices, homes, homes
    agents["alive"], agents["energy"] = 1, FULL_ENERGY
    agents["site"] = agents["places"] = agents["near"] = NONE
    return agents
