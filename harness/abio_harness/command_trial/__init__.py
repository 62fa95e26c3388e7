"""A trial played by a program, in a sandbox of its own."""
