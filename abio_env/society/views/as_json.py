"""Each kind of thing in the JSON form in which an agent may be shown it."""

from typing import Any

from abio_env.arrays import Integers, Records
from abio_env.society.actions.advice import ADVICE
from abio_env.society.base import Json, WorldBase
from abio_env.society.physics.artifacts import performance
from abio_env.society.state.histories import Installation
from abio_env.society.state.layout import (
    FIELDS,
    INTENSITY_AT,
    NONE,
    PROCESS_AT,
    PROPERTIES,
    SERVICES,
    UNIT,
    Kind,
    Op,
    Why,
)
from abio_env.society.state.sets import names_in

_HISTORY_SHOWN = 2  # of a program's best installations, and as many of its newest


def outcome(world: WorldBase, agent: int) -> Json:
    command, words = world.commands[agent], world.words.get(agent)
    result = earlier_outcome(world, agent, command["op"], command["why"], ticks_ago=1)
    unexplained = not world.version.guides and command["why"] != Why.NO_ATTEMPTS_LEFT
    if unexplained and words and words.detail:
        result["reason"] += f": {words.detail}"
    return result


def earlier_outcome(world: WorldBase, agent: int, op: int, why: int, ticks_ago: int) -> Json:
    if not why:
        reason = ""
    elif world.version.guides:
        reason = world.advice[-ticks_ago].get(agent, ADVICE[Why(why)])
    else:
        reason = Why(why).name.lower().replace("_", " ")
    return {"op": Op(op).name.lower(), "accepted": not why, "reason": reason}


def record(world: WorldBase, slot: int) -> Json:
    """A record as its readers see it. Properties appear only once someone has tested them."""
    row, agents = world.state.records[slot], world.names.agents
    number = int(row["id"])
    shown: Json = {"id": f"record_{number}", "kind": Kind(row["kind"]).name.lower()}
    shown |= {"author": agents[row["author"]], "tick": int(row["tick"])}
    if text := world.store.texts.get(number):
        shown["text"] = text
    if row["recipe"][INTENSITY_AT]:
        shown |= recipe(world, row["recipe"])
    if row["finder"] != NONE:
        shown |= {"tested_by": agents[row["finder"]], "properties": properties(row["properties"])}
    if row["kind"] in (Kind.NOTE, Kind.INSPECTION):
        shown["at"] = at(world, row["cell"])
    if row["kind"] == Kind.INSPECTION:
        shown["fields"] = rounded(FIELDS, row["readings"][: len(FIELDS)] / UNIT)
        if row["artifact"]:
            shown["artifact"] = f"artifact_{row['artifact']}"
            shown["services"] = rounded(SERVICES, row["readings"][len(FIELDS) :] / UNIT)
    if row["grounds"]:
        shown["vouches_for"] = names_in(row["grounds"], world.names.feedstocks)
    if row["to"] != NONE:
        shown["to"] = agents[row["to"]]
    if row["service"] != NONE:
        shown["service"] = SERVICES[row["service"]]
    shown |= {link: f"record_{row[link]}" for link in ("reply_to", "fulfils") if row[link]}
    if parents := world.store.parents(slot):
        shown["parents"] = [f"record_{parent}" for parent in parents]
    return shown


def recipe(world: WorldBase, code: Records) -> Json:
    """A recipe in the JSON form that `propose_recipe` takes."""
    steps = zip(code[PROCESS_AT:INTENSITY_AT].tolist(), code[INTENSITY_AT:].tolist(), strict=True)
    return {
        "inputs": [
            {"feedstock": name, "parts": parts}
            for name, parts in zip(world.names.feedstocks, code.tolist(), strict=False)
            if parts
        ],
        "steps": [
            {"process": world.names.processes[process], "intensity": intensity / 100}
            for process, intensity in steps
            if intensity
        ],
    }


def properties(thousandths: Integers) -> Json:
    return rounded(PROPERTIES, thousandths / UNIT)


def program(world: WorldBase, index: int) -> Json:
    found = world.library.programs[index]
    return {"id": found.id, "instructions": list(found.instructions)}


def known_program(world: WorldBase, agent: int, index: int) -> Json:
    """A program, with its origin and history if the treatment lets agents keep programs."""
    if not world.dials.allows("skills"):
        return program(world, index)
    me, row = world.state.agents[agent], world.state.programs[index]
    runs = world.histories.of(index)
    by_performance = sorted(range(len(runs)), key=lambda run: performance(runs[run].services))
    chosen = {*by_performance[-_HISTORY_SHOWN:], *range(len(runs))[-_HISTORY_SHOWN:]}
    return program(world, index) | {
        "author": agent_name(world, row["author"]),
        "parent": None if row["parent"] == NONE else world.library.programs[row["parent"]].id,
        "verified": bool(me["verified"][me["skills"] == index].any()),
        "history": [installation(world, runs[run]) for run in sorted(chosen)],
    }


def installation(world: WorldBase, run: Installation) -> Json:
    """One run of a program. `end` is None while it lasts, and services at 0 are left out."""
    return {
        "artifact": f"artifact_{run.artifact}",
        "installed_by": agent_name(world, run.installer),
        "start": run.start,
        "end": run.end,
        "performance": round(performance(run.services), 3),
        "services": {
            name: level for name, level in rounded(SERVICES, run.services).items() if level
        },
    }


def agent_name(world: WorldBase, index: int) -> str | None:
    return None if index == NONE else world.names.agents[index]


def amounts(world: WorldBase, masses: Integers) -> Json:
    pairs = zip(world.names.feedstocks, masses.tolist(), strict=False)
    return {name: mass / UNIT for name, mass in pairs if mass}


def at(world: WorldBase, cell: int) -> list[int]:
    y, x = divmod(int(cell), world.width)
    return [x, y]


def rounded(names: tuple[str, ...], values: Any) -> Json:
    return {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}
