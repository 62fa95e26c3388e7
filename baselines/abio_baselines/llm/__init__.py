"""The language-model agent, and tools for authors who write their own loop."""
