"""What happened in an episode, and what was true in it."""
