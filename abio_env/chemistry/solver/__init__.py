"""The inside of `kernel.integrate`, compiled once and shared by all its callers."""
