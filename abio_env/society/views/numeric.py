"""The numeric view's observation: named blocks of one flat vector, all between -1 and 1."""

import numpy as np

from abio_env.arrays import Record, Records
from abio_env.compiled import compiled, fused
from abio_env.society.state.layout import (
    ACTUATORS,
    AGENT_SIGHT,
    FEEDSTOCKS,
    FIELDS,
    FULL_ENERGY,
    INTENSITY_AT,
    KINDS,
    LISTENERS,
    NONE,
    PACK,
    PROCESS_AT,
    PROCESSES,
    SAMPLES,
    STEPS,
    STOCK,
    UNIT,
    State,
)
from abio_env.society.state.programs import MODES, PLACE_VALUES, STOCK_PROGRAMS
from abio_env.society.state.sets import among
from abio_env.society.state.space import cell_at, distance

PATCH = 5
CHANNELS = ("walkable", "workspace", "artifact", "stock", "moisture", "nutrients", "contamination")
BEARING_CELLS = 64  # a bearing is (known, east, south), the last two in units of this many cells
RECENT_TICKS = 256
_PER_FULL_STOCK, _THOUSANDTH = 1 / 3, 1 / UNIT  # multiplying is several times faster than dividing

OBSERVATION = np.dtype(
    [
        (name, np.float32, shape)
        for name, shape in {
            "clock": (),  # the share of the episode that has passed
            "badge": (),  # differs between agents, so that a shared policy can split the work
            "sky": (2,),
            "position": (2,),
            "energy": (),
            "rejected": (),
            "pack": (FEEDSTOCKS,),
            "depot": (FEEDSTOCKS,),  # seen only at a workspace
            "seen": (FEEDSTOCKS,),
            "places": (FEEDSTOCKS + 1, 3),  # bearings of each feedstock, then of a workspace
            "draft_inputs": (FEEDSTOCKS,),
            "draft_steps": (PROCESSES,),  # each process's last position in the draft
            "draft_length": (),
            "draft_tested": (),
            "draft_traits": (KINDS,),
            "samples": (),
            "best": (KINDS,),
            "best_inputs": (KINDS, FEEDSTOCKS),
            "published": (KINDS,),
            "claims": (KINDS,),
            "claim": (KINDS,),
            "built": (KINDS,),
            "since_built": (),
            "inspected": (KINDS,),
            "neighbours": (),
            "neighbour": (3,),
            "artifact": (3,),
            "artifact_mine": (),
            "artifact_health": (),
            "artifact_modes": (len(ACTUATORS),),  # 0 off, 0.5 sensing, 1 constant; -1 not stock
            "patch": (len(CHANNELS), PATCH, PATCH),
        }.items()
    ]
)
WIDTH = OBSERVATION.itemsize // 4


def named(observations: Records) -> Records:
    """Numeric observations with their blocks by name, as in `named(observation)["pack"]`."""
    return np.ascontiguousarray(observations, np.float32).view(OBSERVATION)[..., 0]


@fused
def _bearing(here: Record, there: Record, out: Records) -> None:
    out[0] = 1
    out[1] = min(max((there["x"] - here["x"]) / BEARING_CELLS, -1), 1)
    out[2] = min(max((there["y"] - here["y"]) / BEARING_CELLS, -1), 1)


@fused
def _shares(recipe: Records, out: Records) -> None:
    parts = 0.0
    for feedstock in range(FEEDSTOCKS):
        parts += recipe[feedstock]
    each = 1 / max(parts, 1.0)
    for feedstock in range(FEEDSTOCKS):
        out[feedstock] = recipe[feedstock] * each


