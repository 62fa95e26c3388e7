"""What an agent sees and holds at one tick."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from abio_env.arrays import Integers
from abio_env.society.base import Json, WorldBase
from abio_env.society.state.layout import (
    AGENT_SIGHT,
    FEEDSTOCKS,
    FIELDS,
    FULL_ENERGY,
    NONE,
    OUTCOMES,
    SIGHT,
    SKILLS,
    STOCK,
    TRAITS,
    UNIT,
    Kind,
)
from abio_env.society.state.records import claim_slots, note_slots, within
from abio_env.society.state.sets import names_in, set_of
from abio_env.society.views.as_json import (
    amounts,
    at,
    earlier_outcome,
    installation,
    known_program,
    outcome,
    program,
    record,
    rounded,
)

SHOWN = 8  # of each kind of thing in a view, the nearest or the newest


@dataclass(frozen=True)
class Outline:
    """A view that names records and programs by id, with their slots and indices."""

    view: Json
    slots: list[int]
    programs: list[int]


def local_view(world: WorldBase, agent: int) -> Json:
    if world.version.guides:
        found = outline(world, agent, OUTCOMES)
        return found.view | {
            "records": [record(world, slot) for slot in found.slots],
            "programs": [known_program(world, agent, index) for index in found.programs],
        }
    view = _surroundings(world, agent, partial(record, world))
    if not world.alive[agent]:
        return view
    if world.dials.allows("skills"):
        me = world.state.agents[agent]
        count = int(me["skill_count"])
        view["skills"] = [
            program(world, me["skills"][k % SKILLS])
            | {"verified": bool(me["verified"][k % SKILLS])}
            for k in range(count - 1, max(count - SHOWN, 0) - 1, -1)
        ]
    return view | _outcomes(world, agent, OUTCOMES)


def outline(world: WorldBase, agent: int, outcomes: int) -> Outline:
    """The view from version 1 on, with what became of the agent's last `outcomes` actions."""
    state, named = world.state, {}

    def name(slot: int) -> str:
        named[int(slot)] = f"record_{state.records['id'][slot]}"
        return named[int(slot)]

    view = _surroundings(world, agent, name)
    if not world.alive[agent]:
        return Outline(view, [], [])
    legs = world.paths.legs(state.agents["cell"][agent], world.moves_to_workspace)
    view["way_to_workspace"] = [list(leg) for leg in legs]
    view["population"] = world.dials.population
    if world.dials.allows("communication") and world.dials.requests:
        view["unanswered"] = _newest(world, name, _unanswered(world, agent))
    running = state.artifacts["program"][_sites(world, within(state, agent, SIGHT))].tolist()
    return Outline(view | _outcomes(world, agent, outcomes), [*named], [*dict.fromkeys(running)])


def _unanswered(world: WorldBase, agent: int) -> Integers:
    """Others' messages with words, that the agent has neither answered nor heard answered."""
    inbox = world.state.agents["inbox"][agent]
    if not inbox.any():
        return np.zeros(0, np.int64)
    rows = world.state.records[inbox]
    settled = {*rows["reply_to"].tolist(), *rows["fulfils"].tolist()}
    heard = (rows["kind"] == Kind.MESSAGE.value) & (rows["author"] != agent)
    slots = {
        slot
        for slot, number in zip(inbox[heard].tolist(), rows["id"][heard].tolist(), strict=True)
        if world.store.texts.get(number)
        and number not in settled
        and (agent, number) not in world.answered
    }
    return np.array(sorted(slots), np.int64)


def _outcomes(world: WorldBase, agent: int, count: int) -> Json:
    if not (world.dials.feedback and world.tick):
        return {}
    earlier = []
    for ago in range(min(count, world.tick), 1, -1):
        op, why = world.outcomes[(world.tick - ago) % OUTCOMES, :, agent]
        earlier.append(earlier_outcome(world, agent, op, why, ago))
    return {"outcomes": [*earlier, outcome(world, agent)]}


