"""What is shown of a society: to its agents, and to those who watch or study it."""
