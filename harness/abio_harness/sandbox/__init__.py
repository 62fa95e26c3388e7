"""A model's Python, sealed in a sandbox."""
