"""Generated biochemistries that measure whether an agent can do science."""
