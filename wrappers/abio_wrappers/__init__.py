"""Wrappers that keep the lab's secrets and give it its views."""

from abio_env.taint import TaintError
from abio_wrappers.box_view import BoxView
from abio_wrappers.clamp_levers import ClampLevers
from abio_wrappers.flat_view import FlatView
from abio_wrappers.graph_view import GraphView
from abio_wrappers.lab_tools import LabTools
from abio_wrappers.level_sampler import LevelSampler
from abio_wrappers.numeric_info import NumericInfo, VectorNumericInfo
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.taint_audit import TaintAudit
from abio_wrappers.team.env import team_env
from abio_wrappers.text_view import TextView

__all__ = [
    "BoxView",
    "ClampLevers",
    "FlatView",
    "GraphView",
    "LabTools",
    "LevelSampler",
    "NumericInfo",
    "OpaqueNames",
    "TaintAudit",
    "TaintError",
    "TextView",
    "VectorNumericInfo",
    "team_env",
]
