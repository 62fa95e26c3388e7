"""The language-model agent, and tools for authors who write their own loop."""

from abio_baselines.llm.meter import prompts_of
from abio_baselines.llm.verbs import action_tools, tool_action

__all__ = ["action_tools", "prompts_of", "tool_action"]
