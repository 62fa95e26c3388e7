"""A lab task for a team, each of whose members has a share of the instruments."""
