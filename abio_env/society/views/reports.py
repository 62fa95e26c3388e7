"""The whole state of a world, for studies and viewers. None of it is for agents."""

import difflib
import functools

import numpy as np

from abio_env.arrays import Records
from abio_env.society.base import Json, WorldBase
from abio_env.society.physics.artifacts import performance
from abio_env.society.state.layout import (
    CONTAMINATION,
    FIELDS,
    FULL_ENERGY,
    GEOMETRY,
    NONE,
    SERVICES,
    STOCK,
    UNIT,
    Op,
    Why,
)
from abio_env.society.views import as_json

_MOVES_MATTER = (Op.HARVEST, Op.DEPOSIT, Op.TRADE)
_TILE = 8  # pixels along a cell's side


def events(world: WorldBase) -> list[Json]:
    """The last tick's events. Each has `tick` and `event`: an op, `rejected`, `died` and so on."""
    commands = world.commands
    plain = np.isin(commands["op"], (Op.WAIT, Op.MOVE)) & (commands["fulfils"] == 0)
    notable = ~(plain & np.isin(commands["why"], (Why.ACCEPTED, Why.NO_ACTION_GIVEN)))
    found = [_action_event(world, int(agent)) for agent in np.flatnonzero(notable)]
    return [{"tick": world.tick - 1} | event for event in found + world.world_events]


def _action_event(world: WorldBase, agent: int) -> Json:
    command, outcome, names = world.commands[agent], as_json.outcome(world, agent), world.names
    if not outcome.pop("accepted"):
        return {"event": "rejected", "agent": names.agents[agent]} | outcome
    event = {"event": outcome["op"], "agent": names.agents[agent]}
    if command["op"] in _MOVES_MATTER:
        event["feedstock"] = names.feedstocks[command["feedstock"]]
        event["amount"] = int(command["amount"]) / UNIT
    if command["agent"] != NONE:
        event["to"] = names.agents[command["agent"]]
    if command["artifact"]:
        event["artifact"] = f"artifact_{command['artifact']}"
    if slot := command["made"] or command["subject"]:
        event["record"] = as_json.record(world, slot)
    if command["program"] != NONE:
        event["program"] = world.library.programs[command["program"]].id
    if command["op"] == Op.FORK_PROGRAM:
        event["parent"] = world.library.programs[command["parent_program"]].id
    if command["fulfils"]:
        event["fulfils"] = f"record_{command['fulfils']}"
    return event


def artifacts(world: WorldBase) -> list[Json]:
    return [_artifact(world, site) for site in world.sites.tolist()]


def _artifact(world: WorldBase, site: int) -> Json:
    built, vitals = world.state.artifacts[site], world.state.vitals[site]
    roles = {role: built[role] for role in ("builder", "finder", "programmer")}
    roles["program_author"] = world.state.programs[built["program"]]["author"]
    makers = {role: as_json.agent_name(world, index) for role, index in roles.items()}
    specification = world.specifications.get(int(built["id"]), {})
    return {
        "id": f"artifact_{built['id']}",
        "at": as_json.at(world, site),
        "tick": int(built["tick"]),
        **makers,
        "contributors": sorted({name for name in makers.values() if name}),
        "cites": [f"record_{n}" for n in (built["source"], *specification.get("cites", []))],
        "prose": dict(specification.get("prose", {})),
        "recipe": as_json.recipe(world, built["recipe"]),
        "properties": as_json.properties(built["properties"]),
        "geometry": dict(zip(GEOMETRY, (built["geometry"] / UNIT).tolist(), strict=True)),
        "program": as_json.program(world, built["program"]),
        **{name: float(vitals[name]) for name in ("health", "maturity", "storage", "reserve")},
        **{
            name: {SERVICES[kind]: float(vitals[name][kind]) for kind in world.counted}
            for name in ("services", "sustained", "peak")
        },
        "performance": performance(vitals["sustained"]),
    }


