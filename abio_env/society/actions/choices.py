"""The numeric view's actions: operations whose arguments the agent's situation fills in."""

import numpy as np

from abio_env.arrays import Integers, Record, Records
from abio_env.compiled import fused, kernel
from abio_env.compiled.memory import copy_into
from abio_env.society.actions.rules import check, precheck, recipe_check
from abio_env.society.state.layout import (
    ACTUATORS,
    ARCHIVE,
    COMMAND,
    DIRECTIONS,
    FEEDSTOCKS,
    HARVEST,
    INTENSITY_AT,
    NONE,
    PLAIN_GEOMETRY,
    PROCESS_AT,
    PROCESSES,
    SERVICES,
    STEPS,
    TRAITS,
    Op,
    State,
    Why,
)
from abio_env.society.state.memory import inputs_of
from abio_env.society.state.programs import MODES, PLACE_VALUES, STOCK_PROGRAMS
from abio_env.society.state.sets import (
    PASSES_ON,
    REPROGRAMS,
    TAKES_ARTIFACT,
    TARGET_IS_MISSING,
    among,
    only,
)
from abio_env.society.state.space import distance

BLANK = np.zeros(1, COMMAND)
for _field in ("agent", "site", "service", "program", "parent_program"):
    BLANK[_field] = NONE
BLANK["geometry"], BLANK["amount"] = PLAIN_GEOMETRY, HARVEST

# The ways to propose a recipe, all but the first two being edits of the draft.
_RECALL, _START, _MORE, _WITHOUT, _THEN, _DROP_FIRST, _DROP_LAST, _SOFTEN = range(8)
_FEEDSTOCKS = [f"m{slot:02}" for slot in range(FEEDSTOCKS)]
_PROCESSES = [f"r{slot:02}" for slot in range(PROCESSES)]
_GROUPS = [  # an op, its edit, the edit's word, and its options
    *((op, 0, "", [""]) for op in (Op.WAIT, Op.INSPECT, Op.HARVEST, Op.TRADE, Op.METABOLIZE)),
    (Op.MOVE, 0, "", DIRECTIONS),
    (Op.DEPOSIT, 0, "", _FEEDSTOCKS),
    (Op.PROPOSE_RECIPE, _RECALL, "recall", TRAITS),
    (Op.PROPOSE_RECIPE, _START, "start", _FEEDSTOCKS),
    (Op.PROPOSE_RECIPE, _MORE, "more", _FEEDSTOCKS),
    (Op.PROPOSE_RECIPE, _WITHOUT, "without", _FEEDSTOCKS),
    (Op.PROPOSE_RECIPE, _THEN, "then", _PROCESSES),
    (Op.PROPOSE_RECIPE, _DROP_FIRST, "drop_first", [""]),
    (Op.PROPOSE_RECIPE, _DROP_LAST, "drop_last", [""]),
    (Op.PROPOSE_RECIPE, _SOFTEN, "soften", [""]),
    *((op, 0, "", [""]) for op in (Op.COMBINE_DESIGN, Op.OPERATE, Op.TEST)),
    (Op.BUILD, 0, "", TRAITS),
    *((op, 0, "", [""]) for op in (Op.REPAIR, Op.DISMANTLE)),
    *((op, 0, "", ACTUATORS) for op in (Op.WRITE_PROGRAM, Op.FORK_PROGRAM)),
    *((op, 0, "", TRAITS) for op in (Op.COMMUNICATE, Op.PUBLISH, Op.DEPOSIT_INSIGHT)),
    (Op.TEACH, 0, "", [""]),
    (Op.CLAIM_TASK, 0, "", SERVICES),
]
CHOICES = tuple(
    " ".join(filter(None, [op.name.lower(), word, option]))
    for op, _, word, options in _GROUPS
    for option in options
)
_TABLE = np.array(
    [(op, edit, index) for op, edit, _, options in _GROUPS for index in range(len(options))],
    np.int32,
)
_STARTS = np.flatnonzero(np.diff(_TABLE[:, 0], prepend=NONE, append=NONE))  # of each op's choices
_PROPOSALS = _TABLE[_STARTS[:-1], 0].tolist().index(Op.PROPOSE_RECIPE)
_EDITS = _STARTS[_PROPOSALS] + np.cumsum(  # where each edit's choices begin
    [0, *(len(options) for op, _, _, options in _GROUPS if op == Op.PROPOSE_RECIPE)]
)


