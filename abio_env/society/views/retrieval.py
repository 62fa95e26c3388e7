"""Which of an agent's records and programs are worth showing to it."""

import json
import math
import re
from collections import Counter

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.society.base import Json, WorldBase
from abio_env.society.physics.artifacts import performance
from abio_env.society.state.layout import INTENSITY_AT, KINDS, NONE, SKILLS, UNIT, Kind
from abio_env.society.state.records import archive_slots, private_slots
from abio_env.society.views.as_json import known_program, record
from abio_env.society.views.local import Outline, outline

RECALLED = 6  # from each of memory, archive and skills, unless more are asked for
_SALIENCE = {Kind.RESULT: 0.5, Kind.MESSAGE: 0.5, Kind.PUBLICATION: 0.4, Kind.NOTE: 0.4}
_BM25_K, _BM25_B = 1.2, 0.75
_MATCH_WEIGHT = 0.22


def recall(world: WorldBase, agent: int, query: str = "", count: int = RECALLED) -> Json:
    """The best `count` from each source. From version 1, nothing that is in view is repeated."""
    sources = {"memory": private_slots(world.state, agent)}
    if world.dials.allows("communication") and world.alive[agent]:
        sources["archive"] = archive_slots(world.state)
    if not world.version.guides:
        return {
            name: [record(world, slot) for slot in ranked(world, slots, query)[:count]]
            for name, slots in sources.items()
        }
    in_view = outline(world, agent, outcomes=1)
    query = " ".join([query, *_query_terms(world, in_view)])
    unique = _Deduplicator(world, in_view.slots, np.hstack(list(sources.values())))
    found = {
        name: [record(world, slot) for slot in unique.take(ranked(world, slots, query), count)]
        for name, slots in sources.items()
    }
    if world.dials.allows("skills"):
        unseen = [index for index in skills(world, agent) if index not in in_view.programs]
        found["skills"] = _ranked_programs(world, agent, unseen, query)[:count]
    return found


def ranked(world: WorldBase, slots: Integers, query: str = "") -> list[int]:
    """The slots, best first: by kind, match to the query, citations and age, or by age alone."""
    rows, scores = world.state.records[slots], np.zeros(len(slots))
    if len(slots) and world.dials.retrieval == "relevance":
        salience = np.array([_SALIENCE.get(kind, 0.2) for kind in rows["kind"]])
        salience += 0.3 * rows["properties"][:, :KINDS].max(1) / UNIT
        match = _bm25(query, [record(world, slot) for slot in slots]) if query else 0
        citations = rows["cited"] / (rows["cited"] + 2)
        recency = 1 / (1 + (world.tick - rows["tick"]) / 50)
        scores = (salience + _MATCH_WEIGHT * match + 0.45 * citations + 0.12 * recency).round(9)
    return [int(slot) for slot in slots[np.lexsort((rows["id"], scores))[::-1]]]


def skills(world: WorldBase, agent: int) -> list[int]:
    """The programs in an agent's library, the newest first."""
    me = world.state.agents[agent]
    held, oldest = me["skills"].tolist(), me["skill_count"] % SKILLS
    return [index for index in reversed(held[oldest:] + held[:oldest]) if index]


def _query_terms(world: WorldBase, in_view: Outline) -> list[str]:
    """What unanswered messages ask about, and the names of what is in sight."""
    view = in_view.view
    asked = [int(name.removeprefix("record_")) for name in view.get("unanswered", ())]
    return [
        *(world.store.texts[number] for number in asked),
        *(cell["feedstock"] for cell in view.get("feedstock_in_sight", ())),
        *(artifact[key] for artifact in view.get("artifacts", ()) for key in ("id", "program")),
        *view.get("agents", ()),
    ]


class _Deduplicator:
    """Keeps a record from being shown twice, and a recipe too unless new words come with it."""

    def __init__(self, world: WorldBase, shown: list[int], known: Integers) -> None:
        self.world, self.slots = world, set(shown)
        rows = world.state.records
        self.tested = {row["recipe"].tobytes() for row in rows[known] if row["finder"] != NONE}
        self.recipes = {self._recipe(slot) for slot in shown}

    def take(self, slots: list[int], count: int) -> list[int]:
        taken: list[int] = []
        for slot in slots:
            if len(taken) < count and not self._repeats(slot):
                taken.append(slot)
                self.slots.add(slot)
                self.recipes.add(self._recipe(slot))
        return taken

    def _recipe(self, slot: int) -> tuple[bytes, bool]:
        row = self.world.state.records[slot]
        return row["recipe"].tobytes(), bool(row["finder"] != NONE)

    def _repeats(self, slot: int) -> bool:
        row, (recipe, tested) = self.world.state.records[slot], self._recipe(slot)
        bare = row["recipe"][INTENSITY_AT] and not self.world.store.texts.get(int(row["id"]))
        stale = (recipe, tested) in self.recipes or (not tested and recipe in self.tested)
        return slot in self.slots or bool(bare and stale)


def _ranked_programs(world: WorldBase, agent: int, indices: list[int], query: str) -> list[Json]:
    """The programs, best first by performance and match. With `retrieval="recency"`, as given."""
    shown = [known_program(world, agent, index) for index in indices]
    if not shown or world.dials.retrieval != "relevance":
        return shown
    best_performance = [
        max((performance(run.services) for run in world.histories.of(index)), default=0)
        for index in indices
    ]
    scores = (best_performance + _MATCH_WEIGHT * _bm25(query, shown)).round(3)
    return [shown[place] for place in np.argsort(-scores, kind="stable")]


def _bm25(query: str, things: list[Json]) -> Floats:
    """Each thing's score against the query, over the words of its JSON."""
    bags = [Counter(_words(json.dumps(thing, ensure_ascii=False))) for thing in things]
    lengths = np.array([bag.total() for bag in bags])
    damping = _BM25_K * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
    match = np.zeros(len(bags))
    for word in sorted(set(_words(query))):
        counts = np.array([bag[word] for bag in bags])
        holders = np.count_nonzero(counts)
        rarity = math.log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
        match += rarity * counts * (_BM25_K + 1) / (counts + damping)
    return match


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
