"""What an accepted command does. Nothing here can fail."""

from abio_env.arrays import Record
from abio_env.compiled import kernel
from abio_env.compiled.memory import copy_into
from abio_env.society.actions.rules import mass_needed, room
from abio_env.society.state.layout import (
    ARCHIVE,
    FEEDSTOCKS,
    FULL_ENERGY,
    HARVEST,
    HEALING,
    KINDS,
    LISTENERS,
    MEAL,
    MEAL_ENERGY,
    NONE,
    QUALITY,
    REPAIR,
    REPAIR_PRICE,
    SALVAGE,
    STOCK,
    UNIT,
    Kind,
    Op,
    State,
)
from abio_env.society.state.memory import inputs_of, learn, portion, rank, remember, same_recipe
from abio_env.society.state.sets import DRAFTS, FABRICATES, KEEPS_A_COPY, SPEAKS, among

_RESERVE_SHARE = 0.3  # of a new artifact's mass, if its material heals perfectly


@kernel
def apply_to_matter(state: State, me: Record, command: Record) -> None:
    commons, ledger, op = state.commons[0], state.ledger[0], command["op"]
    pack, feedstock, site = me["pack"], command["feedstock"], command["site"]
    if op == Op.HARVEST:
        stock = int(state.levels[me["cell"], STOCK] * UNIT)
        command["amount"] = min(command["amount"], HARVEST, stock, room(me))
        command["feedstock"] = state.cells[me["cell"]]["feedstock"]
        left = state.levels[me["cell"], STOCK] - command["amount"] / UNIT
        state.levels[me["cell"], STOCK] = max(left, 0.0)
        pack[command["feedstock"]] += command["amount"]
    elif op == Op.DEPOSIT:
        pack[feedstock] -= command["amount"]
        commons["depot"][feedstock] += command["amount"]
        me["donated"][feedstock] += command["amount"]
    elif op == Op.TRADE:
        pack[feedstock] -= command["amount"]
        state.agents[command["agent"]]["pack"][feedstock] += command["amount"]
    elif op == Op.METABOLIZE:
        pack[feedstock] -= MEAL
        ledger["eaten"] += MEAL / UNIT
        me["energy"] = min(me["energy"] + MEAL_ENERGY, FULL_ENERGY)
    elif among(op, FABRICATES):
        recipe, command["amount"] = state.records[command["subject"]]["recipe"], 0
        for index in range(FEEDSTOCKS):
            needed = portion(recipe, index, mass_needed(command))
            commons["depot"][index] -= max(needed - pack[index], 0)
            pack[index] = max(pack[index] - needed, 0)
            command["amount"] += needed
        if op == Op.OPERATE:
            ledger["sampled"] += command["amount"] / UNIT
    elif op == Op.REPAIR:
        vitals = state.vitals[site]
        spent = min(min(REPAIR, 1 - vitals["health"]) * REPAIR_PRICE, vitals["reserve"])
        vitals["health"] += spent / REPAIR_PRICE
        vitals["reserve"] -= spent
        ledger["outflow"] += spent
    elif op == Op.DISMANTLE:
        artifact, vitals = state.artifacts[site], state.vitals[site]
        salvage = min(int(SALVAGE * vitals["health"] * artifact["mass"]), room(me))
        ledger["scrapped"] += vitals["body"] + vitals["storage"] + vitals["reserve"]
        for index in range(FEEDSTOCKS):
            refund = portion(artifact["recipe"], index, salvage)
            pack[index] += refund
            ledger["scrapped"] -= refund / UNIT
        state.cells[site]["artifact"] = 0


@kernel
def apply_to_artifact(state: State, me: Record, command: Record) -> None:
    """Create the artifact that a build has paid for, and install any program."""
    commons = state.commons[0]
    if command["op"] == Op.BUILD:
        commons["artifact_count"] += 1
        command["site"], command["artifact"] = me["cell"], commons["artifact_count"]
        design = state.records[command["subject"]]
        built, vitals = state.artifacts[me["cell"]], state.vitals[me["cell"]]
        built["id"] = state.cells[me["cell"]]["artifact"] = command["artifact"]
        built["builder"], built["finder"] = me["index"], design["finder"]
        built["program"], built["programmer"] = 0, NONE
        built["tick"] = me["built_at"] = commons["tick"]
        built["source"], built["mass"] = design["id"], command["amount"]
        copy_into(built["properties"], design["properties"])
        copy_into(built["recipe"], design["recipe"])
        copy_into(built["geometry"], command["geometry"])
        vitals["health"] = 0.68 + 0.3 * design["properties"][QUALITY] / UNIT
        mass = command["amount"] / UNIT
        vitals["reserve"] = mass * _RESERVE_SHARE * design["properties"][HEALING] / UNIT
        vitals["body"] = mass - vitals["reserve"]
        vitals["maturity"] = vitals["opening"] = vitals["storage"] = 0.0
        for kind in range(KINDS):
            me["built"][kind] = design["properties"][kind]
            vitals["services"][kind] = vitals["sustained"][kind] = vitals["peak"][kind] = 0.0
    if command["program"] != NONE:
        target, row = state.artifacts[command["site"]], state.programs[command["program"]]
        target["program"], target["programmer"] = command["program"], me["index"]
        learn(commons, me, command["program"])
        if row["author"] == NONE and command["program"] != 0:
            row["author"], row["tick"] = me["index"], commons["tick"]
            if command["op"] == Op.FORK_PROGRAM and command["parent_program"] != 0:
                row["parent"] = command["parent_program"]
                row["depth"] = state.programs[row["parent"]]["depth"] + 1


