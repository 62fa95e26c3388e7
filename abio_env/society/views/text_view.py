"""The text view: one audited string for each agent and tick, with the manual before the first."""

import json
from dataclasses import dataclass, field

import numpy as np

from abio_env.society.base import Json, WorldBase
from abio_env.society.state.records import readable
from abio_env.society.views import reports
from abio_env.society.views.as_json import known_program, record
from abio_env.society.views.audit import find_secrets
from abio_env.society.views.local import local_view, outline
from abio_env.society.views.manual import manual
from abio_env.society.views.retrieval import ranked, recall, skills
from abio_env.taint import TaintError

NEW_RECORDS, NEW_PROGRAMS = 12, 4  # a tick, besides those in view; the rest follow on later ticks


@dataclass
class _Shown:
    records: set[int] = field(default_factory=set)  # ids
    programs: dict[int, int] = field(default_factory=dict)  # the revision of each one's history


class TextView:
    """Each agent's text. From version 1 on, it leaves out what that agent was already sent."""

    def __init__(self, world: WorldBase) -> None:
        self.world = world
        self._shown: dict[int, _Shown] = {}

    def text(self, agent: int) -> str:
        """The agent's text for this tick. Raises TaintError if it would hold a secret."""
        world = self.world
        opening = "" if agent in self._shown else f"{manual(world)}\n\n"
        shown = self._shown.setdefault(agent, _Shown())
        if world.version.guides:
            text = opening + json.dumps(self._view_with_unsent(agent, shown))
        else:
            text = opening + json.dumps(local_view(world, agent) | recall(world, agent))
        if hits := find_secrets(world, agent, text, ()):
            raise TaintError(hits, reports.events(world))
        return text.encode("ascii", "backslashreplace").decode()

    def _view_with_unsent(self, agent: int, shown: _Shown) -> Json:
        """The view, with the records and programs that the agent has yet to be sent."""
        world, in_view = self.world, outline(self.world, agent, outcomes=1)
        if not world.alive[agent]:
            return in_view.view
        ids, revisions = world.state.records["id"], world.histories.revisions
        unread = {
            slot for key, slot in readable(world.state, agent).items() if key not in shown.records
        }
        others = sorted(unread.difference(in_view.slots))
        if len(others) > NEW_RECORDS:
            others = ranked(world, np.array(others))[:NEW_RECORDS]
        slots = sorted([*unread.intersection(in_view.slots), *others], key=ids.__getitem__)
        shown.records.update(ids[slots].tolist())

        def revision(index: int) -> int:
            return revisions[index] if world.dials.allows("skills") else 0

        changed = [
            index
            for index in dict.fromkeys([*in_view.programs, *skills(world, agent)])
            if shown.programs.get(index) != revision(index)
        ]
        programs = changed[: len(set(changed) & set(in_view.programs)) + NEW_PROGRAMS]
        shown.programs |= {index: revision(index) for index in programs}
        return in_view.view | {
            "records": [record(world, slot) for slot in slots],
            "programs": [known_program(world, agent, index) for index in programs],
        }
