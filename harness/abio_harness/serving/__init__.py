"""`abio serve`: a run's trials, offered to outside players over MCP."""

MAX_REQUEST_BYTES = 1_000_000  # on either transport; five times the longest action's text
