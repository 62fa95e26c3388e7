"""What the two learners, `ppo` and `generalist`, share."""
