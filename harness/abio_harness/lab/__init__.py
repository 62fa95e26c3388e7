"""The lab's trials: one agent, one episode."""
