"""A task's reference agent, and the two controls that share its inference."""

import functools
import inspect
from collections.abc import Callable
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal, TypeVar

from abio_baselines.context import AgentContext
from abio_baselines.typed_agent import WAIT, Experiment, TypedAgent
from abio_env import Commit, Intervene
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, View
from abio_env.tasks.registry import get_task

Manner = Literal["reference", "watcher", "tinkerer"]

_REFERENCES: dict[str, type["Scientist"]] = {}


class Scientist(TypedAgent):
    """The base of a task's reference agent, which sees only what any agent sees.

    A subclass writes `learn` and `design`, and then `answer` for a task with an answer or `control`
    for one with a goal. It reads `self.brief`, `self.view` (the latest observation) and
    `self.names` (by slot), and may set itself up in `begin`. `manner` makes it one of the controls:
    a "watcher" runs no experiments, and a "tinkerer" runs random ones.
    """

    def __init__(self, context: AgentContext, manner: Manner = "reference") -> None:
        super().__init__(context)
        self.manner = manner

    def learn(self, experiment: Experiment | None) -> None:
        """Take in `self.view`, which followed `experiment`. That is None on the first turn."""

    def design(self) -> Experiment:
        """The next experiment: the one that should tell the most."""
        raise NotImplementedError

    def control(self) -> Experiment | None:
        """On an outcome task, the action that serves the goal; None while still exploring."""
        return None

    def answer(self) -> Any:
        """The answer to commit, in its JSON form: a name, a list of names, and so on."""
        return None

    def is_certain(self) -> bool:
        """Whether to answer before the last turn."""
        return False

    def decide(self) -> Experiment | Intervene | Commit:
        self.learn(self.last)
        if self.must_answer or self.is_certain():
            return Commit(self.answer())
        if self.manner == "watcher":
            action = self.control() if self._acts_on_the_prior else None
            return action if action and action.verb == Verb.INTERVENE else WAIT
        explore = self.design if self.manner == "reference" else self.random_experiment
        return self.control() or explore()

    def see(self, observation: dict[str, Floats]) -> View:
        view = super().see(observation)
        if not self._acts_on_the_prior:
            return view
        slots = view.slots.copy()
        slots[:, Column.PROBE] = 0.0
        return view._replace(readings=view.expected, slots=slots)

    @property
    def _acts_on_the_prior(self) -> bool:
        """Whether this is a watcher with a goal. It acts without reading, as waiting scores 0."""
        return self.manner == "watcher" and not self.kind.traits.has_answer


Reference = TypeVar("Reference", bound=type[Scientist])


def reference_for(*tasks: str) -> Callable[[Reference], Reference]:
    """Make a Scientist the reference of these tasks, each a name or `name-v1`.

    A version without a reference of its own has that of the version before it.
    """

    def register(scientist: Reference) -> Reference:
        _REFERENCES.update(dict.fromkeys(tasks, scientist))
        return scientist

    return register


def reference(context: AgentContext, **options: Any) -> Scientist:
    """Infers or controls from its own view, and chooses its experiments."""
    return _scientist(context, "reference", **options)


def watcher(context: AgentContext) -> Scientist:
    """The reference with no experiments. Given a goal, it acts on the prior and reads nothing."""
    return _scientist(context, "watcher")


def tinkerer(context: AgentContext) -> Scientist:
    """The reference's inference, with experiments drawn at random."""
    return _scientist(context, "tinkerer")


def _scientist(context: AgentContext, manner: Manner, **options: Any) -> Scientist:
    task = get_task(context.task)
    names = [*(f"{task.name}-v{version}" for version in range(task.version, -1, -1)), task.name]
    # Not loaded with the tasks, since importing this package is what loads those.
    for entry_point in _entry_points():
        if entry_point.name in names:
            entry_point.load()
    for name in names:
        if name in _REFERENCES:
            for option in options:
                if option not in inspect.signature(_REFERENCES[name]).parameters:
                    raise ValueError(f"the reference of {context.task} has no option {option!r}")
            return _REFERENCES[name](context, manner, **options)
    raise ValueError(f"the task {context.task!r} has no reference agent")


@functools.cache
def _entry_points() -> EntryPoints:
    return entry_points(group="abio_baselines.references")
