"""SBML in and out. Export needs nothing more; import needs the `sbml` extra."""
