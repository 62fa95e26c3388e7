"""The PPO baseline: MaskablePPO with weights shared across slots. It needs the `rl` extra."""

from abio_env.extras import require

require("sb3_contrib", "rl")

from abio_baselines.ppo.checkpoint import load_agent  # noqa: E402
from abio_baselines.ppo.policy import SlotPolicy  # noqa: E402

__all__ = ["SlotPolicy", "load_agent"]
