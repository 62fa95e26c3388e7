"""A spec's trials: their grid, their agents, and the record that each leaves."""
