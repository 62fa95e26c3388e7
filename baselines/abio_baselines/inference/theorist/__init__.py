"""The search for a theory. It has the brief and the readings, and nothing of the generator."""
