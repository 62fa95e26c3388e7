"""The search for a theory. It has the brief and the readings, and knows nothing of the generator."""
