"""Many agents on one grid, who find recipes, build artifacts and pass on what they know."""

import pettingzoo

from abio_env.society.actions.choices import CHOICES
from abio_env.society.batch import WorldBatch
from abio_env.society.envs import env, parallel_env
from abio_env.society.setting.scenario import load_scenario
from abio_env.society.setting.versions import VERSIONS
from abio_env.society.state.language import ProgramError, parse_program
from abio_env.society.views.numeric import named
from abio_env.society.world import World

__all__ = [
    "CHOICES",
    "ProgramError",
    "World",
    "WorldBatch",
    "env",
    "load_scenario",
    "named",
    "parallel_env",
    "parse_program",
]

for _number, _version in enumerate(VERSIONS):
    for _kind, _maker in (
        ("parallel", "abio_env.society:parallel_env"),
        ("aec", "abio_env.society:env"),
    ):
        pettingzoo.register(_kind, _version.env_id, _maker, kwargs={"version": _number})
