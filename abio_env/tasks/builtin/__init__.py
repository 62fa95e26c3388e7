"""The tasks, one to a file."""