def lineage(world: WorldBase) -> list[Json]:
    programs, found = world.library.programs, []
    for index in np.flatnonzero(world.state.programs["author"] != NONE).tolist():
        row = world.state.programs[index]
        parent = programs[row["parent"]] if row["parent"] != NONE else None
        changes = _changes(parent.instructions, programs[index].instructions) if parent else ()
        found.append(
            as_json.program(world, index)
            | {"author": as_json.agent_name(world, row["author"]), "tick": int(row["tick"])}
            | {"parent": parent.id if parent else None, "depth": int(row["depth"])}
            | {"diff": list(changes)}
            | {"history": [as_json.installation(world, run) for run in world.histories.of(index)]}
        )
    return sorted(found, key=lambda entry: (entry["tick"], entry["depth"]))


@functools.lru_cache(maxsize=4096)
def _changes(parent: tuple[str, ...], child: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(line for line in difflib.ndiff(parent, child) if line[0] in "+-")


def snapshot(world: WorldBase) -> Json:
    """The whole world as JSON. `map` never changes, and its lists and `fields` go row by row."""
    state, terrains = world.state, world.scenario.map.terrains
    return {
        "tick": world.tick,
        "map": {
            "scenario": world.scenario.name,
            "width": world.width,
            "height": world.height,
            "terrains": [{"name": name, "color": kind.color} for name, kind in terrains.items()],
            "terrain": world.terrain.tolist(),
            "workspaces": [
                as_json.at(world, c) for c in np.flatnonzero(state.cells["workspace"]).tolist()
            ],
            "feedstocks": list(world.names.feedstocks),
            "feedstock": state.cells["feedstock"].tolist(),
            "structural_ids": world.names.structural_ids(),
        },
        "fields": {
            name: state.levels[:, species].round(2).tolist()
            for species, name in enumerate((*FIELDS[:3], "stock"))
        },
        "sky": dict(zip(FIELDS[3:], world.fields.sky(world.tick), strict=True)),
        "agents": [
            {
                "name": name,
                "at": as_json.at(world, me["cell"]),
                "alive": bool(me["alive"]),
                "energy": int(me["energy"]) / FULL_ENERGY,
                "pack": as_json.amounts(world, me["pack"]),
                "donated": as_json.amounts(world, me["donated"]),
                "last": as_json.outcome(world, index),
            }
            for index, (name, me) in enumerate(zip(world.names.agents, state.agents, strict=True))
        ],
        "artifacts": artifacts(world),
        "depot": as_json.amounts(world, state.commons[0]["depot"]),
        "services": world.services(),
        "portfolio": world.portfolio(),
        "score": world.score,
    }


def render(world: WorldBase) -> Records:
    state, cells = world.state, world.state.cells
    palette = [list(bytes.fromhex(kind.color[1:])) for kind in world.scenario.map.terrains.values()]
    ground = np.array(palette, float)[world.terrain]
    tint = 0.6 * state.levels[:, CONTAMINATION, None].clip(0, 1)
    ground += tint * (np.array([120, 40, 140]) - ground)
    ground[cells["workspace"] == 1] = (225, 220, 205)
    tiles = np.tile(ground[:, None, None], (1, _TILE, _TILE, 1))
    tiles[state.levels[:, STOCK] >= 0.3, 3:5, 3:5] *= 0.6
    tiles[world.sites] = (70, 45, 0)
    tiles[world.sites, 1:-1, 1:-1] = (255, 190, 40)
    standing = state.agents["cell"][world.alive]
    tiles[standing, 1:-1, 2:-2] = tiles[standing, 2:-2, 1:-1] = (215, 35, 45)
    rows = tiles.reshape(world.height, world.width, _TILE, _TILE, 3).swapaxes(1, 2)
    return rows.reshape(world.height * _TILE, world.width * _TILE, 3).astype(np.uint8)
