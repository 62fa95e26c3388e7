"""Compiled geometry: who and what is near."""

from abio_env.arrays import Record
from abio_env.compiled import fused, kernel
from abio_env.society.state.layout import AROUND, LISTENERS, NONE, State


@fused
def cell_at(commons: Record, x: int, y: int) -> int:
    inside = 0 <= x < commons["width"] and 0 <= y < commons["height"]
    return y * commons["width"] + x if inside else NONE


@fused
def distance(here: Record, there: Record) -> int:
    return int(max(abs(here["x"] - there["x"]), abs(here["y"] - there["y"])))


@kernel
def find_neighbours(state: State) -> None:
    """Give each agent its nearest few within earshot, at a cost that crowding does not raise."""
    commons, agents, cells = state.commons[0], state.agents, state.cells
    for cell in range(len(cells)):
        cells[cell]["first_agent"] = NONE
    for turn in range(len(agents)):
        me = agents[(turn + commons["tick"]) % len(agents)]
        if me["alive"]:
            me["next_here"] = cells[me["cell"]]["first_agent"]
            cells[me["cell"]]["first_agent"] = me["index"]
    for index in range(len(agents)):
        me, found = agents[index], 0
        here = cells[me["cell"]]
        for ring in range(len(AROUND)):
            cell = cell_at(commons, here["x"] + AROUND[ring, 0], here["y"] + AROUND[ring, 1])
            other = cells[cell]["first_agent"] if cell != NONE else NONE
            while other != NONE and found < LISTENERS:
                if other != index:
                    me["near"][found] = other
                    found += 1
                other = agents[other]["next_here"]
            if found == LISTENERS:
                break
        for spare in range(found, LISTENERS):
            me["near"][spare] = NONE