@kernel
def _length(recipe: Records) -> int:
    length = 0
    while length < STEPS and recipe[INTENSITY_AT + length]:
        length += 1
    return length


@fused
def _can_edit(recipe: Records, length: int, edit: int, index: int, processes: int) -> bool:
    if edit == _MORE:
        return bool(recipe[index] < 100)
    if edit == _WITHOUT:
        return bool(recipe[index] > 0)
    if edit == _THEN:
        return length < STEPS and index < processes
    if edit == _SOFTEN:
        return length > 0 and recipe[INTENSITY_AT + length - 1] > 1
    return edit in (_RECALL, _START) or length > 1


@kernel
def _edit(recipe: Records, length: int, edit: int, index: int) -> None:
    if edit == _START:  # a new input for the same steps
        for feedstock in range(FEEDSTOCKS):
            recipe[feedstock] = feedstock == index
        if length == 0:
            recipe[INTENSITY_AT] = 100
    elif edit == _MORE:
        recipe[index] += 1
    elif edit == _WITHOUT:
        recipe[index] = 0
    elif edit == _THEN:
        recipe[PROCESS_AT + length], recipe[INTENSITY_AT + length] = index, 100
    elif edit in (_DROP_FIRST, _DROP_LAST):
        for step in range(length - 1 if edit == _DROP_FIRST else 0):
            recipe[PROCESS_AT + step] = recipe[PROCESS_AT + step + 1]
            recipe[INTENSITY_AT + step] = recipe[INTENSITY_AT + step + 1]
        recipe[PROCESS_AT + length - 1] = recipe[INTENSITY_AT + length - 1] = 0
    elif edit == _SOFTEN:
        recipe[INTENSITY_AT + length - 1] //= 2


@kernel
def _mask_proposals(commons: Record, records: Records, me: Record, mask: Records) -> None:
    """Two choices in five are proposals, so these are judged without being drafted."""
    draft, seen = records[me["draft"]]["recipe"], me["seen"] + 0  # adding widens it to int64
    facts = (draft, _length(draft), inputs_of(draft), seen, commons["processes"] + 0)
    for trait in range(len(TRAITS)):
        inputs = inputs_of(records[me["best"][trait]]["recipe"])
        mask[_EDITS[_RECALL] + trait] = recipe_check(inputs, True, seen) == Why.ACCEPTED
    # A call for each edit, which the compiler then reduces to a loop with no branches.
    _mask_edit(facts, int(_START), mask)
    _mask_edit(facts, int(_MORE), mask)
    _mask_edit(facts, int(_WITHOUT), mask)
    _mask_edit(facts, int(_THEN), mask)
    for edit in (_DROP_FIRST, _DROP_LAST, _SOFTEN):
        _mask_edit(facts, edit, mask)


@fused
def _mask_edit(facts: tuple[Records, int, int, int, int], edit: int, mask: Records) -> None:
    draft, length, drafted, seen, processes = facts
    has_steps = length > 0 or edit in (_START, _THEN)
    for index in range(_EDITS[edit + 1] - _EDITS[edit]):
        inputs = drafted
        if edit == _START:
            inputs = only(index)
        elif edit == _MORE:
            inputs |= only(index)
        elif edit == _WITHOUT:
            inputs &= ~only(index)
        sound = recipe_check(inputs, has_steps, seen) == Why.ACCEPTED
        mask[_EDITS[edit] + index] = sound & _can_edit(draft, length, edit, index, processes)


@kernel
def _combine(first: Records, second: Records, recipe: Records) -> None:
    """Both recipes' inputs, through the first one's steps and then the second's."""
    copy_into(recipe, first)
    for feedstock in range(FEEDSTOCKS):
        recipe[feedstock] = max(first[feedstock], second[feedstock])
    taken = 0
    for step in range(STEPS):
        if recipe[INTENSITY_AT + step] == 0:
            recipe[PROCESS_AT + step] = second[PROCESS_AT + taken]
            recipe[INTENSITY_AT + step] = second[INTENSITY_AT + taken]
            taken += 1


