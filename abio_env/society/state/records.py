"""The one record store. Memory, notes, the archive and the task board are views of it."""

import functools
import hashlib
import json
from typing import Any

import numpy as np

from abio_env.arrays import Integers
from abio_env.society.state.layout import (
    AGENT,
    ARCHIVE,
    AROUND,
    EARSHOT,
    KINDS,
    NONE,
    RECORD,
    State,
)

PRIVATE_FIELDS = ("notebook", "inbox", "best", "draft", "inspection", "claim")


class Store:
    """A fixed pool of records, of which those that nobody can reach any more are reused.

    Words and citations lie beside the pool, by record id. `chain` hashes all that was ever written.
    """

    def __init__(self, population: int, cells: int) -> None:
        held = sum(AGENT[field].itemsize // 4 for field in (*PRIVATE_FIELDS, "samples"))
        self.rows = np.zeros(population * (held + 2) + cells + ARCHIVE + KINDS + 1, RECORD)
        for field in ("finder", "service", "program", "to"):
            self.rows[field][0] = NONE
        self.free = np.zeros(len(self.rows), np.int32)
        self.texts: dict[int, str] = {}
        self.citations: dict[int, list[int]] = {}
        self.chain = b""

    def make_room(self, state: State) -> None:
        """Free the unreachable records, if too few slots are left for every agent to write one."""
        commons = state.commons[0]
        if commons["free_count"] >= len(state.agents):
            return
        reachable = np.zeros(len(self.rows), bool)
        held = [state.agents[field] for field in (*PRIVATE_FIELDS, "samples")]
        for slots in (0, *held, state.cells["note"], *_archive(state)):
            reachable[slots] = True
        free = np.flatnonzero(~reachable)[::-1]
        self.free[: len(free)], commons["free_count"] = free, len(free)
        if self.texts or self.citations:
            kept = set(self.rows["id"][reachable].tolist())
            self.texts = {number: text for number, text in self.texts.items() if number in kept}
            self.citations = {key: ids for key, ids in self.citations.items() if key in kept}

    def extend_chain(self, slots: Integers, words: list[Any]) -> None:
        """Add a tick's new records and words to the chain."""
        written = self.rows.take(slots).tobytes()
        self.chain = hashlib.sha256(self.chain + written + json.dumps(words).encode()).digest()

    def parents(self, slot: int) -> list[int]:
        row = self.rows[slot]
        numbers = [*row["parents"].tolist(), *self.citations.get(int(row["id"]), [])]
        return [number for number in dict.fromkeys(numbers) if number]


def private_slots(state: State, agent: int) -> Integers:
    return _distinct(_private(state, agent))


def archive_slots(state: State) -> Integers:
    return _distinct(_archive(state))


def note_slots(state: State, agent: int) -> Integers:
    return _distinct([_notes(state, agent)])


def claim_slots(state: State) -> Integers:
    return _distinct([state.agents["claim"]])


def readable(state: State, agent: int) -> dict[int, int]:
    """The slot of each record that an agent may read, cite or pass on, by id."""
    public = [_notes(state, agent), *_archive(state), state.agents["claim"]]
    slots = _distinct(_private(state, agent) + public)
    return dict(zip(state.records["id"][slots].tolist(), slots.tolist(), strict=True))


def within(state: State, agent: int, radius: int) -> Integers:
    """The cells within a distance of an agent, nearest first."""
    commons, cell = state.commons[0], state.agents["cell"][agent]
    return _around(int(cell), radius, int(commons["width"]), int(commons["height"]))


@functools.lru_cache(maxsize=4096)
def _around(cell: int, radius: int, width: int, height: int) -> Integers:
    x, y = (AROUND[: (2 * radius + 1) ** 2] + np.array([cell % width, cell // width])).T
    cells: Integers = (y * width + x)[(x >= 0) & (x < width) & (y >= 0) & (y < height)]
    cells.flags.writeable = False  # every caller gets this one array
    return cells


def _private(state: State, agent: int) -> list[Integers]:
    me = state.agents[agent]
    return [me[field] for field in PRIVATE_FIELDS]


def _archive(state: State) -> list[Integers]:
    return [state.commons["archive"], state.commons["archive_best"]]


def _notes(state: State, agent: int) -> Integers:
    notes: Integers = state.cells["note"][within(state, agent, EARSHOT)]
    return notes


def _distinct(groups: list[Integers]) -> Integers:
    """The slots in these groups, in order, without the empty one."""
    slots = set(np.concatenate(groups, axis=None).tolist()) - {0}
    return np.array(sorted(slots), np.int64)
