"""What the bare env keeps of an episode."""

from typing import Any, NamedTuple, Protocol

from abio_env.arrays import Floats
from abio_env.lab.moves import Move
from abio_env.lab.rules.state import BatchState, Result
from abio_env.lab.view import View
from abio_env.tasks.answers.kind import Marks
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import World


class StepEntry(NamedTuple):
    """The start of an episode or one attempt, in the lab's own slots, and the state after it."""

    move: Move | None
    result: Result | None
    levels: Floats
    readings: Floats
    passed: list[Floats]  # the readings of each turn that a Wait went through, but its last


class Lab(Protocol):
    """What the record reads of the bare env."""

    setup: Setup
    render_mode: str | None
    molecule_ids: list[str]
    reaction_ids: list[str]
    passed: list[Floats]  # the readings of each turn that the last Wait went through, but its last
    marks: Marks | None

    @property
    def journal(self) -> list[StepEntry]: ...
    @property
    def state(self) -> BatchState: ...
    @property
    def world(self) -> World: ...
    @property
    def view(self) -> View: ...
    @property
    def episode(self) -> Any: ...
