"""All the text and JSON that an agent may be shown."""

import json
from typing import Any

import numpy as np

from abio_env.arrays import Integers, Records
from abio_env.society.actions.operations import operations_manual
from abio_env.society.scene import Json, Scene
from abio_env.society.state import language
from abio_env.society.state.layout import (
    AGENT_SIGHT,
    DIRECTIONS,
    EAST,
    FEEDSTOCKS,
    FIELDS,
    FULL_ENERGY,
    INTENSITY_AT,
    NONE,
    OUTCOMES,
    PROCESS_AT,
    PROPERTIES,
    SERVICES,
    SIGHT,
    SKILLS,
    SOUTH,
    STOCK,
    TRAITS,
    UNIT,
    Kind,
    Op,
    Why,
)
from abio_env.society.state.records import (
    archive_slots,
    claim_slots,
    note_slots,
    private_slots,
    relevance,
    within,
)
from abio_env.society.state.sets import (
    names_in,
    set_of,
)

SHOWN = 8  # of each kind of thing in a view, the nearest or the newest
RECALLED = 6  # records from each shelf, unless more are asked for

_RULES = """\
You act once a tick on a grid, and see only what is near. Harvest feedstock, propose a recipe, \
make a sample at a workspace, test it, and build from what you tested. Feedstocks: {feedstocks}. \
Processes: {processes}. What each process does to each feedstock is unknown, and order matters.
An artifact wears out, and gives services while it stands. The goal is to keep every one of these \
high, at the best artifact for each: {services}.
An artifact's material decides how well it can do each thing, and its program what it does. \
structural_support needs stiffness. adaptive_regulation needs responsiveness, and an opening that \
suits the light and moisture. collect_water (permeability) moves moisture into storage: \
water_capture. grow turns storage into reserve. heal (healing) spends reserve on health: \
self_maintenance. emit_signal (toughness) releases reserve as nutrients: ecological_support. \
reduce_contamination (adhesion) gives remediation. Working an actuator adds wear."""


def manual(world: Scene) -> str:
    rules = _RULES.format(
        feedstocks=", ".join(world.names.feedstocks),
        processes=", ".join(world.names.processes),
        services=", ".join(world.services()),
    )
    if world.dials.energy:
        rules += "\nEvery tick and most actions cost energy. With none left, you die."
    parts = [world.scenario.prompt, rules, operations_manual(world.dials), language.MANUAL]
    return "\n\n".join(filter(None, parts))


def outcome(world: Scene, agent: int) -> Json:
    command, words = world.commands[agent], world.words.get(agent)
    result = _outcome(command["op"], command["why"])
    if words and words.detail and command["why"] != Why.NO_ATTEMPTS_LEFT:
        result["reason"] += f": {words.detail}"
    return result


def _outcome(op: int, why: int) -> Json:
    reason = Why(why).name.lower().replace("_", " ") if why else ""
    return {"op": Op(op).name.lower(), "accepted": not why, "reason": reason}


