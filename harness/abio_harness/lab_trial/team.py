"""A team as one agent in one env, so that it is played, recorded and replayed like any other."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym

from abio_baselines.llm.agent import LLMAgent
from abio_env.lab.env import Info
from abio_env.lab.record.notebook import Notebook
from abio_harness.config.spec import AgentSpec, ModelSpec
from abio_harness.lab_trial.self_reports import LedgerReports
from abio_harness.trials.grid import Trial
from abio_wrappers.team.env import TeamEnv
from abio_wrappers.team.moves import TeamDials


class TeamLab(gym.Wrapper[Any, Any, Any, Any]):
    """Each step is one member's move, and returns what the next, `info["member"]`, is shown."""

    def __init__(self, trial: Trial) -> None:
        dials = {name: getattr(trial.agent.team, name) for name in TeamDials.model_fields}
        views = [member.plays_in for member in trial.agent.members]
        self.team = TeamEnv(trial.task, views, **dials, **trial.local_dials)
        self.entries = dict(zip(self.team.possible_agents, trial.agent.members, strict=True))
        self._shown: list[str] = []  # before each move
        super().__init__(self.team.env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        self.team.reset(seed)
        self._shown = []
        return self.last(self.team.agent_selection)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        name = self.team.agent_selection
        if isinstance(action, Mapping):  # In a record, it names its member.
            action = {field: value for field, value in action.items() if field != "member"}
        # What the members did and said has columns of its own.
        seen = (text for text in self.team.members[name].lines if not text.startswith("member_"))
        self._shown.append("\n".join(seen).replace("\n", " | "))
        self.team.step(action)
        observation, info = self.last(self.team.agent_selection)
        return observation, self.team.rewards[name], "score" in info, False, info

    def last(self, name: str) -> tuple[Any, Info]:
        return self.team.observe(name), self.team.infos[name] | {"member": name}

    @property
    def transcript(self) -> list[Info]:
        return self.team.transcript

    def audit(self, text: str, own_words: Iterable[str] = ()) -> list[str]:
        """What one member told another is the team's own words."""
        said = [event["say"] + str(event["action"]) for event, _ in self.team.moves]
        return list(self.env.get_wrapper_attr("audit")(text, [*own_words, *said]))

    def tables(self) -> dict[str, list[Info]]:
        """Who held what, and who saw, did and said what."""
        members = [
            {"member": name, "agent": self.entries[name].name, "probes": member.brief["probes"]}
            | {"levers": [lever["name"] for lever in member.brief["levers"]], "gain": member.gain}
            for name, member in self.team.members.items()
        ]
        moves = [
            {"turn": event["turn"], "member": event["member"], "saw": saw}
            | {"did": event["action"] or "a rejected move", "said": event["say"]}
            for (event, _), saw in zip(self.team.moves, self._shown, strict=True)
        ]
        return {"Members": members, "Moves": moves}


class MemberLab(gym.Wrapper[Any, Any, Any, Any]):
    """The lab as one member's agent is built on it: its tools get only that member's readings."""

    def __init__(self, lab: TeamLab, name: str) -> None:
        super().__init__(lab)
        self.entry, self._member = lab.entries[name], lab.team.members[name]
        self.observation_space = lab.team.observation_space(name)
        self.action_space = lab.team.action_space(name)

    def experiments(self) -> Notebook:
        return self._member.experiments()


def model_of(trial: Trial, env: gym.Env[Any, Any]) -> ModelSpec:
    """The model that is being built on this env: the trial's own, or a member's."""
    model = env.entry if isinstance(env, MemberLab) else trial.agent
    assert isinstance(model, ModelSpec)
    return model


def all_played_by(trial: Trial, member: AgentSpec) -> Trial:
    """The same trial, with a team that is all of this member."""
    team = trial.agent.team and trial.agent.team.model_copy(update={"partners": []})
    return replace(trial, agent=member.model_copy(update={"team": team}))


class TeamAgent:
    """Hands each call to the member whose move it is."""

    def __init__(self, lab: TeamLab, agents: dict[str, Any], reports: LedgerReports | None) -> None:
        self._lab, self._agents, self._reports = lab, agents, reports
        self._mover: Any = None
        self.prompts: list[Any] = []  # for the audit; the gate audits a model's own
        self._taken = {name: 0 for name, agent in agents.items() if not isinstance(agent, LLMAgent)}

    def observe(self, observation: Any, info: Info) -> None:
        self._mover = self._agents[info["member"]]
        if hasattr(self._mover, "observe"):
            self._mover.observe(observation, info)

    def act(self, observation: Any, info: Info) -> Any:
        if self._reports and self._lab.entries[info["member"]].factory:
            action = self._reports.act(self._mover, observation, info)
        else:
            action = self._mover.act(observation, info)
        self._collect_prompts()
        return action

    def probe(self, question: str) -> Any:
        return self._mover.probe(question)

    def end(self, observation: Any, info: Info) -> None:
        for name, agent in self._agents.items():
            if hasattr(agent, "end"):
                agent.end(*self._lab.last(name))
        self._collect_prompts()

    def _collect_prompts(self) -> None:
        for name, taken in self._taken.items():
            prompts = list(getattr(self._agents[name], "prompts", None) or ())
            self.prompts += prompts[taken:]
            self._taken[name] = len(prompts)
