"""The dispatcher: every agent's command for one tick, and what each notices afterwards."""

import numpy as np

from abio_env.arrays import Records
from abio_env.compiled import compiled
from abio_env.society.actions.effects import apply_to_artifact, apply_to_knowledge, apply_to_matter
from abio_env.society.actions.rules import check, destination, precheck
from abio_env.society.state.layout import (
    AROUND,
    EARSHOT,
    FEEDSTOCKS,
    HARVEST,
    KINDS,
    NONE,
    SIGHT,
    STOCK,
    UNIT,
    Op,
    State,
    Why,
)
from abio_env.society.state.memory import learn, rank
from abio_env.society.state.sets import ADDS_KNOWLEDGE, INSTALLS, among, only
from abio_env.society.state.space import distance, find_neighbours

_IN_SIGHT = (2 * SIGHT + 1) ** 2
# A cell's mark packs all that can be noticed of it into one integer.
_STOCKED = 0b001111  # its feedstock plus one, or 0 if there is too little to harvest
_LANDMARK = 0b010000  # it has a workspace or an artifact
_NOTE = 0b100000  # it has a note
_GROWS_AT = 7  # the bit at which the set of what grows there starts; a bare cell sets the one below


@compiled
def dispatch(state: State, commands: Records) -> None:
    """Admit attempts, move everyone, then run the rest. Who goes first rotates with the tick."""
    commons, count = state.commons[0], len(commands)
    for turn in range(count):
        index = (turn + commons["tick"]) % count
        attempt = commands[index]["op"] != Op.WAIT and state.agents[index]["alive"]
        if attempt and commons["attempts_left"] == 0:
            commands[index]["why"] = Why.NO_ATTEMPTS_LEFT
        elif attempt and commons["attempts_left"] != NONE:
            commons["attempts_left"] -= 1

    for moving in (True, False):
        for turn in range(count):
            index = (turn + commons["tick"]) % count
            me, command = state.agents[index], commands[index]
            op, here = command["op"], state.cells[me["cell"]]
            if (op == Op.MOVE) != moving or command["why"] != Why.ACCEPTED:
                continue
            why = precheck(commons, me, here, op)
            command["why"] = check(state, me, command) if why == Why.ACCEPTED else why
            if command["why"] != Why.ACCEPTED:
                continue
            me["energy"] -= commons["energy"] * commons["cost"][op]
            if moving:
                me["cell"] = destination(commons, here, command)
            apply_to_matter(state, me, command)
            if among(op, INSTALLS):
                apply_to_artifact(state, me, command)
            if among(op, ADDS_KNOWLEDGE):
                apply_to_knowledge(state, me, command)
        if moving:
            find_neighbours(state)


@compiled
def look_around(state: State) -> None:
    """What every agent takes in without trying: feedstock, places, programs, notes, the archive."""
    commons, cells, records = state.commons[0], state.cells, state.records
    # A compact map with a margin, so that the scan needs no bounds checks and few branches.
    stride = commons["width"] + 2 * EARSHOT
    marks = np.zeros(stride * (commons["height"] + 2 * EARSHOT), np.int32)
    for at in range(len(cells)):
        cell = cells[at]
        stocked = state.levels[at, STOCK] * UNIT >= HARVEST
        mark = (cell["feedstock"] + 1) * stocked | only(_GROWS_AT + cell["feedstock"])
        mark |= _LANDMARK * (cell["workspace"] + cell["artifact"] > 0) | _NOTE * (cell["note"] > 0)
        marks[(cell["y"] + EARSHOT) * stride + cell["x"] + EARSHOT] = mark
    in_marks = np.empty(len(AROUND), np.int64)
    in_cells = np.empty(len(AROUND), np.int64)
    for ring in range(len(AROUND)):
        in_marks[ring] = (AROUND[ring, 1] + EARSHOT) * stride + AROUND[ring, 0] + EARSHOT
        in_cells[ring] = AROUND[ring, 1] * commons["width"] + AROUND[ring, 0]
    nearest = np.empty(FEEDSTOCKS + 2, np.int64)  # of nothing, of each feedstock, of a workspace

    for index in range(len(state.agents)):
        me = state.agents[index]
        if not me["alive"]:
            continue
        origin, here, places = me["cell"], cells[me["cell"]], me["places"]
        for place in range(FEEDSTOCKS + 1):
            remembered = places[place] != NONE and commons["maps"]
            out_of_sight = remembered and distance(here, cells[places[place]]) > SIGHT
            nearest[place + 1] = places[place] if out_of_sight else NONE
        corner, noticed, me["site"] = here["y"] * stride + here["x"], 0, NONE
        for ring in range(_IN_SIGHT - 1, -1, -1):  # the nearest comes last, and stays
            mark, at = marks[np.uint64(corner + in_marks[ring])], origin + in_cells[ring]
            noticed |= mark
            nearest[mark & _STOCKED] = at
            if mark & _LANDMARK:
                if cells[at]["workspace"]:
                    nearest[-1] = at
                if cells[at]["artifact"]:
                    me["site"] = at
                    learn(commons, me, state.artifacts[at]["program"])
        for ring in range(len(AROUND)):
            if marks[corner + in_marks[ring]] & _NOTE:  # only the nearest note is noticed
                rank(me["best"], records, cells[origin + in_cells[ring]]["note"])
                break
        me["seen"] |= noticed >> _GROWS_AT
        for place in range(FEEDSTOCKS + 1):
            places[place] = nearest[place + 1]
        for feedstock in range(FEEDSTOCKS):
            me["seen"] |= only(feedstock) * (me["pack"][feedstock] > 0)
        for trait in range(KINDS):
            published = commons["archive_best"][trait]
            held = records[me["best"][trait]]["properties"][trait]
            if records[published]["properties"][trait] > held:
                me["best"][trait] = published