def local_view(world: Scene, agent: int) -> Json:
    state, dials, names = world.state, world.dials, world.names
    me, cells, commons = state.agents[agent], state.cells, state.commons[0]
    view: Json = {"tick": world.tick, "ticks": dials.ticks, "you": names.agents[agent]}
    if not me["alive"]:
        return view | {"alive": False}
    cell, in_sight = me["cell"], within(state, agent, SIGHT)
    here, around = cells[cell], {tuple(at(world, c)) for c in in_sight[:9] if cells[c]["walkable"]}
    view |= {
        "at": at(world, cell),
        "can_move": [
            way
            for way, east, south in zip(DIRECTIONS, EAST, SOUTH, strict=True)
            if (here["x"] + east, here["y"] + south) in around
        ],
        "at_workspace": bool(here["workspace"]),
        "fields": _named(FIELDS, [*state.levels[cell, :3], *world.fields.sky(world.tick)]),
        "pack": amounts(world, me["pack"]),
        "feedstock_in_sight": [
            {
                "feedstock": names.feedstocks[cells[c]["feedstock"]],
                "at": at(world, c),
                "stock": round(float(state.levels[c, STOCK]), 2),
            }
            for c in in_sight[cells["feedstock"][in_sight] != NONE][:SHOWN]
        ],
        "seen": names_in(me["seen"], names.feedstocks),
        "places": {
            ("workspace" if place == FEEDSTOCKS else names.feedstocks[place]): at(world, c)
            for place, c in enumerate(me["places"])
            if c != NONE
        },
        "artifacts": [
            _artifact_in_sight(world, agent, c)
            for c in in_sight[cells["artifact"][in_sight] > 0][:SHOWN]
        ],
        "draft": record(world, me["draft"]) if me["draft"] else None,
        "untested_samples": int(me["sample_count"]),
        "best_known": {
            trait: {"record": f"record_{row['id']}", "value": int(row["properties"][k]) / UNIT}
            for k, (trait, row) in enumerate(zip(TRAITS, state.records[me["best"]], strict=True))
            if row["id"]
        },
        "inbox": _newest(world, np.unique(me["inbox"][me["inbox"] > 0])),
    }
    if dials.energy:
        view["energy"] = int(me["energy"]) / FULL_ENERGY
        edible = set_of(np.flatnonzero(commons["edible"]).tolist())
        view["edible"] = names_in(edible & me["seen"], names.feedstocks)
    if world.attempts_left is not None:
        view["attempts_left"] = world.attempts_left
    if dials.social:
        near = [other for other in me["near"] if other != NONE]
        visible = within(state, agent, AGENT_SIGHT)
        view["agents"] = {
            names.agents[other]: at(world, state.agents[other]["cell"])
            for other in near
            if state.agents[other]["cell"] in visible
        }
    if dials.allows("depot") and here["workspace"]:
        view["depot"] = amounts(world, commons["depot"])
    if dials.allows("notes"):
        view["notes"] = _newest(world, note_slots(state, agent))
    if dials.allows("communication"):
        view["tasks"] = _newest(world, claim_slots(state))
    if dials.allows("skills"):
        count = int(me["skill_count"])
        view["skills"] = [
            program(world, me["skills"][k % SKILLS])
            | {"verified": bool(me["verified"][k % SKILLS])}
            for k in range(count - 1, max(count - SHOWN, 0) - 1, -1)
        ]
    if dials.feedback and world.tick:
        earlier = range(max(world.tick - OUTCOMES, 0), world.tick - 1)
        view["outcomes"] = [
            _outcome(*world.outcomes[tick % OUTCOMES, :, agent]) for tick in earlier
        ]
        view["outcomes"].append(outcome(world, agent))
    return view


def recall(world: Scene, agent: int, query: str = "", count: int = RECALLED) -> Json:
    shelves = {"memory": private_slots(world.state, agent)}
    if world.dials.allows("communication") and world.alive[agent]:
        shelves["archive"] = archive_slots(world.state)
    found = {}
    for name, slots in shelves.items():
        rows = world.state.records[slots]
        scores = [0.0] * len(slots)
        if len(slots) and world.dials.retrieval == "relevance":
            documents = [
                json.dumps(record(world, slot), ensure_ascii=False) for slot in slots if query
            ]
            scores = relevance(query, documents or [""] * len(slots), rows, world.tick)
        ranked = sorted(zip(scores, rows["id"], slots, strict=True), reverse=True)
        found[name] = [record(world, slot) for _, _, slot in ranked[:count]]
    return found


def record(world: Scene, slot: int) -> Json:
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
        shown["fields"] = _named(FIELDS, row["readings"][: len(FIELDS)] / UNIT)
        if row["artifact"]:
            shown["artifact"] = f"artifact_{row['artifact']}"
            shown["services"] = _named(SERVICES, row["readings"][len(FIELDS) :] / UNIT)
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


def recipe(world: Scene, code: Records) -> Json:
    """In the form that `propose_recipe` takes."""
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
    return _named(PROPERTIES, thousandths / UNIT)


def program(world: Scene, index: int) -> Json:
    found = world.library.programs[index]
    return {"id": found.id, "instructions": list(found.instructions)}


def amounts(world: Scene, masses: Integers) -> Json:
    pairs = zip(world.names.feedstocks, masses.tolist(), strict=False)
    return {name: mass / UNIT for name, mass in pairs if mass}


def at(world: Scene, cell: int) -> list[int]:
    return [int(cell % world.width), int(cell // world.width)]


def _artifact_in_sight(world: Scene, agent: int, site: int) -> Json:
    built = world.state.artifacts[site]
    shown = {
        "id": f"artifact_{built['id']}",
        "at": at(world, site),
        "yours": bool(built["builder"] == agent),
        "health": round(float(world.state.vitals[site]["health"]), 2),
        "program": program(world, built["program"]),
    }
    prose = world.specifications.get(int(built["id"]), {}).get("prose")
    if prose and (shown["yours"] or world.dials.allows("prose")):
        shown["prose"] = dict(prose)
    return shown


def _newest(world: Scene, slots: Integers) -> list[Json]:
    newest = slots[np.argsort(-world.state.records["id"][slots])][:SHOWN]
    return [record(world, slot) for slot in newest]


def _named(names: tuple[str, ...], values: Any) -> Json:
    return {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}
