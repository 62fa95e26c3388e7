"""The society itself. Envs, drivers, replay and assays all go through `World`."""

import copy
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.society.actions.choices import BLANK, CHOICES, choose, find_masks
from abio_env.society.actions.commands import Reader, Words
from abio_env.society.actions.operations import action_schema
from abio_env.society.actions.turn import dispatch, look_around
from abio_env.society.founding import live_and_die
from abio_env.society.physics.artifacts import portfolio, run_artifacts
from abio_env.society.scene import Json, Scene
from abio_env.society.state.layout import (
    ENGINE_VERSION,
    FIELDS,
    KINDS,
    NONE,
    OUTCOMES,
    SINKS,
    SOURCES,
    UNIT,
    Op,
    Why,
)
from abio_env.society.views import audit, reports, text
from abio_env.society.views.senses import OBSERVATION, WIDTH, sense

Actions = Integers | Sequence[Any] | Mapping[int, Any]
_GOLDEN = (5**0.5 - 1) / 2


class World(Scene):
    """Agents are indices. It can be pickled, and the same seed, dials and actions replay exactly.

    An agent may be shown `observe`, `view`, `recall`, `outcome`, `manual` and `action_schema`.
    Everything else is privileged.
    """

    def step(self, actions: Actions = ()) -> Floats:
        """Play one tick, and return each agent's reward.

        `actions` is an array of numeric choices, or a list or dict by agent of choices, JSON
        actions and text. An action that is missing or refused is a Wait.
        """
        self.store.make_room(self.state)
        known = len(self.library.programs)
        self._read(actions)
        dispatch(self.state._replace(programs=self.library.rows), self.commands)
        self.library.drop_refused(known)
        state = self.state = self.state._replace(programs=self.library.rows)
        self._complete_records()
        self.outcomes[self.tick % OUTCOMES] = self.commands["op"], self.commands["why"]

        state.commons[0]["tick"] += 1
        self.happenings = []
        self.fields.advance(state)
        load = None
        if disturbance := self.fields.disturb(state):
            load = disturbance.pop("load")
            self.happenings.append({"event": "disturbance"} | disturbance)
        self._survey()
        if len(self.sites):
            sky = self.fields.sky(self.tick)
            run_artifacts(state, self.sites, self.library, sky, load, self._full_at)
            for site in self.sites[state.vitals["health"][self.sites] <= 0]:
                name = f"artifact_{state.cells[site]['artifact']}"
                self.happenings.append({"event": "crumbled", "artifact": name})
                self._scrap(site)
        if self.dials.energy:
            self.happenings += live_and_die(state, self.dials.respawn, self.names.agents)
        look_around(state)
        return self._rewards()

    def observe(self) -> tuple[Records, Records]:
        """Every agent's numeric observation (float32) and mask of choices (int8)."""
        count, first = self.dials.population, self.dials.first_agent
        rows = np.zeros(count, OBSERVATION)
        sense(self.state, rows)
        rows["clock"], rows["sky"] = (
            min(self.tick / self.dials.ticks, 1),
            self.fields.sky(self.tick),
        )
        rows["badge"] = np.arange(first, first + count) * _GOLDEN % 1
        rows["rejected"] = (self.commands["why"] != Why.ACCEPTED.value) & self.dials.feedback
        masks = np.zeros((count, len(CHOICES)), np.int8)
        find_masks(self.state, masks, np.repeat(BLANK, 2))
        return rows.view(np.float32).reshape(count, WIDTH), masks

    def outcome(self, agent: int) -> Json:
        """What became of the agent's last action: `op`, `accepted` and `reason`."""
        return text.outcome(self, agent)

    def view(self, agent: int) -> Json:
        """What the agent sees and holds now, as JSON."""
        return text.local_view(self, agent)

    def recall(self, agent: int, query: str = "", count: int = text.RECALLED) -> Json:
        """The agent's `count` most relevant records from its `memory`, and from the `archive`."""
        return text.recall(self, agent, query, count)

    def manual(self) -> str:
        """The scenario's prompt, the rules, and the operations that the treatment allows."""
        return text.manual(self)

    def action_schema(self) -> Json:
        return action_schema(self.dials)

    def audit(self, agent: int, text: str, own_words: Iterable[str] = ()) -> list[str]:
        """The secrets in a text meant for an agent. `own_words` are texts that it wrote itself."""
        return audit.find_secrets(self, agent, text, own_words)

    def events(self) -> list[Json]:
        """What happened in the last tick, apart from plain moves and waits."""
        return reports.events(self)

    def artifacts(self) -> list[Json]:
        return reports.artifacts(self)

    def lineage(self) -> list[Json]:
        """Every program ever installed, with its author and its parent."""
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
            f"{ENGINE_VERSION} {self.scenario.hash}".encode() + self.store.chain
        )
        for part in (state.commons, state.agents, state.cells, state.programs, self.commands):
            digest.update(part.tobytes())
        digest.update(state.artifacts[self.sites].tobytes())
        return digest.hexdigest()

    def matter(self) -> dict[str, float]:
        """The ledger: sources, sinks, what is `present`, and the `imbalance` between them."""
        state, ledger = self.state, self.state.ledger[0]
        carried = state.agents["pack"].sum() + state.commons["depot"].sum()
        present = float(state.levels.sum() + carried / UNIT + _matter_in(state.vitals[self.sites]))
        totals = {name: float(ledger[name]) for name in SOURCES + SINKS}
        expected = sum(totals[name] for name in SOURCES) - sum(totals[name] for name in SINKS)
        return totals | {"present": present, "imbalance": present - expected}

    def clone(self) -> "World":
        return copy.deepcopy(self)

    def redraw_weather(self, schedule: int) -> None:
        """From now on take disturbances' order and centres from another series. The first is 0."""
        self.fields.schedule = schedule

    def knock_out(self, artifact: str) -> None:
        sites = {f"artifact_{self.state.cells[site]['artifact']}": site for site in self.sites}
        if artifact not in sites:
            raise ValueError(f"no standing artifact is called {artifact}")
        self._scrap(int(sites[artifact]))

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
        self._survey()
        look_around(self.state)

    def _read(self, actions: Actions) -> None:
        count = self.dials.population
        is_array = (
            isinstance(actions, np.ndarray)
            and actions.dtype.kind in "iu"
            and actions.shape == (count,)
        )
        choices = np.array(actions, np.int64) if is_array else np.zeros(count, np.int64)
        written = []
        for agent, action in enumerate(() if is_array else one_each(actions, count)):
            if isinstance(action, np.ndarray) and action.size == 1:
                action = action.item()
            if isinstance(action, int | np.integer) and not isinstance(action, bool):
                choices[agent] = max(NONE, min(int(action), len(CHOICES)))
            else:
                written.append((agent, action))
        self.commands, self.words = np.repeat(BLANK, count), {}
        choose(self.state, choices, self.commands)
        for agent, action in written:
            reader = Reader(self.state, self.dials, self.names, self.library, agent)
            self.words[agent] = reader.read(action, self.commands[agent])

    def _complete_records(self) -> None:
        """Give the tick's new records what the dispatcher cannot: chemistry, readings and words."""
        state, store, commands = self.state, self.store, self.commands
        made, records = commands["made"], state.records
        if len(samples := made[(commands["op"] == Op.OPERATE.value) & (made > 0)]):
            records["properties"][samples] = self.materials.properties(records["recipe"][samples])
        if len(inspectors := np.flatnonzero((commands["op"] == Op.INSPECT.value) & (made > 0))):
            sites = commands["site"][inspectors]
            readings = np.empty((len(sites), len(FIELDS) + KINDS))
            readings[:, :3] = state.levels[state.agents["cell"][inspectors], :3]
            readings[:, 3:5] = self.fields.sky(self.tick)
            readings[:, 5:] = state.vitals["services"][sites] * (sites != NONE)[:, None]
            # Two decimals, so that another CPU's last digits all but never change a record.
            records["readings"][made[inspectors]] = 10 * np.rint(readings * 100)
        said = []
        for agent, words in self.words.items():
            command = commands[agent]
            if command["why"] != Why.ACCEPTED.value or words == Words():
                continue
            cites = records["id"][words.cites].tolist()
            records["cited"][words.cites] += 1
            said.append([agent, words.text, words.prose, cites])
            if command["op"] == Op.BUILD.value:
                self.specifications[int(command["artifact"])] = {
                    "prose": words.prose,
                    "cites": cites,
                }
            if number := int(records[command["made"]]["id"]):
                store.texts[number], store.citations[number] = words.text, cites
        store.seal(made[made > 0], said)

    def _survey(self) -> None:
        self.sites = np.flatnonzero(self.state.cells["artifact"])
        if self.specifications:
            standing = set(self.state.cells["artifact"][self.sites].tolist())
            self.specifications = {k: v for k, v in self.specifications.items() if k in standing}

    def _scrap(self, site: int) -> None:
        self.state.ledger[0]["scrapped"] += _matter_in(self.state.vitals[site])
        self.state.cells[site]["artifact"] = 0
        self.state.agents["site"][self.state.agents["site"] == site] = NONE
        self._survey()

    def _rewards(self) -> Floats:
        team, count = self.portfolio(), self.dials.population
        self._sustained_total += team
        if self.dials.reward == "team":
            return np.full(count, team)
        best = np.zeros((count + 1, KINDS))  # the last row takes adopted artifacts
        builders = self.state.artifacts["builder"][self.sites]
        np.maximum.at(best, builders, self.state.vitals["sustained"][self.sites])
        return portfolio(best[:-1, self.counted])


def one_each(actions: Actions, count: int) -> list[Any]:
    """Every agent's action in order, with None for a missing one."""
    given = dict(actions if isinstance(actions, Mapping) else enumerate(actions))
    if given.keys() - range(count) or (isinstance(actions, np.ndarray) and len(given) < count):
        raise ValueError(f"actions are for agents 0 to {count - 1}, one each")
    return [given.get(agent) for agent in range(count)]


def _matter_in(vitals: Records) -> float:
    return float((vitals["body"] + vitals["storage"] + vitals["reserve"]).sum())
