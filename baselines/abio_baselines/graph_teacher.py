"""The reference agents as teachers: their next moves, as the Graph view's actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from abio_baselines.context import AgentContext, Factory
from abio_baselines.scientist import reference
from abio_baselines.typed_agent import Experiment, TypedAgent
from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.actions.lexicon import Lexicon, action_space, opaque_names
from abio_env.lab.actions.verbs import Action
from abio_env.lab.graph import spelling
from abio_env.lab.graph.layout import WAIT
from abio_env.lab.graph.sight import Sight
from abio_env.lab.moves import Verb
from abio_env.lab.text.brief import build_brief
from abio_env.lab.view import Status, as_observation, view_space


class GraphTeacher:
    """Advises each episode of a Graph env, a native batch of one, or a mixed batch.

    Ask at every step of an episode. The advice need not be taken: the references learn from what
    was really done. They see the typed view and the brief, and no secret.
    """

    def __init__(self, envs: Any, seed: int = 0, factory: Factory = reference) -> None:
        batched = isinstance(envs, VectorEnv)
        self._sights = envs.unwrapped.sights if batched else envs.get_wrapper_attr("sights")
        self._seed, self._factory = seed, factory
        self._tutors: dict[int, _Tutor] = {}
        self._contexts: dict[Any, tuple[Any, Any]] = {}
        # By env, the action behind the last advice, before it was fitted to the Graph view's.
        self.choices: list[Action | None] = []

    def advise(self, envs: Iterable[int] | None = None) -> Integers:
        """A legal action for each env. It is a Wait outside `envs`, and after an episode's end."""
        sights = self._sights()
        asked = set(range(len(sights)) if envs is None else envs)
        advice, self.choices = np.full(len(sights), WAIT), [None] * len(sights)
        for env, sight in enumerate(sights):
            if sight is None or env not in asked:
                self._tutors.pop(env, None)
                continue
            turn = sight.view.status[Status.TURN]
            if turn == 0 and (env not in self._tutors or (sight.memory.picks == NOTHING).all()):
                self._tutors[env] = _Tutor(self._agent(sight, env), sight)
            if env not in self._tutors or not 0 <= turn - self._tutors[env].turn <= 1:
                raise RuntimeError("a teacher must be asked at every step of an episode")
            advice[env] = self._tutors[env].advise(sight)
            self.choices[env] = self._tutors[env].choice
        return advice

    def _agent(self, sight: Sight, env: int) -> TypedAgent:
        setup = sight.setup
        if setup not in self._contexts:
            self._contexts[setup] = view_space(setup.rules[0]), action_space(setup)
        agent = self._factory(
            AgentContext(setup.task, "typed", *self._contexts[setup], self._seed + env)
        )
        if not isinstance(agent, TypedAgent):
            raise TypeError(f"a teacher must be a TypedAgent, not {type(agent).__name__}")
        return agent


class GraphPlayer:
    """A built-in agent that plays one episode of a Graph env, by taking its own advice."""

    def __init__(self, factory: Factory, context: AgentContext, env: Any) -> None:
        self._teacher = GraphTeacher(env, context.seed, factory)

    def act(self, observation: Any, info: dict[str, Any]) -> int:
        return int(self._teacher.advise()[0])


class _Tutor:
    """One agent that follows one episode."""

    def __init__(self, agent: TypedAgent, sight: Sight) -> None:
        self._agent, self.turn = agent, 0
        self._lexicon = Lexicon(sight.setup, sight.view.slots.copy(), opaque_names)
        self._ask(sight, {"brief": build_brief(self._lexicon, sight.view.facts, sight.places)})

    def advise(self, sight: Sight) -> int:
        if sight.view.status[Status.TURN] > self.turn:
            self.turn += 1
            verb, slot, value = sight.memory.tally[0][["verb", "slot", "value"]].item()
            done = {Verb.MEASURE: (slot,), Verb.INTERVENE: (slot, value)}.get(verb, ())
            self._agent.last = Experiment(Verb(verb), *done)
            self._ask(sight, {"outcome": {"accepted": True}})
        action = spelling.next_action(sight, self._move)
        return action if sight.mask[action] else WAIT

    def _ask(self, sight: Sight, info: dict[str, Any]) -> None:
        def attainable(slot: int, value: float) -> float:
            present = float(sight.memory.notes["setting"][slot])
            _, nearest = spelling.nearest_setting(sight, slot, value)
            return min(present, nearest, key=lambda setting: abs(setting - value))

        self._agent.attainable = attainable  # type: ignore[method-assign]
        self.choice = self._agent.act(as_observation(sight.view), info)
        self._move = self._lexicon.parse(self.choice)
