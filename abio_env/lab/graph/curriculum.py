"""Which course and level each episode of a mixture gets."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from abio_env.lab.batch.groups import refuse_empty_groups
from abio_env.tasks.dials import DialError, validate
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup

OPTIONS = ("course", "level")  # of `reset`
LEVELS = 2**53  # so that a level survives JSON, and a cast to a double


class Course(NamedTuple):
    task: str
    difficulty: str


class Curriculum:
    """A course is a task at a difficulty. A level is the seed of one episode of it."""

    def __init__(
        self,
        tasks: Sequence[str],
        difficulties: Sequence[str] | None,
        weights: ArrayLike | None,
        dials: dict[str, Any],
    ) -> None:
        if difficulties is not None and "difficulty" in dials:
            raise DialError("difficulty", "give this or `difficulties`, not both")
        tasks = _listed("tasks", tasks)
        usual = [dials.get("difficulty", "medium")]
        difficulties = _listed("difficulties", usual if difficulties is None else difficulties)
        self.setups = [
            _configure(task, dials | {"difficulty": difficulty})
            for task in tasks
            for difficulty in difficulties
        ]
        self.courses = [Course(setup.task, setup.dials.difficulty) for setup in self.setups]
        self._shape = len(tasks), len(difficulties)
        self._asked: deque[tuple[int, int]] = deque()
        self.set_weights(np.ones(len(tasks)) if weights is None else weights)

    def set_weights(self, weights: ArrayLike) -> None:
        """Draw later episodes in these shares: by task, by course, or by task and difficulty."""
        given, (tasks, difficulties) = np.array(weights, float), self._shape
        if given.shape == (tasks,):
            given = given.repeat(difficulties)
        if given.shape not in (self._shape, (len(self.courses),)):
            raise ValueError(
                f"give a weight for each of {tasks} tasks, or for each of them at each of"
                f" {difficulties} difficulties, not an array of shape {given.shape}"
            )
        if not ((given >= 0).all() and 0 < given.sum() < np.inf):
            raise ValueError("weights must be finite and not negative, and one must be above zero")
        totals = given.cumsum()
        self._bounds = totals / totals[-1]

    def replay(self, course: ArrayLike, level: ArrayLike) -> None:
        """Ask for one level again, or for several. The next episodes to begin take them in turn."""
        count = np.size(level) if np.ndim(level) else np.size(course)
        self._asked.extend(
            zip(*self.read({"course": course, "level": level}, count).values(), strict=True)
        )

    def read(self, options: dict[str, Any] | None, count: int) -> dict[str, list[int]]:
        """The `course` and the `level` among these, for so many episodes. Raises ValueError."""
        found = {name: np.asarray(options[name]) for name in OPTIONS if options and name in options}
        for name, values in found.items():
            limit = len(self.courses) if name == "course" else LEVELS
            whole = values.dtype.kind in "iu" or not values.size
            if not (whole and ((values >= 0) & (values < limit)).all()):
                raise ValueError(f"a {name} is a whole number from 0 to {limit - 1}")
            if values.shape not in ((), (count,)):
                raise ValueError(f"give one {name}, or one for each of {count} episodes")
        return {name: np.broadcast_to(values, count).tolist() for name, values in found.items()}

    def draw(
        self, random: np.random.Generator, course: int | None = None, level: int | None = None
    ) -> tuple[int, int]:
        """The next episode's course and level. What is given here comes before any replay."""
        # Both are always drawn, so that a replay leaves the later draws as they would have been.
        drawn = int(self._bounds.searchsorted(random.random(), "right"))
        fresh = int(random.random() * LEVELS)
        if course is None and level is None and self._asked:
            return self._asked.popleft()
        return drawn if course is None else course, fresh if level is None else level

    def labels(self, course: Any, level: Any) -> dict[str, Any]:
        """What the info says of an episode, or of many."""
        return {"task": course // self._shape[1], "course": course, "level": level}


def _listed(argument: str, names: Sequence[str]) -> list[str]:
    if not len(names):
        raise ValueError(f"{argument} must name at least one")
    return [names] if isinstance(names, str) else list(names)


def _configure(name: str, dials: dict[str, Any]) -> Setup:
    task = get_task(name)
    task.env_id("graph")  # raises if it has none
    try:
        reward = validate(task.dials, {"reward": dials.get("reward", "score")}).reward
        setup = task.configure(**dials | {"reward": "score"})
        # A task with no harm and nothing to pay early meets these two by paying its score.
        pays_score = reward in ("unfloored", "dense") and reward not in setup.plan.rewards
        if not pays_score:
            setup = task.configure(**dials)
        refuse_empty_groups(setup)
    except DialError as error:
        raise DialError(error.dial, f"on {task.label}, {error.cause}") from None
    return setup
