"""The Flat view: one Discrete action, and one vector that holds the evidence so far."""
