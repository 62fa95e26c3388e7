"""A tick's work around the dispatcher: reading the actions, and completing their records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from abio_env.arrays import Integers
from abio_env.society.actions.advice import advise
from abio_env.society.actions.choices import BLANK, CHOICES, choose
from abio_env.society.actions.commands import Reader, Words
from abio_env.society.base import WorldBase
from abio_env.society.state.layout import FIELDS, KINDS, NONE, Op, Why

Actions = Integers | Sequence[Any] | Mapping[int, Any]


def actions_by_agent(actions: Actions, count: int) -> list[Any]:
    """Every agent's action in order, with None for a missing one."""
    given = dict(actions if isinstance(actions, Mapping) else enumerate(actions))
    if given.keys() - range(count) or (isinstance(actions, np.ndarray) and len(given) < count):
        raise ValueError(f"actions are for agents 0 to {count - 1}, one each")
    return [given.get(agent) for agent in range(count)]


def read_actions(world: WorldBase, actions: Actions) -> None:
    """Turn every agent's numeric choice, JSON action or text into `world.commands`."""
    count = world.dials.population
    is_array = (
        isinstance(actions, np.ndarray) and actions.dtype.kind in "iu" and actions.shape == (count,)
    )
    choices = np.array(actions, np.int64) if is_array else np.zeros(count, np.int64)
    written = []
    for agent, action in enumerate(() if is_array else actions_by_agent(actions, count)):
        if isinstance(action, np.ndarray) and action.size == 1:
            action = action.item()
        if isinstance(action, int | np.integer) and not isinstance(action, bool):
            choices[agent] = max(NONE, min(int(action), len(CHOICES)))
        else:
            written.append((agent, action))
    world.commands, world.words = np.repeat(BLANK, count), {}
    choose(world.state, choices, world.commands)
    for agent, action in written:
        reader = Reader(world.state, world.dials, world.names, world.library, agent)
        world.words[agent] = reader.read(action, world.commands[agent])


def complete_records(world: WorldBase) -> None:
    """Give the tick's new records what the dispatcher cannot: chemistry, readings and words."""
    state, store, commands = world.state, world.store, world.commands
    made, records = commands["made"], state.records
    if len(samples := made[(commands["op"] == Op.OPERATE.value) & (made > 0)]):
        records["properties"][samples] = world.materials.properties(records["recipe"][samples])
    if len(inspectors := np.flatnonzero((commands["op"] == Op.INSPECT.value) & (made > 0))):
        sites = commands["site"][inspectors]
        readings = np.empty((len(sites), len(FIELDS) + KINDS))
        readings[:, :3] = state.levels[state.agents["cell"][inspectors], :3]
        readings[:, 3:5] = world.fields.sky(world.tick)
        readings[:, 5:] = state.vitals["services"][sites] * (sites != NONE)[:, None]
        # Two decimals, so that another CPU's last digits all but never change a record.
        records["readings"][made[inspectors]] = 10 * np.rint(readings * 100)
    said = []
    for agent, words in world.words.items():
        command = commands[agent]
        if command["why"] != Why.ACCEPTED.value or words == Words():
            continue
        cites = records["id"][words.cites].tolist()
        records["cited"][words.cites] += 1
        said.append([agent, words.text, words.prose, cites])
        if command["op"] == Op.BUILD.value:
            world.specifications[int(command["artifact"])] = {"prose": words.prose, "cites": cites}
        if number := int(records[command["made"]]["id"]):
            store.texts[number], store.citations[number] = words.text, cites
    store.extend_chain(made[made > 0], said)


def record_advice(world: WorldBase) -> None:
    """Write each refusal's advice before the world moves on, and note the messages answered."""
    advice = {}
    for agent, words in world.words.items():
        command = world.commands[agent]
        if command["why"] == Why.ACCEPTED.value:
            answers = (int(command[link]) for link in ("reply_to", "fulfils"))
            world.answered.update((agent, message) for message in answers if message)
        else:
            advice[agent] = advise(world.state, world.names, agent, command, words.detail)
    world.advice.append(advice)
