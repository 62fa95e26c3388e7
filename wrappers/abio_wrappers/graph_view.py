"""The lab for one policy that plays every task."""

from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from abio_env.lab.env import LabEnv, Observation
from abio_env.lab.graph.encoding import GraphEncoding
from abio_env.lab.graph.sight import Sight
from abio_env.lab.graph.spelling import next_action
from abio_env.lab.numeric.scaling import Vector
from abio_wrappers.clamp_levers import ClampLevers
from abio_wrappers.encoded_view import EncodedView
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.taint_audit import TaintAudit


class GraphView(EncodedView[dict[str, Vector]]):
    """Observe the slots, their wiring and the evidence, and act with one masked `Discrete` choice.

    With `max_slots`, every task that fits has the same spaces.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any], max_slots: int | None = None) -> None:
        RecordConstructorArgs.__init__(self, max_slots=max_slots)
        super().__init__(env)
        self._use_encoding(GraphEncoding([self.lab.setup], max_slots))

    def sights(self) -> list[Sight | None]:
        """For a teacher: a list of one, with None once the episode has ended."""
        return [None if self._ended else self._sight]

    def action_for(self, action: object) -> int:
        """The action nearest to a typed or JSON one. A Commit takes several: ask after each."""
        return next_action(self._sight, self.layer.lexicon.parse(action))

    @property
    def _sight(self) -> Sight:
        self.lab.require_episode()
        return Sight(self.lab.setup, self._view, self._memory, self._mask, self.layer.order[1])


def audited(lab: LabEnv) -> gymnasium.Env[Any, Any]:
    """What goes under the view. The audit is inside, where slots can still be told apart."""
    return TaintAudit(OpaqueNames(ClampLevers(lab)))