@fused
def _fill_in(state: State, me: Record, choice: int, command: Record) -> None:
    commons, records = state.commons[0], state.records
    op, edit, index = _TABLE[choice, 0], _TABLE[choice, 1], _TABLE[choice, 2]
    command["op"] = op
    if op == Op.MOVE:
        command["direction"] = index
    elif op == Op.PROPOSE_RECIPE:
        command["subject"] = me["best"][index] if edit == _RECALL else me["draft"]
        copy_into(command["recipe"], records[command["subject"]]["recipe"])
        length = _length(command["recipe"])
        if _can_edit(command["recipe"], length, edit, index, commons["processes"]):
            _edit(command["recipe"], length, edit, index)
        else:
            command["why"] = Why.RECIPE_CANNOT_CHANGE_SO
    elif op == Op.DEPOSIT:
        command["feedstock"], command["amount"] = index, me["pack"][index]
    elif op == Op.TRADE or op == Op.METABOLIZE:
        most = 0
        for feedstock in range(FEEDSTOCKS):
            if me["pack"][feedstock] > most and (op == Op.TRADE or commons["edible"][feedstock]):
                most, command["feedstock"] = me["pack"][feedstock], feedstock
        if op == Op.TRADE:
            command["agent"], command["amount"] = me["near"][0], min(most, HARVEST)
    elif op == Op.COMBINE_DESIGN:
        command["subject"] = commons["archive"][(commons["archive_count"] - 2) % ARCHIVE]
        command["second"] = commons["archive"][(commons["archive_count"] - 1) % ARCHIVE]
        first, second = records[command["subject"]], records[command["second"]]
        _combine(first["recipe"], second["recipe"], command["recipe"])
    elif op == Op.OPERATE or op == Op.TEACH:
        command["subject"] = me["draft"]
    elif op == Op.CLAIM_TASK:
        command["service"] = index
    elif op == Op.BUILD or among(op, PASSES_ON):
        command["subject"] = me["best"][index]
    elif among(op, TAKES_ARTIFACT) and me["site"] != NONE:
        site = state.cells[me["site"]]
        if distance(state.cells[me["cell"]], site) <= 1:
            command["site"], command["artifact"] = me["site"], site["artifact"]
            if among(op, REPROGRAMS):  # step one actuator on to its next mode
                running = command["parent_program"] = state.artifacts[me["site"]]["program"]
                base = running if running < STOCK_PROGRAMS else 0
                mode = base // PLACE_VALUES[index] % MODES
                command["program"] = base + ((mode + 1) % MODES - mode) * PLACE_VALUES[index]


@kernel
def choose(state: State, choices: Integers, commands: Records) -> None:
    """Fill in blank commands."""
    for index in range(len(choices)):
        if 0 <= choices[index] < len(_TABLE):
            _fill_in(state, state.agents[index], choices[index], commands[index])
        else:
            commands[index]["why"] = Why.UNKNOWN_OPERATION


@kernel
def find_masks(state: State, masks: Records, scratch: Records) -> None:
    """Mark the choices that would be accepted if nobody else acted. `scratch` is two blanks."""
    commons, command = state.commons[0], scratch[1]
    for index in range(len(masks)):
        me = state.agents[index]
        here = state.cells[me["cell"]]
        masks[index, 0] = 1
        for group in range(1, len(_STARTS) - 1 if commons["attempts_left"] else 0):
            if precheck(commons, me, here, _TABLE[_STARTS[group], 0]) != Why.ACCEPTED:
                continue
            if group == _PROPOSALS:
                _mask_proposals(commons, state.records, me, masks[index])
                continue
            scratch[1] = scratch[0]  # an operation's choices all fill in the same fields
            for choice in range(_STARTS[group], _STARTS[group + 1]):
                _fill_in(state, me, choice, command)
                why = check(state, me, command)
                masks[index, choice] = why == Why.ACCEPTED
                if among(why.value, TARGET_IS_MISSING):
                    break  # the operation's other choices have the same target
