"""The Graph view: the evidence by slot and by pair, and finer levers, in one shape for any task."""
