"""Any lab task as a PettingZoo env. It divides one lab's instruments, and holds no rule of it."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

from abio_env.lab.actions.reading import MAX_ACTION_TEXT
from abio_env.lab.actions.verbs import Wait
from abio_env.lab.env import METADATA, Info
from abio_env.lab.moves import Move, Reason, Verb
from abio_env.lab.view import as_observation
from abio_env.reset_options import refuse_unknown_options
from abio_env.tasks.dials import validate
from abio_env.tasks.registry import all_tasks, get_task
from abio_wrappers.team.member import Member, assign_shares
from abio_wrappers.team.moves import PASS, TeamDials, split_move
from abio_wrappers.text_view import AnyText

_LONGEST_OBSERVATION = 10**8
_NOT_HELD: dict[int, int] = {Verb.MEASURE: Reason.NOT_A_PROBE, Verb.INTERVENE: Reason.NOT_A_LEVER}


class _Text(str):
    dtype = np.dtype(str)  # PettingZoo's API test asks every observation for its space's.


class TeamEnv(pettingzoo.AECEnv):  # type: ignore[misc]
    """`env`, the lab below, `members`, `moves` and `transcript` are not for an agent's eyes."""

    metadata: ClassVar[dict[str, Any]] = METADATA | {
        "name": "abio_team",
        "is_parallelizable": False,
    }

    def __init__(self, task: str, view: str | Sequence[str] = "text", **dials: Any) -> None:
        own = {name: dials.pop(name) for name in TeamDials.model_fields if name in dials}
        self.dials = validate(TeamDials, own)
        self.possible_agents: list[str] = self.dials.names
        views = [view] * self.dials.size if isinstance(view, str) else list(view)
        if len(views) != self.dials.size or not set(views) <= {"text", "typed"}:
            raise ValueError(f"view is text or typed, or a list of one a member, not {view!r}")
        self._views = dict(zip(self.possible_agents, views, strict=True))
        spec = gymnasium.spec(get_task(task).env_id("text" if "text" in views else "typed"))
        self.env = gymnasium.make(spec, disable_env_checker=True, **dials)
        self.render_mode, self._layer = self.env.render_mode, self.env.get_wrapper_attr("layer")
        lab, move = self._layer.lab, AnyText(MAX_ACTION_TEXT)
        parts = [*lab.action_space.items(), ("pass", spaces.Discrete(2)), ("say", move)]
        seen = {"text": AnyText(_LONGEST_OBSERVATION), "typed": lab.observation_space}
        moves = {"text": move, "typed": spaces.Dict(parts)}
        self.observation_spaces = {name: copy.deepcopy(seen[v]) for name, v in self._views.items()}
        self.action_spaces = {name: copy.deepcopy(moves[v]) for name, v in self._views.items()}
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if "typed" in self._views.values():  # Its spaces would change with a level.
            refuse_unknown_options(options)
        self.env.reset(seed=seed, options=options)
        self.members: dict[str, Member] = assign_shares(self._layer, self.dials)
        self.agents = self.possible_agents[:]
        self.agent_selection: str = self.agents[0]
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.truncations = dict.fromkeys(self.agents, False)
        self.moves: list[tuple[Info, bool]] = []  # each, and whether the lab moved
        self._passes, self._status = 0, {"turn": 0}
        self._show({"member": None, "action": None, "say": "", "turn": 0}, self._status, 0.0)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")
        name = self.agent_selection
        if self.terminations[name]:
            self._was_dead_step(action)
            return
        action, say = split_move(action)
        say = say[: self.dials.message_limit * self.dials.messages]
        event = {"member": name, "action": PASS, "say": say, "turn": self._status["turn"]}
        self._passes = self._passes + 1 if action is PASS else 0
        info, reward = None, 0.0
        if self._passes % self.dials.size == 0:
            self._passes, move = 0, self._within_share(Wait() if action is PASS else action)
            _, paid, _, _, info = self.env.step(move)
            if action is not PASS:
                event["action"] = self._as_witnessed(move, info)
            reward = float(paid)
        self.moves.append((event, info is not None))
        if info and "score" in info:
            price = self.dials.message_cost * sum(bool(move["say"]) for move, _ in self.moves)
            price = min(price, max(info["score"], 0.0))
            reward, info["score"] = reward - price, info["score"] - price
        self._cumulative_rewards[name] = 0.0
        self._show(event, info, reward)
        self.agent_selection = self.agents[len(self.moves) % self.dials.size]

    def observe(self, agent: str) -> Any:
        member = self.members[agent]
        if self._views[agent] == "typed":
            return as_observation(member.view)
        return _Text(member.text(self._passes == self.dials.size - 1))

    def render(self) -> Any:
        """The readings of the whole lab."""
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    @property
    def transcript(self) -> list[Info]:
        """As the lab's, with the passes too. Each action names its member, and has its message."""
        attempts, records = iter(self._layer.transcript), []
        for event, lab_moved in self.moves:
            passed = {"turn": event["turn"], "accepted": True, "reason": ""}
            record = next(attempts) if lab_moved else passed
            action = PASS if event["action"] is PASS else record["action"]
            action = action if isinstance(action, dict) else {"unread": action}
            said = {"say": event["say"]} if event["say"] else {}
            records.append(record | {"action": {"member": event["member"]} | action | said})
        return records

    def _within_share(self, action: Any) -> Move:
        """The action, made one that the lab rejects if it needs another member's instrument."""
        move: Move = self._layer.lexicon.parse(action)
        holds = self.members[self.agent_selection].holds
        if move.verb in _NOT_HELD and 0 <= move.slot < len(holds) and not holds[move.slot]:
            return move._replace(verb=int(Verb.INVALID), slot=int(_NOT_HELD[move.verb]))
        return move

    def _as_witnessed(self, move: Move, info: Info) -> Info | None:
        """What happened, and nothing that was only written, which could stand in for a message."""
        if not info["outcome"]["accepted"]:
            return None
        turns, applied = info["turn"] - self._status["turn"], info["outcome"]["applied"]
        return dict(self._layer.lexicon.describe(move._replace(value=turns, requested=applied)))

    def _show(self, event: Info, info: Info | None, reward: float) -> None:
        if info:
            self._status = {k: info[k] for k in ("turn", "score", "terminal_reason") if k in info}
        self.rewards = dict.fromkeys(self.agents, reward)
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, "score" in self._status)
        self.infos: dict[str, Info] = {}
        for name, member in self.members.items():
            member.see(event, info)
            own: Info = {"outcome": member.outcome} if member.outcome else {"brief": member.brief}
            own |= {"events": member.events, "passes": self._passes}
            self.infos[name] = self._status | copy.deepcopy(own)


def team_env(
    task: str,
    size: int = 3,
    view: str | Sequence[str] = "text",
    messages: bool = True,
    **dials: Any,
) -> TeamEnv:
    """A lab task as a PettingZoo `AECEnv` for `size` members, each with a share of the instruments.

    `view` is "text" or "typed", or a list with one for each member. Other keywords are the task's
    dials, or the team's: `message_limit`, `message_cost`, `overlap` and `miscalibration`.
    """
    return TeamEnv(task, view, size=size, messages=messages, **dials)


for _task in all_tasks().values():
    _id = _task.env_id().replace(f"-v{_task.version}", f"-Team-v{_task.version}")
    pettingzoo.register("aec", _id, "abio_wrappers:team_env", kwargs={"task": _task.label})