def _surroundings(world: WorldBase, agent: int, show: Callable[[int], Any]) -> Json:
    """What every version shows. `show` gives what stands for the record in a slot."""
    state, dials, names = world.state, world.dials, world.names
    me, cells, commons = state.agents[agent], state.cells, state.commons[0]
    view: Json = {"tick": world.tick, "ticks": dials.ticks, "you": names.agents[agent]}
    if not me["alive"]:
        return view | {"alive": False}
    cell, in_sight = me["cell"], within(state, agent, SIGHT)
    here, grows = cells[cell], cells["feedstock"]
    ids, traits = state.records["id"], state.records["properties"]
    view |= {
        "at": at(world, cell),
        "can_move": [
            way for way, c in world.paths.neighbours(cell).items() if cells["walkable"][c]
        ],
        "at_workspace": bool(here["workspace"]),
        "fields": rounded(FIELDS, [*state.levels[cell, :3], *world.fields.sky(world.tick)]),
        "pack": amounts(world, me["pack"]),
        "feedstock_in_sight": [
            {
                "feedstock": names.feedstocks[grows[c]],
                "at": at(world, c),
                "stock": round(float(state.levels[c, STOCK]), 2),
            }
            for c in in_sight[grows[in_sight] != NONE][:SHOWN].tolist()
        ],
        "seen": names_in(me["seen"], names.feedstocks),
        "places": {
            ("workspace" if place == FEEDSTOCKS else names.feedstocks[place]): at(world, c)
            for place, c in enumerate(me["places"].tolist())
            if c != NONE
        },
        "artifacts": [_artifact_in_sight(world, agent, c) for c in _sites(world, in_sight)],
        "draft": show(me["draft"]) if me["draft"] else None,
        "untested_samples": int(me["sample_count"]),
        "best_known": {
            trait: {"record": f"record_{ids[slot]}", "value": int(traits[slot, k]) / UNIT}
            for k, (trait, slot) in enumerate(zip(TRAITS, me["best"].tolist(), strict=True))
            if slot
        },
        "inbox": _newest(world, show, np.unique(me["inbox"][me["inbox"] > 0])),
    }
    if dials.energy:
        view["energy"] = int(me["energy"]) / FULL_ENERGY
        edible = set_of(np.flatnonzero(commons["edible"]).tolist())
        view["edible"] = names_in(edible & me["seen"], names.feedstocks)
    if world.attempts_left is not None:
        view["attempts_left"] = world.attempts_left
    if dials.social:
        near = {other: int(state.agents["cell"][other]) for other in me["near"].tolist()}
        visible = within(state, agent, AGENT_SIGHT).tolist()
        view["agents"] = {
            names.agents[other]: at(world, c)
            for other, c in near.items()
            if other != NONE and c in visible
        }
    if dials.allows("depot") and here["workspace"]:
        view["depot"] = amounts(world, commons["depot"])
    if dials.allows("notes"):
        view["notes"] = _newest(world, show, note_slots(state, agent))
    if dials.allows("communication"):
        view["tasks"] = _newest(world, show, claim_slots(state))
    return view


def _sites(world: WorldBase, in_sight: Integers) -> Integers:
    sites: Integers = in_sight[world.state.cells["artifact"][in_sight] > 0]
    return sites[:SHOWN]


def _artifact_in_sight(world: WorldBase, agent: int, site: int) -> Json:
    built = world.state.artifacts[site]
    running = program(world, built["program"])
    shown = {
        "id": f"artifact_{built['id']}",
        "at": at(world, site),
        "yours": bool(built["builder"] == agent),
        "health": round(float(world.state.vitals[site]["health"]), 2),
        "program": running["id"] if world.version.guides else running,
    }
    if world.version.keeps_histories and shown["yours"]:
        run = installation(world, world.histories.running[site])
        shown |= {"programmed_at": run["start"], "services": run["services"]}
    prose = world.specifications.get(int(built["id"]), {}).get("prose")
    if prose and (shown["yours"] or world.dials.allows("prose")):
        shown["prose"] = dict(prose)
    return shown


def _newest(world: WorldBase, show: Callable[[int], Any], slots: Integers) -> list[Any]:
    newest = sorted(slots.tolist(), key=world.state.records["id"].__getitem__, reverse=True)
    return [show(slot) for slot in newest[:SHOWN]]
