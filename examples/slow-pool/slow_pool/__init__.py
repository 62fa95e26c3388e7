"""A task for abio-env, from outside it."""
