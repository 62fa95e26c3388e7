"""Whether a command may go ahead. Nothing here changes the world, so masks use it too."""

import math

from abio_env.arrays import Record
from abio_env.compiled import fused, kernel
from abio_env.society.state.layout import (
    EARSHOT,
    EAST,
    FEEDSTOCKS,
    INTENSITY_AT,
    MEAL,
    NONE,
    PACK,
    SAMPLE,
    SAMPLES,
    SOUTH,
    STOCK,
    UNIT,
    Kind,
    Op,
    State,
    Why,
)
from abio_env.society.state.memory import inputs_of, portion, skill_index
from abio_env.society.state.sets import (
    DRAFTS,
    FABRICATES,
    GIVES,
    NEEDS_ARTIFACT,
    SHARES,
    SPEAKS,
    among,
)
from abio_env.society.state.space import cell_at, distance


@kernel
def room(me: Record) -> int:
    held = 0
    for feedstock in range(FEEDSTOCKS):
        held += me["pack"][feedstock]
    return PACK - held


@kernel
def mass_needed(command: Record) -> int:
    if command["op"] == Op.OPERATE:
        return SAMPLE
    return int(math.sqrt(command["geometry"][0] * command["geometry"][1] / 4))


@kernel
def destination(commons: Record, here: Record, command: Record) -> int:
    way = command["direction"]
    return cell_at(commons, here["x"] + EAST[way], here["y"] + SOUTH[way])


@fused
def precheck(commons: Record, me: Record, here: Record, op: int) -> Why:
    """What rules out an operation whatever its arguments."""
    if op == Op.WAIT:
        return Why.ACCEPTED
    if not commons["enabled"][op]:
        return Why.UNKNOWN_OPERATION
    if not me["alive"]:
        return Why.NOT_ALIVE
    if commons["energy"] and me["energy"] < commons["cost"][op]:
        return Why.NOT_ENOUGH_ENERGY
    if (op == Op.DEPOSIT or op == Op.OPERATE) and not here["workspace"]:
        return Why.NOT_AT_A_WORKSPACE
    return Why.ACCEPTED


@kernel
def recipe_check(inputs: int, has_steps: bool, grounded: int) -> Why:
    """`inputs` and `grounded` are sets of feedstocks."""
    if inputs == 0 or not has_steps:
        return Why.NO_RECIPE
    unknown = inputs & ~grounded
    return Why.INPUT_NOT_GROUNDED if unknown else Why.ACCEPTED


@fused
def check(state: State, me: Record, command: Record) -> Why:
    """The rest of the rules, for a command that has passed `precheck`."""
    commons, op, here = state.commons[0], command["op"], state.cells[me["cell"]]
    subject = state.records[command["subject"]]

    if command["agent"] != NONE:
        other, reach = state.agents[command["agent"]], 1 if op == Op.TRADE else EARSHOT
        in_reach = distance(here, state.cells[other["cell"]]) <= reach
        if other["index"] == me["index"] or not other["alive"] or not in_reach:
            return Why.NO_SUCH_AGENT_IN_RANGE
    elif op == Op.TRADE or (among(op, SPEAKS) and me["near"][0] == NONE):
        return Why.NO_SUCH_AGENT_IN_RANGE
    if command["site"] != NONE:
        site = state.cells[command["site"]]
        if distance(here, site) > 1 or site["artifact"] != command["artifact"]:
            return Why.NO_SUCH_ARTIFACT_ADJACENT
    elif among(op, NEEDS_ARTIFACT):
        return Why.NO_SUCH_ARTIFACT_ADJACENT

    if op == Op.MOVE:
        cell = destination(commons, here, command)
        if cell == NONE or not state.cells[cell]["walkable"]:
            return Why.WAY_IS_BLOCKED
    elif op == Op.HARVEST:
        if here["feedstock"] == NONE or state.levels[me["cell"], STOCK] * UNIT < 1:
            return Why.NOTHING_TO_HARVEST
        if room(me) == 0:
            return Why.NO_ROOM_IN_PACK
    elif among(op, GIVES):
        if not 0 < command["amount"] <= me["pack"][command["feedstock"]]:
            return Why.NOT_ENOUGH_FEEDSTOCK
        if op == Op.TRADE and room(state.agents[command["agent"]]) < command["amount"]:
            return Why.NO_ROOM_IN_PACK
    elif op == Op.METABOLIZE:
        if me["pack"][command["feedstock"]] < MEAL:
            return Why.NOT_ENOUGH_FEEDSTOCK
        if not commons["edible"][command["feedstock"]]:
            return Why.NOT_EDIBLE
    elif among(op, DRAFTS):
        grounded, inputs = me["seen"] + 0, inputs_of(command["recipe"])
        if op == Op.COMBINE_DESIGN:
            second = state.records[command["second"]]
            published = subject["kind"] == Kind.PUBLICATION and second["kind"] == Kind.PUBLICATION
            grounding = subject["grounds"] != 0 and second["grounds"] != 0
            if not published or not grounding or subject["author"] == second["author"]:
                return Why.NEEDS_PUBLICATIONS_BY_TWO_AUTHORS
            grounded |= subject["grounds"] | second["grounds"]
        return recipe_check(inputs, command["recipe"][INTENSITY_AT] > 0, grounded)
    elif op == Op.TEST:
        if me["sample_count"] == 0:
            return Why.NO_UNTESTED_SAMPLE
    elif among(op, FABRICATES):
        if subject["recipe"][INTENSITY_AT] == 0:
            return Why.NO_RECIPE
        if op == Op.OPERATE and me["sample_count"] == SAMPLES:
            return Why.TOO_MANY_UNTESTED_SAMPLES
        if op == Op.BUILD and subject["finder"] == NONE:
            return Why.RECIPE_NOT_TESTED
        if op == Op.BUILD and here["artifact"]:
            return Why.CELL_IS_TAKEN
        for feedstock in range(FEEDSTOCKS):
            at_hand = me["pack"][feedstock] + here["workspace"] * commons["depot"][feedstock]
            if portion(subject["recipe"], feedstock, mass_needed(command)) > at_hand:
                return Why.NOT_ENOUGH_FEEDSTOCK
    elif op == Op.REPAIR:
        if state.vitals[command["site"]]["health"] > 0.999:
            return Why.NOTHING_TO_REPAIR
        if state.vitals[command["site"]]["reserve"] * UNIT < 1:
            return Why.RESERVE_IS_EMPTY
    elif op == Op.FORK_PROGRAM:
        ancestor = command["parent_program"]
        in_view = ancestor == state.artifacts[command["site"]]["program"]
        if not in_view and skill_index(me, ancestor) == NONE:
            return Why.NO_SUCH_PROGRAM_KNOWN
        if command["program"] == ancestor:
            return Why.PROGRAM_IS_UNCHANGED
        while ancestor != NONE:
            if ancestor == command["program"]:
                return Why.FORK_WOULD_CLOSE_A_CYCLE
            ancestor = state.programs[ancestor]["parent"]
    elif among(op, SHARES):
        if command["program"] != NONE and skill_index(me, command["program"]) == NONE:
            return Why.NO_SUCH_PROGRAM_KNOWN
        unnamed = command["program"] == NONE and command["service"] == NONE
        if unnamed and not (command["subject"] or command["has_text"] or command["grounds"]):
            return Why.NOTHING_TO_SHARE
    return Why.ACCEPTED
