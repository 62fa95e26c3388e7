"""One env of `abio/Mixed-Graph-v1`, which plays as one row of the native batch does."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
from numpy.typing import ArrayLike

from abio_env.arrays import Flags
from abio_env.lab.env import METADATA, Info, LabEnv
from abio_env.lab.graph.curriculum import OPTIONS, Curriculum
from abio_env.lab.graph.encoding import GraphEncoding
from abio_env.lab.graph.sight import Sight
from abio_env.lab.numeric.scaling import Vector
from abio_env.reset_options import refuse_unknown_options
from abio_wrappers.graph_view import GraphView, audited

Arrays = dict[str, Vector]


class MixedEnv(gymnasium.Env[Arrays, Any]):
    """Each episode draws its course, and is played by that course's own Graph env."""

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]

    def __init__(
        self,
        tasks: Sequence[str] = (),
        render_mode: str | None = None,
        max_slots: int | None = None,
        difficulties: Sequence[str] | None = None,
        weights: ArrayLike | None = None,
        **dials: Any,
    ) -> None:
        self._curriculum = curriculum = Curriculum(tasks, difficulties, weights, dials)
        self.courses, self.render_mode = curriculum.courses, render_mode
        self.set_weights, self.replay = curriculum.set_weights, curriculum.replay
        encoding = GraphEncoding(curriculum.setups, max_slots)
        self.observation_space = encoding.observation_space
        self.action_space = encoding.action_space
        self._envs = []
        for task, difficulty in self.courses:
            lab = LabEnv(task, render_mode, with_brief=False, **dials | {"difficulty": difficulty})
            self._envs.append(env := GraphView(audited(lab)))
            env._use_encoding(encoding)
        self._labels: Info = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Info]:
        refuse_unknown_options(options, OPTIONS)
        given = {name: ones[0] for name, ones in self._curriculum.read(options, 1).items()}
        super().reset(seed=seed)
        course, level = self._curriculum.draw(self.np_random, **given)
        self._labels = self._curriculum.labels(course, level)
        observation, info = self.playing.reset(seed=level)
        return observation, info | self._labels

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.playing.step(action)
        return observation, reward, terminated, truncated, info | self._labels

    def render(self) -> Any:
        return self.playing.render()

    def action_masks(self) -> Flags:
        return self.playing.action_masks()

    def sights(self) -> list[Sight | None]:
        return self.playing.sights()

    @property
    def playing(self) -> GraphView:
        """The env of this episode's course, which has its transcript and its truth."""
        if not self._labels:
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")
        return self._envs[int(self._labels["course"])]
