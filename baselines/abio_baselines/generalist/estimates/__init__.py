"""The network's input stage: regressions over an episode's Graph observations."""
