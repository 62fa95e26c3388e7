"""The dispatcher: every agent's command for one tick, and what each notices afterwards."""

from abio_env.arrays import Records
from abio_env.compiled import compiled
from abio_env.society.effects import apply_to_artifact, apply_to_knowledge, apply_to_matter
from abio_env.society.layout import (
    AROUND,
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
from abio_env.society.memory import learn, rank
from abio_env.society.rules import check, destination, opening_check
from abio_env.society.space import cell_at, distance, find_neighbours

_IN_SIGHT = (2 * SIGHT + 1) ** 2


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
            why = opening_check(commons, me, here, op)
            command["why"] = check(state, me, command) if why == Why.ACCEPTED else why
            if command["why"] != Why.ACCEPTED:
                continue
            me["energy"] -= commons["energy"] * commons["cost"][op]
            if moving:
                me["cell"] = destination(commons, here, command)
            apply_to_matter(state, me, command)
            if op == Op.BUILD or Op.WRITE_PROGRAM <= op <= Op.FORK_PROGRAM:
                apply_to_artifact(state, me, command)
            drafts_or_tests = Op.PROPOSE_RECIPE <= op <= Op.TEST
            if op == Op.INSPECT or drafts_or_tests or Op.COMMUNICATE <= op <= Op.CLAIM_TASK:
                apply_to_knowledge(state, me, command)
        if moving:
            find_neighbours(state)


@compiled
def look_around(state: State) -> None:
    """What every agent takes in without trying: feedstock, places, programs, notes, the archive."""
    commons, cells, records = state.commons[0], state.cells, state.records
    for index in range(len(state.agents)):
        me = state.agents[index]
        if not me["alive"]:
            continue
        here, places = cells[me["cell"]], me["places"]
        for place in range(FEEDSTOCKS + 1):
            remembered = places[place] != NONE and commons["maps"]
            if not remembered or distance(here, cells[places[place]]) <= SIGHT:
                places[place] = NONE
        for feedstock in range(FEEDSTOCKS):
            me["seen"] |= (me["pack"][feedstock] > 0) << feedstock
        me["site"] = NONE
        for ring in range(len(AROUND) - 1, -1, -1):  # the nearest comes last, and stays
            at = cell_at(commons, here["x"] + AROUND[ring, 0], here["y"] + AROUND[ring, 1])
            if at == NONE:
                continue
            cell = cells[at]
            if cell["note"]:
                rank(me["best"], records, cell["note"])
            if ring >= _IN_SIGHT:
                continue
            if cell["feedstock"] != NONE:
                me["seen"] |= 1 << cell["feedstock"]
                if state.levels[at, STOCK] * UNIT >= HARVEST:
                    places[cell["feedstock"]] = at
            if cell["workspace"]:
                places[FEEDSTOCKS] = at
            if cell["artifact"]:
                me["site"] = at
                learn(commons, me, state.artifacts[at]["program"])
        for trait in range(KINDS):
            rank(me["best"], records, commons["archive_best"][trait])
