"""What is fixed before the first tick: the scenario, the dials, and the seed's names."""