@kernel
def _new_record(state: State, me: Record, command: Record) -> None:
    """Write a record that carries its subject's recipe, and its properties if they are known."""
    commons = state.commons[0]
    commons["free_count"] -= 1
    commons["record_count"] += 1
    command["made"] = state.free[commons["free_count"]]
    state.records[command["made"]] = state.records[0]
    record, subject = state.records[command["made"]], state.records[command["subject"]]
    record["id"], record["tick"] = commons["record_count"], commons["tick"]
    record["author"], record["cell"], record["to"] = me["index"], me["cell"], command["agent"]
    record["reply_to"], record["fulfils"] = command["reply_to"], command["fulfils"]
    record["service"], record["artifact"] = command["service"], command["artifact"]
    record["parents"][0] = subject["id"]
    record["parents"][1] = state.records[command["second"]]["id"]
    drafted = among(command["op"], DRAFTS)
    copy_into(record["recipe"], command["recipe"] if drafted else subject["recipe"])
    if command["op"] != Op.OPERATE and same_recipe(record["recipe"], subject["recipe"]):
        record["finder"] = subject["finder"]
        copy_into(record["properties"], subject["properties"])


@kernel
def apply_to_knowledge(state: State, me: Record, command: Record) -> None:
    commons, records, op = state.commons[0], state.records, command["op"]
    if op == Op.TEST:
        me["sample_count"] -= 1
        command["subject"] = me["samples"][me["sample_count"]]
        me["samples"][me["sample_count"]] = 0
    if op != Op.TEACH:
        _new_record(state, me, command)
    slot = command["subject"] if op == Op.TEACH else command["made"]
    record = records[slot]

    if op == Op.OPERATE:
        record["kind"] = Kind.SAMPLE  # its properties are computed before the tick ends
        me["samples"][me["sample_count"]] = slot
        me["sample_count"] += 1
    elif op == Op.TEST:
        record["kind"], record["finder"] = Kind.RESULT, me["index"]
        if same_recipe(record["recipe"], records[me["draft"]]["recipe"]):
            me["draft"] = slot
    elif among(op, DRAFTS):
        record["kind"], me["draft"] = Kind.RECIPE, slot
    elif op == Op.INSPECT:
        record["kind"], me["inspection"] = Kind.INSPECTION, slot
        if command["site"] != NONE:
            record["program"] = state.artifacts[command["site"]]["program"]
            skill = learn(commons, me, record["program"])
            if skill != NONE:
                me["verified"][skill] = 1
    elif op == Op.COMMUNICATE:
        record["kind"] = Kind.MESSAGE
    elif op == Op.PUBLISH:
        record["kind"] = Kind.PUBLICATION
        record["grounds"] = (command["grounds"] | inputs_of(record["recipe"])) & me["seen"]
        commons["archive"][commons["archive_count"] % ARCHIVE] = slot
        commons["archive_count"] += 1
        rank(commons["archive_best"], records, slot)
    elif op == Op.DEPOSIT_INSIGHT:
        record["kind"], state.cells[me["cell"]]["note"] = Kind.NOTE, slot
    elif op == Op.CLAIM_TASK:
        record["kind"], me["claim"] = Kind.CLAIM, slot

    if among(op, KEEPS_A_COPY):
        remember(me, records, slot)
    if among(op, SPEAKS):
        for nearest in range(LISTENERS if command["agent"] == NONE else 1):
            listener = me["near"][nearest] if command["agent"] == NONE else command["agent"]
            if listener != NONE:
                learn(commons, state.agents[listener], command["program"])
                if slot:
                    remember(state.agents[listener], records, slot)
