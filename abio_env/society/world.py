"""The society itself. Envs, drivers, replay and assays all go through `World`."""

import copy
import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.society import bookkeeping
from abio_env.society.actions.choices import BLANK, CHOICES, find_masks
from abio_env.society.actions.operations import action_schema
from abio_env.society.actions.turn import dispatch, look_around
from abio_env.society.base import Json, WorldBase
from abio_env.society.lifecycle import live_and_die
from abio_env.society.physics.artifacts import portfolio, run_artifacts
from abio_env.society.shaping import Shaping
from abio_env.society.state.layout import KINDS, NONE, OUTCOMES, SINKS, SOURCES, UNIT, Why
from abio_env.society.state.programs import IDLE
from abio_env.society.state.sets import INSTALLS
from abio_env.society.views import as_json, audit, local, reports, retrieval
from abio_env.society.views.manual import manual
from abio_env.society.views.numeric import OBSERVATION, WIDTH, sense

_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly for any number of agents


class World(WorldBase):
    """One society, without PettingZoo: the fast way to step many agents at once.

    `World(seed, **dials)` takes the society's dials. Agents are numbered from 0. A world can be
    pickled, and the same seed, dials and actions replay exactly.

    An agent may be shown `observe`, `view`, `recall`, `outcome`, `manual` and `action_schema`.
    Everything else is privileged.
    """

    def step(self, actions: bookkeeping.Actions = ()) -> Floats:
        """Play one tick, and return each agent's reward.

        `actions` is an array of numeric choices, or a list or dict by agent of choices, JSON
        actions and text. An action that is missing or refused is a Wait.
        """
        self.store.make_room(self.state)
        known = len(self.library.programs)
        bookkeeping.read_actions(self, actions)
        dispatch(self.state._replace(programs=self.library.rows), self.commands)
        self.library.drop_refused(known)
        state = self.state = self.state._replace(programs=self.library.rows)
        bookkeeping.complete_records(self)
        if self.version.guides:
            bookkeeping.record_advice(self)
        self.outcomes[self.tick % OUTCOMES] = self.commands["op"], self.commands["why"]

        state.commons[0]["tick"] += 1
        self.world_events = []
        self.fields.advance(state)
        load = None
        if disturbance := self.fields.disturb(state):
            load = disturbance.pop("load")
            self.world_events.append({"event": "disturbance"} | disturbance)
        self._find_sites()
        if self.version.keeps_histories:
            self.histories.follow(state, self.sites, self._reinstalled(), self.tick - 1)
        if len(self.sites):
            sky = self.fields.sky(self.tick)
            run_artifacts(state, self.sites, self.library, sky, load, self._full_at)
            self.histories.credit(state)
            for site in self.sites[state.vitals["health"][self.sites] <= 0]:
                name = f"artifact_{state.cells[site]['artifact']}"
                self.world_events.append({"event": "crumbled", "artifact": name})
                self._scrap(site)
        if self.dials.energy:
            self.world_events += live_and_die(state, self.dials.respawn, self.names.agents)
        look_around(state)
        return self._rewards()

    def observe(self) -> tuple[Records, Records]:
        """Every agent's numeric observation (float32) and mask of choices (int8)."""
        count, first = self.dials.population, self.dials.first_agent
        rows = np.zeros(count, OBSERVATION)
        sense(self.state, rows)
        rows["clock"] = min(self.tick / self.dials.ticks, 1)
        rows["sky"] = self.fields.sky(self.tick)
        rows["badge"] = np.arange(first, first + count) * _GOLDEN % 1
        rows["rejected"] = (self.commands["why"] != Why.ACCEPTED.value) & self.dials.feedback
        masks = np.zeros((count, len(CHOICES)), np.int8)
        find_masks(self.state, masks, np.repeat(BLANK, 2))
        return rows.view(np.float32).reshape(count, WIDTH), masks

    def outcome(self, agent: int) -> Json:
        """What became of the agent's last action: `op`, `accepted` and `reason`."""
        return as_json.outcome(self, agent)

    def view(self, agent: int) -> Json:
        """What the agent sees and holds now, as JSON."""
        return local.local_view(self, agent)

    def recall(self, agent: int, query: str = "", count: int = retrieval.RECALLED) -> Json:
        """The agent's `count` most relevant records from its `memory`, and from the `archive`.

        From version 1, also programs from its `skills`. What is in view and what others have
        asked then add to the query, and nothing that `view` spells out is repeated.
        """
        return retrieval.recall(self, agent, query, count)

    def manual(self) -> str:
        """The scenario's prompt, the rules, and the operations that the treatment allows."""
        return manual(self)

    def action_schema(self) -> Json:
        """The JSON Schema of one action, with the operations that the treatment allows."""
        return action_schema(self.dials)

    def audit(self, agent: int, text: str, own_words: Iterable[str] = ()) -> list[str]:
        """The secrets in a text meant for an agent. `own_words` are texts that it wrote itself."""
        return audit.find_secrets(self, agent, text, own_words)

    def events(self) -> list[Json]:
        """What happened in the last tick, apart from plain moves and waits."""
        return reports.events(self)

    def artifacts(self) -> list[Json]:
        """Every standing artifact, with its makers, recipe, program and services."""
        return reports.artifacts(self)

    def lineage(self) -> list[Json]:
        """Every program ever installed, with its author, its parent and any history."""
        return reports.lineage(self)

    def snapshot(self) -> Json:
        """The whole world as JSON, for a viewer."""
        return reports.snapshot(self)

    def render(self) -> Records:
        """The map as an RGB image."""
        return reports.render(self)

    def digest(self) -> str:
        """A hash of the discrete state and the last actions. Fields and wear are left out."""
        state = self.state
        digest = hashlib.sha256(
            f"{self.version.engine} {self.scenario.hash}".encode() + self.store.chain
        )
        for part in (state.commons, state.agents, state.cells, state.programs, self.commands):
            digest.update(part.tobytes())
        digest.update(state.artifacts[self.sites].tobytes())
        return digest.hexdigest()

    def matter(self) -> dict[str, float]:
        """The accounts of matter: sources, sinks, what is `present`, and the `imbalance`."""
        state, ledger = self.state, self.state.ledger[0]
        carried = state.agents["pack"].sum() + state.commons["depot"].sum()
        present = float(state.levels.sum() + carried / UNIT + _matter_in(state.vitals[self.sites]))
        totals = {name: float(ledger[name]) for name in SOURCES + SINKS}
        expected = sum(totals[name] for name in SOURCES) - sum(totals[name] for name in SINKS)
        return totals | {"present": present, "imbalance": present - expected}

    def clone(self) -> "World":
        """A copy that can be stepped and edited without affecting this world."""
        return copy.deepcopy(self)

    def redraw_weather(self, schedule: int) -> None:
        """From now on, draw disturbances from series number `schedule`. A world starts on 0."""
        self.fields.schedule = schedule

    def knock_out(self, artifact: str) -> None:
        """Remove the artifact with this name, such as "artifact_3"."""
        for site in self._sites_called(artifact, programs_too=False):
            self._scrap(site)

    def knock_out_program(self, name: str) -> None:
        """Stop the program of the artifact with this name, or every run of this program id."""
        sites = self._sites_called(name, programs_too=True)
        self.state.artifacts["program"][sites] = IDLE
        self.state.artifacts["programmer"][sites] = NONE
        self._update_histories(sites)

    def adopt_artifacts(self, other: "World") -> None:
        """Copy in another world's artifacts, each to its own cell or the nearest free one."""
        if other.seed != self.seed or not np.array_equal(other.terrain, self.terrain):
            raise ValueError("artifacts can only be adopted from a world of the same seed and map")
        state, cells = self.state, self.state.cells
        for source in other.sites:
            free = np.flatnonzero((cells["walkable"] == 1) & (cells["artifact"] == 0))
            if not len(free):
                raise ValueError("there is no free cell left for an adopted artifact")
            x, y = cells["x"][free] - cells["x"][source], cells["y"][free] - cells["y"][source]
            site = free[np.argmin(x * x + y * y)]
            state.artifacts[site] = other.state.artifacts[source]
            state.vitals[site] = other.state.vitals[source]
            state.commons[0]["artifact_count"] += 1
            built = state.artifacts[site]
            built["id"] = cells[site]["artifact"] = state.commons[0]["artifact_count"]
            built["program"] = self.library.add(other.library.programs[built["program"]])
            built["builder"] = built["finder"] = built["programmer"] = NONE
            state.ledger[0]["adopted"] += _matter_in(state.vitals[site])
        self.state = state._replace(programs=self.library.rows)
        self._find_sites()
        self._update_histories()
        look_around(self.state)

    def _sites_called(self, name: str, programs_too: bool) -> list[int]:
        sites = [
            int(site)
            for site, built in zip(self.sites, self.state.artifacts[self.sites], strict=True)
            if name == f"artifact_{built['id']}"
            or (programs_too and name == self.library.programs[built["program"]].id)
        ]
        if not sites:
            raise ValueError(
                f"no standing artifact is called {name}" + ", or runs it" * programs_too
            )
        return sites

    def _reinstalled(self) -> Integers:
        """The cells on which the last tick's commands installed a program."""
        accepted = self.commands[self.commands["why"] == Why.ACCEPTED.value]
        sites: Integers = accepted["site"][INSTALLS >> accepted["op"] & 1 == 1]
        return sites

    def _update_histories(self, reinstalled: Sequence[int] = ()) -> None:
        if self.version.keeps_histories:
            self.histories.follow(self.state, self.sites, np.array(reinstalled, int), self.tick)

    def _find_sites(self) -> None:
        self.sites = np.flatnonzero(self.state.cells["artifact"])
        if self.specifications:
            standing = set(self.state.cells["artifact"][self.sites].tolist())
            self.specifications = {k: v for k, v in self.specifications.items() if k in standing}

    def _scrap(self, site: int) -> None:
        """Remove an artifact, and count its matter as lost."""
        self.state.ledger[0]["scrapped"] += _matter_in(self.state.vitals[site])
        self.state.cells[site]["artifact"] = 0
        self.histories.end(int(site), self.tick)
        self.state.agents["site"][self.state.agents["site"] == site] = NONE
        self._find_sites()

    @cached_property
    def _shaping(self) -> Shaping:
        return Shaping(self.dials.population, len(self.state.cells))

    def _rewards(self) -> Floats:
        """Add the tick to the score, and say what each agent is paid."""
        team, count = self.portfolio(), self.dials.population
        self._sustained_total += team
        if self.dials.reward == "team":
            return np.full(count, team)
        if self.dials.reward == "shaped":
            return team + self._shaping.bonuses(self)
        best = np.zeros((count + 1, KINDS))  # the last row takes adopted artifacts
        builders = self.state.artifacts["builder"][self.sites]
        np.maximum.at(best, builders, self.state.vitals["sustained"][self.sites])
        return portfolio(best[:-1, self.counted])


def _matter_in(vitals: Records) -> float:
    return float((vitals["body"] + vitals["storage"] + vitals["reserve"]).sum())
