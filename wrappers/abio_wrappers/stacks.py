"""The functions behind the registered ids, which are safe by default."""

from functools import partial
from typing import Any

import gymnasium

from abio_env.lab.env import METADATA, LabEnv
from abio_env.lab.graph.mixed import MixedVectorEnv
from abio_env.lab.graph.vector import GraphVectorEnv
from abio_env.lab.vector.env import FlatVectorEnv, NativeVectorEnv
from abio_env.lab.vector.typed import TypedVectorEnv
from abio_env.tasks.registry import MIXED_IDS, get_task
from abio_wrappers.clamp_levers import ClampLevers
from abio_wrappers.fused_flat_view import FusedFlatView
from abio_wrappers.graph_view import GraphView, audited
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.rendering_vector import RenderingVectorEnv
from abio_wrappers.taint_audit import TaintAudit
from abio_wrappers.text_view import TextView

Env = gymnasium.Env[Any, Any]


def make_bare(task: str, **dials: Any) -> Env:
    """A task's env with no wrappers, for stacking your own. Keyword arguments are its dials.

    It uses internal ids such as `species_3`, which can give the answer away.
    """
    spec = gymnasium.envs.registration.EnvSpec(
        "abio/Bare-v0", "abio_env.lab.env:LabEnv", kwargs={"task": task, **dials}
    )
    return gymnasium.make(spec)


def make_typed(task: str, **dials: Any) -> Env:
    return TaintAudit(_guarded(task, **dials))


def make_text(task: str, **dials: Any) -> Env:
    return TaintAudit(TextView(_guarded(task, **dials)))


def make_flat(task: str, **dials: Any) -> Env:
    return FusedFlatView(LabEnv(task, with_brief=False, **dials))


def make_graph(task: str, max_slots: int | None = None, **dials: Any) -> Env:
    return GraphView(audited(LabEnv(task, with_brief=False, **dials)), max_slots)


def _make_batch(
    native: type[NativeVectorEnv], view: str, render_mode: str | None = None, **arguments: Any
) -> NativeVectorEnv | RenderingVectorEnv:
    """The native batch, unless it is to be rendered."""
    if render_mode is None:
        return native(**arguments)
    env_id = MIXED_IDS[-1] if view == "mixed" else get_task(arguments.pop("task")).env_id(view)
    return RenderingVectorEnv(env_id, render_mode=render_mode, **arguments)


make_vector = partial(_make_batch, FlatVectorEnv, "flat")
make_typed_vector = partial(_make_batch, TypedVectorEnv, "typed")
make_graph_vector = partial(_make_batch, GraphVectorEnv, "graph")
make_mixed_vector = partial(_make_batch, MixedVectorEnv, "mixed")


def _guarded(task: str, **dials: Any) -> Env:
    return OpaqueNames(ClampLevers(LabEnv(task, **dials)))


for _maker in (make_typed, make_text, make_flat, make_graph):
    _maker.metadata = METADATA  # type: ignore[union-attr]
