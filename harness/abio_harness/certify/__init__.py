"""Evidence that a task needs science: `abio certify`."""
