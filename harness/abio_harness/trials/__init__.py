"""What any kind of trial has: its place in the grid, its agent and its record."""
