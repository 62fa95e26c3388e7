"""The generalist: one graph network for every task with a Graph id. It needs the `rl` extra."""

from abio_env.extras import require

require("torch", "rl")

from abio_baselines.generalist.checkpoint import load_agent  # noqa: E402

__all__ = ["load_agent"]