@fused
def _knowledge(commons: Record, records: Records, me: Record, out: Record) -> None:
    draft = records[me["draft"]]
    for step in range(STEPS):
        if draft["recipe"][INTENSITY_AT + step]:
            out["draft_length"] = (step + 1) / STEPS
            out["draft_steps"][draft["recipe"][PROCESS_AT + step]] = (step + 1) / STEPS
    for feedstock in range(FEEDSTOCKS):
        out["seen"][feedstock] = among(feedstock, me["seen"])
    _shares(draft["recipe"], out["draft_inputs"])
    out["draft_tested"] = draft["finder"] != NONE
    out["samples"] = me["sample_count"] / SAMPLES
    out["since_built"] = min((commons["tick"] - me["built_at"]) / RECENT_TICKS, 1)
    for kind in range(KINDS):
        best = records[me["best"][kind]]
        out["draft_traits"][kind] = draft["properties"][kind] * _THOUSANDTH
        out["best"][kind] = best["properties"][kind] * _THOUSANDTH
        out["published"][kind] = (
            records[commons["archive_best"][kind]]["properties"][kind] * _THOUSANDTH
        )
        out["claim"][kind] = records[me["claim"]]["service"] == kind
        out["built"][kind] = me["built"][kind] * _THOUSANDTH
        out["inspected"][kind] = (
            records[me["inspection"]]["readings"][len(FIELDS) + kind] * _THOUSANDTH
        )
        _shares(best["recipe"], out["best_inputs"][kind])


@compiled
def sense(state: State, observations: Records) -> None:
    """Fill in what depends on where an agent is and what it knows. The dead see nothing."""
    commons, cells = state.commons[0], state.cells
    claims = np.zeros(KINDS)
    for index in range(len(observations)):
        service = state.records[state.agents[index]["claim"]]["service"]
        if service != NONE:
            claims[service] += 1
    for index in range(len(observations)):
        me, out = state.agents[index], observations[index]
        if not me["alive"]:
            continue
        here = cells[me["cell"]]
        out["position"][0] = here["x"] / commons["width"]
        out["position"][1] = here["y"] / commons["height"]
        out["energy"] = me["energy"] / FULL_ENERGY
        _knowledge(commons, state.records, me, out)
        for kind in range(KINDS):
            out["claims"][kind] = claims[kind] / len(observations)
        for feedstock in range(FEEDSTOCKS):
            out["pack"][feedstock] = me["pack"][feedstock] / PACK
            out["depot"][feedstock] = here["workspace"] * min(commons["depot"][feedstock] / PACK, 1)
        for place in range(FEEDSTOCKS + 1):
            if me["places"][place] != NONE:
                _bearing(here, cells[me["places"][place]], out["places"][place])
        for nearest in range(LISTENERS * commons["social"] - 1, -1, -1):
            other = state.agents[me["near"][nearest]]
            there = cells[other["cell"]]
            if (
                me["near"][nearest] != NONE
                and other["alive"]
                and distance(here, there) <= AGENT_SIGHT
            ):
                out["neighbours"] += 1 / LISTENERS
                _bearing(here, there, out["neighbour"])
        if me["site"] != NONE:
            artifact = state.artifacts[me["site"]]
            _bearing(here, cells[me["site"]], out["artifact"])
            out["artifact_mine"] = artifact["builder"] == index
            out["artifact_health"] = state.vitals[me["site"]]["health"]
            for actuator in range(len(ACTUATORS)):
                mode = artifact["program"] // PLACE_VALUES[actuator] % MODES / (MODES - 1)
                out["artifact_modes"][actuator] = (
                    mode if artifact["program"] < STOCK_PROGRAMS else -1
                )
        patch = out["patch"]
        for row in range(PATCH):
            for column in range(PATCH):
                at = cell_at(commons, here["x"] + column - PATCH // 2, here["y"] + row - PATCH // 2)
                if at != NONE:
                    patch[0, row, column] = cells[at]["walkable"]
                    patch[1, row, column] = cells[at]["workspace"]
                    patch[2, row, column] = cells[at]["artifact"] > 0
                    patch[3, row, column] = min(state.levels[at, STOCK] * _PER_FULL_STOCK, 1.0)
                    for field in range(3):
                        patch[4 + field, row, column] = min(state.levels[at, field], 1.0)
