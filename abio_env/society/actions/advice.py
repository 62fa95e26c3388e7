"""Refusals in full sentences: what is missing, and what to do about it."""

from abio_env.arrays import Record
from abio_env.society.actions.rules import mass_needed
from abio_env.society.setting.names import Names
from abio_env.society.state.layout import EARSHOT, MEAL, NONE, PACK, SAMPLES, UNIT, Op, State, Why
from abio_env.society.state.memory import inputs_of, portion
from abio_env.society.state.sets import FABRICATES, among, names_in

ADVICE = {
    Why.ACCEPTED: "",
    Why.NO_ACTION_GIVEN: "No action was given.",
    Why.MALFORMED: "The action could not be read. Write it as the manual shows.",
    Why.UNKNOWN_OPERATION: "There is no such operation. Use one from the manual.",
    Why.NOT_ALIVE: "You are dead, and can only wait.",
    Why.NO_ATTEMPTS_LEFT: "The society has used all its attempts, so you can only wait.",
    Why.NOT_ENOUGH_ENERGY: "You lack the energy for this. Metabolize an edible feedstock.",
    Why.WAY_IS_BLOCKED: "You cannot walk that way. Take a direction from can_move.",
    Why.NOTHING_TO_HARVEST: "There is no stock on this cell. Move onto a cell from places first.",
    Why.NO_ROOM_IN_PACK: f"The pack has no room, as it holds {PACK // UNIT}. Use some of it first.",
    Why.NOT_AT_A_WORKSPACE: "You are not standing on a workspace. Follow way_to_workspace first.",
    Why.NOT_ENOUGH_FEEDSTOCK: "You hold too little feedstock. Harvest more first.",
    Why.NOT_EDIBLE: "That feedstock cannot be eaten. Harvest one that is listed under edible.",
    Why.NO_SUCH_AGENT_IN_RANGE: (
        f"No such agent is in range. Move within {EARSHOT} cells to be heard, or 1 to hand over."
    ),
    Why.NO_SUCH_ARTIFACT_ADJACENT: "No such artifact is within 1 cell. Move next to it first.",
    Why.NO_SUCH_RECORD_KNOWN: "You know no such record. Use the id of one that you were shown.",
    Why.INPUT_NOT_GROUNDED: (
        "You can name only feedstock that you have seen. Choose from seen, or explore."
    ),
    Why.NEEDS_PUBLICATIONS_BY_TWO_AUTHORS: (
        "Name two publications that vouch for feedstock and have different authors."
    ),
    Why.NO_RECIPE: "There is no recipe to use. Use propose_recipe, or name a record that has one.",
    Why.NO_UNTESTED_SAMPLE: "You have no sample to test. Make one with operate, at a workspace.",
    Why.TOO_MANY_UNTESTED_SAMPLES: f"You hold {SAMPLES} untested samples. Test one first.",
    Why.RECIPE_NOT_TESTED: (
        "That recipe is untested. Operate and test it, or name a record that has properties."
    ),
    Why.CELL_IS_TAKEN: "An artifact stands on this cell. Move to a free one, and build there.",
    Why.NOTHING_TO_REPAIR: "The artifact is at full health. Repair it once it has worn.",
    Why.RESERVE_IS_EMPTY: (
        "The artifact has no reserve to repair with. Give it a program with collect_water and grow."
    ),
    Why.NO_SUCH_PROGRAM_KNOWN: "You know no such program. Use the id of one that you were shown.",
    Why.PROGRAM_IS_UNCHANGED: "The fork does just what its parent does. Change an instruction.",
    Why.FORK_WOULD_CLOSE_A_CYCLE: (
        "That program is an ancestor of the parent. Use write_program to go back to it."
    ),
    Why.NOTHING_TO_SHARE: "There is nothing in it. Add one of the keys that the manual lists.",
    Why.RECIPE_CANNOT_CHANGE_SO: "The draft cannot be edited in that way. Take an unmasked choice.",
}


def advise(state: State, names: Names, agent: int, command: Record, detail: str) -> str:
    """Why a command was refused, with the particulars. It tells only what the agent can see."""
    why, me = Why(command["why"]), state.agents[agent]
    if why == Why.NOT_ENOUGH_FEEDSTOCK:
        detail = _shortfalls(state, names, me, command)
    elif why == Why.INPUT_NOT_GROUNDED:
        unseen = (inputs_of(command["recipe"]) | command["grounds"]) & ~me["seen"]
        detail = f"you have not seen {', '.join(names_in(unseen, names.feedstocks))}"
    elif why == Why.NO_ATTEMPTS_LEFT:
        detail = ""
    return f"{ADVICE[why]} ({detail})" if detail else ADVICE[why]


def _shortfalls(state: State, names: Names, me: Record, command: Record) -> str:
    """For each feedstock that runs short: the amount needed, that at hand, and where it grows."""
    at_hand = me["pack"].copy()
    if among(command["op"], FABRICATES):
        at_hand += state.cells[me["cell"]]["workspace"] * state.commons[0]["depot"]
        recipe, mass = state.records[command["subject"]]["recipe"], mass_needed(command)
        needs = {slot: portion(recipe, slot, mass) for slot in range(len(names.feedstocks))}
    else:
        amount = MEAL if command["op"] == Op.METABOLIZE else max(command["amount"], 1)
        needs = {command["feedstock"]: amount}
    return "; ".join(
        f"it takes {need / UNIT:g} of {names.feedstocks[slot]}, you have {at_hand[slot] / UNIT:g},"
        f" and {_source(state, me['places'][slot])}"
        for slot, need in needs.items()
        if need > at_hand[slot]
    )


def _source(state: State, cell: int) -> str:
    if cell == NONE:
        return "you must explore to find some"
    return f"some grows at [{state.cells[cell]['x']}, {state.cells[cell]['y']}]"
