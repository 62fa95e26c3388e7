"""The lab for language models."""

import string
from typing import Any

import gymnasium
from gymnasium.vector.utils import create_shared_memory

from abio_env.lab.actions.reading import MAX_ACTION_TEXT
from abio_env.lab.env import Info, Observation
from abio_env.lab.record.notebook import Notebook
from abio_env.lab.text.brief_text import render_brief
from abio_env.lab.text.turn import render_turn
from abio_env.lab.view import View
from abio_wrappers.base import LabWrapper

_LONGEST_OBSERVATION = 10_000_000
_LONGEST_SAMPLE = 80


class AnyText(gymnasium.spaces.Text):
    """Any string up to a length, since a brief may quote the user in any script."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if mask is None and probability is None:
            mask = (int(self.np_random.integers(_LONGEST_SAMPLE)), None)
        return super().sample(mask, probability)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, n: int = 1, ctx: Any = None) -> None:
    # Gymnasium would hand back the same wrong string on every step.
    raise TypeError('Text ids need vector_kwargs={"shared_memory": False} under AsyncVectorEnv')


class TextView(LabWrapper[str, str]):
    """Observe the brief and each turn as text, and act with text that holds one JSON action.

    On `theorize`, `reset(options={"level": 2})` plays that one episode at another level.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        self.observation_space = AnyText(_LONGEST_OBSERVATION)
        self.action_space = AnyText(MAX_ACTION_TEXT)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, Info]:
        options = dict(options or {})
        self.lab.choose_level(options.pop("level", None))
        observation, info = self.env.reset(seed=seed, options=options)
        return f"{render_brief(info['brief'])}\n\n{self._text(observation, info)}", info

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._text(observation, info), float(reward), terminated, truncated, info

    def _text(self, observation: Observation, info: Info) -> str:
        layer = self.layer
        return render_turn(View(**observation), layer.lexicon, info, layer.passed_readings)

    def experiments(self) -> Notebook:
        """As the typed view's, with each reading rounded as the text shows it."""
        return self.layer.experiments(as_text=True)
